//! How code uses a name from an absent repository, as far as its text tells.

use super::AttrType;
use crate::base::diagnostic::Location;

/// One place where the name is read.
#[derive(Clone, Debug)]
pub(crate) struct Usage {
    pub(crate) place: Location,
    /// The first line of the top-level statement that reads the name.
    pub(crate) statement_line: usize,
    /// The field that is read, such as `join` in `paths.join`. `shape` then describes the field.
    pub(crate) field: Option<String>,
    pub(crate) shape: Shape,
}

/// What kind of value the surrounding code expects.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Shape {
    /// The code only tests whether the value is true.
    Tested,
    Typed(AttrType),
    Called {
        positional: usize,
        keywords: Vec<String>,
    },
    Other,
}

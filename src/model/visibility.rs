//! Who may depend on a target.

use crate::base::label::{Label, PackageId, below};

/// A set of packages, as `package_group`, `visibility()` or a visibility label names it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum PackageSpec {
    Public,
    Private,
    Only(PackageId),
    Below(PackageId),
}

/// What one label of a visibility stands for.
pub(crate) enum Grant<'a> {
    Packages(PackageSpec),
    Group(&'a Label),
}

impl PackageSpec {
    pub(crate) fn admits(&self, package: &PackageId) -> bool {
        match self {
            Self::Public => true,
            Self::Private => false,
            Self::Only(only) => only == package,
            Self::Below(top) => {
                top.repo == package.repo && below(&package.path, &top.path).is_some()
            }
        }
    }
}

impl<'a> Grant<'a> {
    pub(crate) fn of(label: &'a Label) -> Self {
        Self::Packages(match (label.as_str(), label.name()) {
            ("//visibility:public", _) => PackageSpec::Public,
            ("//visibility:private", _) => PackageSpec::Private,
            (_, "__pkg__") => PackageSpec::Only(label.package_id()),
            (_, "__subpackages__") => PackageSpec::Below(label.package_id()),
            _ => return Self::Group(label),
        })
    }
}

/// Prints the set as an entry of `package_group`'s `packages`.
impl std::fmt::Display for PackageSpec {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Public => f.write_str("public"),
            Self::Private => f.write_str("private"),
            Self::Only(only) => write!(f, "{only}"),
            Self::Below(top) if top.path.is_empty() => write!(f, "{top}..."),
            Self::Below(top) => write!(f, "{top}/..."),
        }
    }
}

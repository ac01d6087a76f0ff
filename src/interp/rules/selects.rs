//! Caches a package's converted selects of constants, which macros repeat for each target.

use std::cell::RefCell;

use rustc_hash::FxHashMap;
use starlark::values::Value;

use crate::base::diagnostic::Result;
use crate::interp::constants::address_of;
use crate::interp::values::{Cases, sequence};
use crate::model::{AttrType, Part};

#[derive(Clone, Default)]
pub(super) struct Selects(RefCell<Known>);

#[derive(Clone, Default)]
struct Known {
    parts: FxHashMap<Box<[Piece]>, (AttrType, Part)>,
    /// The key that is being built. Reusing it saves an allocation for each select.
    scratch: Vec<Piece>,
}

/// One part of a cache key. A select is its conditions and values in order, and a list is its
/// length and then its items.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Piece {
    Constant(usize),
    List(usize),
    Bool(bool),
    None,
}

impl Selects {
    /// Runs `convert`, unless a select of the same constants has been converted before.
    pub(super) fn converted(
        &self,
        kind: AttrType,
        cases: &Cases,
        convert: impl FnOnce() -> Result<Part>,
    ) -> Result<Part> {
        let key = {
            let Known { parts, scratch } = &mut *self.0.borrow_mut();
            scratch.clear();
            let is_constant = cases.iter().all(|(condition, value)| {
                describe(condition, scratch).is_some() && describe(value, scratch).is_some()
            });
            match is_constant.then(|| parts.get(&scratch[..])) {
                Some(Some((known, part))) if *known == kind => return Ok(part.clone()),
                Some(_) => Some(Box::from(&scratch[..])),
                None => None,
            }
        };
        let part = convert()?;
        let entry = key.map(|key| (key, (kind, part.clone())));
        self.0.borrow_mut().parts.extend(entry);
        Ok(part)
    }
}

/// Adds a value to a cache key. Returns `None` unless it is a constant or a list of constants.
fn describe(value: Value, pieces: &mut Vec<Piece>) -> Option<()> {
    if let Some(address) = address_of(value) {
        pieces.push(Piece::Constant(address));
    } else if let Some(items) = sequence(value) {
        pieces.push(Piece::List(items.len()));
        for item in items {
            pieces.push(Piece::Constant(address_of(*item)?));
        }
    } else if value.is_none() {
        pieces.push(Piece::None);
    } else {
        pieces.push(Piece::Bool(value.unpack_bool()?));
    }
    Some(())
}

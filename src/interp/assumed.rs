//! What the running evaluation has assumed, and in which of its top-level statements.

use std::cell::RefCell;
use std::collections::BTreeSet;

use crate::model::{Assumption, Symbol, Use, mentions_unknown};

pub(super) type Assumptions = BTreeSet<Assumption>;

#[derive(Default)]
pub(super) struct Assumed {
    /// Every assumption so far, including those that the evaluation inherited.
    pub(super) all: Assumptions,
    /// Each assumption with the offset of the statement that made it, in order.
    pub(super) log: Vec<(Option<usize>, Assumption)>,
    /// The offset of the running statement. It is `None` in a finalizer, and in a file that is
    /// parsed without `hooks::STATEMENT`.
    statement: Option<usize>,
    /// Where the log's entries for that statement start.
    start: usize,
    of_statement: Assumptions,
}

/// A point in an evaluation.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Moment {
    pub(super) statement: Option<usize>,
    /// The log's entries that the statement had made by then.
    pub(super) logged: std::ops::Range<usize>,
}

thread_local! {
    // Not in `Context`, because starlark-rust tests a value's truth without passing an evaluator.
    static ASSUMED: RefCell<Assumed> = RefCell::default();
}

impl Assumed {
    pub(super) fn moment(&self) -> Moment {
        Moment {
            statement: self.statement,
            logged: self.start..self.log.len(),
        }
    }

    /// Logs an assumption once for each statement. Returns whether this was the first time.
    fn log(&mut self, assumption: &Assumption) -> bool {
        let is_new = !self.of_statement.contains(assumption);
        if is_new {
            self.of_statement.insert(assumption.clone());
            self.log.push((self.statement, assumption.clone()));
        }
        is_new
    }
}

/// Records that the code has something which Bazel may refuse, or read in another way.
pub(super) fn assume_unchecked(what: impl Into<std::sync::Arc<str>>) {
    assume(&Assumption::Unchecked(what.into()));
}

/// Records that the result of the running evaluation rests on `assumption`.
pub(super) fn assume(assumption: &Assumption) {
    ASSUMED.with_borrow_mut(|assumed| {
        if assumed.log(assumption) {
            assumed.all.insert(assumption.clone());
        }
    });
}

pub(super) fn begin_statement(offset: Option<usize>) {
    ASSUMED.with_borrow_mut(|assumed| {
        (assumed.statement, assumed.start) = (offset, assumed.log.len());
        assumed.of_statement.clear();
    });
}

/// Records that the running statement reads the targets so far, and so shares their assumptions.
pub(super) fn assume_earlier_targets() {
    ASSUMED.with_borrow_mut(|assumed| {
        let earlier = assumed.statement.map(|_| assumed.all.clone());
        for assumption in earlier.into_iter().flatten() {
            assumed.log(&match assumption {
                Assumption::Unknown(Use::Declare, symbol) => {
                    Assumption::Unknown(Use::Branch, symbol)
                }
                other => other,
            });
        }
    });
}

/// Whether the running statement has called an unknown and dropped the result.
pub(super) fn is_called_for_effect(symbol: &Symbol) -> bool {
    let declaring = Assumption::Unknown(Use::Declare, symbol.clone());
    ASSUMED.with_borrow(|assumed| assumed.of_statement.contains(&declaring))
}

pub(super) fn now() -> Moment {
    ASSUMED.with_borrow(Assumed::moment)
}

/// Whether a string holds the marker of an unknown value. In an exact evaluation such text is the
/// user's own.
pub(super) fn has_unknown_marker(text: &str) -> bool {
    let has_unknown = |assumed: &Assumed| assumed.all.iter().any(|it| it.unknown().is_some());
    mentions_unknown(text) && ASSUMED.with_borrow(has_unknown)
}

pub(super) fn assumed_so_far() -> Assumptions {
    ASSUMED.with_borrow(|assumed| assumed.all.clone())
}

/// Runs `work`, and also returns what it assumed, with what it `inherits`.
pub(super) fn tracking_assumptions<T>(
    inherits: Assumptions,
    work: impl FnOnce() -> T,
) -> (T, Assumed) {
    let outer = ASSUMED.replace(Assumed {
        all: inherits,
        ..Assumed::default()
    });
    (work(), ASSUMED.replace(outer))
}

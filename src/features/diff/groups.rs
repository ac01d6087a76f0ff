//! Gathers the targets that share a change, so that it is shown once.

use std::cmp::Reverse;
use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::Change;
use super::edits::{self, Edit};
use super::packages::Context;
use super::templates::wordings;
use crate::base::diagnostic::Frame;
use crate::base::label::Label;
use crate::model::AttrValue;

/// Added or removed targets of one kind are shown as a group only if there are at least this many.
const FEWEST_ALIKE: usize = 4;
/// An edit that fewer targets than this share is rare. If more targets than this have rare edits at
/// one place, a single example is shown for all of them.
const MOST_VARIETY: usize = 10;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Fate {
    Changed,
    Added,
    Removed,
}

/// A target that differs, with all that the text needs of it.
pub(super) struct Described {
    pub(super) label: Label,
    pub(super) kind: String,
    pub(super) fate: Fate,
    pub(super) context: Context,
    pub(super) stack: Vec<Frame>,
    /// The attributes, if the target is added.
    pub(super) attrs: Vec<(Arc<str>, AttrValue)>,
    /// For each edit, the ways to word it, with the literal one first.
    edits: Vec<Vec<Edit>>,
}

pub(super) struct Group<'a> {
    pub(super) targets: Vec<&'a Described>,
    /// Each edit, and whether it is only the first target's, as an example of edits that vary.
    pub(super) edits: Vec<(&'a Edit, bool)>,
}

/// What the targets of a group have in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key<'a> {
    Same(&'a Edit),
    /// Edits that vary, by their place and by whether they remove and add something.
    Various(&'a str, bool, bool),
}

impl Described {
    pub(super) fn new(change: Change, context: Context) -> Self {
        let target = change.target();
        let (fate, attrs, edits) = match change {
            Change::Added(_) => (Fate::Added, target.attrs.clone(), Vec::new()),
            Change::Removed(_) => (Fate::Removed, Vec::new(), Vec::new()),
            Change::Changed(before, after) => {
                (Fate::Changed, Vec::new(), edits::edits(before, after))
            }
        };
        let edits = edits.into_iter().map(|edit| wordings(edit, &target.label));
        Self {
            label: target.label.clone(),
            kind: edits::kind(target),
            fate,
            context,
            stack: target.stack.clone(),
            attrs,
            edits: edits.collect(),
        }
    }

    /// The macro that the BUILD file called.
    pub(super) fn maker(&self) -> Option<&str> {
        (self.stack.len() > 1).then(|| &*self.stack[0].function)
    }
}

/// Groups the targets, with the largest group first. A target with several edits may be in several.
pub(super) fn group(targets: &[Described]) -> Vec<Group<'_>> {
    let mut groups = group_edits(targets);
    let mut alike = IndexMap::<_, Vec<_>>::new();
    for target in targets.iter().filter(|target| target.fate != Fate::Changed) {
        // What is written in a BUILD file has a cause of its own in each package.
        let package = target.context.is_edited.then(|| target.label.package_id());
        let key = (target.fate, &target.kind, package);
        alike.entry(key).or_default().push(target);
    }
    for targets in alike.into_values() {
        let size = if targets.len() < FEWEST_ALIKE {
            1
        } else {
            targets.len()
        };
        groups.extend(targets.chunks(size).map(|targets| Group {
            targets: targets.to_vec(),
            edits: Vec::new(),
        }));
    }
    groups.sort_by_key(|group| (Reverse(group.targets.len()), &group.targets[0].label));
    groups
}

fn various(edit: &Edit) -> Key<'_> {
    Key::Various(&edit.place, edit.removed.is_some(), edit.added.is_some())
}

fn group_edits(targets: &[Described]) -> Vec<Group<'_>> {
    let chosen = choose_wordings(targets);
    let mut uses = FxHashMap::<&Edit, usize>::default();
    for (_, _, wording) in &chosen {
        *uses.entry(wording).or_default() += 1;
    }
    let is_rare =
        |index: usize, wording| uses[wording] < MOST_VARIETY && !targets[index].context.is_edited;
    let mut variety = FxHashMap::<Key, FxHashSet<usize>>::default();
    for &(index, literal, wording) in &chosen {
        if is_rare(index, wording) {
            variety.entry(various(literal)).or_default().insert(index);
        }
    }
    let mut sharers = IndexMap::<Key, (&Edit, Vec<usize>), FxBuildHasher>::default();
    for &(index, literal, wording) in &chosen {
        let is_folded = is_rare(index, wording) && variety[&various(literal)].len() > MOST_VARIETY;
        let key = if is_folded {
            various(literal)
        } else {
            Key::Same(wording)
        };
        let (_, indices) = sharers.entry(key).or_insert((literal, Vec::new()));
        indices.push(index);
    }
    let mut groups = IndexMap::<Vec<usize>, Vec<_>>::new();
    for (key, (literal, mut indices)) in sharers {
        let repeats = indices.len();
        indices.dedup();
        let edits: Vec<_> = match key {
            Key::Various(..) => vec![(literal, true)],
            Key::Same(_) if indices.len() == 1 && repeats == 1 => vec![(literal, false)],
            Key::Same(wording) => vec![(wording, false); repeats / indices.len()],
        };
        groups.entry(indices).or_default().extend(edits);
    }
    let group = |(indices, edits): (Vec<usize>, _)| Group {
        targets: indices.into_iter().map(|index| &targets[index]).collect(),
        edits,
    };
    groups.into_iter().map(group).collect()
}

/// For each edit, returns the index of its target, its literal wording, and the wording that most
/// targets share. In a tie, the more literal wording wins.
fn choose_wordings(targets: &[Described]) -> Vec<(usize, &Edit, &Edit)> {
    // A wording keeps the last target that voted for it, so that no target votes twice.
    let mut votes = FxHashMap::<&Edit, (usize, Option<usize>)>::default();
    for (index, target) in targets.iter().enumerate() {
        for wording in target.edits.iter().flatten() {
            let (count, last) = votes.entry(wording).or_default();
            *count += usize::from(last.replace(index) != Some(index));
        }
    }
    let mut chosen = Vec::new();
    for (index, target) in targets.iter().enumerate() {
        for wordings in &target.edits {
            let best = wordings.iter().min_by_key(|it| Reverse(votes[it].0));
            chosen.extend(best.map(|best| (index, &wordings[0], best)));
        }
    }
    chosen
}

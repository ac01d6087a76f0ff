//! The repositories that a WORKSPACE file has declared, while it runs and afterwards.

use std::collections::BTreeSet;
use std::sync::RwLock;

use indexmap::IndexMap;

use super::RepoSpec;
use crate::base::label::Label;
use crate::model::Assumption;

#[derive(Clone)]
pub(crate) struct Declared {
    pub(crate) spec: RepoSpec,
    /// The call as Starlark, if an argument is unknown. `spec` then has no arguments.
    pub(crate) text: Option<String>,
    /// What the file had assumed when it made the call.
    pub(crate) assumptions: BTreeSet<Assumption>,
    /// The call's `repo_mapping`.
    pub(crate) mapping: Vec<(String, String)>,
}

#[derive(Default)]
pub(crate) struct LegacyRepos(RwLock<State>);

#[derive(Default)]
struct State {
    is_open: bool,
    settled: IndexMap<String, Declared>,
    /// The calls since the last `load`. Among these the last for a name wins, and later ones lose.
    pending: IndexMap<String, Declared>,
    loads: Vec<Label>,
}

impl LegacyRepos {
    /// Whether the file is still running.
    pub(super) fn is_open(&self) -> bool {
        self.0.read().unwrap().is_open
    }

    pub(crate) fn set_open(&self, is_open: bool) {
        self.0.write().unwrap().is_open = is_open;
    }

    pub(crate) fn declare(&self, name: &str, declared: Declared) {
        self.0
            .write()
            .unwrap()
            .pending
            .insert(name.to_owned(), declared);
    }

    /// Puts the pending calls into effect, and returns the new ones. `loads` are the .bzl files
    /// that have run so far.
    pub(super) fn settle(&self, loads: Vec<Label>) -> Vec<(String, RepoSpec)> {
        let state = &mut *self.0.write().unwrap();
        state.loads = loads;
        let mut new = std::mem::take(&mut state.pending);
        new.retain(|name, _| !state.settled.contains_key(name));
        let calls = new
            .iter()
            .map(|(name, it)| (name.clone(), it.spec.clone()))
            .collect();
        state.settled.extend(new);
        calls
    }

    pub(super) fn get(&self, name: &str) -> Option<Declared> {
        self.0.read().unwrap().settled.get(name).cloned()
    }

    pub(super) fn names(&self) -> Vec<String> {
        self.0.read().unwrap().settled.keys().cloned().collect()
    }

    pub(super) fn loads(&self) -> Vec<Label> {
        self.0.read().unwrap().loads.clone()
    }
}

//! Spares a package its second load if only functions that it did not run were edited.
//!
//! Evaluation is deterministic, so the two revisions take the same steps until one enters an edited
//! function. If the later one entered none, the earlier one gave the same package.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Comparison, change_to_load, change_to_packages_of};
use crate::base::label::Label;
use crate::graph::code::FileIndex;
use crate::model::Package;

/// The names of some edited functions, or `None` if the edit may also act outside functions. Files
/// are not told apart, so a name that two of them share only costs a needless load.
pub(super) type EditedFunctions = Option<Arc<BTreeSet<String>>>;

impl Comparison<'_> {
    /// Whether a package was the same before the change, although it may load an edited .bzl file.
    pub(crate) fn runs_no_edited_code(&self, package: &Package) -> bool {
        let is_not_run = |edited: Arc<BTreeSet<_>>| edited.is_disjoint(&package.reads.functions);
        self.setup_change.is_none()
            && self.change_to_build_file(package).is_none()
            && self.change_to_folders_of(package).is_none()
            && (package.reads.loads.iter())
                .all(|file| self.functions_edited_behind(file).is_some_and(is_not_run))
    }

    /// The functions that differ in a loaded .bzl file, and in those that it loads at any depth.
    fn functions_edited_behind(&self, file: &Label) -> EditedFunctions {
        if self.change_behind(file).is_none() {
            return Some(Arc::default());
        }
        if let Some(known) = self.edited_functions.lock().unwrap().get(file) {
            return known.clone();
        }
        let edited = self.find_edited_functions(file).map(Arc::new);
        let mut known = self.edited_functions.lock().unwrap();
        known.insert(file.clone(), edited.clone());
        edited
    }

    fn find_edited_functions(&self, file: &Label) -> Option<BTreeSet<String>> {
        let before = self.before?;
        let after = self.after;
        if self.change_to_repo(file.repo()).is_some()
            || change_to_packages_of(after.workspace, self.changes, file).is_some()
        {
            return None;
        }
        let mut edited = BTreeSet::new();
        for loaded in after.interpreter.loads_of(file)? {
            edited.extend(self.functions_edited_behind(&loaded)?.iter().cloned());
        }
        if change_to_load(after.workspace, self.changes, file).is_some() {
            let old = before.code.of(file)?;
            let new = after.code.of(file)?;
            edited.extend(differing_functions(&old, &new)?);
        }
        // Any global may hold the result of a function that the file has run.
        let is_not_run = edited.is_disjoint(&after.interpreter.functions_run_by(file)?);
        // Even a function that never runs can stop its file with an undefined name, or carry a guess.
        let loads_alike = !before.interpreter.fails_to_load(file)
            && after
                .interpreter
                .assumes_the_same(&before.interpreter, file);
        (is_not_run && loads_alike).then_some(edited)
    }
}

/// The functions that differ between two texts of a file, if the texts do the same as they load.
fn differing_functions(old: &FileIndex, new: &FileIndex) -> Option<BTreeSet<String>> {
    if code_run_on_loading(old) != code_run_on_loading(new) {
        return None;
    }
    let old = function_digests(old);
    let new = function_digests(new);
    let mut differing = BTreeSet::new();
    for &name in old.keys().chain(new.keys()) {
        match (old.get(name), new.get(name)) {
            (was, is) if was == is => {}
            // A public name on only one side may be loaded by a BUILD file, or hide a builtin.
            (None, _) | (_, None) if !name.starts_with('_') => return None,
            _ => _ = differing.insert(name.to_owned()),
        }
    }
    Some(differing)
}

/// The digests of the code that runs while a file loads, in order. That of a default value comes
/// with the name of its function.
fn code_run_on_loading(file: &FileIndex) -> Vec<(Option<&String>, u64)> {
    let mut digests = Vec::new();
    for statement in &file.statements {
        match &statement.function {
            Some(function) => {
                let defaults = function.computed_defaults.iter();
                digests.extend(defaults.map(|digest| (Some(&function.name), *digest)));
            }
            None => digests.push((None, statement.digest)),
        }
    }
    digests
}

fn function_digests(file: &FileIndex) -> BTreeMap<&str, u64> {
    let statements = file.statements.iter();
    statements
        .filter_map(|it| Some((it.function.as_ref()?.name.as_str(), it.digest)))
        .collect()
}

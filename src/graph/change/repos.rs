//! Compares the repositories that rules make, by what each rule was given and what it made.

use std::sync::Arc;

use super::Comparison;
use crate::base::label::{Label, join};
use crate::base::repo_name::RepoName;
use crate::base::tree::changes::Change;
use crate::base::tree::{Entry, Kind, Tree};
use crate::workspace::making::{Extension, Input};
use crate::workspace::{Repo, Workspace};

/// How a repository differs, and the change that is the cause.
#[derive(Clone)]
pub(crate) struct RepoChange {
    pub(crate) cause: Change,
    /// The repository as it was, if its files can be compared one by one. Otherwise any may differ.
    pub(crate) earlier: Option<Arc<Repo>>,
}

impl Comparison<'_> {
    /// How a repository differs, other than by edits to the folder that it lies in. This makes the
    /// repository, and makes it at the earlier revision too if that may give another result.
    pub(crate) fn change_to_repo(&self, name: RepoName) -> Option<RepoChange> {
        if name.is_main() {
            return None;
        }
        if let Some(known) = self.repos.lock().unwrap().get(&name) {
            return known.clone();
        }
        // The records of stale results may say that two repositories read each other.
        let visit = (std::thread::current().id(), name);
        if !self.open_repos.lock().unwrap().insert(visit) {
            return None;
        }
        let change = self.compare_repo(name);
        self.open_repos.lock().unwrap().remove(&visit);
        let mut known = self.repos.lock().unwrap();
        known.entry(name).or_insert(change).clone()
    }

    fn compare_repo(&self, name: RepoName) -> Option<RepoChange> {
        let workspace = self.after.workspace;
        let whole = |cause: Change| RepoChange {
            cause,
            earlier: None,
        };
        if let Some(cause) = self.change_to_names(name) {
            return Some(whole(cause.clone()));
        }
        let now = workspace.repo(name);
        let inputs = workspace.inputs_of(name);
        let given = self.change_to_recipe(name);
        let suspect = given.clone().or_else(|| self.change_to_inputs(&inputs))?;
        let is_made = |repo: &Arc<Repo>| !repo.is_copy && repo.assumptions.is_empty();
        if let Some(now) = now.filter(is_made)
            && let Some(before) = self.before
            && let Some(earlier) = before.workspace.repo(name).filter(is_made)
        {
            let is_same = (now.is_local() && earlier.is_local() && now.folder == earlier.folder)
                || (now.identity.is_some() && now.identity == earlier.identity);
            return (!is_same).then_some(RepoChange {
                cause: suspect,
                earlier: Some(earlier),
            });
        }
        let call = workspace.call_of(name);
        let rule = call.and_then(|it| Some((it.file?, it.spec.rule)));
        let read =
            || self.change_to_reads(&inputs, rule.as_ref().map(|(file, name)| (file, &**name)));
        given.or_else(read).map(whole)
    }

    /// A change that gives a repository another name or folder. Its names are in the runfiles of
    /// every test that uses it.
    fn change_to_names(&self, name: RepoName) -> Option<&Change> {
        let names = |workspace: &Workspace| {
            let mut names = Vec::new();
            for from in workspace.local_repos() {
                let own = workspace.mapping(&from).filter(|(_, it)| *it == name);
                names.extend(own.map(|(apparent, _)| (from.name, apparent.to_owned())));
            }
            (names, workspace.local(name).map(|it| it.root()))
        };
        let cause = self.setup_change?;
        let earlier = self.before?.workspace;
        let is_same =
            earlier.counterpart(name) == name && names(earlier) == names(self.after.workspace);
        (!is_same).then_some(cause)
    }

    /// A change after which a repository's rule is given other arguments.
    pub(crate) fn change_to_recipe(&self, name: RepoName) -> Option<Change> {
        let workspace = self.after.workspace;
        let extension = workspace.extension_behind(name);
        let inputs = extension.map(|it| workspace.inputs_of_extension(&it));
        let cause = (self.setup_change.cloned()).or_else(|| self.change_to_inputs(&inputs?))?;
        let is_same = |before: &Workspace| before.recipe(name) == workspace.recipe(name);
        (!self.before.is_some_and(|it| is_same(it.workspace))).then_some(cause)
    }

    /// A change to an extension's tags or code, or to what it was seen to read.
    pub(crate) fn change_to_extension(&self, extension: &Extension) -> Option<Change> {
        let workspace = self.after.workspace;
        let has_other_tags = |_: &&Change| {
            let earlier = self.before.and_then(|before| {
                let side = before.workspace;
                let old = side.extension(extension.file.repo(), &extension.prefix)?;
                Some(side.key_of_extension(&old))
            });
            earlier != Some(workspace.key_of_extension(extension))
        };
        let inputs = workspace.inputs_of_extension(extension);
        let read = || self.change_to_reads(&inputs, Some((&extension.file, &extension.name)));
        let given = self.setup_change.filter(has_other_tags);
        given.cloned().or_else(read)
    }

    /// A change to what a rule or an extension read. Of its own `code`, only an edit to what it may
    /// run counts.
    fn change_to_reads(&self, inputs: &[Input], code: Option<(&Label, &str)>) -> Option<Change> {
        let workspace = self.after.workspace;
        let code = code.filter(|(file, _)| workspace.known(file.repo()).is_some());
        let files = code.map(|(file, _)| self.after.code.with_loads(file));
        let is_code = |input: &Input| match input {
            Input::Contents(place) => files.iter().flatten().any(|file| {
                place.repo.as_deref() == Some(file.repo().canonical()) && place.path == file.path()
            }),
            other => matches!(other, Input::Names(_)),
        };
        let read = inputs.iter().filter(|it| !is_code(it));
        let edit = || code.and_then(|(file, name)| self.change_to_code(file, name));
        (self.change_to_inputs(read)).or_else(|| edit().map(|it| it.change))
    }

    fn change_to_inputs<'i>(&self, inputs: impl IntoIterator<Item = &'i Input>) -> Option<Change> {
        inputs.into_iter().find_map(|it| self.change_to_input(it))
    }

    fn change_to_input(&self, input: &Input) -> Option<Change> {
        let workspace = self.after.workspace;
        let holder = input.repo().map(|it| workspace.repo_name(it));
        let of_holder = || Some(self.change_to_repo(holder?)?.cause);
        let Some(place) = input.place() else {
            let differs = |_: &&Change| {
                let earlier = self.before.and_then(|it| it.workspace.observe(input));
                matches!(input, Input::Names(_)) && earlier != workspace.observe(input)
            };
            return of_holder().or_else(|| self.setup_change.filter(differs).cloned());
        };
        let path = match holder {
            Some(holder) => (workspace.known(holder)).and_then(|it| it.full_path(&place.path)),
            None => Some(place.path.clone()),
        };
        let edit = path.and_then(|path| match input {
            Input::Kind(_) | Input::Listing(_) => self.changes.reshaping(&path),
            _ => self.changes.at_or_below(&path),
        });
        edit.cloned().or_else(of_holder)
    }

    /// The change to a repository after which it has something else at or below `path`.
    pub(super) fn change_in_repo(&self, repo: &Repo, path: &str) -> Option<Change> {
        let RepoChange { cause, earlier } = self.change_to_repo(repo.name)?;
        let is_same = earlier.is_some_and(|it| are_equal(&*it.tree, &*repo.tree, path));
        (!is_same).then_some(cause)
    }
}

fn are_equal(old: &dyn Tree, new: &dyn Tree, path: &str) -> bool {
    match (old.kind(path), new.kind(path)) {
        (Some(Kind::File), Some(Kind::File)) => {
            old.is_executable(path) == new.is_executable(path)
                && old.read(path).ok() == new.read(path).ok()
        }
        (Some(Kind::Folder), Some(Kind::Folder)) => {
            let [before, now] = [old, new].map(|tree| tree.list(path).unwrap_or_default());
            let is_equal = |it: &Entry| are_equal(old, new, &join(path, &it.name));
            before.len() == now.len() && now.iter().all(is_equal)
        }
        (before, now) => before == now,
    }
}

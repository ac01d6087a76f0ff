//! Says how to get what a shallow, partial or single-branch clone lacks.

use super::Repository;
use crate::base::diagnostic::Diagnostic;

impl Repository {
    /// Adds a remedy to an error about `revision`, which git does not know or lacks history for.
    pub(crate) fn advise_fetching(&self, error: Diagnostic, revision: &str) -> Diagnostic {
        let Some(remote) = self.remote_for(revision) else {
            return error;
        };
        let on_remote = format!("{remote}/{revision}");
        if self.identify(revision).is_none() && self.identify(&on_remote).is_some() {
            return error.help(format!("this clone has it as `{on_remote}`"));
        }
        let start = revision.split(['~', '^']).next().unwrap_or(revision);
        let is_id = start.len() >= 40 && start.bytes().all(|byte| byte.is_ascii_hexdigit());
        if is_id && start.bytes().all(|byte| byte == b'0') {
            return error.note("CI services give an id of zeros for a branch that is new");
        }
        // A clone of one branch fetches no other unless it is told to.
        let branches = format!("+refs/heads/*:refs/remotes/{remote}/*");
        let mut operands = vec![remote.as_str(), &branches];
        operands.extend(is_id.then_some(start));
        if self.is_shallow() {
            let command = self.spelled("fetch --unshallow --tags", &operands);
            error
                .note("this is a shallow clone, which lacks older commits and most often other branches")
                .help(format!("run `{command}`, or give `fetch-depth: 0` to GitHub's checkout"))
        } else if error.has_suggestion() {
            error
        } else {
            let command = self.spelled("fetch --tags", &operands);
            error.help(format!("if it is on `{remote}`, run `{command}`"))
        }
    }

    /// Adds a remedy to an error about a submodule's commit, which a plain `git fetch` may not get.
    pub(super) fn advise_fetching_commit(&self, error: Diagnostic, id: &str) -> Diagnostic {
        let remote = self.remote_for(id);
        let command = self.spelled("fetch", &[remote.as_deref().unwrap_or("origin"), id]);
        error.help(format!("run `{command}`"))
    }

    /// Adds a remedy to an error about a missing folder or file, if this is a partial clone.
    pub(super) fn advise_filling_in(&self, error: Diagnostic) -> Diagnostic {
        let marks = r"^(extensions\.partialclone|remote\..*\.promisor)$";
        let is_partial = self.run("config --get-regexp", &[marks]).is_ok();
        let Some(empty) = self.empty_tree().ok().filter(|_| is_partial) else {
            return error;
        };
        // Git fetches what a comparison needs in one batch, and this one needs all of a revision.
        let fill_in = |id: &String| self.spelled("diff --shortstat", &[&empty, id]);
        let commands: Vec<_> = self.needed.lock().unwrap().iter().map(fill_in).collect();
        error
            .note("this is a partial clone, treeless or blobless, and bzlgen does not use the network")
            .help(format!("to fetch the files of these revisions, run `{}`", commands.join(" && ")))
    }

    /// The remote that `revision` starts with, or else the usual one.
    fn remote_for(&self, revision: &str) -> Option<String> {
        let listing = self.run("remote", &[]).ok()?;
        let find = |name: &str| listing.lines().find(|remote| *remote == name);
        let named = revision.split_once('/').and_then(|(first, _)| find(first));
        let remote = named.or(find("origin")).or(listing.lines().next());
        remote.map(str::to_owned)
    }

    pub(crate) fn is_shallow(&self) -> bool {
        self.run("rev-parse --is-shallow-repository", &[])
            .is_ok_and(|answer| answer.trim() == "true")
    }

    /// A git command for the user to run in a shell, from the current folder.
    fn spelled(&self, command: &str, operands: &[&str]) -> String {
        let is_here = std::env::current_dir().is_ok_and(|here| {
            here.ancestors().find(|it| it.join(".git").exists()) == Some(self.top.as_std_path())
        });
        let mut words = vec!["git"];
        if !is_here {
            words.extend(["-C", self.top.as_str()]);
        }
        words.extend(command.split(' '));
        words.extend(operands);
        shlex::try_join(words).unwrap_or_default()
    }
}

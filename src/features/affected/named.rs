//! The files and targets that are named by the arguments or the code of a rule that did not run.
//!
//! This only adds to the answer. A file that nothing names still counts if no target uses it.

use std::collections::BTreeSet;

use camino::Utf8Path;
use serde_json::Value;

use super::edited::is_exempt_path;
use super::mentions::{Place, after_hole};
use super::node::Node;
use super::walk::Walk;
use crate::base::files::text_of;
use crate::base::label::{Label, check_name};
use crate::base::paths::{Slashed, normalised, without_file_scheme};
use crate::base::repo_name::RepoName;
use crate::graph::change::is_starlark;
use crate::graph::code::Closure;
use crate::interp::literals;
use crate::workspace::making::RuleCall;
use crate::workspace::{Arguments, BUILD_FILES, ROOT_MARKERS, Repo};

const QUOTES: [char; 2] = ['"', '\''];

fn strings_in<'a>(value: &'a Value, found: &mut Vec<&'a str>) {
    match value {
        Value::String(text) => found.push(text),
        Value::Array(items) => items.iter().for_each(|it| strings_in(it, found)),
        Value::Object(entries) => {
            found.extend(entries.keys().map(String::as_str));
            entries.values().for_each(|it| strings_in(it, found));
        }
        _ => {}
    }
}

/// A generated BUILD file may load the file, so all of its code counts.
fn if_loaded(file: &Label) -> Vec<Node> {
    if !is_starlark(file.name()) {
        return Vec::new();
    }
    let whole = [Node::Code, Node::Spelled];
    whole.map(|node| node(file.clone(), "".into())).into()
}

/// In these methods, `made` is the repository whose BUILD files may come to hold the text.
impl Walk<'_> {
    pub(super) fn named_by_call(&self, call: &RuleCall, made: RepoName) -> Vec<Node> {
        let workspace = self.graph.workspace;
        let mut used = self.named_by_arguments(&call.spec.arguments, &call.from, made);
        used.extend(self.named_by_texts(call.text.as_slice(), &call.from));
        // The rule's code may turn the strings into labels of its own repository.
        let home = call.file.as_ref().and_then(|it| workspace.local(it.repo()));
        if let Some(home) = home.filter(|it| it.name != call.from.name) {
            used.extend(self.named_by_arguments(&call.spec.arguments, &home, made));
        }
        used
    }

    pub(super) fn named_by_arguments(
        &self,
        arguments: &Arguments,
        from: &Repo,
        made: RepoName,
    ) -> Vec<Node> {
        let place = Place::root(self.graph.workspace, from);
        let mut strings = Vec::new();
        // These are often the names of folders of the workspace too.
        let is_no_path = |name: &str| ["name", "hub_name", "strip_prefix"].contains(&name);
        for (_, value) in arguments.iter().filter(|(name, _)| !is_no_path(name)) {
            strings_in(value, &mut strings);
        }
        let named = |text| self.named_by_string(text, place, made, true);
        strings.into_iter().flat_map(named).collect()
    }

    /// What the strings in some calls name. Each call is a line of Starlark.
    pub(super) fn named_by_texts(&self, calls: &[String], from: &Repo) -> Vec<Node> {
        let place = Place::root(self.graph.workspace, from);
        let strings = calls.iter().flat_map(|it| literals(it.as_bytes()));
        let named = |text: String| self.named_by_string(&text, place, from.name, false);
        let mut used: Vec<_> = strings.flat_map(named).collect();
        // The folder of a local repository is followed target by target.
        let is_local_root = |path: &str| self.graph.workspace.is_local_root(path.into());
        used.retain(|it| !matches!(it, Node::Path(path) if is_local_root(path)));
        used
    }

    pub(super) fn named_by_code(&self, code: &Closure, made: RepoName) -> Vec<Node> {
        let mut used = Vec::new();
        let has_root = code.steps().any(|it| it.reads_workspace_root);
        for (index, text) in code.strings().filter(|(it, _)| it.repo.is_local()) {
            let place = Place::of_file(self.graph.workspace, index);
            // Code that spells such a name writes that file, in its own repository.
            let is_written = |it: &str| ROOT_MARKERS.contains(&it) || BUILD_FILES.contains(&it);
            if is_written(text) {
                continue;
            }
            // A bare word such as `include` is far more often a folder that the code makes.
            let may_be_folder = has_root || text.trim_matches('/').contains('/');
            used.extend(self.named_by_string(text, place, made, may_be_folder));
            // A path may be joined from parts, of which the last is the file's name.
            let name = text
                .rsplit('/')
                .next()
                .filter(|it| check_name(it).is_ok() && !is_written(it));
            used.extend(name.map(|it| Node::AnyFile(it.into())));
        }
        used
    }

    /// What a string names as a label or a path, with the labels in it and in the file that it names.
    fn named_by_string(
        &self,
        text: &str,
        place: Place,
        made: RepoName,
        may_be_folder: bool,
    ) -> Vec<Node> {
        let workspace = self.graph.workspace;
        let mut used: Vec<_> = place.spelled(text).into_iter().collect();
        let absolute = Utf8Path::new(without_file_scheme(text));
        if used.is_empty() && absolute.starts_with(&workspace.root) {
            used.push(Node::Path(absolute.as_str().into()));
        } else if used.is_empty() {
            let own = workspace.local(place.repo.name);
            let own = own.map(|repo| repo.label_of(&crate::base::label::join(place.package, text)));
            let file = own.filter(|it| check_name(text).is_ok() && workspace.is_file(it));
            used.extend(file.map(Node::Target));
            let path = normalised(workspace.root.child(text.trim_start_matches('/')));
            let is_part = !workspace.root.starts_with(&path) && !text.contains('\n');
            if is_part
                && workspace.local(place.repo.name).is_some()
                && (may_be_folder || text.contains('.'))
            {
                used.push(Node::Path(path.as_str().into()));
            }
            // A directive such as Gazelle's `resolve` has a label among its words.
            let words = text.split([' ', '=']).filter(|_| !text.contains('\n'));
            used.extend(self.foreign_labels(words.chain(text.split(QUOTES)), made));
        }
        if let Some(Node::Target(file)) = used.first().cloned()
            && workspace.local(file.repo()).is_some()
        {
            let bytes = workspace.read(&file).unwrap_or_default();
            let contents = text_of(&bytes);
            used.extend(self.quoted_labels(&contents, made));
            used.extend(self.documents_listed_in(&contents, file.package()));
            used.extend(if_loaded(&file));
        }
        used
    }

    /// The files that a list in `package` names, among those that count only if something names them.
    fn documents_listed_in(&self, list: &str, package: &str) -> Vec<Node> {
        let workspace = self.graph.workspace;
        let words = list.split(|it: char| it.is_whitespace() || "\"',:=[]".contains(it));
        let words = words.collect::<BTreeSet<_>>().into_iter();
        let is_document = |word: &&str| word.contains('.') && is_exempt_path(word);
        let root = Place::root(workspace, &workspace.main);
        let beside = Place { package, ..root };
        let documents = words.filter(is_document);
        let paths = documents.flat_map(|word| [root.path(word), beside.path(word)]);
        paths.flatten().collect()
    }

    /// The labels in a file that may become a BUILD file of `made`, or patch one.
    pub(super) fn named_in_file(&self, file: &Label, made: RepoName) -> Vec<Node> {
        let bytes = self.graph.workspace.read(file).unwrap_or_default();
        self.quoted_labels(&text_of(&bytes), made)
    }

    fn quoted_labels(&self, text: &str, made: RepoName) -> Vec<Node> {
        self.foreign_labels(text.split(QUOTES).skip(1), made)
    }

    /// The labels of other repositories among some pieces of a text.
    fn foreign_labels<'t>(
        &self,
        pieces: impl Iterator<Item = &'t str>,
        made: RepoName,
    ) -> Vec<Node> {
        let workspace = self.graph.workspace;
        let is_foreign = |it: &str| it.starts_with('@') || it.starts_with("//external:");
        let root = Place::root(workspace, &workspace.main);
        let mut used = Vec::new();
        for quoted in pieces.map(|it| it.trim_end_matches('\\')) {
            // A hole for the repository's name may be filled with the workspace's own.
            let rest = after_hole(quoted.trim_start_matches('@')).filter(|it| it.starts_with("//"));
            used.extend(rest.and_then(|it| root.spelled(it)));
            if !is_foreign(quoted) {
                continue;
            }
            // Making the repository's names may need its extension, so only a candidate asks for them.
            let from = workspace.viewpoint(made);
            let from = if made.is_main() || !workspace.bzlmod {
                &workspace.main
            } else {
                &from
            };
            used.extend(self.named_by_foreign(quoted, Place::root(workspace, from)));
        }
        used
    }

    fn named_by_foreign(&self, text: &str, place: Place) -> Vec<Node> {
        let (repo, rest) = text.split_once("//").unwrap_or((text, ""));
        let name = repo.trim_start_matches('@');
        if text == "@" || after_hole(name).is_some() {
            return vec![Node::External];
        }
        // Where the label of a local repository is built from its start, it may name any file.
        let is_open = rest.is_empty() || after_hole(rest).is_some();
        let top = place.label(&format!("{repo}//:all")).filter(|_| is_open);
        let local = top.filter(|it| self.graph.workspace.local(it.repo()).is_some());
        let any = local.map(|it| Node::LabelPrefix(Label::new(it.repo(), "", "")));
        let mut used: Vec<_> = any.into_iter().collect();
        match place.spelled(text) {
            Some(Node::Target(label)) if label.repo().undeclared().is_some() => {}
            Some(Node::Target(file)) if is_starlark(file.name()) => {
                used.push(Node::Repo(file.repo()));
                used.extend(if_loaded(&file));
            }
            other => used.extend(other),
        }
        used
    }
}

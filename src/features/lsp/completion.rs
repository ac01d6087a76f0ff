//! Completion in a label: repositories, packages, targets and files.

use std::collections::BTreeMap;
use std::sync::Arc;

use gen_lsp_types::{CompletionItem, CompletionItemKind, TextEdit};

use super::cursor::{start_of_location, takes_relative_labels};
use super::project::Project;
use super::source::{Source, SourceKind};
use crate::base::label::{Label, PackageId, below, check_package, join};
use crate::base::tree::{Entry, Kind};
use crate::interp::outline::{Role, Word};
use crate::model::{Package, Target};
use crate::workspace::Repo;

/// The characters that end a label which is not the whole of its string.
const AFTER_LABEL: &[u8] = b" ,\"')]}";

/// Something that a label may go on with.
struct Candidate {
    kind: CompletionItemKind,
    detail: String,
    is_visible: bool,
}

/// The candidates, by the whole text of the label that each would give.
type Candidates = BTreeMap<String, Candidate>;

/// The string that is being typed.
struct Typing<'a> {
    project: &'a Project<'a>,
    source: &'a Source,
    word: &'a Word,
    /// Whether the label is in a `$(location ...)` or the like.
    is_in_location: bool,
}

impl Candidate {
    fn new(kind: CompletionItemKind, detail: &str) -> Self {
        Self {
            kind,
            detail: detail.to_owned(),
            is_visible: true,
        }
    }
}

pub(super) fn at(project: &Project, source: &Source, offset: usize) -> Option<Vec<CompletionItem>> {
    let word = &source.outline.words[source.outline.word_at(offset)?];
    let Role::String { contents, .. } = &word.role else {
        return None;
    };
    let is_loaded_name = source.is_argument_of(word, "load")
        && source.loads().all(|(file, _)| file.span != word.span);
    if !(contents.start..=contents.end).contains(&offset) || is_loaded_name {
        return None;
    }
    let inner_start = start_of_location(source.text.slice(&(contents.start..offset)));
    let start = contents.start + inner_start.unwrap_or(0);
    let typed = source.text.slice(&(start..offset));
    let typing = Typing {
        project,
        source,
        word,
        is_in_location: inner_start.is_some(),
    };
    let candidates = typing.candidates(typed)?;
    // A string that lacks its own closing quote has taken in the code after it.
    let is_whole = source
        .outline
        .statement_at(offset)
        .is_some_and(|it| !it.is_unfinished);
    let ends = if is_whole && inner_start.is_none() {
        b""
    } else {
        AFTER_LABEL
    };
    let rest = source.text.bytes[offset..contents.end].iter();
    let end = offset + rest.take_while(|byte| !ends.contains(byte)).count();
    let range = source.text.range(&(start..end));
    let quote = char::from(source.text.bytes[contents.start - 1]);
    let mut candidates = Vec::from_iter(candidates);
    candidates.sort_by_key(|(_, candidate)| !candidate.is_visible);
    let item = |(position, (text, candidate)): (usize, (String, Candidate))| CompletionItem {
        kind: Some(candidate.kind),
        detail: Some(
            candidate.detail
                + if candidate.is_visible {
                    ""
                } else {
                    ", not visible from here"
                },
        ),
        sort_text: Some(format!("{position:07}")),
        // A rule that is typed without its colon gets one.
        filter_text: Some(
            text.strip_prefix(':')
                .filter(|_| !typed.starts_with(':'))
                .unwrap_or(&text)
                .to_owned(),
        ),
        text_edit: Some(TextEdit::new(range, text.replace(quote, &format!("\\{quote}"))).into()),
        label: text,
        ..CompletionItem::default()
    };
    Some(candidates.into_iter().enumerate().map(item).collect())
}

impl Typing<'_> {
    fn candidates(&self, typed: &str) -> Option<Candidates> {
        let Some((repo, path)) = typed.split_once("//") else {
            return if typed.starts_with('@') {
                Some(self.repositories())
            } else {
                self.in_own_package(typed)
            };
        };
        let root = self
            .project
            .read_label(self.source, &format!("{repo}//:all"))?;
        let Some((package, name)) = path.split_once(':') else {
            let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
            return self.packages(repo, &PackageId::new(root.repo(), folder));
        };
        let start = &typed[..typed.len() - name.len()];
        let fixed: &[&str] = match (start, self.source.keyword(self.word)) {
            ("//visibility:", _) => &["private", "public"],
            ("//conditions:", _) => &["default"],
            (_, Some("visibility" | "default_visibility")) => &["__pkg__", "__subpackages__"],
            _ => &[],
        };
        check_package(package).ok()?;
        let mut candidates = self.in_package(&PackageId::new(root.repo(), package), start, name);
        let keyword = || Candidate::new(CompletionItemKind::Keyword, "built in");
        candidates.extend(fixed.iter().map(|name| ([start, name].concat(), keyword())));
        Some(candidates)
    }

    fn repositories(&self) -> Candidates {
        let names = self
            .project
            .workspace
            .repo_names_seen_from(&self.source.repo);
        let candidate = || Candidate::new(CompletionItemKind::Module, "repository");
        names
            .iter()
            .map(|name| (format!("@{name}//"), candidate()))
            .collect()
    }

    /// The packages and other folders in a folder. `repo` is the repository as it was typed.
    fn packages(&self, repo: &str, folder: &PackageId) -> Option<Candidates> {
        check_package(&folder.path).ok()?;
        let files = self.project.workspace.repo(folder.repo)?;
        let mut candidates = Candidates::new();
        let package = || Candidate::new(CompletionItemKind::Module, "package");
        if folder.path.is_empty() && files.is_package("") {
            candidates.insert(format!("{repo}//:"), package());
        }
        for entry in files.tree.list(&folder.path).ok()?.iter() {
            let path = join(&folder.path, &entry.name);
            if entry.kind != Kind::Folder || files.ignores(&path) || &*entry.name == ".git" {
                continue;
            }
            if files.is_package(&path) {
                candidates.insert(format!("{repo}//{path}"), package());
            } else {
                let folder = Candidate::new(CompletionItemKind::Folder, "folder");
                candidates.insert(format!("{repo}//{path}/"), folder);
            }
        }
        Some(candidates)
    }

    fn in_own_package(&self, typed: &str) -> Option<Candidates> {
        let id = self.source.label.package_id();
        match typed.strip_prefix(':') {
            _ if !takes_relative_labels(self.source, self.word) || typed.starts_with('/') => None,
            Some(name) => Some(self.in_package(&id, ":", name)),
            None if self.source.kind != SourceKind::Build || self.is_plain_text(&id) => None,
            None => {
                let with_colon = |(name, candidate): (String, Candidate)| {
                    let is_rule = candidate.kind == CompletionItemKind::Struct;
                    (if is_rule { format!(":{name}") } else { name }, candidate)
                };
                Some(
                    self.in_package(&id, "", typed)
                        .into_iter()
                        .map(with_colon)
                        .collect(),
                )
            }
        }
    }

    /// Whether the string is in an argument that is known to hold no labels.
    fn is_plain_text(&self, id: &PackageId) -> bool {
        let Some(keyword) = self
            .source
            .keyword(self.word)
            .filter(|_| !self.is_in_location)
        else {
            return false;
        };
        let package = self.project.loaded(id).map(|it| it.package);
        let rules = package.iter().flat_map(|it| &it.rules);
        let mut takers = rules
            .filter(|it| it.class.attrs.contains_key(keyword))
            .peekable();
        matches!(keyword, "name" | "tags")
            || (takers.peek().is_some() && !takers.any(|it| it.may_hold_labels(keyword)))
    }

    /// The files and targets of a package, each after `start`. `name` is as much as has been typed.
    fn in_package(&self, id: &PackageId, start: &str, name: &str) -> Candidates {
        let folder = name.rsplit_once('/').map_or("", |(folder, _)| folder);
        let mut candidates = self.files(id, folder);
        if self.source.is_argument_of(self.word, "load") {
            candidates
                .retain(|name, _| [".bzl", ".scl", "/"].iter().any(|end| name.ends_with(end)));
        } else if let Some(loaded) = self.project.loaded(id) {
            // Another package can use a file only if it is a target.
            let is_own = *id == self.source.label.package_id();
            for candidate in candidates.values_mut() {
                candidate.is_visible = is_own || candidate.kind == CompletionItemKind::Folder;
            }
            candidates.extend(self.targets(&loaded.package));
            candidates.retain(|name, _| below(name, folder).is_some());
        }
        let candidates = candidates.into_iter();
        candidates
            .map(|(name, candidate)| ([start, &name].concat(), candidate))
            .collect()
    }

    /// The files and the plain folders in one folder of a package.
    fn files(&self, id: &PackageId, folder: &str) -> Candidates {
        let repo = self.project.workspace.repo(id.repo);
        let is_in_package = |it: &Arc<Repo>| {
            check_package(folder).is_ok()
                && it.is_package(&id.path)
                && it
                    .crossed_subpackage(&id.path, &join(folder, "file"))
                    .is_none()
        };
        let Some(repo) = repo.filter(is_in_package) else {
            return Candidates::new();
        };
        let entries = repo.tree.list(&join(&id.path, folder)).unwrap_or_default();
        let candidate = |entry: &Entry| {
            let name = join(folder, &entry.name);
            match entry.kind {
                Kind::File => Some((name, Candidate::new(CompletionItemKind::File, "file"))),
                _ if name == ".git" || repo.is_package(&join(&id.path, &name)) => None,
                _ => Some((
                    name + "/",
                    Candidate::new(CompletionItemKind::Folder, "folder"),
                )),
            }
        };
        entries.iter().filter_map(candidate).collect()
    }

    fn targets(&self, package: &Package) -> Candidates {
        let user = self.source.label.package_id();
        let rules = package.rules.iter().map(|rule| rule.label.clone());
        let candidate = |label: Label| {
            let target = package.target(&label)?;
            let kind = match target {
                // Such a target is only a name that some rule has used, as while it is being typed.
                Target::Source(_) if !self.project.workspace.is_file(&label) => return None,
                Target::Source(_) | Target::Generated(_) => CompletionItemKind::File,
                _ => CompletionItemKind::Struct,
            };
            let candidate = Candidate {
                kind,
                detail: target.kind(),
                is_visible: self.project.graph.may_be_visible(package, target, &user),
            };
            Some((label.name().to_owned(), candidate))
        };
        rules
            .chain(package.labels_beyond_rules())
            .filter_map(candidate)
            .collect()
    }
}

//! Which .bzl files and definitions were edited, and which rules and targets lead to them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::groups::{Described, Fate};
use super::packages::build_text;
use super::some_of;
use crate::diagnostic::Result;
use crate::interp::Loader;
use crate::label::Label;
use crate::workspace::Workspace;

/// The .bzl files that either side loaded.
pub(super) struct Sources<'w> {
    workspaces: [&'w Workspace; 2],
    files: BTreeMap<Label, File>,
}

struct File {
    /// As call stacks show it.
    name: String,
    loads: BTreeSet<Label>,
    /// Before, then after.
    texts: [Option<String>; 2],
}

impl<'w> Sources<'w> {
    pub(super) fn read(loaders: &[Loader<'w>; 2]) -> Result<Self> {
        let workspaces = loaders.each_ref().map(|loader| loader.workspace);
        let mut graph = BTreeMap::<Label, BTreeSet<Label>>::new();
        for (file, loads) in loaders.iter().flat_map(Loader::load_graph) {
            graph.entry(file).or_default().extend(loads);
        }
        let files = workspaces[1].threads.map(&Vec::from_iter(graph), |(label, loads)| {
            let (path, repos) = (label.path(), workspaces.map(|workspace| workspace.repo(label.repo())));
            let name = repos.iter().flatten().last().map(|repo| repo.display(&path)).unwrap_or_default();
            let texts = repos.map(|repo| Some(String::from_utf8_lossy(&repo?.read(&path).ok()?).into_owned()));
            (label.clone(), File { name, loads: loads.clone(), texts })
        })?;
        Ok(Self { workspaces, files: files.into_iter().collect() })
    }

    /// A line for each changed file that defines one of `rules`, or that such a file loads.
    pub(super) fn rule_files(&self, rules: &BTreeSet<(Label, Arc<str>)>) -> Vec<String> {
        let mut affected = BTreeMap::<&str, [BTreeSet<&str>; 2]>::new();
        for (shown, kind) in rules {
            let home = Label::new(self.workspaces[1].unshown_name(shown.repo()), shown.package(), shown.name());
            let (mut pending, mut seen) = (vec![&home], FxHashSet::default());
            while let Some(label) = pending.pop() {
                let Some(file) = self.files.get(label).filter(|_| seen.insert(label)) else { continue };
                if matches!(&file.texts, [Some(before), Some(after)] if before != after) {
                    affected.entry(&file.name).or_default()[usize::from(*label != home)].insert(kind);
                }
                pending.extend(&file.loads);
            }
        }
        let line = |(name, kinds): (&str, [BTreeSet<&str>; 2])| {
            let parts =
                ["defines", "is loaded to define"].into_iter().zip(kinds).filter(|(_, kinds)| !kinds.is_empty());
            let parts: Vec<_> = parts.map(|(verb, kinds)| format!("{verb} {}", some_of(kinds))).collect();
            format!("{name} {}", parts.join("; it "))
        };
        affected.into_iter().map(line).collect()
    }
}

/// A function or a constant.
struct Definition<'s> {
    name: &'s str,
    file: &'s File,
    label: &'s Label,
    /// Less comments and blank lines.
    lines: Vec<&'s str>,
    is_edited: bool,
}

/// Finds the edited definition behind a change, by the names that the text of each definition mentions.
pub(super) struct Blame<'s> {
    sources: &'s Sources<'s>,
    definitions: Vec<Definition<'s>>,
    by_name: FxHashMap<&'s str, Vec<usize>>,
    mentions: FxHashMap<usize, Vec<usize>>,
    /// For a definition, the edited ones that it leads to, and in how many steps.
    reaches: FxHashMap<usize, Vec<(usize, usize)>>,
}

impl<'s> Blame<'s> {
    pub(super) fn new(sources: &'s Sources) -> Self {
        let (mut definitions, mut by_name) = (Vec::new(), FxHashMap::<_, Vec<_>>::default());
        for (label, file) in &sources.files {
            let [before, after] = file.texts.each_ref().map(|text| text.as_deref().unwrap_or(""));
            let (new, mut old) = (split(after), (before != after).then(|| split(before)));
            let mut add = |name, lines, is_edited| {
                by_name.entry(name).or_default().push(definitions.len());
                definitions.push(Definition { name, file, label, lines, is_edited });
            };
            for (name, lines) in new {
                let is_edited = old.as_mut().is_some_and(|old| old.remove(name).as_ref() != Some(&lines));
                add(name, lines, is_edited);
            }
        }
        Self { sources, definitions, by_name, mentions: FxHashMap::default(), reaches: FxHashMap::default() }
    }

    /// The edited definition that most of `targets` lead to, and of those the nearest to their macros.
    pub(super) fn edited_definition(&mut self, targets: &[&Described]) -> Option<String> {
        let first = targets[0];
        if first.context.is_edited && (targets.len() == 1 || first.fate != Fate::Changed) {
            return None;
        }
        let mut routes = BTreeMap::<Vec<usize>, usize>::new();
        for target in targets {
            let macros = target.stack.windows(2).filter_map(|calls| {
                let mut named = self.by_name.get(&*calls[0].function)?.iter().copied();
                named.find(|index| *self.definitions[*index].file.name == *calls[1].file)
            });
            *routes.entry(macros.collect()).or_default() += 1;
        }
        let found = self.best(routes).or_else(|| {
            // The BUILD file may call a helper itself, as in `copts = my_copts()`.
            let text = build_text(self.sources.workspaces[1], &first.label.package_id())?;
            let text = String::from_utf8_lossy(&text);
            let loaded = text.split('"').filter_map(|name| self.by_name.get(name)).flatten().copied().collect();
            self.best(BTreeMap::from([(loaded, 1)])).filter(|_| !first.context.is_edited)
        });
        found.map(|index| &self.definitions[index]).map(|found| format!("{} in {}", found.name, found.file.name))
    }

    /// `routes` has the definitions to start from, and how many targets start from those.
    fn best(&mut self, routes: BTreeMap<Vec<usize>, usize>) -> Option<usize> {
        let mut scores = BTreeMap::<usize, (usize, Reverse<usize>)>::new();
        for (starts, targets) in routes {
            let mut reached: Vec<_> = starts.into_iter().flat_map(|start| self.reach(start)).collect();
            reached.sort_unstable();
            reached.dedup_by_key(|(edited, _)| *edited);
            for (edited, steps) in reached {
                let (covered, Reverse(all_steps)) = scores.entry(edited).or_default();
                *covered += targets;
                *all_steps += steps * targets;
            }
        }
        scores.into_iter().max_by_key(|(_, score)| *score).map(|(edited, _)| edited)
    }

    fn reach(&mut self, start: usize) -> Vec<(usize, usize)> {
        if let Some(known) = self.reaches.get(&start) {
            return known.clone();
        }
        let (mut reached, mut seen) = (Vec::new(), FxHashSet::from_iter([start]));
        let mut pending = VecDeque::from([(start, 0)]);
        while let Some((index, steps)) = pending.pop_front() {
            reached.extend(self.definitions[index].is_edited.then_some((index, steps)));
            pending
                .extend(self.mentioned(index).iter().filter(|next| seen.insert(**next)).map(|next| (*next, steps + 1)));
        }
        self.reaches.entry(start).or_insert(reached).clone()
    }

    fn mentioned(&mut self, index: usize) -> &[usize] {
        let (definitions, from) = (&self.definitions, &self.definitions[index]);
        self.mentions.entry(index).or_insert_with(|| {
            let words = from.lines.iter().flat_map(|line| line.split(|character| !is_in_name(character)));
            // `load(..., _name = "name")` is the usual way to rename.
            let names = words.filter(|word| !word.is_empty()).flat_map(|word| [Some(word), word.strip_prefix('_')]);
            let named = names.filter_map(|name| self.by_name.get(name?)).flatten().copied();
            let is_visible = |other: &Definition| {
                other.label == from.label || (!other.name.starts_with('_') && from.file.loads.contains(other.label))
            };
            named.filter(|other| is_visible(&definitions[*other])).collect()
        })
    }
}

fn is_in_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

/// The lines of each top-level `def` and assignment, up to the next.
fn split(text: &str) -> BTreeMap<&str, Vec<&str>> {
    let (mut definitions, mut name, mut lines) = (BTreeMap::new(), None, Vec::new());
    for line in text.lines().filter(|line| !matches!(line.trim_start().bytes().next(), None | Some(b'#'))) {
        let rest = line.strip_prefix("def ").unwrap_or(line);
        let (word, after) = rest.split_at(rest.find(|character| !is_in_name(character)).unwrap_or(0));
        if !word.is_empty() && (rest.len() < line.len() || after.trim_start().starts_with('=')) {
            let ended = std::mem::take(&mut lines);
            definitions.extend(name.replace(word).map(|name| (name, ended)));
        }
        lines.push(line);
    }
    definitions.extend(name.map(|name| (name, lines)));
    definitions
}

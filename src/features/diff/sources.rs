//! Which .bzl files differ, and which rules they define.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::base::diagnostic::{Result, some_of};
use crate::base::label::Label;
use crate::graph::Graph;
use crate::workspace::Workspace;

/// The .bzl files that either side loaded.
pub(super) struct Sources<'w> {
    pub(super) workspaces: [&'w Workspace; 2],
    pub(super) files: BTreeMap<Label, File>,
}

pub(super) struct File {
    /// As call stacks show it.
    pub(super) name: String,
    pub(super) loads: BTreeSet<Label>,
    /// Before, then after.
    pub(super) texts: [Option<String>; 2],
}

impl<'w> Sources<'w> {
    pub(super) fn read(graphs: &[Graph<'w>; 2]) -> Result<Self> {
        let workspaces = graphs.each_ref().map(|graph| graph.workspace);
        let mut graph = BTreeMap::<Label, BTreeSet<Label>>::new();
        for (file, loads) in graphs.iter().flat_map(Graph::load_graph) {
            graph.entry(file).or_default().extend(loads);
        }
        let files = workspaces[1]
            .threads
            .map(&Vec::from_iter(graph), |(label, loads)| {
                let (path, repos) = (
                    label.path(),
                    workspaces.map(|workspace| workspace.repo(label.repo())),
                );
                let name = repos
                    .iter()
                    .flatten()
                    .last()
                    .map(|repo| repo.display(&path))
                    .unwrap_or_default();
                let texts = repos.map(|repo| {
                    Some(String::from_utf8_lossy(&repo?.read(&path).ok()?).into_owned())
                });
                (
                    label.clone(),
                    File {
                        name,
                        loads: loads.clone(),
                        texts,
                    },
                )
            })?;
        Ok(Self {
            workspaces,
            files: files.into_iter().collect(),
        })
    }

    /// A line for each changed file that defines one of `rules`, or that such a file loads.
    pub(super) fn rule_files(&self, rules: &BTreeSet<(Label, Arc<str>)>) -> Vec<String> {
        let mut affected = BTreeMap::<&str, [BTreeSet<&str>; 2]>::new();
        for (home, kind) in rules {
            let (mut pending, mut seen) = (vec![home], FxHashSet::default());
            while let Some(label) = pending.pop() {
                let Some(file) = self.files.get(label).filter(|_| seen.insert(label)) else {
                    continue;
                };
                if matches!(&file.texts, [Some(before), Some(after)] if before != after) {
                    affected.entry(&file.name).or_default()[usize::from(label != home)]
                        .insert(kind);
                }
                pending.extend(&file.loads);
            }
        }
        let line = |(name, kinds): (&str, [BTreeSet<&str>; 2])| {
            let parts = ["defines", "is loaded to define"]
                .into_iter()
                .zip(kinds)
                .filter(|(_, kinds)| !kinds.is_empty());
            let parts: Vec<_> = parts
                .map(|(verb, kinds)| format!("{verb} {}", some_of(kinds)))
                .collect();
            format!("{name} differs, and {}", parts.join("; it "))
        };
        affected.into_iter().map(line).collect()
    }
}

//! Minimal version selection: of the versions of a module that are asked for, the highest wins.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::discovery::{Discovered, Edge, Key};
use super::version::compare;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::workspace::{Override, Workspace};

/// Each use of `max_compatibility_level` multiplies the graphs to try, and this many are tried.
const MOST_GRAPHS: usize = 10_000;

/// The modules that stay, breadth first, each with what its dependencies lead to by apparent name.
pub(super) type Selected<'a> = IndexMap<&'a Key, Vec<(&'a str, &'a Key)>>;

/// The versions of one group compete, and one of them is selected.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Group<'a> {
    name: &'a str,
    level: i64,
    /// Under `multiple_version_override`, the allowed version that these are raised to.
    allowed: Option<&'a str>,
}

/// A dependency that may go up to a higher compatibility level, with that level.
type Flexible<'a> = (&'a Key, i64);

struct Selection<'a> {
    workspace: &'a Workspace,
    found: &'a Discovered,
    winners: BTreeMap<Group<'a>, &'a Key>,
}

pub(super) fn select<'a>(workspace: &'a Workspace, found: &'a Discovered) -> Result<Selected<'a>> {
    let mut selection = Selection {
        workspace,
        found,
        winners: BTreeMap::new(),
    };
    selection.check_allowed_versions()?;
    for key in found.keys() {
        let group = selection.group(key);
        let winner = selection.winners.entry(group).or_insert(key);
        if compare(&key.version, &winner.version).is_gt() {
            *winner = key;
        }
    }
    let edges = found
        .values()
        .flat_map(|it| &it.edges)
        .filter(|it| found.contains_key(&it.to));
    let mut choices: IndexMap<_, _> = edges
        .map(|it| (flexible(it), selection.candidates(it)))
        .collect();
    choices.retain(|_, candidates| candidates.len() > 1);
    let chosen = |mut number: usize| {
        let mut chosen = FxHashMap::default();
        for (edge, candidates) in choices.iter().rev() {
            chosen.insert(*edge, candidates[number % candidates.len()]);
            number /= candidates.len();
        }
        chosen
    };
    let graphs = choices
        .values()
        .fold(1, |count, it| MOST_GRAPHS.min(count * it.len()));
    let working = (0..graphs).find(|number| selection.walk(&chosen(*number), true).is_ok());
    let chosen = chosen(working.unwrap_or(0));
    selection.walk(&chosen, true)?;
    selection.walk(&chosen, false)
}

fn flexible(edge: &Edge) -> Flexible<'_> {
    (&edge.to, edge.dependency.max_compatibility_level)
}

impl<'a> Selection<'a> {
    fn allowed_versions(&self, name: &str) -> &'a [String] {
        match self.workspace.module.overrides.get(name) {
            Some(Override::Registry(it)) => &it.versions,
            _ => &[],
        }
    }

    fn check_allowed_versions(&self) -> Result<()> {
        for name in self.workspace.module.overrides.keys() {
            for version in self.allowed_versions(name) {
                let key = Key {
                    name: name.clone(),
                    version: version.clone(),
                };
                if !self.found.contains_key(&key) {
                    return Err(Diagnostic::error(format!(
                        "`multiple_version_override` allows {key}, which no module depends on"
                    )));
                }
            }
        }
        Ok(())
    }

    fn level(&self, key: &Key) -> i64 {
        let module = self
            .found
            .get(key)
            .filter(|_| self.workspace.behaviour.checks_compatibility_levels);
        module.map_or(0, |it| it.file.compatibility_level)
    }

    fn group(&self, key: &'a Key) -> Group<'a> {
        let level = self.level(key);
        let fits = |version: &&String| {
            let allowed = Key {
                name: key.name.clone(),
                version: (*version).clone(),
            };
            self.level(&allowed) == level && compare(version, &key.version).is_ge()
        };
        let nearest = self
            .allowed_versions(&key.name)
            .iter()
            .filter(fits)
            .min_by(|a, b| compare(a, b));
        Group {
            name: &key.name,
            level,
            allowed: nearest.map(String::as_str),
        }
    }

    /// The versions that a dependency may lead to, one for each compatibility level, lowest first.
    fn candidates(&self, edge: &'a Edge) -> Vec<&'a Key> {
        let own = self.group(&edge.to);
        let mut by_level = BTreeMap::from([(own.level, self.winners[&own])]);
        let higher = self.winners.range(own.clone()..).take_while(|(group, _)| {
            group.name == own.name && group.level <= edge.dependency.max_compatibility_level
        });
        for (group, winner) in higher {
            by_level.entry(group.level).or_insert(winner);
        }
        by_level.into_values().collect()
    }

    /// Follows the dependencies from the main module, and fails if two versions clash.
    fn walk(
        &self,
        chosen: &FxHashMap<Flexible, &'a Key>,
        follows_nodeps: bool,
    ) -> Result<Selected<'a>> {
        let mut selected: Selected = self
            .found
            .keys()
            .take(1)
            .map(|main| (main, Vec::new()))
            .collect();
        let mut first_uses = FxHashMap::<&str, (&Key, &Key)>::default();
        let mut next = 0;
        while let Some((&from, _)) = selected.get_index(next) {
            let edges = self.found[from].edges.iter();
            for edge in edges
                .filter(|it| !it.is_nodep || (follows_nodeps && self.found.contains_key(&it.to)))
            {
                let group = self.group(&edge.to);
                let to = chosen
                    .get(&flexible(edge))
                    .copied()
                    .unwrap_or(self.winners[&group]);
                let allowed = self.allowed_versions(&to.name);
                let (first, user) = *first_uses.entry(&to.name).or_insert((to, from));
                if !allowed.is_empty() && !allowed.contains(&to.version) {
                    let allowed = allowed.join(", ");
                    return Err(Diagnostic::error(format!(
                        "{from} depends on {to}, and `multiple_version_override` allows only {allowed}"
                    )));
                }
                if allowed.is_empty() && first != to {
                    return Err(Diagnostic::error(format!(
                        "{from} depends on {to} with compatibility level {}, but {user} depends on {first} with level {}",
                        self.level(to),
                        self.level(first)
                    )));
                }
                selected.entry(to).or_default();
                selected[next].push((&edge.dependency.apparent, to));
            }
            next += 1;
        }
        Ok(selected)
    }
}

//! How far a build is sure to take each rule, in every configuration and on every platform.

use rustc_hash::FxHashMap;

use super::inputs::Stage;
use super::walk::Edges;
use crate::base::label::Label;

pub(super) struct Reach<'a> {
    stages: FxHashMap<&'a Label, Stage>,
    /// For each rule that some platforms skip, the dependency that does not suit them.
    limits: FxHashMap<&'a Label, &'a Label>,
}

impl<'a> Reach<'a> {
    /// `limited` are the rules that have a `target_compatible_with`.
    pub(super) fn new(roots: &'a [Label], edges: &'a Edges, limited: &'a [Label]) -> Self {
        let limits = with_users(edges, limited);
        let mut stages = FxHashMap::default();
        let mut pending: Vec<_> = roots.iter().map(|root| (root, Stage::Whole)).collect();
        while let Some((label, mut stage)) = pending.pop() {
            if limits.contains_key(label) {
                stage = stage.min(Stage::Analysed);
            }
            if stages.get(label).is_some_and(|known| *known >= stage) {
                continue;
            }
            stages.insert(label, stage);
            let needed = edges.get(label).into_iter().flatten();
            for edge in needed.filter(|edge| edge.is_certain) {
                let built = edge.needed_at.filter(|at| *at <= stage);
                pending.push((&edge.to, built.unwrap_or(Stage::Analysed)));
            }
        }
        Self { stages, limits }
    }

    pub(super) fn suits_every_platform(&self, rule: &Label) -> bool {
        !self.limits.contains_key(rule)
    }

    /// Why a build may not take a rule as far as `stage`.
    pub(super) fn why_short_of(&self, stage: Stage, rule: &Label) -> Option<String> {
        if let Some(limited) = self.limits.get(rule).filter(|_| stage > Stage::Resolved) {
            return Some(format!(
                "it is skipped on platforms that {limited} does not suit"
            ));
        }
        match self.stages.get(rule) {
            None => Some(format!("only some configurations need {rule}")),
            Some(reached) if *reached < stage => {
                Some(format!("what depends on {rule} may not need the file"))
            }
            Some(_) => None,
        }
    }
}

/// Some rules and all that need them at any depth, each with the first of those that it leads to.
pub(super) fn with_users<'a>(
    edges: &'a Edges,
    rules: &'a [Label],
) -> FxHashMap<&'a Label, &'a Label> {
    let mut found: FxHashMap<_, _> = rules.iter().map(|it| (it, it)).collect();
    let mut users = FxHashMap::<_, Vec<_>>::default();
    for (user, needed) in edges.iter().filter(|_| !rules.is_empty()) {
        for edge in needed {
            users.entry(&edge.to).or_default().push(user);
        }
    }
    let mut pending: Vec<_> = rules.iter().map(|it| (it, it)).collect();
    while let Some((label, cause)) = pending.pop() {
        for user in users.remove(label).unwrap_or_default() {
            pending.push((user, *found.entry(user).or_insert(cause)));
        }
    }
    found
}

//! Rules that depend on themselves.

use super::finding::{BuildText, Fault};
use super::walk::{Edge, Edges, Scope};
use crate::base::diagnostic::Diagnostic;
use crate::graph::findings::Finding;

/// A cycle through two branches may well be in no configuration, so only these are looked for: those
/// that are certain, and those that one conditional edge closes.
pub(super) fn find(scope: Scope, edges: &Edges) -> Vec<Finding> {
    let of_rule = |is_certain: bool| {
        let positions = |needed: &Vec<Edge>| {
            let chosen = needed.iter().filter(|edge| edge.is_certain || !is_certain);
            chosen
                .filter_map(|edge| edges.get_index_of(&edge.to))
                .collect()
        };
        edges.values().map(positions).collect::<Vec<Vec<usize>>>()
    };
    let (certain, all) = (of_rule(true), of_rule(false));
    let mut findings = Vec::new();
    for cycle in cycles(&certain) {
        findings.extend(finding(scope, edges, &cycle, None));
    }
    for cycle in cycles(&all) {
        let steps = cycle.iter().zip(cycle.iter().cycle().skip(1));
        let conditional: Vec<_> = steps
            .filter(|(from, to)| !certain[**from].contains(to))
            .collect();
        if let [(from, _)] = conditional[..] {
            let reason = edges
                .get_index(*from)
                .map(|(label, _)| format!("{label} may not need the next"));
            findings.extend(finding(scope, edges, &cycle, reason));
        }
    }
    findings
}

/// Cycles that share no node, by a walk in depth that needs no recursion.
fn cycles(next: &[Vec<usize>]) -> Vec<Vec<usize>> {
    #[derive(Clone, Copy, PartialEq)]
    enum State {
        New,
        /// At this depth of the path.
        Open(usize),
        Done,
    }
    let (mut states, mut found) = (vec![State::New; next.len()], Vec::new());
    let mut is_reported = vec![false; next.len()];
    for start in 0..next.len() {
        let mut path = Vec::from_iter((states[start] == State::New).then_some((start, 0)));
        while let Some(&(node, taken)) = path.last() {
            let depth = path.len() - 1;
            states[node] = State::Open(depth);
            path[depth].1 += 1;
            match next[node].get(taken).map(|to| (*to, states[*to])) {
                None => {
                    states[node] = State::Done;
                    path.pop();
                }
                Some((to, State::New)) => path.push((to, 0)),
                Some((to, State::Open(first))) if !is_reported[to] && !is_reported[node] => {
                    let cycle: Vec<_> = path[first..].iter().map(|(node, _)| *node).collect();
                    for node in &cycle {
                        is_reported[*node] = true;
                    }
                    found.push(cycle);
                }
                Some(_) => {}
            }
        }
    }
    found
}

fn finding(
    scope: Scope,
    edges: &Edges,
    cycle: &[usize],
    reason: Option<String>,
) -> Option<Finding> {
    let mut labels: Vec<_> = cycle
        .iter()
        .filter_map(|index| Some(edges.get_index(*index)?.0))
        .collect();
    let first = (0..labels.len()).min_by_key(|index| labels[*index])?;
    labels.rotate_left(first);
    labels.push(labels[0]);
    let chain: Vec<_> = labels.iter().map(|label| label.as_str()).collect();
    let error = Diagnostic::error(format!("{} depends on itself", labels[0]))
        .note(chain.join("\nneeds "))
        .help("remove one of these dependencies, or move what they share into a target of its own");
    let fault = Fault {
        about: Some(labels[1].clone()),
        ..Fault::new("cycle", labels[0], error).unless(reason)
    };
    let package = scope.home(labels[0])?;
    Some(BuildText::of(scope, &package).place(&package, package.rule(labels[0].name())?, fault))
}

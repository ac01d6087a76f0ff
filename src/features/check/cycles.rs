//! Rules that depend on themselves.

use super::finding::{BuildText, Fault};
use super::walk::{Edge, Edges, Scope};
use crate::base::diagnostic::Diagnostic;
use crate::graph::findings::Finding;

/// Finds the cycles that are certain, and those that one conditional edge closes. A cycle through
/// two select branches may well be in no configuration.
pub(super) fn find(scope: Scope, edges: &Edges) -> Vec<Finding> {
    let successors = |is_wanted: fn(&&Edge) -> bool| -> Vec<Vec<usize>> {
        let position = |edge: &Edge| edges.get_index_of(&edge.to);
        let of_rule = |all: &Vec<Edge>| all.iter().filter(is_wanted).filter_map(position).collect();
        edges.values().map(of_rule).collect()
    };
    let certain = successors(|edge| edge.is_certain);
    let mut findings = Vec::new();
    for cycle in cycles(&certain) {
        findings.extend(finding(scope, edges, &cycle, None));
    }
    for cycle in cycles(&successors(|_| true)) {
        let steps = cycle.iter().zip(cycle.iter().cycle().skip(1));
        let conditional: Vec<_> = steps
            .filter(|(from, to)| !certain[**from].contains(to))
            .collect();
        if let [(from, _)] = conditional[..] {
            let reason = format!("{} may not need the next", edges.keys()[*from]);
            findings.extend(finding(scope, edges, &cycle, Some(reason)));
        }
    }
    findings
}

/// Finds cycles that share no node, by a depth-first search without recursion.
fn cycles(next: &[Vec<usize>]) -> Vec<Vec<usize>> {
    #[derive(Clone, Copy, PartialEq)]
    enum State {
        New,
        /// The node is on the current path, at this depth.
        Open(usize),
        Done,
    }
    let mut states = vec![State::New; next.len()];
    let mut found = Vec::new();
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
    let label_at = |index: &usize| Some(edges.get_index(*index)?.0);
    let mut labels: Vec<_> = cycle.iter().filter_map(label_at).collect();
    let first =
        (0..labels.len()).min_by_key(|index| (!scope.is_wanted(labels[*index]), labels[*index]))?;
    labels.rotate_left(first);
    labels.push(labels[0]);
    let chain: Vec<_> = labels.iter().map(|label| label.as_str()).collect();
    let error = Diagnostic::error(format!("{} depends on itself", labels[0]))
        .note(chain.join("\nneeds "))
        .help("remove one of these dependencies, or move what they share into a target of its own");
    let fault = Fault::new("cycle", labels[0], error).unless(reason);
    let fault = fault.about(labels[1]);
    let package = scope.home(labels[0])?;
    Some(BuildText::of(scope, &package).place(&package, package.rule(labels[0].name())?, fault))
}

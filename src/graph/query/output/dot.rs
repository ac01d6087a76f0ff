//! A result as Graphviz text.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;

use super::ranks::{components, reversed};
use crate::base::label::Label;
use crate::graph::query::nodes::Node;

/// What Bazel's `--graph:` flags ask for.
pub(crate) struct GraphOptions {
    /// Whether targets with the same users and dependencies share a box.
    pub(crate) is_factored: bool,
    /// The length after which a box counts its other targets, and does not name them.
    pub(crate) longest_box_text: usize,
    /// The most conditions to name on an edge.
    pub(crate) most_conditions: usize,
}

pub(super) fn dot(nodes: &[&Node], successors: &[Vec<usize>], options: &GraphOptions) -> String {
    let predecessors = reversed(successors);
    let mut boxes = IndexMap::<_, Vec<usize>>::new();
    for at in components(successors).1 {
        let own_box = (!options.is_factored).then_some(at);
        let key = (&predecessors[at], &successors[at], own_box);
        boxes.entry(key).or_default().push(at);
    }
    let mut box_of = vec![0; nodes.len()];
    for (number, members) in boxes.values().enumerate() {
        for at in members {
            box_of[*at] = number;
        }
    }
    let names: Vec<String> = boxes
        .values()
        .map(|it| box_text(it, nodes, options.longest_box_text))
        .collect();

    let mut text = "digraph mygraph {\n  node [shape=box];\n".to_owned();
    for (members, name) in boxes.values().zip(&names) {
        text += &format!("  \"{name}\"\n");
        let mut edges = BTreeMap::<usize, BTreeSet<&Label>>::new();
        for &at in members {
            let conditions = conditions_by_label(nodes[at]);
            for &next in &successors[at] {
                let leading_there = conditions.get(&nodes[next].label).into_iter().flatten();
                edges.entry(box_of[next]).or_default().extend(leading_there);
            }
        }
        for (other, conditions) in edges {
            text += &format!("  \"{name}\" -> \"{}\"\n", names[other]);
            if !conditions.is_empty() && options.most_conditions > 0 {
                let first = conditions.iter().take(options.most_conditions);
                let mut shown = first.map(|it| escaped(it)).collect::<Vec<_>>().join("\\n");
                if conditions.len() > options.most_conditions {
                    shown += "...";
                }
                text += &format!("  [label=\"{shown}\"];\n");
            }
        }
    }
    text + "}\n"
}

fn box_text(members: &[usize], nodes: &[&Node], longest: usize) -> String {
    let mut members = members.to_vec();
    members.sort_unstable();
    let mut text = String::new();
    for (count, at) in members.iter().enumerate() {
        let label = escaped(&nodes[*at].label);
        if count > 0 && text.len() + label.len() > longest {
            return format!("{text}\\n...and {} more items", members.len() - count);
        }
        text.extend([if count > 0 { "\\n" } else { "" }, &label]);
    }
    text
}

/// The quote is the only character in a label that Graphviz needs escaped.
fn escaped(label: &Label) -> String {
    label.as_str().replace('"', "\\\"")
}

/// Maps each label in a branch of a rule's selects to the conditions that lead to it.
fn conditions_by_label(node: &Node) -> BTreeMap<Label, Vec<&Label>> {
    let mut found = BTreeMap::<Label, Vec<_>>::new();
    for dependency in node
        .rule()
        .into_iter()
        .flat_map(|(package, rule)| package.dependencies(rule))
    {
        let conditions = found.entry(dependency.label.into_owned()).or_default();
        conditions.extend(dependency.branch.map(|branch| branch.condition));
    }
    found
}

//! The result of a query, and its text forms.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use serde_json::json;

use super::dot::dot;
use super::evaluate::Seen;
use super::nodes::{Home, Id, Node, Set};
use super::ranks::{components, ranks};
use crate::base::diagnostic::{Diagnostic, count, some_of};
use crate::base::label::Label;
use crate::model::approximation::Approximation;
use crate::model::render;
use crate::model::{Package, Target};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Format {
    Label,
    LabelKind,
    Package,
    Build,
    Jsonl,
    Graph,
    Location,
    MinRank,
    MaxRank,
}

/// The flags that bear on how a result is printed.
#[expect(clippy::struct_excessive_bools, reason = "Bazel's independent flags")]
pub(crate) struct Style {
    pub(crate) format: Format,
    /// Each target comes before what it depends on, and not by its label.
    pub(crate) is_in_dependency_order: bool,
    pub(crate) is_factored: bool,
    pub(crate) has_relative_locations: bool,
    pub(crate) has_canonical_labels: bool,
}

pub(crate) struct Answer<'g> {
    seen: Seen<'g>,
    /// By label, or along a path.
    targets: Vec<Id>,
}

impl<'g> Answer<'g> {
    pub(super) fn new(seen: Seen<'g>, targets: &Set, is_path: bool) -> Self {
        let targets = if is_path {
            targets.iter().copied().collect()
        } else {
            seen.nodes.sorted(targets)
        };
        Self { seen, targets }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.targets.is_empty()
    }

    /// What was passed over under `--keep_going`.
    pub(crate) fn failures(&self) -> &[Diagnostic] {
        &self.seen.nodes.failures
    }

    /// What the packages that were read rest on. An unknown value bears on the answer if the query
    /// followed edges or read attributes, or if the output shows them.
    pub(crate) fn approximation(&self, style: &Style) -> Approximation {
        let nodes = &self.seen.nodes;
        let shows_attributes = matches!(style.format, Format::Build | Format::Jsonl);
        nodes.graph.approximation(|rule, attribute| {
            shows_attributes
                || nodes.attributes_read.contains(attribute)
                || (nodes.has_read_edges && rule.may_hold_labels(attribute))
        })
    }

    /// One line that says where Bazel might know more.
    pub(crate) fn caveat(&self) -> Option<Diagnostic> {
        let nodes = &self.seen.nodes;
        let mut reasons = Vec::new();
        if !nodes.absent.is_empty() {
            let names = some_of(
                nodes
                    .absent
                    .iter()
                    .map(|name| format!("@{}", name.written())),
            );
            reasons.push(format!("it stops at absent repositories ({names})"));
        }
        if !nodes.passed_over.is_empty() {
            reasons.push(format!(
                "`tests` passes over {}, which may make tests ({})",
                count(nodes.passed_over.len(), "unexpanded call"),
                some_of(nodes.passed_over.iter().map(|id| &nodes.all[*id].label))
            ));
        }
        if nodes.computed > 0 {
            reasons.push(format!(
                "it lacks the computed defaults of {}",
                count(nodes.computed, "rule")
            ));
        }
        (!reasons.is_empty()).then(|| {
            Diagnostic::warning(format!(
                "the answer may be incomplete: {}",
                reasons.join("; ")
            ))
        })
    }

    pub(crate) fn render(&self, style: &Style) -> String {
        let nodes: Vec<&Node> = self
            .targets
            .iter()
            .map(|id| &self.seen.nodes.all[*id])
            .collect();
        match style.format {
            Format::Graph => dot(&nodes, &self.successors(), style.is_factored),
            Format::MinRank => self.ranked(&nodes, Ord::min, style),
            Format::MaxRank => self.ranked(&nodes, Ord::max, style),
            Format::Package => {
                let names: BTreeSet<_> = nodes
                    .iter()
                    .map(|node| self.package_line(&node.label, style))
                    .collect();
                names.into_iter().collect()
            }
            _ if style.is_in_dependency_order => {
                let (_, order) = components(&self.successors());
                order
                    .into_iter()
                    .map(|at| self.text(nodes[at], style))
                    .collect()
            }
            _ => nodes.iter().map(|node| self.text(node, style)).collect(),
        }
    }

    /// For each position in the result, the positions that it is known to depend on.
    fn successors(&self) -> Vec<Vec<usize>> {
        let nodes = &self.seen.nodes;
        let positions: FxHashMap<&Label, usize> = self
            .targets
            .iter()
            .enumerate()
            .map(|(at, id)| (&nodes.all[*id].label, at))
            .collect();
        let of_target = |&id: &Id| {
            let followed = nodes
                .edges(id)
                .filter_map(|next| positions.get(&nodes.all[next].label));
            let mut all: BTreeSet<usize> = followed.copied().collect();
            let wildcards: Vec<&Set> = self
                .seen
                .wildcards
                .iter()
                .filter(|set| set.contains(&id))
                .collect();
            if !wildcards.is_empty() {
                let named = nodes
                    .dependency_labels(id)
                    .into_iter()
                    .filter_map(|label| positions.get(&label).copied());
                all.extend(
                    named.filter(|at| wildcards.iter().any(|set| set.contains(&self.targets[*at]))),
                );
            }
            all.into_iter().collect()
        };
        self.targets.iter().map(of_target).collect()
    }

    fn ranked(&self, nodes: &[&Node], choose: fn(usize, usize) -> usize, style: &Style) -> String {
        let mut lines: Vec<_> = ranks(&self.successors(), choose)
            .into_iter()
            .zip(nodes)
            .collect();
        lines.sort_by_key(|(rank, _)| *rank);
        let mut text = String::new();
        for (rank, node) in lines {
            text += &format!("{rank} {}\n", self.label_text(&node.label, style));
        }
        text
    }

    fn label_text(&self, label: &Label, style: &Style) -> String {
        let workspace = self.seen.nodes.graph.workspace;
        let repo = label.repo();
        match (repo.is_main(), style.has_canonical_labels) {
            (true, true) if workspace.bzlmod => format!("@@{label}"),
            (true, true) => format!("@{label}"),
            (false, false) if workspace.is_named_by_main(repo) => label.to_string(),
            _ => label.canonical_text(),
        }
    }

    fn package_line(&self, label: &Label, style: &Style) -> String {
        let text = self.label_text(label, style);
        let package = &text[..text.len() - label.name().len() - 1];
        format!("{}\n", package.strip_prefix("//").unwrap_or(package))
    }

    fn text(&self, node: &Node, style: &Style) -> String {
        let label = self.label_text(&node.label, style);
        match (style.format, node.rule()) {
            (Format::LabelKind, _) => format!("{} {label}\n", node.kind()),
            (Format::Location, _) => {
                format!("{}: {} {label}\n", self.location(node, style), node.kind())
            }
            (Format::Build, Some((package, rule))) => {
                format!(
                    "# {}\n{}\n",
                    self.location(node, style),
                    package.render_rule(rule, render::Format::Build)
                )
            }
            (Format::Build, None) => String::new(),
            (Format::Jsonl, Some((package, rule))) => {
                package.render_rule(rule, render::Format::Jsonl)
            }
            (Format::Jsonl, None) => {
                let status = match &node.home {
                    Home::Package(package) => package.status(),
                    Home::LoadedBy(_) => "exact",
                    Home::Unknown => "approximate",
                };
                format!(
                    "{}\n",
                    json!({"label": node.label.as_str(), "kind": node.kind(), "attrs": {}, "status": status})
                )
            }
            _ => label + "\n",
        }
    }

    /// Where a target is declared, or for a source file its own first line.
    fn location(&self, node: &Node, style: &Style) -> String {
        let in_build_file = |package: &Package| package.build_label().path();
        let (path, site) = match node.target() {
            Some((package, Target::Rule(rule) | Target::Generated(rule))) => {
                (in_build_file(package), rule.site.as_ref())
            }
            Some((package, Target::Group(group))) => (in_build_file(package), group.site.as_ref()),
            Some((package, Target::EnvironmentGroup)) => (in_build_file(package), None),
            Some((_, Target::Source(_))) | None => (node.label.path(), None),
        };
        let (line, column) = site.map_or((1, 1), |site| (site.line, site.column));
        let workspace = self.seen.nodes.graph.workspace;
        let repo = workspace.repo(node.label.repo());
        let file = match repo.as_ref().and_then(|repo| repo.folder.as_ref()) {
            _ if style.has_relative_locations => path,
            Some(folder) => folder.join(path).into_string(),
            None => format!("@{}//{path}", node.label.repo().plain()),
        };
        format!("{file}:{line}:{column}")
    }
}

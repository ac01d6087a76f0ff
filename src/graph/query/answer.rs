//! The result of a query, and its text forms.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use serde_json::json;

use super::dot::dot;
use super::nodes::{Home, Id, Node, Nodes, Set};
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
    /// Whether each target comes before what it depends on, and not in the order of labels.
    pub(crate) is_in_dependency_order: bool,
    pub(crate) is_factored: bool,
    pub(crate) has_relative_locations: bool,
    pub(crate) has_canonical_labels: bool,
}

pub(crate) struct Answer<'g> {
    pub(super) nodes: Nodes<'g>,
    /// The targets are sorted by label, unless they form a path.
    pub(super) targets: Vec<Id>,
}

impl Answer<'_> {
    pub(crate) fn is_empty(&self) -> bool {
        self.targets.is_empty()
    }

    /// The errors that were passed over under `--keep_going`.
    pub(crate) fn failures(&self) -> &[Diagnostic] {
        &self.nodes.failures
    }

    /// What the packages that were read rest on. An unknown value bears on the answer if the query
    /// followed edges or read attributes, or if the output shows them.
    pub(crate) fn approximation(&self, style: &Style) -> Approximation {
        let nodes = &self.nodes;
        let shows_attributes = matches!(style.format, Format::Build | Format::Jsonl);
        nodes.graph.approximation(|rule, attribute| {
            shows_attributes
                || nodes.attributes_read.contains(attribute)
                || (nodes.has_read_edges && rule.may_hold_labels(attribute))
        })
    }

    /// One line that says where Bazel might know more.
    pub(crate) fn caveat(&self) -> Option<Diagnostic> {
        let nodes = &self.nodes;
        let mut reasons = Vec::new();
        if !nodes.absent.is_empty() {
            let names = some_of(nodes.absent.iter().map(|it| format!("@{}", it.written())));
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
            let rules = count(nodes.computed, "rule");
            reasons.push(format!("it lacks the computed defaults of {rules}"));
        }
        let message = format!("the answer may be incomplete: {}", reasons.join("; "));
        (!reasons.is_empty()).then(|| Diagnostic::warning(message))
    }

    pub(crate) fn render(&self, style: &Style) -> String {
        let nodes: Vec<&Node> = self.targets.iter().map(|id| &self.nodes.all[*id]).collect();
        match style.format {
            Format::Graph => dot(&nodes, &self.successors(), style.is_factored),
            Format::MinRank => self.ranked(&nodes, Ord::min, style),
            Format::MaxRank => self.ranked(&nodes, Ord::max, style),
            Format::Package => {
                let lines = nodes.iter().map(|it| self.package_line(&it.label, style));
                lines.collect::<BTreeSet<_>>().into_iter().collect()
            }
            _ if style.is_in_dependency_order => {
                let (_, order) = components(&self.successors());
                order
                    .iter()
                    .map(|at| self.text(nodes[*at], style))
                    .collect()
            }
            _ => nodes.iter().map(|node| self.text(node, style)).collect(),
        }
    }

    /// For each position in the result, the positions that it is known to depend on.
    fn successors(&self) -> Vec<Vec<usize>> {
        let nodes = &self.nodes;
        let labels = self.targets.iter().map(|id| &nodes.all[*id].label);
        let positions: FxHashMap<&Label, usize> = labels.zip(0..).collect();
        let of_target = |&id: &Id| {
            let followed = nodes.edges(id).map(|next| &nodes.all[next].label);
            let mut all: BTreeSet<usize> = followed
                .filter_map(|it| positions.get(it).copied())
                .collect();
            // Bazel knows the edges among the targets of a wildcard, even where it followed none.
            let wildcards: Vec<&Set> = nodes
                .wildcards
                .iter()
                .filter(|it| it.contains(&id))
                .collect();
            if !wildcards.is_empty() {
                let named = nodes.dependency_labels(id);
                let is_beside =
                    |at: &&usize| wildcards.iter().any(|it| it.contains(&self.targets[**at]));
                all.extend(
                    named
                        .iter()
                        .filter_map(|it| positions.get(it))
                        .filter(is_beside),
                );
            }
            all.into_iter().collect()
        };
        self.targets.iter().map(of_target).collect()
    }

    fn ranked(&self, nodes: &[&Node], choose: fn(usize, usize) -> usize, style: &Style) -> String {
        let ranks = ranks(&self.successors(), choose);
        let mut lines: Vec<_> = ranks.into_iter().zip(nodes).collect();
        lines.sort_by_key(|(rank, _)| *rank);
        let mut text = String::new();
        for (rank, node) in lines {
            text += &format!("{rank} {}\n", self.label_text(&node.label, style));
        }
        text
    }

    fn label_text(&self, label: &Label, style: &Style) -> String {
        let workspace = self.nodes.graph.workspace;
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
                let text = package.render_rule(rule, render::Format::Build);
                format!("# {}\n{text}\n", self.location(node, style))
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
                let label = node.label.as_str();
                let object =
                    json!({"label": label, "kind": node.kind(), "attrs": {}, "status": status});
                format!("{object}\n")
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
        let workspace = self.nodes.graph.workspace;
        let repo = workspace.repo(node.label.repo());
        let file = match repo.as_ref().and_then(|repo| repo.folder.as_ref()) {
            _ if style.has_relative_locations => path,
            Some(folder) => folder.join(path).into_string(),
            None => format!("@{}//{path}", node.label.repo().plain()),
        };
        format!("{file}:{line}:{column}")
    }
}

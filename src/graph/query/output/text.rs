//! The formats that are lines of text.

use std::collections::BTreeSet;

use serde_json::json;

use super::describe::place;
use super::dot::dot;
use super::ranks::ranks;
use super::{Format, Style};
use crate::base::label::Label;
use crate::graph::query::Answer;
use crate::graph::query::nodes::{Home, Node};
use crate::model::render;

impl Answer<'_> {
    pub(super) fn text(&self, style: &Style) -> String {
        let text = match style.format {
            Format::Graph => dot(&self.target_nodes(), &self.successors(), &style.graph),
            Format::MinRank => self.ranked(Ord::min, style),
            Format::MaxRank => self.ranked(Ord::max, style),
            Format::Package => {
                let nodes = self.target_nodes();
                let lines = nodes.iter().map(|it| self.package_line(&it.label, style));
                lines.collect::<BTreeSet<_>>().into_iter().collect()
            }
            _ => (self.in_order(style).iter())
                .map(|node| self.lines_of(node, style))
                .collect(),
        };
        let obeys_nul = match style.format {
            Format::Graph => self.nodes.graph.workspace.version.known_major() >= 9,
            // Bazel ends its lines of JSON with a line break whatever the flag says.
            other => other != Format::Jsonl,
        };
        if style.ends_lines_with_nul && obeys_nul {
            text.replace('\n', "\0")
        } else {
            text
        }
    }

    fn ranked(&self, choose: fn(usize, usize) -> usize, style: &Style) -> String {
        let ranks = ranks(&self.successors(), choose);
        let mut lines: Vec<_> = ranks.into_iter().zip(self.target_nodes()).collect();
        lines.sort_by_key(|(rank, _)| *rank);
        let mut text = String::new();
        for (rank, node) in lines {
            let label = style.label(&node.label, self.nodes.graph.workspace);
            text += &format!("{rank} {label}\n");
        }
        text
    }

    fn package_line(&self, label: &Label, style: &Style) -> String {
        let text = style.label(label, self.nodes.graph.workspace);
        let package = &text[..text.len() - label.name().len() - 1];
        format!("{}\n", package.strip_prefix("//").unwrap_or(package))
    }

    fn lines_of(&self, node: &Node, style: &Style) -> String {
        let workspace = self.nodes.graph.workspace;
        let label = style.label(&node.label, workspace);
        let location = || place(node, workspace, style);
        match (style.format, node.rule()) {
            (Format::LabelKind, _) => format!("{} {label}\n", node.kind()),
            (Format::Location, _) => format!("{}: {} {label}\n", location(), node.kind()),
            (Format::Build, Some((package, rule))) => {
                let text = package.render_rule(rule, render::Format::Build);
                format!("# {}\n{text}\n", location())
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
}

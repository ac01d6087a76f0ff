//! Prints the result of a query.

mod attributes;
mod describe;
mod dot;
mod ranks;
mod text;

use self::describe::Describer;
pub(crate) use self::dot::GraphOptions;
use self::ranks::components;
use super::Answer;
use super::nodes::Node;
use crate::base::diagnostic::Result;
use crate::base::label::Label;
use crate::model::render::query::{Description, Spelling, proto, xml};
use crate::workspace::Workspace;

/// A thread describes this many targets at a time.
const BATCH: usize = 128;
/// The output of this many batches is held in memory at once.
const BATCHES_HELD: usize = 64;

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
    Xml,
    Proto(proto::Encoding),
}

/// Which aspects have their attributes shown with a rule.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ShownAspects {
    None,
    /// Each aspect that an attribute of the rule declares.
    Declared,
    /// Each aspect that applies to one of the rule's dependencies.
    Applied,
}

/// The flags that bear on how a result is printed.
#[expect(clippy::struct_excessive_bools, reason = "Bazel's independent flags")]
pub(crate) struct Style {
    pub(crate) format: Format,
    /// Whether each target comes before what it depends on, and not in the order of labels.
    pub(crate) is_in_dependency_order: bool,
    pub(crate) has_relative_locations: bool,
    pub(crate) has_canonical_labels: bool,
    pub(crate) ends_lines_with_nul: bool,
    /// Whether the packages of a package group start with `//`.
    pub(crate) groups_have_slashes: bool,
    pub(crate) aspects: ShownAspects,
    pub(crate) graph: GraphOptions,
    pub(crate) proto: proto::Options,
    pub(crate) xml: xml::Options,
}

/// Takes each piece of the output in turn.
type Sink<'a> = &'a mut dyn FnMut(&[u8]) -> Result<()>;

impl Format {
    /// Whether the format has the edges between targets, and so cannot be printed a target at a time.
    pub(crate) fn shows_edges(self) -> bool {
        matches!(self, Self::Graph | Self::MinRank | Self::MaxRank)
    }

    /// Whether the format is one that Bazel has for tools, with a rule's attributes and inputs.
    pub(super) fn is_structured(self) -> bool {
        matches!(self, Self::Xml | Self::Proto(_))
    }
}

impl Style {
    fn label(&self, label: &Label, workspace: &Workspace) -> String {
        let repo = label.repo();
        match (repo.is_main(), self.has_canonical_labels) {
            (true, true) if workspace.bzlmod => format!("@@{label}"),
            (true, true) => format!("@{label}"),
            (false, false) if workspace.is_named_by_main(repo) => label.to_string(),
            _ => label.canonical_text(),
        }
    }
}

impl Answer<'_> {
    pub(crate) fn print(&self, style: &Style, sink: Sink) -> Result<()> {
        let workspace = self.nodes.graph.workspace;
        let label = |label: &Label| style.label(label, workspace);
        let spelling = |is_latin1| Spelling {
            label: &label,
            is_latin1,
        };
        match style.format {
            Format::Xml => {
                let writer = xml::Writer {
                    options: &style.xml,
                    spelling: spelling(true),
                };
                let (start, end) = xml::frame(self.is_empty());
                sink(start.as_bytes())?;
                self.print_described(style, |target, out| writer.write(target, out), sink)?;
                sink(end.as_bytes())
            }
            Format::Proto(encoding) => {
                let writer = proto::Writer {
                    encoding,
                    options: &style.proto,
                    spelling: spelling(workspace.version.known_major() == 7),
                };
                self.print_described(style, |target, out| writer.write(target, out), sink)
            }
            _ => sink(self.text(style).as_bytes()),
        }
    }

    fn print_described(
        &self,
        style: &Style,
        write: impl Fn(&Description, &mut Vec<u8>) + Sync,
        sink: Sink,
    ) -> Result<()> {
        let nodes = self.in_order(style);
        let describer = Describer::new(&self.nodes, &nodes, style);
        let piece_of = |batch: &&[&Node]| {
            let mut piece = Vec::new();
            for node in *batch {
                write(&describer.describe(node), &mut piece);
            }
            piece
        };
        let threads = self.nodes.graph.workspace.threads;
        let batches: Vec<_> = nodes.chunks(BATCH).collect();
        for held in batches.chunks(BATCHES_HELD) {
            for piece in threads.map(held, piece_of)? {
                sink(&piece)?;
            }
        }
        Ok(())
    }

    /// The targets, in the order in which they are printed.
    fn in_order(&self, style: &Style) -> Vec<&Node> {
        let nodes = self.target_nodes();
        if !style.is_in_dependency_order {
            return nodes;
        }
        let (_, order) = components(&self.successors());
        order.iter().map(|at| nodes[*at]).collect()
    }

    fn target_nodes(&self) -> Vec<&Node> {
        self.targets.iter().map(|id| &self.nodes.all[*id]).collect()
    }
}

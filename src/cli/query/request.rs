//! What the flags and words of a command ask for: the query, how to evaluate it and how to print it.

use camino::Utf8PathBuf;

use super::flags::Flags;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::files;
use crate::cli::as_typed;
use crate::graph::query::{
    self, EdgeKinds, Format, GraphOptions, Options, Query, ShownAspects, Style, Universe,
};
use crate::model::render::query::proto::{self, Encoding};
use crate::model::render::query::xml;

const FORMATS: [(&str, Format); 13] = [
    ("label", Format::Label),
    ("label_kind", Format::LabelKind),
    ("package", Format::Package),
    ("location", Format::Location),
    ("minrank", Format::MinRank),
    ("maxrank", Format::MaxRank),
    ("graph", Format::Graph),
    ("build", Format::Build),
    ("jsonl", Format::Jsonl),
    ("xml", Format::Xml),
    ("proto", Format::Proto(Encoding::Whole)),
    ("streamed_proto", Format::Proto(Encoding::Delimited)),
    ("streamed_jsonproto", Format::Proto(Encoding::Json)),
];

/// Switches that add fields to a protocol buffer which loading does not keep.
const REFUSED_WITH_PROTO: [&str; 3] = [
    "proto:definition_stack",
    "proto:include_attribute_source_aspects",
    "proto:rule_classes",
];

pub(super) struct Request {
    pub(super) query: Query,
    pub(super) options: Options,
    pub(super) style: Style,
    pub(super) output_file: Option<Utf8PathBuf>,
}

impl Request {
    pub(super) fn read(words: &[String], flags: &Flags) -> Result<Self> {
        let style = style(flags)?;
        let options = options(flags, &style)?;
        let query = match (file(flags, "query_file"), words) {
            (Some(file), []) => {
                let text = files::read_text(&as_typed(&file))?;
                query::parse(file.as_str(), &without_comments(&text))?
            }
            (Some(_), _) => {
                let message = "there is both an expression and a `--query_file`";
                return Err(Diagnostic::error(message));
            }
            (None, []) => {
                let error = Diagnostic::error("there is no query");
                return Err(error.help("give an expression, such as `//...`, or `--query_file`"));
            }
            (None, _) => query::parse("<query>", &words.join(" "))?,
        };
        if let (Some(function), Universe::Unset) = (query.needs_universe(), &options.universe) {
            let error = Diagnostic::error(format!("`{function}` needs to know where to look"));
            return Err(error.help("pass `--universe_scope=//...`"));
        }
        Ok(Self {
            query,
            options,
            style,
            output_file: file(flags, "output_file"),
        })
    }
}

fn file(flags: &Flags, name: &str) -> Option<Utf8PathBuf> {
    let path = flags.value(name).filter(|it| !it.is_empty());
    path.map(Utf8PathBuf::from)
}

fn options(flags: &Flags, style: &Style) -> Result<Options> {
    let universe = match flags.list("universe_scope") {
        Some(patterns) if !patterns.is_empty() => Universe::Patterns(patterns),
        _ if flags.switch("infer_universe_scope", false)? => Universe::Inferred,
        _ => Universe::Unset,
    };
    // Bazel heeds the universe only where it can print each target as it finds it.
    let is_streamed = !style.is_in_dependency_order && !style.format.shows_edges();
    Ok(Options {
        edges: EdgeKinds {
            implicit: flags.switch("implicit_deps", true)?,
            tool: flags.switch("tool_deps", true)?,
            nodep: flags.switch("nodep_deps", true)?,
        },
        keep_going: flags.switch("keep_going", false)?,
        stays_in_universe: universe != Universe::Unset && is_streamed,
        universe,
        is_strict_about_suites: flags.switch("strict_test_suite", false)?,
    })
}

fn style(flags: &Flags) -> Result<Style> {
    let format = flags.choice("output", &FORMATS)?.unwrap_or(Format::Label);
    for name in REFUSED_WITH_PROTO {
        if flags.switch(name, false)? && matches!(format, Format::Proto(_)) {
            return Err(flags.unsupported(name));
        }
    }
    let orders = [
        ("auto", false),
        ("no", false),
        ("deps", true),
        ("full", true),
    ];
    let aspects = [
        ("off", ShownAspects::None),
        ("conservative", ShownAspects::Declared),
        ("precise", ShownAspects::Applied),
    ];
    Ok(Style {
        format,
        is_in_dependency_order: flags.choice("order_output", &orders)? == Some(true),
        has_relative_locations: flags.switch("relative_locations", false)?,
        has_canonical_labels: flags.switch("consistent_labels", false)?,
        ends_lines_with_nul: flags.switch("line_terminator_null", false)?,
        groups_have_slashes: flags
            .switch("incompatible_package_group_includes_double_slash", true)?,
        aspects: (flags.choice("aspect_deps", &aspects)?).unwrap_or(ShownAspects::Declared),
        graph: GraphOptions {
            is_factored: flags.switch("graph:factored", true)?,
            longest_box_text: flags.limit("graph:node_limit", 512)?,
            most_conditions: flags.limit("graph:conditional_edges_limit", 4)?,
        },
        proto: proto::Options {
            has_defaults: flags.switch("proto:default_values", true)?,
            flattens_selects: flags.switch("proto:flatten_selects", true)?,
            has_locations: flags.switch("proto:locations", true)?,
            has_inputs_and_outputs: flags.switch("proto:rule_inputs_and_outputs", true)?,
            has_stacks: flags.switch("proto:instantiation_stack", false)?,
            has_attribute_hash: flags.switch("proto:include_synthetic_attribute_hash", false)?,
            hashes_definition: flags.switch("proto:include_starlark_rule_env", true)?,
            attributes: (flags.list("proto:output_rule_attrs")).filter(|names| names != &["all"]),
        },
        xml: xml::Options {
            has_defaults: flags.switch("xml:default_values", false)?,
            has_line_numbers: flags.switch("xml:line_numbers", true)?,
        },
    })
}

/// Drops the comments of a query file, each of which starts with a `#` outside quotes.
fn without_comments(text: &str) -> String {
    let mut quote = None;
    let mut is_comment = false;
    let is_kept = |letter: &char| {
        match (*letter, quote) {
            ('\n', _) => is_comment = false,
            _ if is_comment => {}
            ('#', None) => is_comment = true,
            ('"' | '\'', None) => quote = Some(*letter),
            (_, Some(open)) if open == *letter => quote = None,
            _ => {}
        }
        !is_comment
    };
    text.chars().filter(is_kept).collect()
}

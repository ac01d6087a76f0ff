//! `bzlgen call`.

use std::sync::Arc;

use super::workspace::{WorkspaceArgs, report_printed};
use super::{Status, TargetFormat, output, package_path};
use crate::base::diagnostic::Result;
use crate::base::tree::DiskTree;
use crate::graph::Graph;
use crate::interp::{self, Called, LoadOptions, Returned};
use crate::model::approximation::Tally;
use crate::model::render::Format;
use crate::workspace::Root;

/// Run one macro or function, and show its result and the targets that it declares
#[derive(clap::Args)]
#[command(after_help = r#"Example:
  bzlgen call tools/defs.bzl%my_macro 'name = "a", srcs = ["a.py"]' --package some/package"#)]
pub(super) struct Args {
    /// A path or a label, and a name that the file defines
    #[arg(value_name = "FILE.bzl%FUNCTION", value_parser = file_and_function)]
    function: (String, String),
    /// The arguments, as they would stand between the brackets in Starlark
    #[arg(value_name = "ARGUMENTS", allow_negative_numbers = true)]
    arguments: Option<String>,
    /// The package that makes the call [default: the current folder]
    #[arg(long, value_name = "PATH", value_parser = package_path)]
    package: Option<String>,
    #[arg(long, value_enum, default_value_t)]
    output: TargetFormat,
    /// Show the macro calls that made each target
    #[arg(long)]
    stack: bool,
    /// Fail if the result is only approximate
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    workspace: WorkspaceArgs,
}

fn file_and_function(text: &str) -> Result<(String, String), &'static str> {
    let is_name = |name: &str| {
        !name.is_empty()
            && name
                .chars()
                .all(|letter| letter.is_ascii_alphanumeric() || "_.".contains(letter))
    };
    let pair = text
        .rsplit_once('%')
        .filter(|(file, name)| !file.is_empty() && is_name(name));
    pair.map(|(file, name)| (file.to_owned(), name.to_owned()))
        .ok_or("expected FILE.bzl%FUNCTION")
}

pub(super) fn run(args: &Args) -> Result<Status> {
    let options = args.workspace.options();
    // Outside any workspace, the current folder serves as one.
    let root = Root::search(options.workspace.as_deref())?
        .map_or_else(|| Root::find(Some(".".into())), Ok)?;
    let tree = Arc::new(DiskTree::new(&root.path));
    let workspace = interp::open_tree(&options, root, tree)?;
    workspace.warnings.iter().for_each(output::report);
    let graph = Graph::with_options(
        &workspace,
        LoadOptions {
            keeps_stacks: args.stack,
            ..LoadOptions::default()
        },
    );
    let (file, function) = &args.function;
    let is_label = file.starts_with(['@', ':']) || file.starts_with("//");
    let file = if is_label {
        file.clone()
    } else {
        camino::Utf8Path::new(&workspace.folder)
            .join(file)
            .into_string()
    };
    let called = graph.interpreter.call(
        &file,
        function,
        args.arguments.as_deref(),
        args.package.as_ref().unwrap_or(&workspace.folder),
    );
    report_printed(&graph);
    let called = called?;
    let mut tally = Tally::default();
    tally.add(&called.package.assumptions);
    let warning =
        (tally.headline()).map(|headline| tally.describe(headline, args.workspace.detail()));
    super::caution(warning, args.strict)?;
    output::print(&render(&called, args.output))?;
    Ok(Status::Fine)
}

/// The targets, and then the result.
fn render(called: &Called, format: TargetFormat) -> String {
    match format {
        TargetFormat::Build => {
            let targets = called.package.render(Format::Build);
            match (&called.result, targets.is_empty()) {
                (Some(Returned { starlark, .. }), true) => format!("{starlark}\n"),
                (Some(Returned { starlark, .. }), false) => {
                    format!("{targets}\n# Result:\n{starlark}\n")
                }
                (None, true) => "None\n".to_owned(),
                (None, false) => targets,
            }
        }
        TargetFormat::Jsonl => {
            let targets = called.package.render(Format::Jsonl);
            match &called.result {
                Some(Returned { json, .. }) => format!("{targets}{{\"result\":{json}}}\n"),
                None => targets,
            }
        }
    }
}

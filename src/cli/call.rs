//! `bzlgen call`.

use std::sync::Arc;

use camino::Utf8Path;

use super::workspace::{WorkspaceArgs, report_printed};
use super::{Status, TargetFormat, output, package_path};
use crate::base::diagnostic::Result;
use crate::base::paths::Slashed;
use crate::base::tree::DiskTree;
use crate::graph::Graph;
use crate::interp::{self, Called, LoadOptions};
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
    let is_in_name = |letter: char| letter.is_ascii_alphanumeric() || "_.".contains(letter);
    match text.rsplit_once('%') {
        Some((file, name))
            if !file.is_empty() && !name.is_empty() && name.chars().all(is_in_name) =>
        {
            Ok((file.to_owned(), name.to_owned()))
        }
        _ => Err("expected FILE.bzl%FUNCTION"),
    }
}

pub(super) fn run(args: &Args) -> Result<Status> {
    let options = args.workspace.options();
    // Outside any workspace, the current folder serves as one.
    let root = Root::search(options.workspace.as_deref())?
        .map_or_else(|| Root::find(Some(".".into())), Ok)?;
    let tree = Arc::new(DiskTree::new(&root.path));
    let workspace = interp::open_tree(&options, root, tree)?;
    workspace.warnings.iter().for_each(output::report);
    let options = LoadOptions {
        keeps_stacks: args.stack,
        ..LoadOptions::default()
    };
    let graph = Graph::with_options(&workspace, options);
    let (file, function) = &args.function;
    let is_label = file.starts_with(['@', ':']) || file.starts_with("//");
    let folder = Utf8Path::new(if is_label { "" } else { &workspace.folder });
    let file = folder.child(file);
    let arguments = args.arguments.as_deref();
    let package = args.package.as_ref().unwrap_or(&workspace.folder);
    let called = (graph.interpreter).call(file.as_str(), function, arguments, package);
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

/// Renders the targets, and then the result.
fn render(called: &Called, format: TargetFormat) -> String {
    let targets = called.package.render(match format {
        TargetFormat::Build => Format::Build,
        TargetFormat::Jsonl => Format::Jsonl,
    });
    match (format, &called.result) {
        (TargetFormat::Build, Some(result)) if targets.is_empty() => result.starlark.clone() + "\n",
        (TargetFormat::Build, Some(result)) => {
            format!("{targets}\n# Result:\n{}\n", result.starlark)
        }
        (TargetFormat::Build, None) if targets.is_empty() => "None\n".to_owned(),
        (TargetFormat::Jsonl, Some(result)) => format!("{targets}{{\"result\":{}}}\n", result.json),
        (_, None) => targets,
    }
}

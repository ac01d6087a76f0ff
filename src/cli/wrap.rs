//! `bzlgen wrap`.

use camino::Utf8PathBuf;

use super::{Status, TargetFormat, output, package_path};
use crate::base::diagnostic::Result;
use crate::features::wrap::{Test, wrap};
use crate::model::render::Format;

/// Print a Python test that runs inside the TPU wrapper, and the genrule that copies the wrapper
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  bzlgen wrap --package some/package --name ops_test --src ops_test.py --dep :ops"
)]
pub(super) struct Args {
    /// The test's package, as a path from the workspace's root
    #[arg(long, value_name = "PATH", value_parser = package_path)]
    package: String,
    /// The test's name
    #[arg(long)]
    name: String,
    /// The test's Python file
    #[arg(long, value_name = "FILE")]
    src: String,
    /// A dependency; may repeat
    #[arg(long, value_name = "LABEL")]
    dep: Vec<String>,
    /// A tag to add to the TPU ones; may repeat
    #[arg(long, allow_hyphen_values = true)]
    tag: Vec<String>,
    /// An argument for the test; may repeat
    #[arg(long, allow_hyphen_values = true)]
    arg: Vec<String>,
    /// The wrapper's file [default: bzlgen's, @bzlgen//bzl:wrapper.py]
    #[arg(long, value_name = "LABEL")]
    wrapper: Option<String>,
    #[arg(long, value_enum, default_value_t)]
    output: TargetFormat,
    /// Write to FILE instead of standard output
    #[arg(short = 'o', value_name = "FILE")]
    file: Option<Utf8PathBuf>,
}

pub(super) fn run(args: &Args) -> Result<Status> {
    let targets = wrap(&Test {
        package: &args.package,
        name: &args.name,
        src: &args.src,
        deps: &args.dep,
        tags: &args.tag,
        args: &args.arg,
        wrapper: args.wrapper.as_deref(),
    })?;
    let text = match args.output {
        TargetFormat::Build => {
            format!(
                "load(\"@rules_python//python:py_test.bzl\", \"py_test\")\n\n{}",
                targets.render(Format::BuildFile)
            )
        }
        TargetFormat::Jsonl => targets.render(Format::Jsonl),
    };
    output::deliver(&text, args.file.as_deref()).map(|()| Status::Fine)
}

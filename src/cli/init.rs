//! `bzlgen init`.

use super::workspace::WorkspaceArgs;
use super::{Status, output};
use crate::base::diagnostic::{Diagnostic, Result, count, some_of};
use crate::base::files;
use crate::base::paths::Slashed;
use crate::features::init::{self, Draft};
use crate::graph::failures::each_once;
use crate::interp;
use crate::workspace::Options;

/// More errors than this would bury what was written.
const MOST_FAILURES: usize = 3;

/// Prepare bzlgen.toml and stubs for the names that come from absent repositories
#[derive(clap::Args)]
#[command(after_help = "Examples:
  bzlgen init
  bzlgen init --output-base \"$(bazel info output_base)\" //some/folder/...")]
pub(super) struct Args {
    /// The packages to look at, beside the tests of macros; put `--` before a negative pattern
    #[arg(value_name = "PATTERN", default_value = "//...")]
    patterns: Vec<String>,
    #[command(flatten)]
    workspace: WorkspaceArgs,
}

pub(super) fn run(args: &Args) -> Result<Status> {
    let fetched = args.workspace.open()?;
    let plain = interp::open(&Options {
        ignores_fetched: true,
        ..args.workspace.options()
    })?;
    let needs = init::needs(&plain, &fetched, &plain.patterns(&args.patterns)?)?;
    let failures = each_once(&needs.other_failures);
    failures.iter().take(MOST_FAILURES).for_each(output::report);
    for pin in &needs.unused_pins {
        let message = format!("bzlgen.toml pins `{pin}`, which nothing that was read loads");
        let names = needs.unknowns.iter().map(|it| it.symbol.to_string());
        output::report(&Diagnostic::warning(message).suggest(pin, names));
    }
    if !failures.is_empty() {
        output::say(&format!(
            "note: {} did not load, for reasons that no setting mends; `bzlgen expand --keep-going` shows them all",
            count(needs.other_failures.len(), "package")
        ));
    }
    let status = Status::partial_if(!failures.is_empty());
    if needs.unknowns.is_empty() {
        output::say("nothing rests on an unknown, so no settings are needed");
        return Ok(status);
    }
    let mut written = Vec::new();
    let mut kept = Vec::new();
    for Draft { path, text, is_new } in init::drafts(&plain, &needs.unknowns) {
        if is_new {
            files::create(&plain.root.child(&path), &text)?;
            written.push(path);
        } else {
            output::print(&format!("# ---- To add to {path}\n\n{text}\n"))?;
            kept.push(path);
        }
    }
    let filled = needs.unknowns.iter().filter(|it| it.real.is_some()).count();
    let names = some_of(needs.unknowns.iter().map(|it| &it.symbol.name));
    let unknowns = count(needs.unknowns.len(), "unknown");
    output::say(&format!("{unknowns}, the most useful first: {names}"));
    if filled > 0 {
        output::say(&format!(
            "{filled} of them have their real values, from what Bazel has fetched"
        ));
    }
    if !written.is_empty() {
        output::say(&format!("wrote {}", some_of(written.iter().rev())));
    }
    if !kept.is_empty() {
        output::say(&format!(
            "left as they are: {}; the lines to add are above",
            some_of(kept.iter().rev())
        ));
    }
    if filled < needs.unknowns.len() {
        output::say(
            "next: in bzlgen.toml and the stubs, take the `#` off what you need, and write its value",
        );
    }
    Ok(status)
}

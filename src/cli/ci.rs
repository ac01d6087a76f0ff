//! `bzlgen ci`.

use super::Status;
use crate::diagnostic::{Diagnostic, Result};

#[derive(clap::Args)]
pub(super) struct Args {}

pub(super) fn run(_: &Args) -> Result<Status> {
    Err(Diagnostic::error("`ci` is not implemented"))
}

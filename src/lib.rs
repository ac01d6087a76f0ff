//! Bazel's loading phase without Bazel, and the test plumbing built on it.

mod diagnostic;
mod files;
mod label;
mod limits;
mod parallel;
mod pattern;
mod version;

mod bazelrc;
mod model;
mod python;
mod tree;

mod embedded;
mod glob;
mod schema;
mod workspace;

mod approximation;
mod expand;
mod interp;
mod render;

mod catalog;

mod ci;
mod combine;
mod diff;
mod wrap;

mod audit;

mod api;
mod cli;

pub use api::Workspace;
#[doc(hidden)]
pub use cli::main;
pub use combine::{CombineOptions, CombineStyle, Combined, combine};
pub use diagnostic::Diagnostic;
pub use model::Package;

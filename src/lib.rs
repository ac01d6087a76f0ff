//! Bazel's loading phase without Bazel, and the test plumbing built on it.

mod diagnostic;
mod files;
mod label;

mod bazelrc;
mod model;
mod python;

mod ci;
mod combine;

mod cli;

#[doc(hidden)]
pub use cli::main;
pub use diagnostic::Diagnostic;
pub use model::Package;

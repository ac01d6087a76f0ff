//! Bazel's loading phase without Bazel, and the test plumbing built on it.
//!
//! The library is small: it loads a package or one call of a macro, and renders the targets. That
//! is enough to snapshot a macro with `insta`.
//!
//! ```
//! let workspace = bzlgen::Workspace::open("testdata/library")?;
//! let arguments = r#"name = "ops", backends = ["cpu"]"#;
//! let targets = workspace.call("//:defs.bzl%per_backend", arguments, "some/package")?;
//! insta::assert_snapshot!(targets.to_build(), @r#"
//! filegroup(
//!     name = "ops_cpu",
//!     tags = ["cpu"],
//! )
//! "#);
//! # Ok::<(), bzlgen::Diagnostic>(())
//! ```

// These are the layers. Each uses only the earlier ones, and docs/architecture.md says what it holds.
mod base;

mod model;

mod fetch;

mod workspace;

mod interp;
mod python;

mod graph;

mod features;

mod api;
mod cli;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;

pub use api::Workspace;
pub use base::diagnostic::Diagnostic;
#[doc(hidden)]
pub use cli::{Allocator, main};
pub use features::combine::{CombineOptions, CombineStyle, Combined, MemberSetting, combine};
pub use model::Package;

/// The settings of a property test that runs the same cases each time.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}

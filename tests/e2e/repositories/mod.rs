//! Finding repositories, and what happens when one is absent.

mod blame;
mod caveats;
mod equivalents;
mod finding;
mod leaks;
mod settings;
mod unknowns;

use serde_json::Value;

use crate::sandbox::Sandbox;

/// The rule `//:t`, as `expand` prints it in JSON.
#[track_caller]
fn rule(sandbox: &Sandbox, flags: &[&str]) -> Value {
    serde_json::from_str(
        &sandbox
            .bzlgen(&[&["expand", "--output=jsonl", "//:t"], flags].concat())
            .success(),
    )
    .unwrap()
}

/// A workspace whose root package is `build`, and in which every other repository is absent.
fn alone(build: &str) -> Sandbox {
    Sandbox::new(&[("WORKSPACE", ""), ("BUILD", build)])
}

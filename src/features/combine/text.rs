//! Calls the Starlark that names the members' files and writes the combined one.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::table::Row;
use super::{CombineOptions, Member, module_name};
use crate::base::diagnostic::Result;
use crate::base::embedded;
use crate::graph::Graph;

/// The run-time code of safe style, by the names of its modules, such as `forking.node`.
fn runtime() -> Map<String, Value> {
    embedded::files_in("bzl/runtime/combined")
        .filter(|(path, _)| !path.ends_with("__init__.py"))
        .map(|(path, text)| (module_name(path), json!(text)))
        .collect()
}

fn call<T: DeserializeOwned>(graph: &Graph, function: &str, arguments: &Value) -> Result<T> {
    graph
        .interpreter
        .call_embedded("bzl/private/combined_source.bzl", function, arguments)
}

/// The paths that each label's file may have, likeliest first.
pub(super) fn member_files(
    graph: &Graph,
    package: &str,
    tests: &[&String],
) -> Result<Vec<Vec<String>>> {
    let arguments = json!({"package": package, "tests": tests});
    call(graph, "member_files", &arguments)
}

pub(super) fn star(graph: &Graph, members: &[Member], runner: &str) -> Result<String> {
    let files: Vec<&str> = members.iter().map(|member| member.path.as_str()).collect();
    let arguments = json!({"files": files, "runner": runner});
    call(graph, "star_source", &arguments)
}

pub(super) fn safe(
    graph: &Graph,
    options: &CombineOptions,
    members: &[Member],
    rows: &[Row],
    launcher: Option<&str>,
) -> Result<String> {
    let rows: Map<_, _> = members
        .iter()
        .zip(rows)
        .map(|(member, row)| (member.path.clone(), json!(row)))
        .collect();
    let arguments = json!({
        "members": rows,
        "runner": options.runner,
        "launcher": launcher,
        "preload": options.preload,
        "runtime": runtime(),
    });
    call(graph, "safe_source", &arguments)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_runtime_can_stand_in_raw_strings() {
        let runtime = super::runtime();
        assert!(runtime.contains_key("loader"));
        for (name, text) in runtime {
            let text = text.as_str().unwrap();
            assert!(text.is_ascii() && !text.contains("'''"), "{name}");
        }
    }
}

//! What `tools/fuzz` calls: each parser of our own, on any bytes.

use std::sync::LazyLock;

use crate::base::label::{Label, LabelParts};
use crate::base::pattern::Pattern;
use crate::base::repo_name::RepoName;
use crate::features::combine::plan::timings::seconds_in_report;
use crate::features::macro_test::snapshots;
use crate::graph::query;
use crate::interp::{self, Interpreter, LoadOptions};
use crate::python;
use crate::workspace::bazelrc::Bazelrc;
use crate::workspace::{Options, Workspace};

/// Reads `bytes` with the parser of that name.
///
/// # Panics
///
/// If the parser does, or breaks one of its promises.
pub fn parse(parser: &str, bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    match parser {
        "starlark" => starlark(bytes),
        "query" => drop(query::parse("query", &text).map_err(|error| error.to_string())),
        "label" => label(&text),
        "bazelrc" => bazelrc(&text),
        "snapshots" => snapshots(&text),
        "junit" => drop(seconds_in_report(bytes)),
        "python" => drop(python::mentions(bytes, "a.b")),
        _ => panic!("there is no parser `{parser}`"),
    }
}

/// An error has a place, and shows nothing of the rewrite.
fn starlark(bytes: &[u8]) {
    static WORKSPACE: LazyLock<Workspace> =
        LazyLock::new(|| interp::open_detached(&Options::default()).unwrap());
    let file = Label::main("", "f.bzl");
    interp::statements(&WORKSPACE.main, &file, bytes, &WORKSPACE.settings.limits);
    interp::call_statements(bytes);
    let may_show_hooks = memchr::memmem::find(bytes, b"_bz").is_some();
    for error in Interpreter::new(&WORKSPACE, LoadOptions::default()).syntax_errors(bytes) {
        let text = error.to_string();
        assert!(error.location().is_some(), "{text}");
        assert!(may_show_hooks || !text.contains("_bz"), "{text}");
    }
}

/// A label reads back from its full spelling.
fn label(text: &str) {
    drop(Pattern::parse(
        text,
        "a",
        |path| path.len() % 2 == 0,
        RepoName::new,
    ));
    if let Ok(parts) = LabelParts::parse(text) {
        let repo = parts.repo.unwrap_or("");
        let package = parts.package.unwrap_or("a");
        let label = Label::new(RepoName::new(repo), package, parts.name);
        let again = LabelParts::parse(label.as_str()).unwrap();
        assert_eq!((again.package, again.name), (Some(package), parts.name));
    }
}

/// The file is also every file that it imports.
fn bazelrc(text: &str) {
    let read = |path: &str| (path.len() < 12).then(|| text.to_owned());
    let outcome = Bazelrc::read(&[".bazelrc"], "8.0.0", &read).and_then(|rc| {
        rc.valued_flags();
        rc.resolve("test", &["--config=a".to_owned()], "linux")
    });
    drop(outcome.map_err(|error| error.to_string()));
}

/// What is read can be written, and reads back the same.
fn snapshots(text: &str) {
    if let Ok(read) = snapshots::read("a.snap", text) {
        let written = snapshots::write(&read);
        assert!(
            snapshots::read("a.snap", &written).unwrap() == read,
            "{written}"
        );
    }
}

#[cfg(test)]
mod tests {
    use camino::Utf8Path;

    /// The kept inputs are the fuzzer's seeds, and each input that has once broken a parser.
    #[test]
    fn the_kept_inputs_break_no_parser() {
        let root = Utf8Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata/fuzz");
        for parser in [
            "bazelrc",
            "junit",
            "label",
            "python",
            "query",
            "snapshots",
            "starlark",
        ] {
            for file in root.join(parser).read_dir_utf8().unwrap() {
                super::parse(parser, &std::fs::read(file.unwrap().path()).unwrap());
            }
        }
    }
}

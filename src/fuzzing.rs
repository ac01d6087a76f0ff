//! What `tools/fuzz` calls: each parser of our own, on any bytes.

use std::io::Cursor;
use std::sync::{Arc, LazyLock};

use rustc_hash::FxHashMap;

use crate::base::label::{Label, LabelParts};
use crate::base::limits::Limits;
use crate::base::pattern::Pattern;
use crate::base::repo_name::RepoName;
use crate::base::tree::MemoryTree;
use crate::features::combine::plan::timings::seconds_in_report;
use crate::features::lsp::framing;
use crate::features::lsp::text::{Encoding, Text};
use crate::features::macro_test::snapshots;
use crate::fetch::archive::{Unpacking, unpack};
use crate::fetch::rewrite::Rewriter;
use crate::fetch::{Folder, patch};
use crate::graph::query;
use crate::interp::outline::{Call, Outline, Role};
use crate::interp::{self, Interpreter, LoadOptions};
use crate::python;
use crate::workspace::bazelrc::Bazelrc;
use crate::workspace::making::parse_marker_line;
use crate::workspace::modules::{LOCK_FILE, Lock, version};
use crate::workspace::{Options, Root, Workspace};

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
        "patch" => patch(bytes),
        "archive" => archive(bytes),
        "lsp" => editor_messages(bytes),
        "lock" => lock(bytes),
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
    outline(bytes);
    let may_show_hooks = memchr::memmem::find(bytes, b"_bz").is_some();
    for error in Interpreter::new(&WORKSPACE, LoadOptions::default()).syntax_errors(bytes) {
        let text = error.to_string();
        assert!(error.location().is_some(), "{text}");
        assert!(may_show_hooks || !text.contains("_bz"), "{text}");
    }
}

/// Every place lies within the text, and an editor's position can be given for it.
fn outline(bytes: &[u8]) {
    let outline = Outline::new(bytes);
    let text = Text::new(bytes.to_vec(), Encoding::Utf16);
    let contents = outline.words.iter().map(|word| match &word.role {
        Role::String { contents, .. } => contents.clone(),
        _ => word.span.clone(),
    });
    let calls = outline.calls.iter().map(Call::span);
    let statements = outline.statements.iter().map(|it| it.span.clone());
    for span in contents.chain(calls).chain(statements) {
        assert!(bytes.get(span.clone()).is_some(), "{span:?}");
        outline.words_in(&span);
        assert!(text.offset(text.position(span.end)) <= bytes.len());
    }
}

/// Each body reads back from a frame of its own.
fn editor_messages(mut bytes: &[u8]) {
    while let Some(body) = framing::read(&mut bytes).unwrap() {
        let body = String::from_utf8_lossy(&body);
        let again = framing::read(&mut framing::framed(&body).as_bytes()).unwrap();
        assert_eq!(again.as_deref(), Some(body.as_bytes()));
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
    let rc = Bazelrc::read(&[".bazelrc"], "", "8.0.0", &read);
    rc.valued_flags();
    read_as_bazelisk_files(text);
    let outcome = rc.resolve("test", &["--config=a".to_owned()], "linux");
    drop(outcome.map_err(|error| error.to_string()));
}

/// The text is both the `.bazeliskrc` and the `.bazelversion` of a workspace.
fn read_as_bazelisk_files(text: &str) {
    let files = [".bazeliskrc", ".bazelversion"]
        .map(|name| (name.to_owned(), text.as_bytes().to_vec().into()));
    let tree = Arc::new(MemoryTree::new(files));
    drop(interp::open_tree(
        &Options::default(),
        Root::default(),
        tree,
    ));
}

/// The patch is also the file that it patches.
fn patch(bytes: &[u8]) {
    let mut folder = Folder::in_memory("/root".into(), 16);
    folder.write("/root/f".into(), bytes, false).unwrap();
    drop(patch::apply("p", bytes, 1, &mut folder));
    assert!(
        folder
            .take_items()
            .keys()
            .all(|path| path.starts_with("/root"))
    );
}

/// Nothing lands outside the folder, in any format.
fn archive(bytes: &[u8]) {
    let limits = &Limits {
        archive_mib: 4,
        archive_entries: 1000,
        ..Limits::default()
    };
    for name in ["a.tar", "a.zip", "a.ar"] {
        let mut folder = Folder::in_memory("/root".into(), 16);
        let how = Unpacking {
            name,
            destination: "/root/inner".into(),
            strip_prefix: "",
            strip_components: 0,
            renames: FxHashMap::default(),
            limits,
        };
        drop(unpack(Cursor::new(bytes), &how, &mut folder));
        assert!(
            folder
                .take_items()
                .keys()
                .all(|path| path.starts_with("/root"))
        );
    }
}

/// The text is read as a lock file, as a marker, as two versions and as a downloader's configuration.
fn lock(bytes: &[u8]) {
    let tree = MemoryTree::new([(LOCK_FILE.to_owned(), bytes.to_vec().into())]);
    let text = String::from_utf8_lossy(bytes);
    let locked = Lock::read(&tree)
        .ok()
        .and_then(|lock| lock.inputs("//:e.bzl%e"));
    for line in text
        .lines()
        .chain(locked.iter().flatten().map(String::as_str))
    {
        drop(parse_marker_line(line));
    }
    let (one, other) = text.split_once(' ').unwrap_or_default();
    assert_eq!(
        version::compare(one, other),
        version::compare(other, one).reverse()
    );
    drop(Rewriter::default().add("config", &text));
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

    use crate::base::paths::Slashed;

    /// The kept inputs are the fuzzer's seeds, and each input that has once broken a parser.
    #[test]
    fn the_kept_inputs_break_no_parser() {
        let root = Utf8Path::new(env!("CARGO_MANIFEST_DIR")).child("testdata/fuzz");
        for parser in [
            "archive",
            "bazelrc",
            "junit",
            "label",
            "lock",
            "lsp",
            "patch",
            "python",
            "query",
            "snapshots",
            "starlark",
        ] {
            let files = root.child(parser).children();
            assert!(!files.is_empty(), "{parser} has no seeds");
            for file in files {
                super::parse(parser, &std::fs::read(file).unwrap());
            }
        }
    }
}

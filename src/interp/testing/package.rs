//! A test case's package: the files that it is said to have, and its targets as text or as values.

use std::io;
use std::sync::Arc;

use starlark::values::dict::AllocDict;
use starlark::values::list::AllocList;
use starlark::values::{Heap, Value};

use crate::base::label::{Label, PackageId, join};
use crate::base::repo_name::RepoName;
use crate::base::tree::{Entry, MemoryTree, Tree};
use crate::interp::dialect::Source;
use crate::interp::rules::PackageBuilder;
use crate::interp::values::{Cases, Select, string};
use crate::model::render::Format;
use crate::model::{AttrValue, Package, Part, Rule};
use crate::workspace::{Repo, Workspace};

const BUILD_FILE: &str = "BUILD";

/// The files of a test case. The package's folder exists even if it has no file.
struct VirtualFiles(MemoryTree);

impl Tree for VirtualFiles {
    fn list(&self, folder: &str) -> io::Result<Arc<[Entry]>> {
        Ok(self.0.list(folder).unwrap_or_default())
    }

    fn read(&self, file: &str) -> io::Result<Vec<u8>> {
        self.0.read(file)
    }
}

/// An empty package, which sees `files` and nothing on disk.
pub(super) fn virtual_package(
    workspace: &Workspace,
    repo: &Arc<Repo>,
    path: &str,
    files: &[String],
) -> PackageBuilder {
    let source = Source::empty(repo, Label::new(repo.name, path, BUILD_FILE));
    let tree = MemoryTree::new(files.iter().map(|file| (join(path, file), b""[..].into())));
    let mut builder = PackageBuilder::new(Arc::new(source), workspace);
    let tree = Arc::new(VirtualFiles(tree));
    builder.files = Arc::new(Repo::new(RepoName::MAIN, tree, String::new()));
    builder
}

/// The package groups and exported files, of which only the names are kept.
pub(super) fn other_names(package: &Package) -> impl Iterator<Item = &String> {
    package.others.keys().filter(|name| *name != BUILD_FILE)
}

pub(super) fn text(mut package: Package) -> String {
    // Moving a line must not change a snapshot.
    package.rules.iter_mut().for_each(|rule| rule.stack.clear());
    let others: String = other_names(&package)
        .map(|name| ["# Exported file or group: ", name, "\n"].concat())
        .collect();
    match format!("{}\n{others}", package.render(Format::Build)).trim() {
        "" => "# No targets.".to_owned(),
        text => text.to_owned(),
    }
}

/// A target as a dict of its `name`, its `kind` and the attributes that were set.
pub(super) fn as_dict<'v>(target: &Rule, heap: Heap<'v>) -> Value<'v> {
    let home = target.label.package_id();
    let identity = [("name", target.label.name()), ("kind", target.kind())]
        .map(|(key, text)| (key, string(heap, text)));
    let attributes = target.attrs.iter();
    let attributes = attributes.map(|(name, value)| (&**name, as_value(value, &home, heap)));
    heap.alloc(AllocDict(identity.into_iter().chain(attributes)))
}

/// A value as a test would write it down: with lists, and with labels as strings that suit every
/// Bazel version.
fn as_value<'v>(value: &AttrValue, home: &PackageId, heap: Heap<'v>) -> Value<'v> {
    let inner = |item| as_value(item, home, heap);
    let label = |label: &Label| match label.repo() {
        _ if label.is_in(home) => string(heap, &format!(":{}", label.name())),
        repo if repo.is_main() => string(heap, label.as_str()),
        repo => string(heap, &format!("@{}{}", repo.written(), label.within_repo())),
    };
    match value {
        AttrValue::None => Value::new_none(),
        AttrValue::Bool(truth) => Value::new_bool(*truth),
        AttrValue::Int(number) => heap.alloc(*number),
        AttrValue::String(text) => string(heap, text),
        AttrValue::Unknown(expression) => string(heap, &format!("<unknown {expression}>")),
        AttrValue::Label(name) => label(name),
        AttrValue::List(items) => heap.alloc(AllocList(items.iter().map(inner))),
        AttrValue::Dict(entries) => heap.alloc(AllocDict(
            entries.iter().map(|(key, item)| (inner(key), inner(item))),
        )),
        AttrValue::Concatenation(parts) => {
            let parts = parts.iter().map(|part| match part {
                Part::Value(value) => inner(value),
                Part::Select(cases) => {
                    let cases = cases.iter().map(|(key, value)| (label(key), inner(value)));
                    let (conditions, values) = cases.unzip();
                    heap.alloc(Cases { conditions, values })
                }
            });
            match parts.collect::<Vec<_>>() {
                // A symbolic macro's plain argument arrives as a select with nothing to choose.
                parts if parts.len() == 1 && Cases::from_value(parts[0]).is_none() => parts[0],
                parts => heap.alloc(Select::new(parts)),
            }
        }
    }
}

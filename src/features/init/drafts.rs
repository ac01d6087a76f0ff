//! Drafts `bzlgen.toml` and the stubs. An entry is commented out unless its real value is known.

use indexmap::IndexMap;

use super::Unknown;
use super::skeleton::{gap, skeleton};
use crate::base::diagnostic::some_of;
use crate::base::files::text_of;
use crate::base::label::{Label, join};
use crate::model::render::quote;
use crate::workspace::{SETTINGS_FILE, Workspace};

const SETTINGS_HEADING: &str = "\
# What bzlgen takes for the names that this workspace loads from absent repositories.
# The most useful come first. To settle one, take the `#` off its last line and write the value.
";

pub(crate) struct Draft {
    /// The file's path from the workspace's root.
    pub(crate) path: String,
    pub(crate) text: String,
    /// Whether the file is new. If it exists, `text` is only what it lacks.
    pub(crate) is_new: bool,
}

/// Drafts the files. The settings come last, so that they never name a stub that could not be written.
pub(crate) fn drafts(workspace: &Workspace, unknowns: &[Unknown]) -> Vec<Draft> {
    let (pins, stubbed): (Vec<_>, Vec<_>) = unknowns.iter().partition(|it| it.is_pinned());
    let mut by_file = IndexMap::<&Label, Vec<&Unknown>>::new();
    for unknown in stubbed {
        let file = &unknown.symbol.file;
        by_file.entry(file).or_default().push(unknown);
    }
    let mut drafts = Vec::new();
    let mut stub_entries = Vec::new();
    for (file, unknowns) in by_file {
        let named = workspace.settings.stub(file).map(str::to_owned);
        let path = named.clone().unwrap_or_else(|| {
            // `//a:b/c.bzl` is another file than `//a/b:c.bzl`.
            let name = file.name().replace('/', "_");
            let repo = file.repo().in_settings();
            format!("stubs/{repo}/{}", join(file.package(), &name))
        });
        let existing = read(workspace, &path);
        if named.is_none() {
            let names = some_of(unknowns.iter().map(|it| &it.symbol.name));
            let key = toml_text(&file.text_in_settings());
            let mut line = format!("{key} = {}\n", toml_text(&path));
            // A file that is already there may hold anything, so the user must enable it.
            if existing.is_some() {
                line = comment([line.trim_end()]);
            }
            stub_entries.push(comment([names]) + &line);
        }
        drafts.extend(stub(file, path, existing.as_deref(), &unknowns));
    }
    drafts.reverse();
    drafts.extend(settings(workspace, &pins, &stub_entries));
    drafts
}

fn read(workspace: &Workspace, path: &str) -> Option<String> {
    Some(text_of(&workspace.main.tree.read(path).ok()?))
}

fn stub(
    file: &Label,
    path: String,
    existing: Option<&str>,
    unknowns: &[&Unknown],
) -> Option<Draft> {
    let is_drafted = |unknown: &Unknown| {
        let name = &unknown.symbol.name;
        let starts = [format!("def {name}("), format!("{name} = ")];
        let lines = existing.unwrap_or_default().lines();
        let mut lines = lines.map(|line| line.trim_start_matches("# "));
        unknown.real.is_none() && lines.any(|line| starts.iter().any(|it| line.starts_with(it)))
    };
    let section = |unknown: &&Unknown| {
        let definition = match &unknown.real {
            Some(real) => format!("{} = {}\n", unknown.symbol.name, real.starlark),
            None => comment(skeleton(unknown)),
        };
        comment(unknown.description()) + &definition
    };
    let heading = existing.is_none().then(|| {
        let purpose = format!("Stands in for {file} wherever bzlgen does not have that file.");
        format!("\"\"{}\"\"\n", quote(&purpose))
    });
    let sections = unknowns.iter().filter(|it| !is_drafted(it)).map(section);
    let parts: Vec<_> = heading.into_iter().chain(sections).collect();
    (!parts.is_empty()).then(|| Draft {
        path,
        text: parts.join("\n"),
        is_new: existing.is_none(),
    })
}

fn settings(workspace: &Workspace, pins: &[&Unknown], stub_entries: &[String]) -> Option<Draft> {
    let existing = read(workspace, SETTINGS_FILE);
    let pin = |unknown: &&Unknown| {
        let key = toml_text(&unknown.symbol.to_string());
        let line = match unknown.real.as_ref().and_then(|real| real.toml.as_ref()) {
            Some(value) => format!("{key} = {value}\n"),
            None if existing.as_ref().is_some_and(|text| text.contains(&key)) => return None,
            None => comment([format!("{key} = {}", gap(unknown.value_type(None)))]),
        };
        Some(comment(unknown.description()) + &line)
    };
    let pins: Vec<_> = pins.iter().filter_map(pin).collect();
    let table = |name: &str, entries: &[String]| {
        let heading = format!("[{name}]");
        let has_it = |text: &String| text.lines().any(|line| line.trim() == heading);
        // TOML allows each heading once.
        let is_repeated = existing.as_ref().is_some_and(has_it);
        let lead = if is_repeated { "# Under your " } else { "" };
        (!entries.is_empty()).then(|| format!("{lead}{heading}\n{}", entries.join("\n")))
    };
    let heading = existing.is_none().then(|| SETTINGS_HEADING.to_owned());
    let mut parts = Vec::from_iter(heading);
    parts.extend(table("values", &pins));
    parts.extend(table("stubs", stub_entries));
    (!parts.is_empty()).then(|| Draft {
        path: SETTINGS_FILE.to_owned(),
        text: parts.join("\n"),
        is_new: existing.is_none(),
    })
}

fn toml_text(text: &str) -> String {
    toml::Value::from(text).to_string()
}

/// Makes comment lines for TOML or Starlark. Control characters go, since they could end a comment.
fn comment(lines: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let commented = |line: &str| format!("# {}\n", line.replace(char::is_control, " "));
    lines.into_iter().map(|it| commented(it.as_ref())).collect()
}

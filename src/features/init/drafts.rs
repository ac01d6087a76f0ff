//! The text of `bzlgen.toml` and of the stubs. Only a real value in them takes effect.

use indexmap::IndexMap;

use super::Unknown;
use super::skeleton::{gap, skeleton};
use crate::base::diagnostic::some_of;
use crate::base::label::{Label, join};
use crate::model::Builtins;
use crate::workspace::{SETTINGS_FILE, Workspace};

const SETTINGS_HEADING: &str = "\
# What bzlgen takes for the names that this workspace loads from absent repositories.
# The most useful come first. To settle one, take the `#` off its last line and write the value.
";

pub(crate) struct Draft {
    /// From the workspace's root.
    pub(crate) path: String,
    pub(crate) text: String,
    /// Otherwise the file exists, and `text` is what it lacks.
    pub(crate) is_new: bool,
}

/// The settings come last, so that they never name a stub that could not be written.
pub(crate) fn drafts(workspace: &Workspace, unknowns: &[Unknown]) -> Vec<Draft> {
    let (pins, stubbed): (Vec<_>, Vec<_>) = unknowns.iter().partition(|it| it.is_pinned());
    let mut by_file = IndexMap::<&Label, Vec<&Unknown>>::new();
    for unknown in stubbed {
        by_file
            .entry(&unknown.symbol.file)
            .or_default()
            .push(unknown);
    }
    let (mut drafts, mut stub_entries) = (Vec::new(), Vec::new());
    for (file, unknowns) in by_file {
        let named = workspace.settings.stub(file).map(str::to_owned);
        let path = named.clone().unwrap_or_else(|| {
            // `//a:b/c.bzl` is another file than `//a/b:c.bzl`.
            let name = file.name().replace('/', "_");
            format!(
                "stubs/{}/{}",
                file.repo().in_settings(),
                join(file.package(), &name)
            )
        });
        let existing = text_of(workspace, &path);
        if named.is_none() {
            let names = some_of(unknowns.iter().map(|it| &it.symbol.name));
            let line = format!(
                "{} = {}\n",
                toml_text(&file.text_in_settings()),
                toml_text(&path)
            );
            // A file that is already there may be anything, so it takes no effect unasked.
            let line = if existing.is_some() {
                comment([line.trim_end()])
            } else {
                line
            };
            stub_entries.push(comment([names]) + &line);
        }
        drafts.extend(stub(workspace, file, path, existing.as_deref(), &unknowns));
    }
    drafts.reverse();
    drafts.extend(settings(workspace, &pins, &stub_entries));
    drafts
}

fn text_of(workspace: &Workspace, path: &str) -> Option<String> {
    let bytes = workspace.main.tree.read(path).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

fn stub(
    workspace: &Workspace,
    file: &Label,
    path: String,
    existing: Option<&str>,
    unknowns: &[&Unknown],
) -> Option<Draft> {
    let is_drafted = |unknown: &Unknown| {
        let name = &unknown.symbol.name;
        let starts = [format!("def {name}("), format!("{name} = ")];
        let mut lines = existing.unwrap_or_default().lines();
        unknown.real.is_none()
            && lines.any(|line| {
                starts
                    .iter()
                    .any(|it| line.trim_start_matches("# ").starts_with(it))
            })
    };
    let section = |unknown: &&Unknown| {
        let definition = match &unknown.real {
            Some(real) => format!("{} = {}\n", unknown.symbol.name, real.starlark),
            None => comment(skeleton(unknown, Builtins::of(workspace.version))),
        };
        comment(unknown.description()) + &definition
    };
    let heading = existing.is_none().then(|| {
        let purpose = format!("Stands in for {file} wherever bzlgen does not have that file.");
        format!("\"\"{}\"\"\n", crate::model::render::quote(&purpose))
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
    let existing = text_of(workspace, SETTINGS_FILE);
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
        let lead = if existing.as_ref().is_some_and(has_it) {
            "# Under your "
        } else {
            ""
        };
        (!entries.is_empty()).then(|| format!("{lead}{heading}\n{}", entries.join("\n")))
    };
    let heading = existing.is_none().then(|| SETTINGS_HEADING.to_owned());
    let parts = [
        heading,
        table("values", &pins),
        table("stubs", stub_entries),
    ];
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    (!parts.is_empty()).then(|| Draft {
        path: SETTINGS_FILE.to_owned(),
        text: parts.join("\n"),
        is_new: existing.is_none(),
    })
}

fn toml_text(text: &str) -> String {
    toml::Value::from(text).to_string()
}

/// For TOML and Starlark alike. A control character could end the comment.
fn comment(lines: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let commented = |line: &str| format!("# {}\n", line.replace(char::is_control, " "));
    lines.into_iter().map(|it| commented(it.as_ref())).collect()
}

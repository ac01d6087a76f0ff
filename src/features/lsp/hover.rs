//! Hover. The whole text is one block of BUILD text under comments, as `bzlgen expand` prints it, so
//! nothing in it is read as Markdown.

use std::collections::BTreeSet;

use gen_lsp_types::{Hover, MarkupContent, MarkupKind};

use super::cursor::{self, Subject};
use super::declared::{self, Declared};
use super::diagnostics::message;
use super::project::Project;
use super::source::{Source, SourceKind};
use crate::base::diagnostic::count;
use crate::base::label::Label;
use crate::base::markdown::{fenced, shortened};
use crate::model::render::Format;
use crate::model::{Assumption, Grant, Package, Rule, Target, Weight, gravest};

const MOST_LISTED: usize = 200;
const MOST_ASSUMPTIONS: usize = 10;
const MOST_LINES: usize = 1000;

/// A hover's text.
#[derive(Default)]
struct Page {
    comments: Vec<String>,
    rules: String,
}

pub(super) fn at(project: &Project, source: &Source, offset: usize) -> Option<Hover> {
    let cursor = cursor::at(project, source, offset)?;
    let page = match cursor.on {
        Subject::Target(label) => of_target(project, &label)?,
        Subject::LoadedFile(file) => of_loaded_file(project, &file)?,
        Subject::Callee { call, .. } | Subject::NameOfCall(call) => match source.kind {
            SourceKind::Build => of_call(project, source, call)?,
            SourceKind::Bzl => of_call_in_macro(project, source, call)?,
            SourceKind::Other => return None,
        },
        Subject::Name(_) => return None,
    };
    let comments = page
        .comments
        .iter()
        .flat_map(|it| it.lines())
        .map(|it| format!("# {it}"));
    let lines = comments.chain(page.rules.lines().map(str::to_owned));
    let contents = if project.session.client.shows_markdown {
        MarkupContent::new(MarkupKind::Markdown, fenced("starlark", lines, MOST_LINES))
    } else {
        MarkupContent::new(
            MarkupKind::PlainText,
            shortened(lines, MOST_LINES).join("\n"),
        )
    };
    Some(Hover::new(
        contents.into(),
        Some(source.text.range(&cursor.span)),
    ))
}

fn of_call(project: &Project, source: &Source, call: usize) -> Option<Page> {
    let loaded = project.loaded(&source.label.package_id())?;
    let targets = declared::through(source, call, &loaded.package);
    let call = &source.outline.calls[call];
    let is_idle_macro = declared::is_macro_call(source, call, &declared::loaded_names(source))
        && !loaded.has_skipped(call.callee.start);
    if targets.is_empty() && !is_idle_macro {
        return None;
    }
    let mut page = Page::default();
    page.list(&format!("{} declares", source.callee(call)), &targets);
    if targets.is_empty() {
        // No target shows which of the guesses were made in this call.
        let guesses = (loaded.package.assumptions.iter()).filter(|it| it.weight() == Weight::Guess);
        page.assume("This package", guesses);
    }
    page.note_skipped(loaded.skipped.len());
    Some(page)
}

fn of_call_in_macro(project: &Project, source: &Source, call: usize) -> Option<Page> {
    let open = project.open_packages();
    let packages: Vec<_> = open.iter().filter_map(|id| project.loaded(id)).collect();
    let of_packages = packages
        .iter()
        .map(|it| declared::through(source, call, &it.package));
    let targets: Vec<_> = of_packages.flatten().collect();
    let callee = source.callee(&source.outline.calls[call]);
    let mut page = Page::default();
    page.list(
        &format!("For the open BUILD files, {callee} declares"),
        &targets,
    );
    (!targets.is_empty()).then_some(page)
}

fn of_loaded_file(project: &Project, file: &Label) -> Option<Page> {
    let why = project.workspace.find_repo(file.repo()).err()?;
    Some(Page::saying(format!(
        "The repository @{} is absent, so pins, stubs, equivalents or unknowns stand for its names.\n{}",
        file.repo().written(),
        message(&why)
    )))
}

fn of_target(project: &Project, label: &Label) -> Option<Page> {
    if matches!(Grant::of(label), Grant::Packages(_)) || label.as_str() == "//conditions:default" {
        return None;
    }
    let id = label.package_id();
    let Some(loaded) = project.loaded(&id) else {
        return Some(Page::saying(message(&project.graph.package(&id).err()?)));
    };
    let package = &loaded.package;
    let mut page = match package.target(label) {
        Some(target) => describe(package, label, target),
        None if project.workspace.is_file(label) => Page::saying(format!(
            "{label} is a file, which {} does not export.",
            package.build_file
        )),
        None => Page::saying(message(&package.no_such_target(label.name()))),
    };
    page.note_skipped(loaded.skipped.len());
    Some(page)
}

fn describe(package: &Package, label: &Label, target: Target) -> Page {
    let mut page = Page::saying(format!("{} {label}", target.kind()));
    let visibility = package.full_visibility(target);
    let grants = Vec::from_iter(
        visibility
            .iter()
            .map(Label::as_str)
            .collect::<BTreeSet<_>>(),
    );
    page.comments.push(match &grants[..] {
        _ if package.is_visibility_unknown(target) => "Its visibility is not known.".to_owned(),
        [] => "Visible only in its package.".to_owned(),
        _ => format!("Visible to {}", grants.join(", ")),
    });
    match target {
        Target::Rule(rule) | Target::Generated(rule) => {
            page.comments
                .push("Declared by these calls, outermost first:".to_owned());
            page.comments
                .extend(rule.stack.iter().map(|frame| format!("  {frame}")));
            page.assume("It", rule.assumptions());
            page.show(package, rule);
        }
        Target::Group(group) => {
            let included = group.packages.iter().map(|it| format!("  {it}"));
            let excluded = group.excluded.iter().map(|it| format!("  -{it}"));
            let groups = group.includes.iter().map(|it| format!("  the group {it}"));
            page.comments.push("Its members:".to_owned());
            page.comments.extend(included.chain(excluded).chain(groups));
        }
        Target::Source(_) | Target::EnvironmentGroup(_) => {}
    }
    page
}

impl Page {
    fn saying(comment: String) -> Self {
        Self {
            comments: vec![comment],
            rules: String::new(),
        }
    }

    /// Names some targets, says what they rest on, and shows their attributes.
    fn list(&mut self, heading: &str, targets: &[Declared]) {
        let end = if targets.is_empty() { "." } else { ":" };
        self.comments
            .push(format!("{heading} {}{end}", count(targets.len(), "target")));
        let lines = targets
            .iter()
            .map(|it| format!("  {} {}", it.target.kind(), it.label));
        self.comments.extend(shortened(lines, MOST_LISTED));
        let rules = targets
            .iter()
            .filter_map(|it| Some((it.package, it.rule()?)));
        self.assume("It", rules.clone().flat_map(|(_, rule)| rule.assumptions()));
        for (package, rule) in rules.take(MOST_LISTED) {
            self.show(package, rule);
        }
    }

    fn assume<'a>(&mut self, subject: &str, assumptions: impl IntoIterator<Item = &'a Assumption>) {
        let sorted: BTreeSet<_> = assumptions.into_iter().collect();
        if !sorted.is_empty() {
            self.comments
                .push(format!("{subject} is approximate, since the code:"));
        }
        let lines = gravest(sorted).map(|it| format!("  {it}"));
        self.comments.extend(shortened(lines, MOST_ASSUMPTIONS));
    }

    fn show(&mut self, package: &Package, rule: &Rule) {
        let without_stack = Rule {
            stack: Vec::new(),
            ..rule.clone()
        };
        self.rules += "\n";
        self.rules += &package.render_rule(&without_stack, Format::Build);
    }

    fn note_skipped(&mut self, statements: usize) {
        if statements > 0 {
            let statements = count(statements, "failing statement");
            self.comments.push(format!(
                "The package does not load. This leaves out {statements}."
            ));
        }
    }
}

//! The rules that a person means by a name or a line, which need not be a target's.

use std::collections::BTreeSet;

use super::{Selector, named_target};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::label::Label;
use crate::base::pattern::Pattern;
use crate::base::tree::Kind;
use crate::graph::code::FileIndex;
use crate::model::{Package, Rule, Target};
use crate::workspace::{BUILD_FILES, Workspace};

/// Target patterns, and lines of BUILD files.
pub(crate) struct Picks {
    /// The pattern for a line is the label of its BUILD file.
    pub(crate) patterns: Vec<Pattern>,
    /// The line that each pattern picks, if it picks one.
    lines: Vec<Option<usize>>,
}

impl Picks {
    pub(crate) fn read(workspace: &Workspace, texts: &[String]) -> Result<Self> {
        let mut patterns = Vec::new();
        let mut lines = Vec::new();
        for text in texts {
            let place = place_in_build_file(workspace, text)?;
            lines.push(place.as_ref().map(|(_, line)| *line));
            let file = place.map(|(file, _)| file);
            patterns.push(match file.or_else(|| file_at(workspace, text)) {
                Some(file) => Pattern {
                    text: text.clone(),
                    is_negative: text.starts_with('-'),
                    ..Pattern::of(&file)
                },
                None => workspace.pattern(text, &workspace.folder)?,
            });
        }
        Ok(Self { patterns, lines })
    }

    pub(crate) fn names_targets(&self) -> bool {
        self.patterns.iter().any(|pattern| !pattern.is_wildcard())
    }
}

/// Reads the path of a file, which need not be a valid pattern.
fn file_at(workspace: &Workspace, text: &str) -> Option<Label> {
    let path = Some(text.strip_prefix('-').unwrap_or(text))
        .filter(|it| !it.contains(':') && !it.starts_with('@') && !it.starts_with("//"))?;
    let path = workspace.path_within(path).ok()?;
    (workspace.main.tree.kind(&path) == Some(Kind::File)).then(|| workspace.main.label_of(&path))
}

/// Reads `pkg/BUILD:12`, as errors print it, or `//pkg:BUILD:12`. A column may follow.
fn place_in_build_file(workspace: &Workspace, text: &str) -> Result<Option<(Label, usize)>> {
    let mut file = text.strip_prefix('-').unwrap_or(text);
    let mut line = None;
    while let Some((rest, number)) = file.rsplit_once(':')
        && let Ok(number) = number.parse()
    {
        file = rest;
        line = Some(number);
    }
    let is_build_file = |name: &str| BUILD_FILES.contains(&name);
    let Some(line) = line.filter(|_| file.rsplit([':', '/']).next().is_some_and(is_build_file))
    else {
        return Ok(None);
    };
    let path = workspace.path_within(file)?;
    // A folder may have that name too.
    let is_package = workspace.main.tree.kind(&path) == Some(Kind::Folder);
    Ok((!is_package).then(|| (workspace.main.label_of(&path), line)))
}

/// Drops the rules that are not picked. Returns what to tell the user of that.
pub(crate) fn pick(
    workspace: &Workspace,
    package: &mut Package,
    picks: &Picks,
    selector: &Selector,
) -> Result<Vec<String>> {
    let mut picked = BTreeSet::new();
    let mut notes = Vec::new();
    for (position, pattern) in selector.reaching(&package.id) {
        let found = match (picks.lines[position], named_target(pattern, Some(package))) {
            (Some(line), _) => declared_at(workspace, package, pattern, line)?,
            (None, Some(name)) => meant_by(package, name, &mut notes)?,
            (None, None) => (0..package.rules.len()).collect(),
        };
        for position in found {
            if pattern.is_negative {
                picked.remove(&position);
            } else {
                picked.insert(position);
            }
        }
    }
    let mut positions = 0..;
    (package.rules).retain(|_| positions.next().is_some_and(|at| picked.contains(&at)));
    Ok(notes)
}

fn positions(package: &Package, is_wanted: impl Fn(&Rule) -> bool) -> Vec<usize> {
    let all = 0..package.rules.len();
    all.filter(|at| is_wanted(&package.rules[*at])).collect()
}

/// The positions of the rules that a name means. It may name a rule, or else a macro call, which means
/// the rules that the call made, or else a file, which means the rules that make or use it.
fn meant_by(package: &Package, name: &str, notes: &mut Vec<String>) -> Result<Vec<usize>> {
    if let Some(position) = package.position_of_rule(name) {
        return Ok(vec![position]);
    }
    let label = package.id.label(name);
    let of_call = positions(package, |rule| given_name(rule) == Some(name));
    if !of_call.is_empty() {
        notes.push(format!(
            "{label} is no rule; these are the targets of the call with that name"
        ));
        return Ok(of_call);
    }
    let uses = |rule: &Rule| {
        let mut texts = rule.attrs.iter().flat_map(|(name, _)| rule.labels(name));
        texts.any(|it| it == label)
            || (package.dependencies(rule).iter()).any(|it| *it.label == label)
    };
    let users = positions(package, |rule| {
        uses(rule) || rule.outputs.iter().any(|output| output == name)
    });
    let what = match package.target(&label) {
        Some(Target::Source(_)) => "a source file; these are the rules of its package that use it",
        Some(Target::Generated(_)) => {
            "a generated file; these are the rules of its package that make or use it"
        }
        Some(_) => "a group; these are the rules of its package that use it",
        None if users.is_empty() => return Err(no_such_name(package, name)),
        None => "no target; these are the unexpanded calls that name it",
    };
    let elsewhere = package.target(&label).filter(|target| {
        let visibility = package.visibility(*target);
        (visibility.iter()).any(|it| it.as_str() != "//visibility:private")
    });
    let hint = elsewhere.map(|_| {
        let expression = format!("rdeps(//..., \"{label}\", 1)");
        let quoted = shlex::try_quote(&expression).unwrap_or_default();
        format!(", and `bzlgen query {quoted}` finds those of other packages")
    });
    notes.push(format!("{label} is {what}{}", hint.unwrap_or_default()));
    Ok(users)
}

fn given_name(rule: &Rule) -> Option<&str> {
    rule.site.as_ref()?.given_name.as_deref()
}

fn no_such_name(package: &Package, name: &str) -> Diagnostic {
    let error = package.no_such_target(name);
    if error.has_suggestion() {
        return error;
    }
    error.suggest(name, package.rules.iter().filter_map(given_name))
}

/// The rules that the statement around a line of the BUILD file declares.
fn declared_at(
    workspace: &Workspace,
    package: &Package,
    pattern: &Pattern,
    line: usize,
) -> Result<Vec<usize>> {
    let file = package.build_label();
    let text = &pattern.text;
    if !pattern.matches(&file) {
        let error = Diagnostic::error(format!("`{text}` is not in a package's BUILD file"));
        return Err(error.note(format!("that of {} is {}", package.id, package.build_file)));
    }
    let index = FileIndex::read(workspace, &file);
    let statement =
        (index.iter().flat_map(|it| &it.statements)).find(|it| it.lines.contains(&line));
    let lines = statement.map_or(line..=line, |it| it.lines.clone());
    let is_there = |rule: &Rule| (rule.site.as_ref()).is_some_and(|it| lines.contains(&it.line));
    let found = positions(package, is_there);
    if !found.is_empty() {
        return Ok(found);
    }
    let error = Diagnostic::error(format!("`{text}`: no rule is declared there"));
    let sites = package.rules.iter().filter_map(|rule| rule.site.as_ref());
    Err(match sites.min_by_key(|site| site.line.abs_diff(line)) {
        Some(near) => error.help(format!("the nearest call is on line {}", near.line)),
        None => error,
    })
}

//! Which call declared which targets.

use std::collections::{BTreeMap, BTreeSet};

use super::source::{Source, SourceKind};
use crate::base::label::Label;
use crate::interp::outline::Call;
use crate::model::{CallSite, Package, Rule, Target};

/// A rule or a group, and the call in the BUILD file that led to it.
pub(super) struct Declared<'a> {
    pub(super) package: &'a Package,
    pub(super) label: Label,
    pub(super) target: Target<'a>,
    pub(super) site: &'a CallSite,
}

impl<'a> Declared<'a> {
    pub(super) fn rule(&self) -> Option<&'a Rule> {
        match self.target {
            Target::Rule(rule) => Some(rule),
            _ => None,
        }
    }

    /// Whether the BUILD file itself called the rule.
    pub(super) fn is_direct(&self) -> bool {
        self.site.generator.is_none()
    }
}

pub(super) fn all(package: &Package) -> impl Iterator<Item = Declared<'_>> {
    let rules = (package.rules.iter()).map(|rule| (rule.label.clone(), Target::Rule(rule)));
    let others = package.others.keys().filter_map(|name| {
        let label = package.id.label(name);
        package.target(&label).map(|target| (label, target))
    });
    rules.chain(others).filter_map(|(label, target)| {
        Some(Declared {
            package,
            label,
            target,
            site: target.site()?,
        })
    })
}

/// The targets of a package by the calls of its BUILD file, each as its position in the outline.
pub(super) fn by_call<'a>(
    build_file: &Source,
    package: &'a Package,
) -> BTreeMap<usize, Vec<Declared<'a>>> {
    let mut calls = BTreeMap::<_, Vec<_>>::new();
    for declared in all(package) {
        if let Some(call) = build_file.call_at_site(declared.site) {
            calls.entry(call).or_default().push(declared);
        }
    }
    calls
}

/// The targets of a package that were declared during one call, in its BUILD file or in a macro.
pub(super) fn through<'a>(source: &Source, call: usize, package: &'a Package) -> Vec<Declared<'a>> {
    let is_through = |declared: &Declared| {
        if source.kind == SourceKind::Build {
            return source.call_at_site(declared.site) == Some(call);
        }
        let mut frames = declared.target.stack().iter();
        frames.any(|frame| source.call_of_frame(frame) == Some(call))
    };
    all(package).filter(is_through).collect()
}

/// The names that a file's `load` statements bind.
pub(super) fn loaded_names(source: &Source) -> BTreeSet<&str> {
    source
        .loaded_names()
        .map(|it| source.spelling(it.local))
        .collect()
}

/// Whether a statement is just a call of a loaded name, and so is meant to declare targets.
pub(super) fn is_macro_call(source: &Source, call: &Call, loaded_names: &BTreeSet<&str>) -> bool {
    let statement = source.outline.statement_at(call.callee.start);
    let name = source.callee(call).split('.').next().unwrap_or_default();
    statement.is_some_and(|it| it.span == call.span()) && loaded_names.contains(name)
}

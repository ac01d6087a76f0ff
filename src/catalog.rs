//! Packages loaded as they are asked for, and the questions that features ask of their targets.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use crate::approximation::Tally;
use crate::diagnostic::{Diagnostic, Result, count};
use crate::expand;
use crate::interp::Loader;
use crate::label::{Label, LabelParts, PackageId};
use crate::model::{AssumptionKind, AttrValue, Package, Target};
use crate::pattern::Pattern;
use crate::workspace::Workspace;

/// Loads each package at most once, and remembers failures too.
pub(crate) struct Catalog<'a> {
    pub(crate) workspace: &'a Workspace,
    loader: &'a Loader<'a>,
    loaded: RefCell<BTreeMap<PackageId, Result<Rc<Package>>>>,
}

impl<'a> Catalog<'a> {
    pub(crate) fn new(loader: &'a Loader<'a>) -> Self {
        Self { workspace: loader.workspace, loader, loaded: RefCell::default() }
    }

    /// The packages that patterns reach, loaded in parallel.
    pub(crate) fn reach(&self, patterns: &[Pattern]) -> Result<Vec<(PackageId, Result<Rc<Package>>)>> {
        let reach = expand::packages(self.workspace, patterns);
        let is_new = |(id, found): &&(PackageId, Result<()>)| found.is_ok() && !self.loaded.borrow().contains_key(id);
        let new = expand::load_each(self.loader, &reach.iter().filter(is_new).cloned().collect(), true, Ok)?;
        self.loaded.borrow_mut().extend(new.into_iter().map(|(id, package)| (id, package.map(Rc::new))));
        Ok(reach.into_iter().map(|(id, found)| (id.clone(), found.and_then(|()| self.package(&id)))).collect())
    }

    pub(crate) fn package(&self, id: &PackageId) -> Result<Rc<Package>> {
        if let Some(known) = self.loaded.borrow().get(id) {
            return known.clone();
        }
        // Through `load_each`, whose threads have a stack that is deep enough.
        let mut outcomes = expand::load_each(self.loader, &vec![(id.clone(), Ok(()))], true, Ok)?;
        let package = outcomes.remove(0).1.map(Rc::new);
        self.loaded.borrow_mut().insert(id.clone(), package.clone());
        package
    }

    /// A warning of what was assumed in the packages loaded so far, if anything was.
    pub(crate) fn approximation(&self) -> Option<Diagnostic> {
        let loaded = self.loaded.borrow();
        let approximate: Vec<_> = loaded.values().flatten().filter(|package| !package.is_exact()).collect();
        let mut tally = Tally::default();
        for package in &approximate {
            tally.add(&package.assumptions);
        }
        let (first, packages) = (&approximate.first()?.id, count(approximate.len(), "approximate package"));
        Some(tally.explain(Diagnostic::warning(format!("the result rests on {packages}, such as {first}"))))
    }
}

impl Package {
    /// Whether Bazel might see targets that bzlgen does not, or other attributes on them.
    pub(crate) fn may_hide_targets(&self) -> bool {
        self.assumptions.iter().any(|assumption| assumption.kind != AssumptionKind::BuiltIn)
    }
}

impl Target {
    /// Whether it is a test, or an unexpanded call whose name says that it makes one.
    pub(crate) fn passes_for_test(&self) -> bool {
        self.is_test || (self.is_unexpanded && self.kind.ends_with("_test"))
    }

    pub(crate) fn text(&self, attribute: &str) -> Option<&str> {
        self.attr(attribute)?.as_text()
    }

    pub(crate) fn tags(&self) -> impl Iterator<Item = &str> {
        self.leaves("tags").into_iter().filter_map(AttrValue::as_text)
    }

    /// The labels in an attribute, from every branch of a select. An unexpanded call holds them as strings.
    pub(crate) fn labels(&self, attribute: &str) -> Vec<Label> {
        let label = |leaf: &AttrValue| match leaf {
            AttrValue::Label(label) => Some(label.clone()),
            AttrValue::String(text) if self.is_unexpanded => {
                let LabelParts { repo, package, name, .. } = LabelParts::parse(text).ok()?;
                Some(Label::new(repo.unwrap_or(self.label.repo()), package.unwrap_or(self.label.package()), name))
            }
            _ => None,
        };
        self.leaves(attribute).into_iter().filter_map(label).collect()
    }

    pub(crate) fn leaves(&self, attribute: &str) -> Vec<&AttrValue> {
        let mut leaves = Vec::new();
        if let Some(value) = self.attr(attribute) {
            value.each_leaf(&mut |leaf| leaves.push(leaf));
        }
        leaves
    }
}

impl AttrValue {
    pub(crate) fn as_text(&self) -> Option<&str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }
}

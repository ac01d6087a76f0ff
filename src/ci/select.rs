//! Works out which tests a build runs, as `bazel test` does after loading.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::builds::Build;
use super::filters::{Filters, suite_keeps};
use super::flags;
use super::variables::fill;
use crate::bazelrc::Invocation;
use crate::catalog::Catalog;
use crate::diagnostic::{Diagnostic, Result};
use crate::files;
use crate::label::Label;
use crate::model::{Package, Target};
use crate::pattern::{Pattern, Scope};
use crate::workspace::Workspace;

const HOSTS: [&str; 3] = ["linux", "macos", "windows"];

/// A target, with the package that owns its data.
#[derive(Clone)]
pub(crate) struct Test {
    pub(crate) package: Rc<Package>,
    index: usize,
}

#[derive(Default)]
pub(crate) struct Selection {
    pub(crate) selected: BTreeMap<Label, Test>,
    /// Tests that a pattern reaches but that do not run, each with the tag, filter or pattern that is the cause.
    pub(crate) excluded: BTreeMap<Label, (Test, String)>,
    /// What would stop Bazel. The rest of the selection is made without it.
    pub(crate) failures: Vec<Diagnostic>,
    pub(crate) warnings: Vec<Diagnostic>,
}

impl Test {
    pub(crate) fn target(&self) -> &Target {
        &self.package.targets[self.index]
    }
}

/// A build's command line, with its configs expanded.
pub(crate) struct Request {
    pub(crate) patterns: Vec<Pattern>,
    filters: Filters,
    deleted_packages: Vec<String>,
    undefined_configs: Vec<Diagnostic>,
    depends_on_host: bool,
}

impl Request {
    pub(crate) fn new(build: &Build, workspace: &Workspace) -> Result<Self> {
        let rc = flags::rc_files(build, workspace)?;
        let invocation = flags::invocation(build, &rc)?;
        let filters = Filters::new(&invocation)?;
        let agrees = |host| {
            let other = rc.resolve(&build.subcommand, &build.arguments(None), host);
            other.is_ok_and(|other| {
                other.patterns == invocation.patterns && Filters::new(&other).is_ok_and(|it| it == filters)
            })
        };
        let deleted = invocation.all("deleted_packages").filter_map(|flag| flag.value.as_deref());
        Ok(Self {
            patterns: patterns(&invocation, workspace)?,
            depends_on_host: !HOSTS.into_iter().all(agrees),
            deleted_packages: deleted
                .flat_map(|list| list.split(','))
                .map(|path| path.trim_start_matches("//").to_owned())
                .collect(),
            undefined_configs: invocation.undefined_configs.iter().cloned().map(Diagnostic::into_error).collect(),
            filters,
        })
    }

    pub(crate) fn select(&self, catalog: &Catalog) -> Result<Selection> {
        let mut selector =
            Selector { catalog, selection: Selection::default(), suites: BTreeMap::new(), open: Vec::new() };
        selector.selection.failures.clone_from(&self.undefined_configs);
        if self.depends_on_host {
            let message =
                format!("the rc files select other tests on other hosts; these are for {}", std::env::consts::OS);
            selector.selection.warnings.push(Diagnostic::warning(message));
        }
        for pattern in &self.patterns {
            for (id, package) in catalog.reach(&[Pattern { is_negative: false, ..pattern.clone() }])? {
                if pattern.scope == Scope::Below && id.repo.is_empty() && self.deleted_packages.contains(&id.path) {
                    continue;
                }
                if let Some(package) = selector.opened(package) {
                    selector.apply(pattern, &package);
                }
            }
        }
        let mut selection = selector.selection;
        for (label, test) in std::mem::take(&mut selection.selected) {
            if let Some(cause) = self.filters.reject(test.target()) {
                selection.excluded.insert(label, (test, cause));
            } else {
                selection.excluded.remove(&label);
                selection.selected.insert(label, test);
            }
        }
        Ok(selection)
    }
}

fn patterns(invocation: &Invocation, workspace: &Workspace) -> Result<Vec<Pattern>> {
    let mut texts = invocation.patterns.iter().map(|text| fill(text)).collect::<Result<Vec<_>>>()?;
    if let Some(file) =
        invocation.last("target_pattern_file").and_then(|flag| flag.value.as_deref()).filter(|file| !file.is_empty())
    {
        if !texts.is_empty() {
            return Err(Diagnostic::error("Bazel takes either target patterns or `--target_pattern_file`, not both"));
        }
        let text = files::read_text(&workspace.root.join(fill(file)?))?;
        let lines = text.lines().filter_map(|line| line.split('#').next()).map(str::trim);
        texts.extend(lines.filter(|line| !line.is_empty()).map(str::to_owned));
    }
    texts.iter().map(|text| workspace.pattern(text, "")).collect()
}

struct Selector<'a> {
    catalog: &'a Catalog<'a>,
    selection: Selection,
    suites: BTreeMap<Label, Rc<BTreeMap<Label, Test>>>,
    /// The suites being expanded, outermost first.
    open: Vec<Label>,
}

impl Selector<'_> {
    fn apply(&mut self, pattern: &Pattern, package: &Rc<Package>) {
        let only = match &pattern.scope {
            Scope::Below => None,
            Scope::Package(word) => package.target(word).map(|_| *word),
            Scope::Target(name) => Some(name.as_str()),
        };
        let named: Vec<_> = match only {
            Some(name) => self.find(package, name).into_iter().collect(),
            None => all(package).collect(),
        };
        for one in named {
            let target = one.target();
            // Wildcards leave manual targets out, yet a negative one removes them.
            if only.is_none() && !pattern.is_negative && is_manual(target) {
                if target.passes_for_test() {
                    self.selection.excluded.entry(target.label.clone()).or_insert((one.clone(), "tag `manual`".into()));
                }
                continue;
            }
            for (label, test) in self.tests_of(&one).iter() {
                if !pattern.is_negative {
                    self.selection.selected.insert(label.clone(), test.clone());
                } else if self.selection.selected.remove(label).is_some() {
                    self.selection
                        .excluded
                        .insert(label.clone(), (test.clone(), format!("pattern `{}`", pattern.text)));
                }
            }
        }
    }

    /// The tests that a target stands for: itself, a suite's members, or none.
    fn tests_of(&mut self, one: &Test) -> Rc<BTreeMap<Label, Test>> {
        let target = one.target();
        if !is_suite(target) {
            return Rc::new(
                target.passes_for_test().then(|| (target.label.clone(), one.clone())).into_iter().collect(),
            );
        }
        if let Some(known) = self.suites.get(&target.label) {
            return Rc::clone(known);
        }
        if self.open.contains(&target.label) {
            let chain: Vec<_> = self.open.iter().chain([&target.label]).map(Label::as_str).collect();
            self.fail(Diagnostic::error(format!("test suites hold each other: {}", chain.join(" -> "))));
            return Rc::default();
        }
        self.open.push(target.label.clone());
        let mut tests = BTreeMap::new();
        for member in self.members(one) {
            let inner = member.target();
            if is_suite(inner) {
                tests.extend(self.tests_of(&member).iter().map(|(label, test)| (label.clone(), test.clone())));
            } else if !inner.is_test && !inner.is_unexpanded {
                self.fail(Diagnostic::error(format!(
                    "suite {} lists {}, which is not a test",
                    target.label, inner.label
                )));
            } else if suite_keeps(target, inner) {
                tests.insert(inner.label.clone(), member.clone());
            }
        }
        self.open.pop();
        Rc::clone(self.suites.entry(target.label.clone()).or_insert(Rc::new(tests)))
    }

    fn members(&mut self, suite: &Test) -> Vec<Test> {
        if suite.target().leaves("tests").is_empty() {
            return all(&suite.package)
                .filter(|one| one.target().passes_for_test() && !is_manual(one.target()))
                .collect();
        }
        let member = |label: Label| {
            let package = self.opened(self.catalog.package(&label.package_id()))?;
            self.find(&package, label.name())
        };
        suite.target().labels("tests").into_iter().filter_map(member).collect()
    }

    fn find(&mut self, package: &Rc<Package>, name: &str) -> Option<Test> {
        let found = package.targets.binary_search_by(|target| target.label.name().cmp(name)).ok();
        if found.is_none() && !package.has_name(name) {
            let label = package.id.label(name);
            if package.may_hide_targets() {
                let message = format!("{label} is left out: if it exists, a macro of an absent repository declares it");
                self.selection.warnings.push(Diagnostic::warning(message));
            } else {
                let error =
                    Diagnostic::error(format!("no such target `{label}`: {} does not declare it", package.build_file));
                self.fail(error.suggest(name, package.targets.iter().map(|target| target.label.name())));
            }
        }
        found.map(|index| Test { package: Rc::clone(package), index })
    }

    fn opened(&mut self, package: Result<Rc<Package>>) -> Option<Rc<Package>> {
        package.map_err(|error| self.fail(error)).ok()
    }

    fn fail(&mut self, error: Diagnostic) {
        if !self.selection.failures.contains(&error) {
            self.selection.failures.push(error);
        }
    }
}

fn all(package: &Rc<Package>) -> impl Iterator<Item = Test> {
    (0..package.targets.len()).map(|index| Test { package: Rc::clone(package), index })
}

fn is_suite(target: &Target) -> bool {
    &*target.kind == "test_suite"
}

fn is_manual(target: &Target) -> bool {
    target.tags().any(|tag| tag == "manual")
}

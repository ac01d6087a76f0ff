//! Whether each label of a rule names something that the rule may use.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::finding::{Fault, guess_in};
use super::inputs::Stage;
use super::uses::Use;
use super::walk::{Edge, Scope};
use super::{inputs, missing};
use crate::base::diagnostic::Diagnostic;
use crate::base::label::{Label, PackageId};
use crate::graph::visibility::Audience;
use crate::model::{AttrValue, Origin, Package, Rule, Target, Via, mentions_unknown};
use crate::workspace::Repo;

/// A longer chain of aliases is taken to be a cycle.
const MOST_ALIASES: usize = 100;

/// What lies at the package of a label.
#[derive(Clone)]
enum Place {
    /// The repository is absent, or the package fails to load.
    Unread,
    NoPackage(Arc<Repo>),
    Package(Arc<Package>, Option<Arc<Repo>>),
}

pub(super) struct Inspector<'a> {
    scope: Scope<'a>,
    checks_visibility: bool,
    pub(super) failures: BTreeMap<PackageId, Diagnostic>,
    /// The places looked up so far, keyed by a label's text without the name, such as `//a/b:`.
    places: FxHashMap<String, Place>,
    audiences: FxHashMap<Vec<Label>, Rc<Audience>>,
}

fn each_use(package: &Package, rule: &Rule, mut visit: impl FnMut(&Use)) {
    let all = package.dependencies(rule);
    let uses = || all.iter().filter_map(|it| Use::of(package, rule, it));
    let compiles = uses().any(|it| inputs::is_compiled(&it));
    for mut one in uses() {
        one.needed_at = inputs::needed_at(&one, compiles);
        if package.is_exact() || !mentions_unknown(one.label.as_str()) {
            visit(&one);
        }
    }
}

/// The edge to the rule behind a label, unless a build does not go on to that rule.
fn edge(one: &Use, rule: &Rule) -> Option<Edge> {
    // A test of a rule only analyses its manual subject, and may expect it to fail.
    let is_input = matches!(one.attribute, "data" | "deps" | "srcs");
    let is_rule_test =
        one.rule.is_test() && matches!(one.rule.class.origin, Origin::File(_)) && !is_input;
    let is_filtered = one.rule.is_suite() && rule.is_test() && !one.rule.admits(rule);
    let is_passed_over = is_filtered || (is_rule_test && rule.is_manual());
    (!is_passed_over).then(|| Edge {
        to: rule.label.clone(),
        is_certain: one.is_certain(),
        needed_at: one.needed_at.filter(|_| inputs::takes_all_of(one, rule)),
    })
}

impl<'a> Inspector<'a> {
    pub(super) fn new(scope: Scope<'a>) -> Self {
        let invocation = &scope.graph.workspace.invocation;
        Self {
            scope,
            checks_visibility: invocation.switch("check_visibility") != Some(false),
            failures: BTreeMap::new(),
            places: FxHashMap::default(),
            audiences: FxHashMap::default(),
        }
    }

    /// The rules that a rule outside the focus needs, and whether it has a label of that package.
    pub(super) fn edges(&mut self, package: &Package, rule: &Rule) -> (Vec<Edge>, bool) {
        let mut edges = Vec::new();
        let mut uses_focus = false;
        each_use(package, rule, |one| {
            uses_focus |= self.scope.is_wanted(one.label);
            if let Place::Package(package, repo) = self.place(one.label)
                && repo.is_none_or(|it| it.is_local())
            {
                edges.extend(
                    package
                        .target(one.label)
                        .and_then(|it| edge(one, it.maker()?)),
                );
            }
        });
        (edges, uses_focus)
    }

    pub(super) fn rule(&mut self, package: &Package, rule: &Rule) -> (Vec<Edge>, Vec<Fault>) {
        let mut edges = Vec::new();
        let mut faults = Vec::new();
        each_use(package, rule, |one| {
            for fault in self.label(one, &mut edges) {
                faults.push(fault.about(one.label).unless(one.why_uncertain()));
            }
        });
        if self.scope.case.is_none() {
            let audience = self.audience(&package.visibility(Target::Rule(rule)));
            let groups = audience.missing.iter();
            faults.extend(groups.map(|group| missing::group(package, rule, group)));
        }
        (edges, faults)
    }

    fn label(&mut self, one: &Use, edges: &mut Vec<Edge>) -> Vec<Fault> {
        if let Some(name) = one.label.repo().undeclared() {
            return vec![missing::repository(one, name)];
        }
        let (package, repo) = match self.place(one.label) {
            Place::Unread if self.scope.focus.is_some() => {
                let failure = self.failures.get(&one.label.package_id());
                return Vec::from_iter(failure.map(|error| missing::unloaded(one, error)));
            }
            Place::Unread => return Vec::from_iter(missing::in_callers_repo(self.scope, one)),
            Place::NoPackage(repo) => return vec![missing::package(self.scope, one, &repo)],
            Place::Package(package, repo) => (package, repo),
        };
        let repo = repo.as_deref();
        let Some(target) = package.target(one.label) else {
            return Vec::from_iter(missing::target(self.scope, one, &package, repo));
        };
        let is_local = repo.is_none_or(Repo::is_local);
        match target {
            Target::Rule(rule) | Target::Generated(rule) if is_local => {
                edges.extend(edge(one, rule));
            }
            Target::Source(_)
                if is_local
                    && !missing::is_present(self.scope, one, repo)
                    && !missing::is_main_among_sources(self.scope, one) =>
            {
                return Vec::from_iter(missing::file(self.scope, one, &package, repo));
            }
            _ => {}
        }
        let mut faults = Vec::new();
        match (one.via, target) {
            // A suite is replaced by its tests before anything is analysed.
            _ if one.rule.is_suite() => {}
            // Bazel looks through the alias, unless conditions have their package's visibility.
            (Via::Condition, Target::Rule(alias))
                if alias.kind() == "alias" && !package.defaults.covers_config_settings => {}
            _ => faults.extend(self.visibility(one, &package, target)),
        }
        faults.extend(self.testonly(one));
        faults
    }

    fn place(&mut self, label: &Label) -> Place {
        let key = &label.as_str()[..label.as_str().len() - label.name().len()];
        if let Some(case) = self.in_case(label) {
            return Place::Package(case, None);
        }
        if let Some(known) = self.places.get(key) {
            return known.clone();
        }
        let graph = self.scope.graph;
        let id = label.package_id();
        let is_legacy = id.repo.is_main() && id.path == "external";
        let repo = graph.workspace.repo(id.repo);
        let place = match repo.filter(|repo| !repo.is_embedded && !is_legacy) {
            None => Place::Unread,
            Some(repo) if !repo.is_package(&id.path) => Place::NoPackage(repo),
            Some(repo) => match graph.package(&id) {
                Ok(package) => Place::Package(package, Some(repo)),
                Err(error) => {
                    self.failures.extend(repo.is_local().then_some((id, error)));
                    Place::Unread
                }
            },
        };
        self.places.insert(key.to_owned(), place.clone());
        place
    }

    /// The test case's package, if a label points into it. That package hides the workspace's
    /// package of the same name, except for the targets that only the workspace's has.
    fn in_case(&self, label: &Label) -> Option<Arc<Package>> {
        let (case, files) = self.scope.case.filter(|(case, _)| label.is_in(&case.id))?;
        let is_own = !matches!(case.target(label), None | Some(Target::Source(None)));
        let is_file = files.iter().any(|file| file == label.name());
        let real = || self.scope.graph.package(&case.id);
        let is_real = || real().is_ok_and(|it| it.target(label).is_some());
        (is_own || is_file || !is_real()).then(|| case.clone())
    }

    fn audience(&mut self, visibility: &[Label]) -> Rc<Audience> {
        if let Some(known) = self.audiences.get(visibility) {
            return known.clone();
        }
        let audience = Rc::new(self.scope.graph.audience(visibility));
        self.audiences.insert(visibility.to_vec(), audience.clone());
        audience
    }

    fn visibility(&mut self, one: &Use, package: &Package, target: Target) -> Option<Fault> {
        let workspace = self.scope.graph.workspace;
        let label = one.label;
        let maker = target.maker();
        let is_at_home = one.rule.macro_call.is_none()
            && maker.is_none_or(|it| it.macro_call.is_none())
            && label.is_in(&one.package.id);
        let is_exempt = match one.via {
            Via::Condition => !workspace.behaviour.checks_config_setting_visibility,
            via => via == Via::FlagDefault,
        };
        if is_at_home
            || is_exempt
            || package.is_visibility_unknown(target)
            || !self.checks_visibility
        {
            return None;
        }
        let mut places = one.rule.viewpoints(label);
        if let (Via::Default, Origin::File(file)) = (one.via, &one.rule.class.origin) {
            places.push(file.package_id());
        }
        let home = package.home_of(target);
        let audience = self.audience(&package.visibility(target));
        let sees_it = |it: &PackageId| it.is_home_to(home) || audience.admits(it) != Some(false);
        if places.iter().any(sees_it) {
            return None;
        }
        let user = places.swap_remove(0);
        let grant = user.label("__pkg__");
        let file = &package.build_file;
        let help = match (target, maker.and_then(|it| it.macro_call.as_ref())) {
            (Target::Source(_), _) => {
                format!("export it to `{grant}` with `exports_files` in {file}")
            }
            (_, Some(call)) if maker.is_some_and(|it| it.attr("visibility").is_none()) => {
                format!(
                    "it is private to the symbolic macro `{}`, which can pass its `visibility` on",
                    call.name
                )
            }
            _ => format!("add `{grant}` to its `visibility` in {file}"),
        };
        let error = Diagnostic::error(format!(
            "{} may not use {label}, which is not visible from {user}",
            one.rule.label
        ));
        let fault = Fault::new("not-visible", label, error.help(help));
        Some(fault.at(Stage::Analysed).unless(guess_in(package)))
    }

    fn testonly(&mut self, one: &Use) -> Option<Fault> {
        let is_testonly =
            |package: &Package, rule: &Rule| match package.value(rule, "testonly").as_deref() {
                _ if rule.is_unexpanded() => None,
                Some(AttrValue::Bool(truth)) => Some(*truth),
                Some(AttrValue::Int(number)) => Some(*number != 0),
                _ => None,
            };
        // An alias takes `testonly` from its target.
        if one.rule.kind() == "alias"
            || one.via == Via::FlagDefault
            || is_testonly(one.package, one.rule)?
        {
            return None;
        }
        let mut label = one.label.clone();
        for _ in 0..MOST_ALIASES {
            let Place::Package(package, _) = self.place(&label) else {
                break;
            };
            let rule = match package.target(&label)? {
                Target::Rule(alias) if alias.kind() == "alias" => {
                    label = alias.attr("actual")?.as_label()?.clone();
                    continue;
                }
                Target::Rule(rule) => rule,
                Target::Generated(rule)
                    if self.scope.graph.workspace.behaviour.checks_testonly_outputs =>
                {
                    rule
                }
                _ => break,
            };
            if !is_testonly(&package, rule)? {
                break;
            }
            let help = match &one.rule.stack[..] {
                [.., outer, _] => format!(
                    "set `testonly = True` on it; `{}` may have to pass that on",
                    outer.function
                ),
                _ => "set `testonly = True` on it".to_owned(),
            };
            let error = Diagnostic::error(format!(
                "{} is not `testonly`, and so may not use {label}",
                one.rule.label
            ));
            let fault = Fault::new("testonly", &label, error.help(help));
            return Some(fault.at(Stage::Analysed).unless(guess_in(&package)));
        }
        None
    }
}

//! The package that a BUILD file is building.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::{Arc, RwLock};

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use starlark::codemap::Span;
use starlark::eval::Evaluator;
use starlark::values::{FrozenValue, Heap};

use super::convert::Converter;
use super::symbolic::Instance;
use crate::diagnostic::{Diagnostic, Result};
use crate::interp::context::context;
use crate::interp::dialect::Source;
use crate::interp::labels::Labels;
use crate::label::{Label, PackageId};
use crate::limits::exceeded;
use crate::model::{AttrValue, Package, Target, mentions_unknown};
use crate::schema::RuleClass;
use crate::workspace::{Repo, Workspace};

/// A target, with what `existing_rule` needs besides.
#[derive(Clone)]
pub(super) struct Declared {
    pub(super) target: Target,
    pub(super) class: Arc<RuleClass>,
    /// The BUILD file's call that led to it.
    pub(super) call: Option<Span>,
    /// The macro that the BUILD file called.
    pub(super) generator: Option<FrozenValue>,
}

/// Shared with the views that `existing_rules` returns.
pub(super) type Rules = Arc<RwLock<IndexMap<String, Arc<Declared>, FxBuildHasher>>>;

/// A target that is not a rule.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Other {
    Output,
    /// The BUILD file, until it is exported.
    Source,
    Exported(Audience),
    Group,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Audience {
    Public,
    Private,
    Listed,
}

#[derive(Clone)]
pub(crate) struct PackageBuilder {
    /// With the repository's canonical name.
    pub(super) id: PackageId,
    pub(super) repo: Arc<Repo>,
    /// Where files and subpackages are looked for: `repo`, unless the package is a test case's.
    pub(in crate::interp) files: Arc<Repo>,
    pub(super) source: Arc<Source>,
    pub(super) rules: Rules,
    pub(super) others: BTreeMap<String, Other>,
    pub(super) declarations: BTreeSet<(String, Vec<String>)>,
    /// `Some` once `package()` has been called.
    pub(super) default_visibility: Option<Vec<AttrValue>>,
    /// The symbolic macros that are running, outermost first.
    pub(super) running_macros: Vec<Arc<Instance>>,
    pub(super) macro_names: FxHashSet<String>,
    pub(super) finalizers: VecDeque<Arc<Instance>>,
    /// How many rules there were when the finalizers began; they see no others.
    pub(super) rules_before_finalizers: Option<usize>,
    output_folders: FxHashSet<String>,
    /// Folders known to be in no subpackage.
    plain_folders: FxHashSet<String>,
    most_targets: usize,
    /// By the address of the Starlark string, which lives as long as the package. Macros repeat most labels many times.
    known_labels: RefCell<FxHashMap<*const u8, Label>>,
}

impl Declared {
    pub(super) fn new(mut target: Target, class: Arc<RuleClass>, eval: &Evaluator) -> Self {
        let context = context(eval);
        if context.loader.keeps_stacks {
            let package = context.package.borrow();
            let deferred = package
                .iter()
                .filter_map(|package| package.running_macros.first())
                .flat_map(|instance| &instance.deferred_from);
            target.stack = deferred.cloned().chain(context.loader.frames(&eval.call_stack())).collect();
        }
        let outermost = eval.call_stack_nth_location(eval.call_stack_count().saturating_sub(2));
        let call = outermost.filter(|call| call.filename() == context.source.label.as_str()).map(|call| call.span);
        Self { target, class, call, generator: context.outermost_macro(eval) }
    }
}

impl PackageBuilder {
    pub(crate) fn new(repo: Arc<Repo>, path: &str, source: Arc<Source>, workspace: &Workspace) -> Self {
        Self {
            id: PackageId::new(&repo.name, path),
            files: repo.clone(),
            repo,
            others: [(source.label.name().to_owned(), Other::Source)].into(),
            source,
            rules: Rules::default(),
            declarations: BTreeSet::new(),
            default_visibility: None,
            running_macros: Vec::new(),
            macro_names: FxHashSet::default(),
            finalizers: VecDeque::new(),
            rules_before_finalizers: None,
            output_folders: FxHashSet::default(),
            plain_folders: FxHashSet::default(),
            known_labels: RefCell::default(),
            most_targets: workspace.settings.limits.targets,
        }
    }

    pub(in crate::interp) fn labels<'a>(&'a self, workspace: &'a Workspace) -> Labels<'a> {
        Labels { workspace, repo: &self.repo, package: &self.id.path }
    }

    pub(super) fn converter<'a, 'v>(&'a self, workspace: &'a Workspace, heap: Heap<'v>) -> Converter<'a, 'v> {
        Converter { labels: self.labels(workspace), heap, known_labels: &self.known_labels }
    }

    pub(super) fn rule(&self, name: &str) -> Option<Arc<Declared>> {
        self.rules.read().unwrap().get(name).cloned()
    }

    pub(super) fn add(&mut self, declared: Declared) -> Result<()> {
        let target = &declared.target;
        let name = target.label.name();
        if !target.is_unexpanded {
            self.check_free(name)?;
            self.check_paths(target)?;
            for output in target.outputs.iter().filter(|output| *output != name) {
                self.add_output(output)?;
            }
        } else if self.rule(name).is_some() {
            // An unknown macro need not declare a target by its own name, so nothing can be said to clash with it.
            return Ok(());
        }
        let mut rules = self.rules.write().unwrap();
        if rules.len() >= self.most_targets {
            return Err(exceeded("the package has too many targets", "targets", self.most_targets));
        }
        rules.insert(name.to_owned(), Arc::new(declared));
        Ok(())
    }

    /// Refuses a name that a target already has.
    pub(super) fn check_free(&self, name: &str) -> Result<()> {
        let holder = match (self.rule(name).filter(|rule| !rule.target.is_unexpanded), self.others.get(name)) {
            (Some(rule), _) => {
                let line = rule
                    .call
                    .map(|call| self.source.location(call))
                    .map(|call| format!(" from {}:{}", call.file, call.line));
                format!("a {}{}", rule.target.kind, line.unwrap_or_default())
            }
            (_, Some(Other::Output)) => "a generated file".to_owned(),
            (_, Some(Other::Source | Other::Exported(_))) => "a source file".to_owned(),
            (_, Some(Other::Group)) => "a group".to_owned(),
            _ if self.macro_names.contains(name) && !self.running_macros.iter().any(|running| running.name == name) => {
                "a symbolic macro".to_owned()
            }
            _ => return Ok(()),
        };
        if mentions_unknown(name) {
            Ok(())
        } else {
            Err(Diagnostic::error(format!("the name `{name}` is already taken by {holder}")))
        }
    }

    fn add_output(&mut self, name: &str) -> Result<()> {
        self.check_free(name)?;
        let folders = name.match_indices('/').map(|(end, _)| &name[..end]);
        let in_the_way = folders.clone().find(|folder| self.others.get(*folder) == Some(&Other::Output));
        if let Some(path) = in_the_way.or(self.output_folders.contains(name).then_some(name)) {
            return Err(Diagnostic::error(format!("`{path}` would be both a generated file and a folder of others")));
        }
        self.output_folders.extend(folders.map(str::to_owned));
        self.others.insert(name.to_owned(), Other::Output);
        Ok(())
    }

    /// A target's name, and the files that it mentions in this package, must not lie in a subpackage.
    fn check_paths(&mut self, target: &Target) -> Result<()> {
        let mut outcome = self.check_boundary(target.label.name());
        for (attribute, value) in &target.attrs {
            let is_input = matches!(&**attribute, "srcs" | "deps" | "data" | "tools");
            value.each_leaf(&mut |leaf| {
                let Some(name) =
                    leaf.as_label().filter(|label| outcome.is_ok() && label.is_in(&self.id)).map(Label::name)
                else {
                    return;
                };
                outcome = if is_input && target.outputs.iter().any(|output| output == name) {
                    Err(Diagnostic::error(format!("`{name}` is both an input and an output")))
                } else {
                    self.check_boundary(name)
                };
            });
        }
        outcome
    }

    pub(super) fn check_boundary(&mut self, name: &str) -> Result<()> {
        let Some((folder, _)) = name.rsplit_once('/').filter(|(folder, _)| !self.plain_folders.contains(*folder))
        else {
            return Ok(());
        };
        let Some(subpackage) = self.files.crossed_subpackage(&self.id.path, name) else {
            self.plain_folders.insert(folder.to_owned());
            return Ok(());
        };
        let path = self.id.label(name).path();
        let meant = Label::new(&self.id.repo, &subpackage, &path[subpackage.len() + 1..]);
        Err(Diagnostic::error(format!("`{name}` lies in the subpackage `{}`", meant.package_id()))
            .help(format!("write `{meant}`")))
    }

    /// Returns what takes a package back to this point.
    pub(in crate::interp) fn checkpoint(&self) -> impl FnOnce() -> Self + use<> {
        let (earlier, count) = (self.clone(), self.rules.read().unwrap().len());
        move || {
            earlier.rules.write().unwrap().truncate(count);
            earlier
        }
    }

    /// The package as it stands, with repositories under the names that results show.
    pub(crate) fn to_package(&self, workspace: &Workspace) -> Package {
        self.assemble(self.rules.read().unwrap().values().map(|declared| declared.target.clone()).collect(), workspace)
    }

    pub(crate) fn finish(self, workspace: &Workspace) -> Package {
        let rules = std::mem::take(&mut *self.rules.write().unwrap());
        self.assemble(rules.into_values().map(|declared| Arc::unwrap_or_clone(declared).target).collect(), workspace)
    }

    fn assemble(&self, mut targets: Vec<Target>, workspace: &Workspace) -> Package {
        targets.sort_unstable_by(|a, b| a.label.name().cmp(b.label.name()));
        if workspace.bzlmod {
            let mut show = |label: &mut Label| {
                if !label.repo().is_empty() {
                    *label = Label::new(workspace.shown_name(label.repo()), label.package(), label.name());
                }
            };
            for target in &mut targets {
                show(&mut target.label);
                target.defined_in.iter_mut().for_each(&mut show);
                target.attrs.iter_mut().for_each(|(_, value)| value.each_label_mut(&mut show));
            }
        }
        let other_names =
            self.others.iter().filter(|(_, kind)| **kind != Other::Output).map(|(name, _)| name.clone()).collect();
        let id = PackageId::new(workspace.shown_name(&self.id.repo), &self.id.path);
        Package {
            id,
            targets,
            other_names,
            declarations: self.declarations.clone(),
            assumptions: Vec::new(),
            build_file: self.source.name.to_string(),
        }
    }
}

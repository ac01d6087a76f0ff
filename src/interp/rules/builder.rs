//! The package that a BUILD file is building.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::{Arc, RwLock};

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};
use starlark::codemap::Span;
use starlark::eval::Evaluator;
use starlark::values::{FrozenValue, Heap};

use super::convert::Converter;
use super::selects::Selects;
use super::symbolic::Instance;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::label::{Label, PackageId, join};
use crate::base::limits::exceeded;
use crate::interp::assumed::{self, Moment, has_unknown_marker};
use crate::interp::context::context;
use crate::interp::dialect::Source;
use crate::interp::labels::Labels;
use crate::model::{AttrValue, PackageGroup, Rule};
use crate::workspace::{Repo, Workspace};

/// A target, with what `existing_rule` needs besides.
#[derive(Clone)]
pub(super) struct Declared {
    pub(super) target: Rule,
    /// The BUILD file's call that led to it.
    pub(super) call: Option<Span>,
    /// The macro that the BUILD file called.
    pub(super) generator: Option<FrozenValue>,
    /// The `name` in that call, if names are kept.
    pub(super) given_name: Option<String>,
    pub(super) moment: Moment,
}

/// Shared with the views that `existing_rules` returns.
pub(super) type Rules = Arc<RwLock<IndexMap<String, Arc<Declared>, FxBuildHasher>>>;

/// A target that is not a rule.
#[derive(Clone)]
pub(super) enum Other {
    Output,
    /// The BUILD file, until it is exported.
    Source,
    /// With its visibility.
    Exported(Vec<Label>),
    /// With the BUILD file's call that led to it.
    Group(PackageGroup, Option<Span>),
    EnvironmentGroup,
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
    pub(super) default_attrs: Vec<(&'static str, AttrValue)>,
    /// For `Defaults::settings`.
    pub(super) settings: Vec<(&'static str, AttrValue)>,
    /// For `Reads`.
    pub(super) folders_read: BTreeSet<String>,
    pub(super) globs: Vec<Vec<String>>,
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
    selects: Selects,
}

impl Declared {
    pub(super) fn new(mut target: Rule, eval: &Evaluator) -> Self {
        let context = context(eval);
        let running = context
            .package()
            .map(|package| package.running_macros.clone())
            .unwrap_or_default();
        target.macro_call = running.last().map(|instance| instance.call.clone());
        if context.interpreter.options.keeps_stacks {
            let deferred = running
                .iter()
                .take(1)
                .flat_map(|instance| &instance.deferred_from);
            target.stack = deferred
                .cloned()
                .chain(context.interpreter.frames(&eval.call_stack()))
                .collect();
        }
        let finalizer = running.first().filter(|first| first.call.is_finalizer);
        let call = finalizer.map_or_else(|| outermost_call(eval), |it| it.place);
        let is_in_call = |place: Span| call.is_some_and(|call| call.contains(place.begin()));
        let given_name = match &*context.given_name.borrow() {
            Some((place, name)) if is_in_call(*place) => Some(name.clone()),
            _ => finalizer.map(|it| it.call.name.clone()),
        };
        Self {
            target,
            call,
            given_name,
            moment: assumed::now(),
            generator: context.outermost_macro(eval),
        }
    }
}

/// The call in the running file that led to the running builtin.
pub(super) fn outermost_call(eval: &Evaluator) -> Option<Span> {
    let outermost = eval.call_stack_nth_location(eval.call_stack_count().saturating_sub(2))?;
    (outermost.filename() == &*context(eval).source.key).then_some(outermost.span)
}

impl PackageBuilder {
    pub(crate) fn new(
        repo: Arc<Repo>,
        path: &str,
        source: Arc<Source>,
        workspace: &Workspace,
    ) -> Self {
        Self {
            id: PackageId::new(repo.name, path),
            files: repo.clone(),
            repo,
            others: [(source.label.name().to_owned(), Other::Source)].into(),
            source,
            rules: Rules::default(),
            declarations: BTreeSet::new(),
            default_visibility: None,
            default_attrs: Vec::new(),
            settings: Vec::new(),
            folders_read: BTreeSet::new(),
            globs: Vec::new(),
            running_macros: Vec::new(),
            macro_names: FxHashSet::default(),
            finalizers: VecDeque::new(),
            rules_before_finalizers: None,
            output_folders: FxHashSet::default(),
            plain_folders: FxHashSet::default(),
            selects: Selects::default(),
            most_targets: workspace.settings.limits.targets,
        }
    }

    pub(in crate::interp) fn labels<'a>(&'a self, workspace: &'a Workspace) -> Labels<'a> {
        Labels {
            workspace,
            repo: &self.repo,
            package: &self.id.path,
        }
    }

    pub(super) fn converter<'a, 'v>(
        &'a self,
        workspace: &'a Workspace,
        heap: Heap<'v>,
    ) -> Converter<'a, 'v> {
        Converter {
            labels: self.labels(workspace),
            heap,
            selects: &self.selects,
        }
    }

    pub(super) fn rule(&self, name: &str) -> Option<Arc<Declared>> {
        self.rules.read().unwrap().get(name).cloned()
    }

    pub(super) fn add(&mut self, declared: Declared) -> Result<()> {
        let target = &declared.target;
        let name = target.label.name();
        if !target.is_unexpanded() {
            self.check_free(name)?;
            self.check_paths(target)?;
            for output in target.outputs.iter().filter(|output| *output != name) {
                self.add_output(output)?;
            }
        } else if self.rule(name).is_some() {
            // An unknown macro need not declare a target by its own name, so nothing can be said to
            // clash with it.
            return Ok(());
        }
        let mut rules = self.rules.write().unwrap();
        if rules.len() >= self.most_targets {
            return Err(exceeded(
                "the package has too many targets",
                "targets",
                self.most_targets,
            ));
        }
        rules.insert(name.to_owned(), Arc::new(declared));
        Ok(())
    }

    /// Refuses a name that a target already has.
    pub(super) fn check_free(&self, name: &str) -> Result<()> {
        let holder = match (
            self.rule(name).filter(|rule| !rule.target.is_unexpanded()),
            self.others.get(name),
        ) {
            (Some(rule), _) => {
                let line = rule
                    .call
                    .map(|call| self.source.location(call))
                    .map(|call| format!(" from {}:{}", call.file, call.line));
                format!("a {}{}", rule.target.kind(), line.unwrap_or_default())
            }
            (_, Some(Other::Output)) => "a generated file".to_owned(),
            (_, Some(Other::Source | Other::Exported(_))) => "a source file".to_owned(),
            (_, Some(Other::Group(..) | Other::EnvironmentGroup)) => "a group".to_owned(),
            _ if self.macro_names.contains(name)
                && !self
                    .running_macros
                    .iter()
                    .any(|running| running.call.name == name) =>
            {
                "a symbolic macro".to_owned()
            }
            _ => return Ok(()),
        };
        if has_unknown_marker(name) {
            Ok(())
        } else {
            Err(Diagnostic::error(format!(
                "the name `{name}` is already taken by {holder}"
            )))
        }
    }

    fn add_output(&mut self, name: &str) -> Result<()> {
        self.check_free(name)?;
        let folders = name.match_indices('/').map(|(end, _)| &name[..end]);
        let in_the_way = folders
            .clone()
            .find(|folder| matches!(self.others.get(*folder), Some(Other::Output)));
        if let Some(path) = in_the_way.or(self.output_folders.contains(name).then_some(name)) {
            return Err(Diagnostic::error(format!(
                "`{path}` would be both a generated file and a folder of others"
            )));
        }
        self.output_folders.extend(folders.map(str::to_owned));
        self.others.insert(name.to_owned(), Other::Output);
        Ok(())
    }

    /// A target's name, and the files that it mentions in this package, must not lie in a
    /// subpackage.
    fn check_paths(&mut self, target: &Rule) -> Result<()> {
        let mut outcome = self.check_boundary(target.label.name());
        for (attribute, value) in &target.attrs {
            let is_input = matches!(&**attribute, "srcs" | "deps" | "data" | "tools");
            value.each_leaf(&mut |leaf| {
                let Some(name) = leaf
                    .as_label()
                    .filter(|label| outcome.is_ok() && label.is_in(&self.id))
                    .map(Label::name)
                else {
                    return;
                };
                outcome = if is_input && target.outputs.iter().any(|output| output == name) {
                    Err(Diagnostic::error(format!(
                        "`{name}` is both an input and an output"
                    )))
                } else {
                    self.check_boundary(name)
                };
            });
        }
        outcome
    }

    pub(super) fn check_boundary(&mut self, name: &str) -> Result<()> {
        let Some((folder, _)) = name
            .rsplit_once('/')
            .filter(|(folder, _)| !self.plain_folders.contains(*folder))
        else {
            return Ok(());
        };
        let Some(subpackage) = self.files.crossed_subpackage(&self.id.path, name) else {
            let searched = name
                .match_indices('/')
                .map(|(end, _)| join(&self.id.path, &name[..end]));
            self.folders_read.extend(searched);
            self.plain_folders.insert(folder.to_owned());
            return Ok(());
        };
        let path = self.id.label(name).path();
        let meant = Label::new(self.id.repo, &subpackage, &path[subpackage.len() + 1..]);
        Err(Diagnostic::error(format!(
            "`{name}` lies in the subpackage `{}`",
            meant.package_id()
        ))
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
}

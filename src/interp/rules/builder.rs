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
use crate::base::diagnostic::{Diagnostic, Fix, Frame, Result};
use crate::base::label::{Label, PackageId, check_name, join};
use crate::base::limits::exceeded;
use crate::interp::assumed::{self, Moment, has_unknown_marker};
use crate::interp::context::context;
use crate::interp::dialect::Source;
use crate::interp::labels::Labels;
use crate::model::{AttrValue, EnvironmentGroup, PackageGroup, Rule};
use crate::workspace::{Repo, Workspace};

/// A target, with what `existing_rule` needs besides.
#[derive(Clone)]
pub(super) struct Declared {
    pub(super) target: Rule,
    /// The call in the BUILD file that led to the target.
    pub(super) call: Option<Span>,
    /// The macro that the BUILD file called.
    pub(super) generator: Option<FrozenValue>,
    /// The `name` in that call, if names are kept.
    pub(super) given_name: Option<String>,
    pub(super) moment: Moment,
}

/// A package's rules by name, in the order of their declaration. The views that `existing_rules`
/// returns share the map.
pub(super) type Rules = Arc<RwLock<IndexMap<String, Arc<Declared>, FxBuildHasher>>>;

/// A target that is not a rule.
#[derive(Clone)]
pub(super) enum Other {
    Output,
    /// The BUILD file, until it is exported.
    Source,
    /// A file that `exports_files` lists, with its visibility.
    Exported(Vec<Label>),
    /// A `package_group`, with the call in the BUILD file that led to it.
    Group(PackageGroup, Option<Span>),
    EnvironmentGroup(EnvironmentGroup, Option<Span>),
}

#[derive(Clone)]
pub(crate) struct PackageBuilder {
    pub(super) id: PackageId,
    pub(super) repo: Arc<Repo>,
    /// Where files and subpackages are looked for: `repo`, unless the package is a test case's.
    pub(in crate::interp) files: Arc<Repo>,
    pub(super) source: Arc<Source>,
    pub(super) rules: Rules,
    pub(super) others: BTreeMap<String, Other>,
    pub(super) declarations: BTreeSet<(String, Vec<String>)>,
    pub(super) has_called_package: bool,
    pub(super) default_visibility: Vec<AttrValue>,
    pub(super) default_attrs: Vec<(&'static str, AttrValue)>,
    /// The other arguments of `package()`, for `Defaults::settings`.
    pub(super) settings: Vec<(&'static str, AttrValue)>,
    pub(super) licenses: Option<AttrValue>,
    /// The folders whose contents the package depends on, for `Reads`.
    pub(super) folders_read: BTreeSet<String>,
    pub(super) globs: Vec<Vec<String>>,
    pub(super) glob_patterns: Vec<String>,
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
        let running = context.package().map(|it| it.running_macros.clone());
        let running = running.unwrap_or_default();
        target.macro_call = running.last().map(|instance| instance.call.clone());
        target.stack = call_stack(&running, eval);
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

/// The calls that led to the running builtin, outermost first, if they are to be kept.
pub(super) fn call_stack(running: &[Arc<Instance>], eval: &Evaluator) -> Vec<Frame> {
    let interpreter = context(eval).interpreter;
    if !interpreter.options.keeps_stacks {
        return Vec::new();
    }
    let deferred = running.first().map_or(&[][..], |it| &it.deferred_from);
    let frames = interpreter.frames(&eval.call_stack());
    deferred.iter().cloned().chain(frames).collect()
}

impl PackageBuilder {
    /// An empty package, whose BUILD file is `source`.
    pub(crate) fn new(source: Arc<Source>, workspace: &Workspace) -> Self {
        Self {
            id: source.label.package_id(),
            files: source.repo.clone(),
            repo: source.repo.clone(),
            others: [(source.label.name().to_owned(), Other::Source)].into(),
            source,
            rules: Rules::default(),
            declarations: BTreeSet::new(),
            has_called_package: false,
            default_visibility: Vec::new(),
            default_attrs: Vec::new(),
            settings: Vec::new(),
            folders_read: BTreeSet::new(),
            globs: Vec::new(),
            glob_patterns: Vec::new(),
            licenses: None,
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
                check_name(output).map_err(|error| {
                    Diagnostic::error(format!("the output `{output}`: {error}"))
                })?;
                self.check_boundary(output)?;
                self.add_output(output)?;
            }
        } else if self.rule(name).is_some() {
            // An unknown macro need not declare a target by its own name, so nothing can be said to
            // clash with it.
            return Ok(());
        }
        let mut rules = self.rules.write().unwrap();
        if rules.len() >= self.most_targets {
            let what = "the package has too many targets";
            return Err(exceeded(what, "targets", self.most_targets));
        }
        rules.insert(name.to_owned(), Arc::new(declared));
        Ok(())
    }

    /// Refuses a name that a target already has.
    pub(super) fn check_free(&self, name: &str) -> Result<()> {
        let rule = self.rule(name).filter(|rule| !rule.target.is_unexpanded());
        let is_running = || self.running_macros.iter().any(|it| it.call.name == name);
        let holder = match (rule, self.others.get(name)) {
            (Some(rule), _) => match rule.call.map(|call| self.source.location(call)) {
                Some(call) => format!("a {} from {}:{}", rule.target.kind(), call.file, call.line),
                None => format!("a {}", rule.target.kind()),
            },
            (_, Some(Other::Output)) => "a generated file".to_owned(),
            (_, Some(Other::Source | Other::Exported(_))) => "a source file".to_owned(),
            (_, Some(Other::Group(..) | Other::EnvironmentGroup(..))) => "a group".to_owned(),
            _ if self.macro_names.contains(name) && !is_running() => "a symbolic macro".to_owned(),
            _ => return Ok(()),
        };
        if has_unknown_marker(name) {
            return Ok(());
        }
        let message = format!("the name `{name}` is already taken by {holder}");
        Err(Diagnostic::error(message))
    }

    fn add_output(&mut self, name: &str) -> Result<()> {
        self.check_free(name)?;
        let folders = name.match_indices('/').map(|(end, _)| &name[..end]);
        let in_the_way = folders
            .clone()
            .find(|folder| matches!(self.others.get(*folder), Some(Other::Output)));
        if let Some(path) = in_the_way.or(self.output_folders.contains(name).then_some(name)) {
            let message = format!("`{path}` would be both a generated file and a folder of others");
            return Err(Diagnostic::error(message));
        }
        self.output_folders.extend(folders.map(str::to_owned));
        self.others.insert(name.to_owned(), Other::Output);
        Ok(())
    }

    /// Checks that no subpackage holds a target's name, or a file that it mentions in this package.
    fn check_paths(&mut self, target: &Rule) -> Result<()> {
        let mut outcome = self.check_boundary(target.label.name());
        for (attribute, value) in &target.attrs {
            let is_input = matches!(&**attribute, "srcs" | "deps" | "data" | "tools");
            value.each_leaf(&mut |leaf| {
                let name = match leaf.as_label() {
                    Some(label) if outcome.is_ok() && label.is_in(&self.id) => label.name(),
                    _ => return,
                };
                outcome = if is_input && target.outputs.iter().any(|output| output == name) {
                    let message = format!("`{name}` is both an input and an output");
                    Err(Diagnostic::error(message))
                } else {
                    self.check_boundary(name)
                };
            });
        }
        outcome
    }

    pub(super) fn check_boundary(&mut self, name: &str) -> Result<()> {
        let folder = match name.rsplit_once('/') {
            Some((folder, _)) if !self.plain_folders.contains(folder) => folder,
            _ => return Ok(()),
        };
        let Some(subpackage) = self.files.crossed_subpackage(&self.id.path, name) else {
            for (end, _) in name.match_indices('/') {
                self.folders_read.insert(join(&self.id.path, &name[..end]));
            }
            self.plain_folders.insert(folder.to_owned());
            return Ok(());
        };
        let path = self.id.label(name).path();
        let meant = Label::new(self.id.repo, &subpackage, &path[subpackage.len() + 1..]);
        let message = format!("`{name}` lies in the subpackage `{}`", meant.package_id());
        Err(Diagnostic::error(message).fixed_by(Fix::Relabel {
            wrong: self.id.label(name),
            right: meant,
        }))
    }

    /// Returns a function that gives back the package as it is now.
    pub(in crate::interp) fn checkpoint(&self) -> impl FnOnce() -> Self + use<> {
        let earlier = self.clone();
        let count = self.rules.read().unwrap().len();
        move || {
            earlier.rules.write().unwrap().truncate(count);
            earlier
        }
    }
}

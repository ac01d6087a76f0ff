//! The targets that one BUILD file declares.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use super::{Assumption, AttrValue, CallSite, Dependency, PackageSpec, Rule, Use, Via, Weight};
use crate::base::diagnostic::{Diagnostic, Frame};
use crate::base::label::{Label, PackageId};
use crate::base::near::nearest_in_sorted;

/// The targets that one BUILD file declares.
#[derive(Clone, Debug, Default)]
pub struct Package {
    pub(crate) id: PackageId,
    /// The rules and the unexpanded calls, sorted by name.
    pub(crate) rules: Vec<Rule>,
    /// The BUILD file, the exported files and the groups, by name.
    pub(crate) others: BTreeMap<String, Declaration>,
    pub(crate) defaults: Defaults,
    /// Calls such as `package()` and `exports_files()`, each as the function and its arguments'
    /// text. They are kept only with `Options::is_compared`.
    pub(crate) declarations: BTreeSet<(String, Vec<String>)>,
    /// The package's assumptions, the gravest first. An exact package has none.
    pub(crate) assumptions: Vec<Assumption>,
    /// The BUILD file, as diagnostics name it.
    pub(crate) build_file: String,
    pub(crate) reads: Reads,
    /// The files that rules mention or generate, with the position of the rule that generates each.
    /// The map is built on first use, since printing rules does not need it.
    pub(crate) files: OnceLock<FxHashMap<Label, Option<usize>>>,
    /// The positions of the tests that suites may take, by tag or size. The empty tag has them all.
    pub(crate) tests_by_tag: OnceLock<FxHashMap<String, Vec<usize>>>,
    /// The answer of `may_hide_targets`. It is kept, since it is asked once for each label.
    pub(crate) hides_targets: OnceLock<bool>,
    /// The position of the `decisive_guess`, which is asked for as often.
    pub(crate) decisive_guess: OnceLock<Option<usize>>,
}

/// A declared target that is neither a rule nor an output.
#[derive(Clone, Debug)]
pub(crate) enum Declaration {
    /// A source file, with its visibility unless that is the package's default.
    File(Option<Vec<Label>>),
    Group(PackageGroup),
    EnvironmentGroup(EnvironmentGroup),
}

#[derive(Clone, Debug)]
pub(crate) struct EnvironmentGroup {
    pub(crate) environments: Vec<Label>,
    pub(crate) defaults: Vec<Label>,
    pub(crate) site: Option<Arc<CallSite>>,
    pub(crate) stack: Vec<Frame>,
}

#[derive(Clone, Debug)]
pub(crate) struct PackageGroup {
    pub(crate) packages: Vec<PackageSpec>,
    /// The entries that start with `-`. They subtract from `packages`, but not from included
    /// groups.
    pub(crate) excluded: Vec<PackageSpec>,
    pub(crate) includes: Vec<Label>,
    pub(crate) site: Option<Arc<CallSite>>,
    pub(crate) stack: Vec<Frame>,
}

/// The defaults that `package()` sets for the package's targets.
#[derive(Clone, Debug, Default)]
pub(crate) struct Defaults {
    pub(crate) visibility: Vec<Label>,
    /// Default values, each with the name of the attribute that it fills, such as `testonly`.
    pub(crate) attrs: Vec<(&'static str, AttrValue)>,
    /// The arguments of `package()` that no attribute replaces, such as `features`.
    pub(crate) settings: Vec<(&'static str, AttrValue)>,
    /// The argument of the last call of `licenses()`.
    pub(crate) licenses: Option<AttrValue>,
    /// Part of the default visibility comes from an absent repository.
    pub(crate) has_unknown_visibility: bool,
    /// A file that is not exported is private, as with `--incompatible_no_implicit_file_export`.
    pub(crate) hides_files: bool,
    /// Bazel's flags give a `config_setting` the default visibility, rather than making it public.
    pub(crate) covers_config_settings: bool,
}

/// The inputs of loading a package. If none of them changes, neither does the package.
#[derive(Clone, Debug, Default)]
pub(crate) struct Reads {
    /// The BUILD file's name in the package.
    pub(crate) build_file: String,
    /// The files that the BUILD file loads directly. A file of an absent repository stands for its
    /// pins and stubs.
    pub(crate) loads: Vec<Label>,
    /// The names of the functions that ran. They are kept only with `Options::is_compared`.
    pub(crate) functions: BTreeSet<String>,
    /// The folders that were listed or searched for a BUILD file, from the repository's root.
    pub(crate) folders: BTreeSet<String>,
    /// What each call of `glob()` found. It is kept only on request.
    pub(crate) globs: Vec<Vec<String>>,
    /// The patterns that those calls include.
    pub(crate) glob_patterns: Vec<String>,
}

/// Any target of a package.
#[derive(Clone, Copy)]
pub(crate) enum Target<'a> {
    Rule(&'a Rule),
    /// A source file, with its visibility unless that is the package's default.
    Source(Option<&'a [Label]>),
    Generated(&'a Rule),
    Group(&'a PackageGroup),
    EnvironmentGroup(&'a EnvironmentGroup),
}

impl<'a> Target<'a> {
    /// The rule that the target is, or that generates it.
    pub(crate) fn maker(self) -> Option<&'a Rule> {
        match self {
            Self::Rule(rule) | Self::Generated(rule) => Some(rule),
            _ => None,
        }
    }

    /// The call in the BUILD file that led to the target, if such calls are kept.
    pub(crate) fn site(self) -> Option<&'a CallSite> {
        match self {
            Self::Rule(rule) | Self::Generated(rule) => rule.site.as_deref(),
            Self::Group(group) => group.site.as_deref(),
            Self::EnvironmentGroup(group) => group.site.as_deref(),
            Self::Source(_) => None,
        }
    }

    /// The calls that led to the target, outermost first, if they are kept.
    pub(crate) fn stack(self) -> &'a [Frame] {
        match self {
            Self::Rule(rule) | Self::Generated(rule) => &rule.stack,
            Self::Group(group) => &group.stack,
            Self::EnvironmentGroup(group) => &group.stack,
            Self::Source(_) => &[],
        }
    }

    /// The target's kind, as `--output label_kind` shows it.
    pub(crate) fn kind(self) -> String {
        match self {
            Self::Rule(rule) => [rule.kind(), " ", rule.noun()].concat(),
            Self::Source(_) => "source file".to_owned(),
            Self::Generated(_) => "generated file".to_owned(),
            Self::Group(_) => "package group".to_owned(),
            Self::EnvironmentGroup(_) => "environment group".to_owned(),
        }
    }
}

impl PackageGroup {
    pub(crate) fn has_members_of(&self, other: &Self) -> bool {
        (&self.packages, &self.excluded, &self.includes)
            == (&other.packages, &other.excluded, &other.includes)
    }
}

impl Package {
    /// A package without targets, for one that exists at only one of two revisions.
    pub(crate) fn empty(id: &PackageId) -> Self {
        Self {
            id: id.clone(),
            build_file: id.to_string(),
            ..Self::default()
        }
    }

    /// Whether nothing had to be assumed, such as about an absent repository.
    pub fn is_exact(&self) -> bool {
        self.assumptions.is_empty()
    }

    /// Whether Bazel might see targets that bzlgen does not, or other attributes on them.
    pub(crate) fn may_hide_targets(&self) -> bool {
        *self.hides_targets.get_or_init(|| {
            // A stub may leave a call unexpanded without an assumption.
            self.assumptions.iter().any(Assumption::is_unknown_or_guess)
                || self.rules.iter().any(Rule::is_unexpanded)
        })
    }

    /// Whether a guess may have hidden a target, or given one other attributes.
    pub(crate) fn has_guess(&self) -> bool {
        self.assumptions
            .iter()
            .any(|it| it.weight() == Weight::Guess)
    }

    /// A guess that may have changed the targets that are seen, and not only hidden some.
    pub(crate) fn decisive_guess(&self) -> Option<&Assumption> {
        let only_hides = |it: &Assumption| matches!(it, Assumption::Unknown(Use::Declare, _));
        let is_decisive = |it: &Assumption| {
            it.is_unknown_or_guess() && it.weight() == Weight::Guess && !only_hides(it)
        };
        let find = || self.assumptions.iter().position(is_decisive);
        Some(&self.assumptions[(*self.decisive_guess.get_or_init(find))?])
    }

    pub(crate) fn build_label(&self) -> Label {
        self.id.label(&self.reads.build_file)
    }

    pub(crate) fn position_of_rule(&self, name: &str) -> Option<usize> {
        self.rules
            .binary_search_by(|rule| rule.label.name().cmp(name))
            .ok()
    }

    pub(crate) fn rule(&self, name: &str) -> Option<&Rule> {
        Some(&self.rules[self.position_of_rule(name)?])
    }

    pub(crate) fn has_name(&self, name: &str) -> bool {
        let is_declared = self.rule(name).is_some() || self.others.contains_key(name);
        // Wildcards ask for `all`, which should not cost an index of the package's files.
        let may_be_file =
            || self.files.get().is_some() || self.rules.iter().any(|it| it.mentions_name(name));
        is_declared || (may_be_file() && self.files().contains_key(&self.id.label(name)))
    }

    /// Finds the target with this label, which must be in this package.
    pub(crate) fn target(&self, label: &Label) -> Option<Target<'_>> {
        if let Some(rule) = self.rule(label.name()) {
            return Some(Target::Rule(rule));
        }
        Some(match self.others.get(label.name()) {
            Some(Declaration::File(visibility)) => Target::Source(visibility.as_deref()),
            Some(Declaration::Group(group)) => Target::Group(group),
            Some(Declaration::EnvironmentGroup(group)) => Target::EnvironmentGroup(group),
            None => self.files().get(label)?.map_or(Target::Source(None), |at| {
                Target::Generated(&self.rules[at])
            }),
        })
    }

    /// The labels of the targets that are not rules, in no order.
    pub(crate) fn labels_beyond_rules(&self) -> impl Iterator<Item = Label> {
        let declared = self.others.keys().map(|name| self.id.label(name));
        declared.chain(self.files().keys().cloned())
    }

    /// The generated files, and the source files that are targets because a rule of this package
    /// depends on them. A generated file comes with the position of its rule.
    pub(crate) fn files(&self) -> &FxHashMap<Label, Option<usize>> {
        self.files.get_or_init(|| {
            let mut files = FxHashMap::default();
            let is_declared =
                |name: &str| self.rule(name).is_some() || self.others.contains_key(name);
            for (at, rule) in self.rules.iter().enumerate() {
                let outputs = rule.outputs.iter().filter(|name| !is_declared(name));
                files.extend(outputs.map(|name| (self.id.label(name), Some(at))));
            }
            let mut add_source = |Dependency { label, via, .. }| {
                let makes_target = matches!(via, Via::Attribute | Via::Condition | Via::Default);
                if makes_target && label.is_in(&self.id) && !is_declared(label.name()) {
                    files.entry(label.into_owned()).or_insert(None);
                }
            };
            for rule in &self.rules {
                self.each_dependency(rule, |_| None, &mut add_source);
            }
            files
        })
    }

    pub(crate) fn no_such_target(&self, name: &str) -> Diagnostic {
        let label = self.id.label(name);
        let file = &self.build_file;
        let message = format!("no such target `{label}`: {file} does not declare it");
        let near = nearest_in_sorted(name, &self.rules, |rule| rule.label.name(), |_| true);
        let error = Diagnostic::error(message).suggest(name, near.map(|rule| rule.label.name()));
        match (self.assumptions.iter()).find(|it| it.weight() != Weight::Unknown) {
            Some(assumption) => error.note(format!("the package is approximate: it {assumption}")),
            None => error,
        }
    }

    /// A target's visibility after defaults are applied. Its own package can always see it too.
    pub(crate) fn visibility<'a>(&'a self, target: Target<'a>) -> Cow<'a, [Label]> {
        let public = || vec![Label::main("visibility", "public")].into();
        match target {
            Target::Rule(rule) | Target::Generated(rule) => match rule.attr("visibility") {
                Some(given) => given.labels().into(),
                None if rule.kind() == "config_setting"
                    && !self.defaults.covers_config_settings =>
                {
                    public()
                }
                None if rule.macro_call.is_some() => Cow::default(),
                None => (&self.defaults.visibility).into(),
            },
            Target::Source(None) if self.defaults.hides_files => Cow::default(),
            Target::Source(own) => own.unwrap_or(&self.defaults.visibility).into(),
            Target::Group(_) | Target::EnvironmentGroup(_) => public(),
        }
    }

    /// Whether something from an absent repository has a say in a target's visibility.
    pub(crate) fn is_visibility_unknown(&self, target: Target) -> bool {
        let is_unknown = |rule: &Rule| {
            rule.is_unexpanded() || rule.attr("visibility").is_some_and(AttrValue::has_unknown)
        };
        self.defaults.has_unknown_visibility || target.maker().is_some_and(is_unknown)
    }

    /// The package that can always see a target: that of its symbolic macro, or else this one.
    pub(crate) fn home_of<'a>(&'a self, target: Target<'a>) -> &'a PackageId {
        (target.maker().and_then(Rule::macro_home)).unwrap_or(&self.id)
    }

    /// A target's visibility, plus the package of the symbolic macro that declared it.
    pub(crate) fn full_visibility(&self, target: Target) -> Vec<Label> {
        let mut visibility = self.visibility(target).into_owned();
        if let Target::Rule(rule) | Target::Generated(rule) = target {
            let home = rule.macro_home().filter(|home| **home != self.id);
            visibility.extend(home.map(|home| home.label("__pkg__")));
        }
        visibility
    }

    /// The attributes that a rule gets from `package()`, other than visibility.
    pub(crate) fn inherited(&self, rule: &Rule) -> Vec<(Arc<str>, AttrValue)> {
        let mut attrs = Vec::new();
        for (name, default) in &self.defaults.attrs {
            let is_inherited =
                rule.is_unexpanded() || self.value(rule, name).as_deref() == Some(default);
            if rule.attr(name).is_none() && is_inherited {
                attrs.push(((*name).into(), default.clone()));
            }
        }
        for (name, value) in &self.defaults.settings {
            attrs.push((format!("package({name})").into(), value.clone()));
        }
        attrs
    }

    /// The value that takes effect: the rule's own, or else the package's default, or else that of
    /// the rule's class.
    pub(crate) fn value<'a>(&'a self, rule: &'a Rule, name: &str) -> Option<Cow<'a, AttrValue>> {
        let text = |text: &str| Some(Cow::Owned(AttrValue::String(text.to_owned())));
        let site = rule.site.as_deref();
        let generated = site.and_then(|site| Some((site, site.generator.as_ref()?)));
        match (name, generated) {
            ("name", _) | ("generator_name", Some((_, super::Generator { name: None, .. }))) => {
                text(rule.label.name())
            }
            ("generator_name", Some((_, generator))) => text(generator.name.as_deref()?),
            ("generator_function", Some((_, generator))) => text(&generator.function),
            ("generator_location", Some((site, _))) => {
                let file = self.build_label().path();
                text(&format!("{file}:{}:{}", site.line, site.column))
            }
            ("timeout", _) if rule.is_test() && !rule.is_unexpanded() => text(rule.timeout()),
            _ => rule
                .attr(name)
                .or_else(|| self.default_value(rule, name))
                .map(Cow::Borrowed),
        }
    }

    /// The value of an attribute if the rule does not set it.
    pub(crate) fn default_value<'a>(&'a self, rule: &'a Rule, name: &str) -> Option<&'a AttrValue> {
        let class = &rule.class;
        let spec = class.attrs.get(name).or_else(|| class.private.get(name))?;
        // Tests and suites are `testonly` whatever the package says.
        let is_fixed = name == "testonly" && spec.default == AttrValue::Bool(true);
        let mut defaults = self.defaults.attrs.iter();
        let of_package = defaults.find(|(attribute, _)| *attribute == name && !is_fixed);
        let of_class = (name != "deprecation").then_some(&spec.default);
        of_package.map(|(_, value)| value).or(of_class)
    }

    /// The licenses that a rule takes from its package if it has none of its own. A rule that drops
    /// its own, as `config_setting` does, takes none.
    pub(crate) fn inherited_licenses(&self, rule: &Rule) -> Option<&AttrValue> {
        rule.class
            .attrs
            .get("licenses")
            .filter(|it| !it.is_dropped)?;
        let mut settings = self.defaults.settings.iter();
        let of_package = settings.find(|(name, _)| *name == "licenses");
        (self.defaults.licenses.as_ref()).or(of_package.map(|(_, value)| value))
    }

    /// The tests that a `test_suite` without `tests` takes from its package.
    pub(crate) fn implicit_tests<'a>(&'a self, suite: &'a Rule) -> impl Iterator<Item = &'a Rule> {
        let lists_none = suite.is_suite() && suite.leaves("tests").is_empty();
        let candidates = if lists_none {
            self.candidates_for(suite)
        } else {
            &[]
        };
        let tests = candidates.iter().map(|at| &self.rules[*at]);
        tests.filter(|test| suite.admits(test))
    }

    /// The positions of the tests that have the rarest of a suite's tags, and are not `manual`.
    fn candidates_for(&self, suite: &Rule) -> &[usize] {
        let by_tag = self.tests_by_tag.get_or_init(|| {
            let mut by_tag = FxHashMap::<_, Vec<_>>::default();
            for (at, test) in self.rules.iter().enumerate() {
                if test.is_test() && !test.is_manual() {
                    let tags: BTreeSet<_> = test.tags().chain([test.size(), ""]).collect();
                    for tag in tags {
                        by_tag.entry(tag.to_owned()).or_default().push(at);
                    }
                }
            }
            by_tag
        });
        let wanted = suite
            .tags()
            .filter(|tag| *tag != "manual" && !tag.starts_with('-'));
        let wanted = wanted
            .map(|tag| tag.strip_prefix('+').unwrap_or(tag))
            .chain([""]);
        let lists = wanted.map(|tag| by_tag.get(tag).map_or(&[][..], Vec::as_slice));
        lists.min_by_key(|list| list.len()).unwrap_or_default()
    }
}

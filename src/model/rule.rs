//! A target that a call of a rule declared.

use std::sync::Arc;

use super::{Assumption, AttrType, AttrValue, Origin, RuleClass};
use crate::base::diagnostic::Frame;
use crate::base::label::{Label, LabelParts, PackageId};

pub(crate) const SIZES: [&str; 4] = ["small", "medium", "large", "enormous"];
/// The timeouts of tests, in the order of the sizes that imply them.
pub(crate) const TIMEOUTS: [&str; 4] = ["short", "moderate", "long", "eternal"];

/// Arguments that hold text in nearly every rule set, even where it looks like a label.
const TEXT_ARGUMENTS: [&str; 5] = ["args", "cmd", "env", "tags", "deprecation"];

/// A rule, or a call of something from an absent repository with its arguments as attributes.
#[derive(Clone, Debug)]
pub(crate) struct Rule {
    pub(crate) label: Label,
    pub(crate) class: Arc<RuleClass>,
    /// The attributes that were set, other than `name`, sorted by name.
    pub(crate) attrs: Vec<(Arc<str>, AttrValue)>,
    /// The names of the files that the rule generates.
    pub(crate) outputs: Vec<String>,
    /// The innermost call of a symbolic macro that declared the rule.
    pub(crate) macro_call: Option<Arc<MacroCall>>,
    /// The call in the BUILD file that led to the rule. It is kept only on request.
    pub(crate) site: Option<Arc<CallSite>>,
    /// The calls that led to the rule, outermost first. They are kept only on request.
    pub(crate) stack: Vec<Frame>,
    /// The assumptions that can affect the rule, the gravest first. They are kept only on request.
    pub(crate) rests_on: Option<Arc<[Assumption]>>,
}

/// One call of a symbolic macro.
#[derive(Debug)]
pub(crate) struct MacroCall {
    pub(crate) name: String,
    /// The macro, symbolic or not, that the BUILD file called on the way to this call.
    pub(crate) generator: String,
    /// The package that defines the macro.
    pub(crate) home: PackageId,
    pub(crate) is_finalizer: bool,
    /// The labels in the call's arguments. The macro may use each that is visible to its caller.
    pub(crate) given: Vec<Label>,
    pub(crate) caller: Option<Arc<MacroCall>>,
}

/// The call in a BUILD file that led to a target.
#[derive(Debug)]
pub(crate) struct CallSite {
    /// The line of the call's opening parenthesis, at which Bazel points.
    pub(crate) line: usize,
    pub(crate) column: usize,
    /// The macro that was called, unless the BUILD file called the rule directly.
    pub(crate) generator: Option<Generator>,
    /// The value of the call's `name` argument, however it is written. It is kept only on request.
    pub(crate) given_name: Option<String>,
}

/// The macro that a BUILD file called.
#[derive(Debug)]
pub(crate) struct Generator {
    pub(crate) function: String,
    /// The macro's `name` argument, if the call spells that out.
    pub(crate) name: Option<String>,
}

impl Rule {
    /// Makes a rule from `attrs`, which must be sorted by name.
    pub(crate) fn new(
        label: Label,
        class: Arc<RuleClass>,
        attrs: Vec<(Arc<str>, AttrValue)>,
    ) -> Self {
        Self {
            label,
            class,
            attrs,
            outputs: Vec::new(),
            macro_call: None,
            site: None,
            stack: Vec::new(),
            rests_on: None,
        }
    }

    pub(crate) fn assumptions(&self) -> &[Assumption] {
        self.rests_on.as_deref().unwrap_or_default()
    }

    pub(crate) fn macro_home(&self) -> Option<&PackageId> {
        Some(&self.macro_call.as_ref()?.home)
    }

    /// The packages from which Bazel checks that `dependency` is visible. It must be visible from
    /// one. For a rule in a symbolic macro, the first is the package that defines the macro.
    pub(crate) fn viewpoints(&self, dependency: &Label) -> Vec<PackageId> {
        let mut places = Vec::new();
        let mut call = self.macro_call.as_deref();
        while let Some(inner) = call {
            places.push(inner.home.clone());
            if !inner.is_finalizer && !inner.given.contains(dependency) {
                return places;
            }
            call = inner.caller.as_deref();
        }
        places.push(self.label.package_id());
        places
    }

    pub(crate) fn kind(&self) -> &str {
        self.class.kind()
    }

    /// Whether this is a test, or an unexpanded call whose name says that it makes one.
    pub(crate) fn is_test(&self) -> bool {
        self.class.is_test
    }

    pub(crate) fn is_unexpanded(&self) -> bool {
        matches!(self.class.origin, Origin::Absent(_))
    }

    /// The word after the rule's kind in `label_kind` output.
    pub(crate) fn noun(&self) -> &'static str {
        if self.is_unexpanded() { "call" } else { "rule" }
    }

    /// Whether two rules have the same kind and attributes, whatever their labels.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        (self.kind(), self.is_unexpanded(), &self.attrs)
            == (other.kind(), other.is_unexpanded(), &other.attrs)
    }

    pub(crate) fn is_suite(&self) -> bool {
        self.kind() == "test_suite"
    }

    /// Whether the rule is a flag whose value is a label.
    pub(crate) fn is_label_flag(&self) -> bool {
        matches!(self.kind(), "label_flag" | "label_setting")
    }

    /// Whether an attribute may hold labels, as any argument of an unexpanded call may.
    pub(crate) fn may_hold_labels(&self, attribute: &str) -> bool {
        let is_output = |kind| matches!(kind, AttrType::Output | AttrType::List(AttrType::Output));
        (self.class.attrs.get(attribute))
            .is_none_or(|it| it.kind.holds_labels() || is_output(it.kind))
    }

    /// Whether an attribute has a say in which tests `bazel test` runs.
    pub(crate) fn selects_tests_by(&self, attribute: &str) -> bool {
        let is_read = matches!(
            attribute,
            "flaky" | "local" | "size" | "tags" | "tests" | "timeout"
        );
        is_read && (self.is_test() || self.is_suite())
    }

    pub(crate) fn is_manual(&self) -> bool {
        self.tags().any(|tag| tag == "manual")
    }

    /// The value of an attribute that was set.
    pub(crate) fn attr(&self, name: &str) -> Option<&AttrValue> {
        let (_, value) = self.attrs.iter().find(|(key, _)| **key == *name)?;
        Some(value)
    }

    pub(crate) fn text(&self, attribute: &str) -> Option<&str> {
        self.attr(attribute)?.as_text()
    }

    pub(crate) fn tags(&self) -> impl Iterator<Item = &str> {
        self.leaves("tags")
            .into_iter()
            .filter_map(AttrValue::as_text)
    }

    pub(crate) fn size(&self) -> &str {
        self.text("size").unwrap_or("medium")
    }

    pub(crate) fn timeout(&self) -> &str {
        self.text("timeout")
            .unwrap_or_else(|| self.timeout_of_size())
    }

    /// The timeout that a test has if it sets none.
    pub(crate) fn timeout_of_size(&self) -> &'static str {
        let position = SIZES.iter().position(|size| *size == self.size());
        position.map_or("", |at| TIMEOUTS[at])
    }

    /// Whether a suite's own tags let a test through. Unlike on the command line, every wanted tag
    /// is needed.
    pub(crate) fn admits(&self, test: &Self) -> bool {
        let has = |word: &str| test.tags().chain([test.size()]).any(|tag| tag == word);
        self.tags()
            .filter(|tag| *tag != "manual")
            .all(|tag| match tag.strip_prefix('-') {
                Some(unwanted) => !has(unwanted),
                None => has(tag.strip_prefix('+').unwrap_or(tag)),
            })
    }

    /// The labels in an attribute, from every branch of a select. An unexpanded call holds them as
    /// strings.
    pub(crate) fn labels(&self, attribute: &str) -> Vec<Label> {
        let label = |leaf: &AttrValue| match leaf {
            AttrValue::Label(label) => Some(label.clone()),
            AttrValue::String(text) if self.is_unexpanded() => self.read_label(text),
            _ => None,
        };
        let leaves = self.leaves(attribute);
        leaves.into_iter().filter_map(label).collect()
    }

    /// Reads a string as a label of the rule's own repository. `graph::deps` also reads labels of
    /// other repositories.
    pub(crate) fn read_label(&self, text: &str) -> Option<Label> {
        let parts = LabelParts::parse(text).ok()?;
        let package = parts.package.unwrap_or(self.label.package());
        (parts.repo.is_none()).then(|| Label::new(self.label.repo(), package, parts.name))
    }

    /// Spells a string out as an absolute label, if it is written as a label: `:a` becomes
    /// `//pkg:a`.
    pub(crate) fn absolute_label(&self, text: &str) -> Option<String> {
        let parts = LabelParts::parse(text)
            .ok()
            .filter(|_| is_written_as_label(text))?;
        Some(match parts.repo {
            Some("") => Label::main(parts.package?, parts.name).to_string(),
            Some(repo) => format!("@{repo}//{}:{}", parts.package?, parts.name),
            None => self.read_label(text)?.to_string(),
        })
    }

    /// Applies `absolute_label` to each string in an argument of an unexpanded call.
    pub(crate) fn with_absolute_labels(&self, argument: &str, value: &AttrValue) -> AttrValue {
        let mut value = value.clone();
        if !TEXT_ARGUMENTS.contains(&argument) {
            value.each_leaf_mut(&mut |leaf| {
                if let Some(label) = leaf.as_text().and_then(|text| self.absolute_label(text)) {
                    *leaf = AttrValue::String(label);
                }
            });
        }
        value
    }

    pub(crate) fn leaves(&self, attribute: &str) -> Vec<&AttrValue> {
        let mut leaves = Vec::new();
        if let Some(value) = self.attr(attribute) {
            value.each_leaf(&mut |leaf| leaves.push(leaf));
        }
        leaves
    }

    /// Whether an output or a dependency of the rule has this name, in whatever package.
    pub(super) fn mentions_name(&self, name: &str) -> bool {
        let has_name = |label: &Label| label.as_str().ends_with(name) && label.name() == name;
        let is_in_value = |value: &AttrValue| {
            let mut is_found = value.conditions().any(has_name);
            value.each_leaf(&mut |leaf| is_found |= leaf.as_label().is_some_and(has_name));
            is_found
        };
        self.outputs.iter().any(|output| output == name)
            || self.attrs.iter().any(|(_, value)| is_in_value(value))
            || self.class.implicit.iter().any(|it| has_name(&it.label))
    }

    /// The rule's implicit dependencies, other than the defaults of attributes that it sets.
    pub(crate) fn implicit(&self) -> impl Iterator<Item = &super::Implicit> {
        let is_replaced = |name: &Arc<str>| self.attr(name).is_some();
        let all = self.class.implicit.iter();
        all.filter(move |implicit| !implicit.attribute.as_ref().is_some_and(is_replaced))
    }
}

/// Whether a string is clearly a label. A bare name may be any text, and `@scope/name` is an npm
/// package.
fn is_written_as_label(text: &str) -> bool {
    let has_start = text.starts_with(':')
        || text.starts_with("//")
        || (text.starts_with('@') && text.contains("//"));
    has_start && !text.contains(char::is_whitespace) && !text.ends_with("...")
}

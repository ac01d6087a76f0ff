//! Bazel's native rules, as `tools/record-rules` recorded them.
//!
//! Each line of a recording is one of:
//!
//! - `removed KIND`: the name exists, but calling it fails
//! - `rule KIND NAME:TYPE:FLAGS:DEFAULT...`, the default in JSON, and the flags being `m` mandatory,
//!   `f` not configurable, `s` sorted, `h` default hidden from `existing_rule` and `d`
//!   accepted but dropped
//! - `outputs KIND TEMPLATE...`: the files that a rule makes without being told
//! - `class KIND NAME`: the kind that its targets have, where that is another
//!
//! A kind in angle brackets stands for what every such rule written in Starlark has.

use std::str::Split;

use super::{Builtins, absolute_label, dependencies, lines};
use crate::model::{AttrSpec, AttrType, AttrValue, RuleClass};

const RECORDINGS: [&str; 3] = [
    include_str!("rules-7.txt"),
    include_str!("rules-8.txt"),
    include_str!("rules-9.txt"),
];

/// The set of built-in attributes that a rule written in Starlark starts from.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Base {
    Plain,
    Executable,
    Test,
    Materializer,
}

impl Base {
    pub(crate) const COUNT: usize = Self::Materializer as usize + 1;

    pub(super) fn kind(self) -> &'static str {
        match self {
            Self::Plain => "<rule>",
            Self::Executable => "<executable>",
            Self::Test => "<test>",
            Self::Materializer => "<materializer>",
        }
    }
}

impl Builtins {
    fn words(self, keyword: &'static str, kind: &str) -> Option<Split<'static, char>> {
        let mut lines = lines(self.pick(RECORDINGS), keyword);
        let words = lines.find_map(|line| line.strip_prefix(kind)?.strip_prefix(' '))?;
        Some(words.split(' '))
    }

    pub(crate) fn rule_names(self) -> impl Iterator<Item = &'static str> {
        let recording = self.pick(RECORDINGS);
        let all = lines(recording, "rule").chain(lines(recording, "removed"));
        all.filter_map(|line| line.split(' ').next())
            .filter(|kind| !kind.starts_with('<'))
    }

    /// The class of a native rule, unless this Bazel has removed it.
    pub(crate) fn rule(self, kind: &str) -> Option<RuleClass> {
        let attrs = self.words("rule", kind)?.filter_map(attribute);
        let is_test = kind.ends_with("_test");
        let renamed = self.words("class", kind).and_then(|mut it| it.next());
        let mut class = RuleClass {
            attrs: attrs.map(|(name, spec)| (name.into(), spec)).collect(),
            outputs: self.words("outputs", kind).into_iter().flatten().collect(),
            is_test,
            is_executable: is_test || kind.ends_with("_binary"),
            ..RuleClass::named(renamed.unwrap_or(kind))
        };
        dependencies::add(&mut class, self, kind);
        Some(class)
    }

    /// The newest Bazel, up to this one, that has a rule with all its attributes. A later Bazel may
    /// keep only the rule's name and the attributes that every rule has.
    pub(crate) fn last_with_rule(self, kind: &str) -> Option<Self> {
        let has_own_attributes = |it: &Self| {
            let mut words = it.words("rule", kind).into_iter().flatten();
            it.major == 7
                || words.any(|word| word.starts_with("deps:") || word.starts_with("data:"))
        };
        self.and_older()
            .filter(|it| it.words("rule", kind).is_some())
            .find(has_own_attributes)
    }

    /// Whether the Java and Android rules are built in. After Bazel 7, the rule sets have their own.
    pub(crate) fn has_java_rules(self) -> bool {
        self.major == 7
    }

    pub(crate) fn has_base(self, base: Base) -> bool {
        self.words("rule", base.kind()).is_some()
    }

    /// The attributes that `rule()` gives before the rule's own.
    pub(crate) fn starlark_rule(self, base: Base) -> RuleClass {
        RuleClass {
            is_test: base == Base::Test,
            is_executable: matches!(base, Base::Test | Base::Executable),
            ..self.rule(base.kind()).unwrap_or_default()
        }
    }

    /// Adds what Bazel gives a rule that uses a transition.
    pub(crate) fn add_transition_allowlist(self, class: &mut RuleClass) {
        dependencies::add(class, self, "<transition>");
    }
}

fn attribute(word: &str) -> Option<(&str, AttrSpec)> {
    let mut fields = word.splitn(4, ':');
    let name = fields.next()?;
    let kind = AttrType::named(fields.next()?)?;
    let flags = fields.next().unwrap_or("");
    let json = fields.next().and_then(|it| serde_json::from_str(it).ok());
    let default = json.and_then(|json| value(kind, &json));
    let spec = AttrSpec {
        is_mandatory: flags.contains('m'),
        is_configurable: !flags.contains('f'),
        is_sorted: flags.contains('s'),
        hides_default: flags.contains('h'),
        is_dropped: flags.contains('d'),
        default: default.unwrap_or_else(|| kind.zero()),
        allowed: allowed_values(name, kind),
        ..AttrSpec::new(kind)
    };
    Some((name, spec))
}

fn allowed_values(attribute: &str, kind: AttrType) -> Vec<AttrValue> {
    let words: &[&str] = match (attribute, kind) {
        ("legacy_create_init" | "stamp", AttrType::Int) => {
            return (-1..=1).map(AttrValue::Int).collect();
        }
        ("multidex", AttrType::String) => &["native", "legacy", "manual_main_dex"],
        ("output_files", AttrType::String) => &["single", "multiple", "legacy"],
        ("python_version", _) => &["PY2", "PY3", "_INTERNAL_SENTINEL"],
        ("scope", AttrType::String) => &["universal", "target", "project"],
        ("srcs_version", _) => &["PY2", "PY2ONLY", "PY2AND3", "PY3", "PY3ONLY"],
        _ => &[],
    };
    let text = |word: &&str| AttrValue::String((*word).to_owned());
    words.iter().map(text).collect()
}

pub(super) fn value(kind: AttrType, json: &serde_json::Value) -> Option<AttrValue> {
    Some(match kind {
        AttrType::Bool => AttrValue::Bool(json.as_bool()?),
        AttrType::Int | AttrType::Tristate => AttrValue::Int(json.as_i64()?),
        AttrType::String => AttrValue::String(json.as_str()?.to_owned()),
        AttrType::Label => AttrValue::Label(absolute_label(json.as_str()?)?),
        AttrType::List(item) => {
            let items = json.as_array()?.iter().map(|json| value(*item, json));
            AttrValue::List(items.collect::<Option<_>>()?)
        }
        _ => return None,
    })
}

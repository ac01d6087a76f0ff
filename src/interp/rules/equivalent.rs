//! The rules of the built-in equivalents: Bazel's last native ones, with what the rule sets have added.

use std::sync::Arc;

use super::rule::{FrozenRuleValue, recorded_rule};
use crate::model::{AttrSpec, AttrType, Base, Builtins};

/// Attributes that rule sets have gained, by how the names of the rules that have them start.
const NEWER_LABEL_LISTS: [(&str, &str); 3] = [
    ("proto_library", "option_deps"),
    ("py_", "pyi_deps"),
    ("py_", "pyi_srcs"),
];

/// The equivalent of a rule set's rule, which may have attributes that the native one lacked.
pub(crate) fn equivalent_rule(kind: &'static str, builtins: Builtins) -> FrozenRuleValue {
    let class = move || {
        let mut class = builtins.last_with_rule(kind)?.rule(kind)?;
        for (name, spec) in builtins.starlark_rule(Base::Plain).attrs {
            class.attrs.entry(name).or_insert(spec);
        }
        for (start, name) in NEWER_LABEL_LISTS {
            if kind.starts_with(start) {
                let labels = AttrSpec::new(AttrType::List(&AttrType::Label));
                class.attrs.entry(name.into()).or_insert(labels);
            }
        }
        Some(Arc::new(class.opened()))
    };
    recorded_rule(kind, Box::new(class))
}

//! What Bazel's own rules depend on without being told, as `tools/record-dependencies` recorded it.
//!
//! Each line is a kind and then words. `<rule>`, `<executable>`, `<test>` and `<transition>` stand
//! for what `rule()` adds.
//!
//! - `dep:ATTRIBUTE=LABEL`, `tool:ATTRIBUTE=LABEL`: a default. A toolchain type has no attribute.
//! - `tool:ATTRIBUTE`, `nodep:ATTRIBUTE`: how the labels of an attribute count.

use super::{Builtins, absolute_label};
use crate::model::{Implicit, RuleClass};

const RECORDINGS: [&str; 3] = [
    include_str!("dependencies-7.txt"),
    include_str!("dependencies-8.txt"),
    include_str!("dependencies-9.txt"),
];

/// The recorded words for a kind of rule. If this Bazel has left the rule to a rule set, they come
/// from the last Bazel that had it.
fn words(builtins: Builtins, kind: &str) -> impl Iterator<Item = &'static str> {
    let recordings = builtins.and_older().map(|it| it.pick(RECORDINGS));
    let mut lines = recordings.flat_map(str::lines);
    let line = lines.find(|line| line.split(' ').next() == Some(kind));
    line.unwrap_or_default().split(' ').skip(1)
}

pub(super) fn add(class: &mut RuleClass, builtins: Builtins, kind: &str) {
    for (role, rest) in words(builtins, kind).filter_map(|word| word.split_once(':')) {
        if let Some((attribute, label)) = rest.split_once('=') {
            // Bazel spells a private attribute with `$`, and one that the configuration decides
            // with `:`.
            let attribute =
                (!attribute.is_empty()).then(|| attribute.replace(['$', ':'], "_").into());
            let implicit = absolute_label(label).map(|label| Implicit {
                attribute,
                label,
                is_tool: role == "tool",
                is_listed: false,
            });
            let new = implicit.filter(|it| !class.implicit.contains(it));
            class.implicit.extend(new);
        } else if let Some(spec) = class.attrs.get_mut(rest) {
            spec.is_tool |= role == "tool";
            spec.is_nodep |= role == "nodep";
        }
    }
}

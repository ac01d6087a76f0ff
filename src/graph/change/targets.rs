//! The targets that differ between two revisions of one package.

use std::mem::{Discriminant, discriminant};
use std::sync::Arc;

use crate::base::label::Label;
use crate::model::{AttrValue, Origin, Package, Rule, Target};

/// One way in which a target differs.
#[derive(Clone, PartialEq)]
pub(crate) enum Difference {
    Added,
    Removed,
    /// The name is now that of another kind of target, or of a file that another rule makes.
    Replaced,
    /// Another rule class or symbolic macro declares the rule.
    Class,
    /// The rule's class has other defaults.
    Defaults,
    /// The named attribute has another value, whether the rule or `package()` sets it.
    Attribute(Arc<str>),
    /// The target is written differently, but to the same effect, apart from its visibility.
    Spelling,
    /// A package group has other members.
    Members,
    Visibility,
}

/// Lists the targets that differ, with rules before files and groups. A target is listed once for
/// its visibility, and once for any other difference.
pub(crate) fn differences(old: &Package, new: &Package) -> Vec<(Label, Difference)> {
    if std::ptr::eq(old, new) {
        return Vec::new();
    }
    let labels = |package: &Package| {
        let mut others: Vec<_> = package.labels_beyond_rules().collect();
        others.sort();
        let rules = package.rules.iter().map(|rule| rule.label.clone());
        rules.chain(others).collect::<Vec<_>>()
    };
    let removed = labels(old)
        .into_iter()
        .filter(|label| new.target(label).is_none());
    let mut found = Vec::new();
    for label in removed.chain(labels(new)) {
        let mut add = |difference| found.push((label.clone(), difference));
        let (was, is) = match (old.target(&label), new.target(&label)) {
            (Some(was), Some(is)) if maker(was) == maker(is) => (was, is),
            (was, is) => {
                add(match (was, is) {
                    (None, _) => Difference::Added,
                    (_, None) => Difference::Removed,
                    _ => Difference::Replaced,
                });
                continue;
            }
        };
        let own = match (was, is) {
            (Target::Rule(was), Target::Rule(is)) => rule_difference([(old, was), (new, is)]),
            (Target::Group(was), Target::Group(is)) => {
                (!was.has_members_of(is)).then_some(Difference::Members)
            }
            // A file that is exported now may have had that visibility by default.
            (Target::Source(was), Target::Source(is)) => {
                (was != is).then_some(Difference::Spelling)
            }
            _ => None,
        };
        own.into_iter().for_each(&mut add);
        if old.visibility(was) != new.visibility(is) {
            add(Difference::Visibility);
        }
    }
    found
}

/// The kind of a target, and for a generated file the rule that makes it.
fn maker(target: Target<'_>) -> (Discriminant<Target<'_>>, Option<&Label>) {
    match target {
        Target::Generated(rule) => (discriminant(&target), Some(&rule.label)),
        _ => (discriminant(&target), None),
    }
}

fn rule_difference(sides @ [(_, old), (_, new)]: [(&Package, &Rule); 2]) -> Option<Difference> {
    if (old.kind(), &old.class.origin, old.macro_home())
        != (new.kind(), &new.class.origin, new.macro_home())
    {
        return Some(Difference::Class);
    }
    if old.class.implicit != new.class.implicit || !defaults(old).eq(defaults(new)) {
        return Some(Difference::Defaults);
    }
    let inherited = sides.map(|(package, rule)| package.inherited(rule));
    if old.attrs == new.attrs && inherited[0] == inherited[1] {
        return None;
    }
    // A macro that is not expanded may do anything with a visibility.
    let is_visibility_plain = [old, new].iter().all(|rule| {
        !rule.is_unexpanded() && !rule.attr("visibility").is_some_and(AttrValue::has_unknown)
    });
    let [old, new] = [(old, &inherited[0]), (new, &inherited[1])].map(|(rule, inherited)| {
        let all = rule.attrs.iter().chain(inherited);
        all.filter(|(name, _)| &**name != "visibility" || !is_visibility_plain)
            .collect::<Vec<_>>()
    });
    let only_new = new.iter().find(|attr| !old.contains(attr));
    let differing = only_new.or_else(|| old.iter().find(|attr| !new.contains(attr)));
    Some(differing.map_or(Difference::Spelling, |(name, _)| {
        Difference::Attribute(name.clone())
    }))
}

fn defaults(rule: &Rule) -> impl Iterator<Item = &AttrValue> {
    // Bazel's own rules have the same defaults on both sides.
    let is_defined = matches!(rule.class.origin, Origin::File(_));
    let specs = rule.class.attrs.values().chain(rule.class.private.values());
    specs
        .take_while(move |_| is_defined)
        .map(|spec| &spec.default)
}

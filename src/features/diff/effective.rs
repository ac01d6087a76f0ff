//! A target as `diff` shows it: a rule whose attributes hold all that differs in it.

use std::sync::Arc;

use crate::base::label::Label;
use crate::model::{AttrValue, Grant, Package, PackageGroup, PackageSpec, Rule, RuleClass, Target};

type Attrs = Vec<(Arc<str>, AttrValue)>;

/// A target before and after the change. A package group or an exported file is turned into a rule.
/// A rule gains the attributes that differ although it does not set them, such as a default visibility.
pub(super) fn both_sides(packages: [&Package; 2], label: &Label) -> [Option<Rule>; 2] {
    let mut rules = packages.map(|package| as_rule(package, label));
    let unwritten = packages.map(|it| Some(unwritten(it, it.rule(label.name())?)));
    if let ([Some(old), Some(new)], [Some(was), Some(is)]) = (&mut rules, &unwritten) {
        for (rule, own, other) in [(old, was, is), (new, is, was)] {
            let differing: Attrs = own
                .iter()
                .filter(|it| !other.contains(it))
                .cloned()
                .collect();
            let is_replaced = |name: &Arc<str>| differing.iter().any(|(new, _)| new == name);
            rule.attrs.retain(|(name, _)| !is_replaced(name));
            rule.attrs.extend(differing);
            rule.attrs.sort_by(|a, b| a.0.cmp(&b.0));
        }
    }
    rules
}

/// The effective values of a rule's visibility, and of the attributes that `package()` gives it.
fn unwritten(package: &Package, rule: &Rule) -> Attrs {
    let mut attrs = package.inherited(rule);
    // An unknown visibility stays as it was written.
    if !rule.attr("visibility").is_some_and(AttrValue::has_unknown) {
        let visibility = package.full_visibility(Target::Rule(rule));
        attrs.push(("visibility".into(), grants(&visibility)));
    }
    attrs
}

fn as_rule(package: &Package, label: &Label) -> Option<Rule> {
    let (kind, attrs) = match package.target(label)? {
        Target::Rule(rule) => return Some(rule.clone()),
        Target::Source(Some(own)) => ("source file", vec![("visibility".into(), grants(own))]),
        Target::Group(group) => ("package_group", group_attrs(group)),
        Target::Source(None) | Target::Generated(_) | Target::EnvironmentGroup(_) => return None,
    };
    let class = Arc::new(RuleClass::named(kind));
    Some(Rule::new(label.clone(), class, attrs))
}

fn group_attrs(group: &PackageGroup) -> Attrs {
    let included = group.packages.iter().map(ToString::to_string);
    let excluded = group.excluded.iter().map(|spec| format!("-{spec}"));
    let packages = included.chain(excluded).map(AttrValue::String).collect();
    let includes = group.includes.iter().cloned().map(AttrValue::Label);
    let sorted = |mut items: Vec<AttrValue>| {
        items.sort();
        AttrValue::List(items)
    };
    vec![
        ("includes".into(), sorted(includes.collect())),
        ("packages".into(), sorted(packages)),
    ]
}

/// A visibility in one form, whatever its order and however it says "private".
fn grants(visibility: &[Label]) -> AttrValue {
    let is_grant =
        |label: &&Label| !matches!(Grant::of(label), Grant::Packages(PackageSpec::Private));
    let mut labels: Vec<_> = visibility.iter().filter(is_grant).cloned().collect();
    if labels.is_empty() {
        labels.push(Label::main("visibility", "private"));
    }
    labels.sort();
    labels.dedup();
    AttrValue::List(labels.into_iter().map(AttrValue::Label).collect())
}

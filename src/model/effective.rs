//! Targets as they take effect, for telling whether two revisions differ.

use std::sync::Arc;

use super::{
    AttrValue, Declaration, Grant, Package, PackageGroup, PackageSpec, Rule, RuleClass, Target,
};
use crate::base::label::Label;

type Attrs = Vec<(Arc<str>, AttrValue)>;

impl Package {
    /// Makes the attributes of each rule show what differs from `other`'s though the rule does not
    /// set it: its visibility, and what `package()` says. Adds a rule for each group and exported
    /// file, so that one comparison serves for all.
    pub(crate) fn spell_out_differences(&mut self, other: &mut Self) {
        for index in 0..self.rules.len() {
            let Some(twin) = other.position_of_rule(self.rules[index].label.name()) else {
                continue;
            };
            let (ours, theirs) = (
                self.unwritten(&self.rules[index]),
                other.unwritten(&other.rules[twin]),
            );
            if ours != theirs {
                let only = |one: &Attrs, two: &Attrs| {
                    one.iter().filter(|it| !two.contains(it)).cloned().collect()
                };
                set(&mut self.rules[index], only(&ours, &theirs));
                set(&mut other.rules[twin], only(&theirs, &ours));
            }
        }
        for package in [self, other] {
            let declared = package
                .others
                .iter()
                .filter_map(|(name, it)| package.as_rule(name, it));
            let declared: Vec<_> = declared.collect();
            package.rules.extend(declared);
            package
                .rules
                .sort_by(|a, b| a.label.name().cmp(b.label.name()));
        }
    }

    /// What takes effect in attributes that a rule need not set.
    fn unwritten(&self, rule: &Rule) -> Attrs {
        let mut attrs = self.inherited(rule);
        // An unknown visibility stays as it was written.
        if !rule.attr("visibility").is_some_and(AttrValue::has_unknown) {
            attrs.push((
                "visibility".into(),
                grants(&self.full_visibility(Target::Rule(rule))),
            ));
        }
        attrs
    }

    /// With the package of the symbolic macro that declared the target, which always sees it.
    pub(crate) fn full_visibility(&self, target: Target) -> Vec<Label> {
        let mut visibility = self.visibility(target).into_owned();
        if let Target::Rule(rule) | Target::Generated(rule) = target {
            let home = rule.macro_home().filter(|home| **home != self.id);
            visibility.extend(home.map(|home| home.label("__pkg__")));
        }
        visibility
    }

    /// What `package()` gives a rule, other than visibility.
    pub(crate) fn inherited(&self, rule: &Rule) -> Attrs {
        let mut attrs = Attrs::new();
        for (name, default) in &self.defaults.attrs {
            let is_inherited =
                rule.is_unexpanded() || self.value(rule, name).as_deref() == Some(default);
            if rule.attr(name).is_none() && is_inherited {
                attrs.push(((*name).into(), default.clone()));
            }
        }
        let settings = self.defaults.settings.iter();
        attrs.extend(
            settings.map(|(name, value)| (format!("package({name})").into(), value.clone())),
        );
        attrs
    }

    fn as_rule(&self, name: &str, declaration: &Declaration) -> Option<Rule> {
        let (kind, attrs) = match declaration {
            Declaration::File(Some(visibility)) => (
                "source file",
                vec![("visibility".into(), grants(visibility))],
            ),
            Declaration::Group(group) => ("package_group", group.attrs()),
            Declaration::File(None) | Declaration::EnvironmentGroup => return None,
        };
        Some(Rule::new(
            self.id.label(name),
            Arc::new(RuleClass::named(kind)),
            attrs,
        ))
    }
}

impl PackageGroup {
    fn attrs(&self) -> Attrs {
        let included = self.packages.iter().map(ToString::to_string);
        let excluded = self.excluded.iter().map(|spec| format!("-{spec}"));
        let packages = included.chain(excluded).map(AttrValue::String).collect();
        let includes = self
            .includes
            .iter()
            .cloned()
            .map(AttrValue::Label)
            .collect();
        let sorted = |mut items: Vec<AttrValue>| {
            items.sort();
            AttrValue::List(items)
        };
        vec![
            ("includes".into(), sorted(includes)),
            ("packages".into(), sorted(packages)),
        ]
    }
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

fn set(rule: &mut Rule, attrs: Attrs) {
    rule.attrs
        .retain(|(name, _)| !attrs.iter().any(|(new, _)| new == name));
    rule.attrs.extend(attrs);
    rule.attrs.sort_by(|a, b| a.0.cmp(&b.0));
}

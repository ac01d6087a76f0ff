//! Which unknowns a package's targets show, and which assumptions matter to each target.

use std::collections::BTreeSet;

use super::{
    Assumption, AttrValue, Package, Rule, Symbol, Use, gravest, marked_names, mentions_unknown,
};
use crate::base::label::Label;

impl AttrValue {
    /// The names of the unknowns that appear in the value, even inside a string, label or condition.
    pub(crate) fn shown_unknowns<'a>(&'a self) -> Vec<&'a str> {
        let in_text = |value: &'a Self| {
            let text = value.as_text().or(value.as_label().map(Label::as_str));
            text.filter(|it| it.contains('<'))
                .into_iter()
                .flat_map(marked_names)
        };
        let mut names: Vec<_> = self
            .conditions()
            .flat_map(|it| marked_names(it.as_str()))
            .collect();
        self.each_leaf(&mut |leaf| match leaf {
            Self::Unknown(unknown) => {
                names.extend(unknown.names());
                names.extend(unknown.known_arguments().flat_map(in_text));
            }
            _ => names.extend(in_text(leaf)),
        });
        names
    }
}

impl Rule {
    /// The names of the unknowns that appear in the rule's name and attributes.
    fn shown_unknowns(&self) -> BTreeSet<&str> {
        let in_attributes = self
            .attrs
            .iter()
            .flat_map(|(_, value)| value.shown_unknowns());
        marked_names(self.label.name())
            .chain(in_attributes)
            .collect()
    }

    /// Whether the rule is an unexpanded call of `symbol`, or of one of its fields.
    pub(crate) fn is_call_of(&self, symbol: &Symbol) -> bool {
        self.called_name() == Some(&symbol.name)
    }

    /// The unknown of which the rule is an unexpanded call: `a` for both `a()` and `a.b()`.
    pub(crate) fn called_name(&self) -> Option<&str> {
        let first_part = self.kind().split('.').next();
        first_part.filter(|_| self.is_unexpanded())
    }
}

impl Package {
    /// Whether an assumption could change an answer that `reads` only some attributes of each rule.
    pub(crate) fn is_uncertain_in(&self, reads: impl Fn(&Rule, &str) -> bool) -> bool {
        let is_unknown = |value: &AttrValue| !value.shown_unknowns().is_empty();
        let is_in_rule = |rule: &Rule| {
            mentions_unknown(rule.label.name())
                || (rule.attrs.iter()).any(|(name, value)| reads(rule, name) && is_unknown(value))
        };
        // An unknown in a rule's definition or in `package()` shows in no attribute of a rule.
        let is_in_definition = |it: &Assumption| matches!(it, Assumption::Unknown(Use::Define, _));
        self.has_guess()
            || self.assumptions.iter().any(is_in_definition)
            || self.defaults.has_unknown_visibility
            || self
                .defaults
                .attrs
                .iter()
                .any(|(_, value)| is_unknown(value))
            || self.rules.iter().any(is_in_rule)
    }

    /// Adds a guess for each unknown that the code used but that appears in no rule, since such a
    /// value may have decided anything.
    pub(crate) fn note_hidden_values(&mut self) {
        let mut unseen = Vec::new();
        for assumption in gravest(&self.assumptions) {
            if let Assumption::Unknown(Use::Call | Use::Text | Use::Value, symbol) = assumption
                && !self.assumes(&Assumption::Unknown(Use::Define, symbol.clone()))
            {
                unseen.push(symbol.clone());
            }
        }
        for rule in &self.rules {
            if unseen.is_empty() {
                return;
            }
            let shown = rule.shown_unknowns();
            unseen.retain(|symbol| !shown.contains(&*symbol.name));
        }
        let hidden = |symbol| Assumption::Unknown(Use::Hidden, symbol);
        self.assumptions.extend(unseen.into_iter().map(hidden));
        self.assumptions.sort();
    }

    fn assumes(&self, assumption: &Assumption) -> bool {
        self.assumptions.binary_search(assumption).is_ok()
    }

    /// Narrows each rule's `rests_on`, from all that was assumed before the rule was declared to
    /// what can have changed it.
    pub(crate) fn narrow_reach(&mut self) {
        let mut rules = std::mem::take(&mut self.rules);
        for rule in &mut rules {
            let Some(earlier) = rule.rests_on.take() else {
                continue;
            };
            let shown = rule.shown_unknowns();
            let mut kept: Vec<_> = (earlier.iter())
                .filter_map(|assumption| self.as_it_reaches(rule, &shown, assumption))
                .collect();
            kept.sort();
            rule.rests_on = Some(gravest(&kept).cloned().collect());
        }
        self.rules = rules;
    }

    fn as_it_reaches(
        &self,
        rule: &Rule,
        shown: &BTreeSet<&str>,
        assumption: &Assumption,
    ) -> Option<Assumption> {
        let Assumption::Unknown(how, symbol) = assumption else {
            return Some(assumption.clone());
        };
        let used = |how| Assumption::Unknown(how, symbol.clone());
        match how {
            Use::Branch | Use::Hidden | Use::Define => Some(assumption.clone()),
            _ if rule.is_call_of(symbol) => Some(used(Use::Declare)),
            Use::Declare => None,
            _ if shown.contains(&*symbol.name) => Some(assumption.clone()),
            _ => Some(used(Use::Hidden)).filter(|hidden| self.assumes(hidden)),
        }
    }
}

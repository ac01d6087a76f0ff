//! A package as BUILD text, under comments that say what it rests on.

use std::collections::BTreeSet;

use super::build;
use crate::base::diagnostic::{count, some_of};
use crate::model::approximation::{brief, subject};
use crate::model::{Assumption, Package, Rule, Weight, gravest};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Detail {
    /// A line for each weight.
    Brief,
    /// A line for each assumption.
    Full,
}

impl Package {
    /// The assumptions that reach any rule still in `rules`, the gravest first.
    pub(crate) fn assumptions_of_rules(&self) -> Vec<Assumption> {
        let all = self.rules.iter().flat_map(Rule::assumptions);
        all.cloned().collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// Writes the package as BUILD text, under comments that list `assumptions`.
    pub(crate) fn with_caveats(&self, assumptions: &[Assumption], detail: Detail) -> String {
        let mut out = format!("# {} ({})\n", self.id, self.status());
        let mut lines: Vec<_> = match detail {
            Detail::Brief => brief(assumptions).collect(),
            Detail::Full => gravest(assumptions).map(Assumption::to_string).collect(),
        };
        if lines.is_empty() && !self.is_exact() {
            lines.push("nothing that was assumed reaches what is shown here".to_owned());
        }
        let has_guess = |rule: &&Rule| guesses(rule).next().is_some();
        let reached = self.rules.iter().filter(has_guess).count();
        let is_in_part = reached < self.rules.len();
        let is_guessed = assumptions.iter().any(|it| it.weight() == Weight::Guess);
        if is_guessed && reached == 0 && !self.rules.is_empty() {
            lines.push("no guess reaches what is shown here".to_owned());
        } else if is_guessed && is_in_part {
            let all = count(self.rules.len(), "target");
            lines.push(format!("the guesses reach {reached} of the {all} shown"));
        }
        out.extend(lines.iter().flat_map(|line| ["#   ", line, "\n"]));
        for rule in &self.rules {
            out.push('\n');
            let others =
                guesses(rule).filter(|it| !it.symbol().is_some_and(|it| rule.is_call_of(it)));
            let names: Vec<_> = others.map(subject).collect();
            match detail {
                _ if names.is_empty() || self.rules.len() == 1 => {}
                Detail::Brief if !is_in_part => {}
                Detail::Brief => out += &format!("# Guessed: {}.\n", some_of(names)),
                Detail::Full => out += &format!("# Guessed: {}.\n", names.join(", ")),
            }
            build::target(&mut out, self, rule, false);
        }
        out
    }
}

fn guesses(rule: &Rule) -> impl Iterator<Item = &Assumption> {
    (rule.assumptions().iter()).filter(|it| it.weight() == Weight::Guess)
}

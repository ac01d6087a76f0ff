//! Safe style: what the user says about each member, as the run-time code reads it.

use indexmap::IndexMap;
use serde::Serialize;

use super::{Check, CombineOptions};
use crate::base::diagnostic::{Diagnostic, Result};

/// Bazel's limit on `shard_count`.
pub(super) const MOST_SHARDS: u32 = 50;

/// What one member has for itself, as it had when it was a test of its own.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MemberSetting {
    /// One more argument on the member's command line.
    Argument(String),
    /// A variable of the member's environment.
    Variable { name: String, value: String },
    /// The number of shards between which the member's tests may be split.
    Shards(u32),
    /// About how long the member runs, which decides how members are spread over shards.
    Seconds(u32),
}

/// A member's entry in the table at the top of the file.
#[derive(Default, Serialize)]
pub(super) struct Row {
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    isolated: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    args: Vec<String>,
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    env: IndexMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    shards: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    seconds: Option<u32>,
}

/// One row for each member. `position_of` finds the member that a label stands for.
pub(super) fn rows(
    options: &CombineOptions,
    position_of: impl Fn(&str) -> Option<usize>,
) -> Result<Vec<Row>> {
    let mut rows: Vec<Row> = options.tests.iter().map(|_| Row::default()).collect();
    let find = |label: &str, verb: &str| {
        position_of(label).ok_or_else(|| {
            let message = format!("cannot {verb} `{label}`: it is not among the tests");
            Diagnostic::error(message).suggest(label, &options.tests)
        })
    };
    for label in &options.isolate {
        rows[find(label, "isolate")?].isolated = true;
    }
    for (label, setting) in &options.member_settings {
        rows[find(label, "give a setting to")?]
            .set(setting)
            .map_err(|fault| Diagnostic::error(format!("`{label}` {fault}")))?;
    }
    Ok(rows)
}

impl Row {
    fn set(&mut self, setting: &MemberSetting) -> Result<(), String> {
        match setting {
            MemberSetting::Argument(word) => self.args.push(word.clone()),
            MemberSetting::Variable { name, .. } if name.is_empty() || name.contains('=') => {
                return Err(format!("cannot have a variable named `{name}`"));
            }
            MemberSetting::Variable { name, value } => {
                self.env.insert(name.clone(), value.clone());
            }
            MemberSetting::Shards(count @ 1..=MOST_SHARDS) => self.shards = Some(*count),
            MemberSetting::Shards(count) => {
                return Err(format!(
                    "cannot have {count} shards: Bazel allows 1 to {MOST_SHARDS}"
                ));
            }
            MemberSetting::Seconds(0) => return Err("cannot take 0 seconds".to_owned()),
            MemberSetting::Seconds(seconds) => self.seconds = Some(*seconds),
        }
        Ok(())
    }
}

/// A warning if the options alone rule out any sharing. What is really shared shows when it runs.
pub(super) fn saves_nothing(rows: &[Row], preload: Option<&[String]>) -> Option<Diagnostic> {
    let cause = if rows.len() == 1 {
        "there is only one member"
    } else if rows.iter().filter(|row| !row.isolated).count() < 2 {
        "no two members can be forked"
    } else if preload.is_some_and(<[String]>::is_empty) {
        "there is nothing to preload"
    } else {
        return None;
    };
    Some(Check::SAVES_NOTHING.finding(format!("combining saves nothing: {cause}")))
}

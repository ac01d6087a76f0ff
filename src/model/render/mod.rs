//! Packages as text.

mod build;
mod caveats;
mod json;
pub(crate) mod query;

use std::fmt::Write;
use std::slice;

pub(crate) use build::{quote, value_text};
pub(crate) use caveats::Detail;

use self::json::Json;
use crate::model::approximation::status;
use crate::model::{Package, Rule};

/// The size of a piece of output, which is small enough to stay in the processor's cache.
const PIECE_BYTES: usize = 48 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Build,
    /// BUILD text for a BUILD file: lists that buildifier would reorder are marked.
    BuildFile,
    Jsonl,
    Label,
    LabelKind,
}

impl Package {
    /// The targets as BUILD text, which loads back to the same rules.
    pub fn to_build(&self) -> String {
        self.render(Format::Build)
    }

    /// The targets as JSON, one on each line.
    pub fn to_jsonl(&self) -> String {
        self.render(Format::Jsonl)
    }

    pub(crate) fn render(&self, format: Format) -> String {
        let mut text = String::new();
        self.render_in_pieces(&self.rules, format, |piece| text.push_str(piece));
        text
    }

    pub(crate) fn render_rule(&self, rule: &Rule, format: Format) -> String {
        let mut text = String::new();
        self.render_in_pieces(slice::from_ref(rule), format, |piece| text.push_str(piece));
        text
    }

    /// Renders some of the package's rules, and passes the text to `take` a few rules at a time.
    pub(crate) fn render_in_pieces(
        &self,
        rules: &[Rule],
        format: Format,
        mut take: impl FnMut(&str),
    ) {
        let mut json = Json::default();
        for (index, rule) in rules.iter().enumerate() {
            let out = &mut json.text;
            match format {
                Format::Build | Format::BuildFile => {
                    out.extend((index > 0).then_some('\n'));
                    build::target(out, self, rule, format == Format::BuildFile);
                }
                Format::Jsonl => json::target(&mut json, self, rule),
                Format::Label => out.extend([rule.label.as_str(), "\n"]),
                Format::LabelKind => {
                    let _ = writeln!(out, "{} {} {}", rule.kind(), rule.noun(), rule.label);
                }
            }
            if json.text.len() >= PIECE_BYTES || index + 1 == rules.len() {
                take(&json.text);
                json.text.clear();
            }
        }
    }

    pub(crate) fn status(&self) -> &'static str {
        status(self.is_exact())
    }
}

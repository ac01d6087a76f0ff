//! Bazel's `--downloader_config`, which sends downloads to mirrors and forbids some hosts.

use fancy_regex::Regex;
use url::Url;

use crate::base::diagnostic::{Diagnostic, Result};

#[derive(Default)]
pub(crate) struct Rewriter {
    /// Each pattern matches a whole address without its scheme, and comes with its replacement.
    rewrites: Vec<(Regex, String)>,
    allowed: Vec<String>,
    blocked: Vec<String>,
}

impl Rewriter {
    /// Adds the lines of one file, which errors call `name`.
    pub(crate) fn add(&mut self, name: &str, text: &str) -> Result<()> {
        for (index, line) in text.lines().enumerate() {
            let invalid = |why: &str| Diagnostic::error(format!("{name}:{}: {why}", index + 1));
            match line.split_whitespace().collect::<Vec<_>>()[..] {
                [] | ["all_blocked_message", ..] => {}
                [first, ..] if first.starts_with('#') => {}
                ["allow", host] => self.allowed.push(host.to_owned()),
                ["block", host] => self.blocked.push(host.to_owned()),
                ["rewrite", pattern, replacement] => {
                    let pattern = Regex::new(&format!("^(?:{pattern})$"));
                    let pattern = pattern.map_err(|_| invalid("bad regular expression"))?;
                    self.rewrites.push((pattern, with_braces(replacement)));
                }
                _ => {
                    return Err(invalid(
                        "expected `allow HOST`, `block HOST` or `rewrite PATTERN REPLACEMENT`",
                    ));
                }
            }
        }
        Ok(())
    }

    /// The addresses to try in place of one.
    pub(super) fn apply(&self, url: &Url) -> Vec<Url> {
        let Some((scheme @ ("http" | "https"), rest)) = url.as_str().split_once("://") else {
            return vec![url.clone()];
        };
        let mut urls = Vec::new();
        let mut is_rewritten = false;
        for (pattern, replacement) in &self.rewrites {
            if pattern.is_match(rest).unwrap_or(false) {
                is_rewritten = true;
                let new = pattern
                    .try_replacen(rest, 1, replacement)
                    .unwrap_or_default();
                let has_scheme = ["http://", "https://", "file:"]
                    .iter()
                    .any(|it| new.starts_with(it));
                let new = if has_scheme {
                    new.into_owned()
                } else {
                    format!("{scheme}://{new}")
                };
                urls.extend(Url::parse(&new));
            }
        }
        if !is_rewritten {
            urls.push(url.clone());
        }
        urls.retain(|url| url.host_str().is_none_or(|host| self.allows(host)));
        urls
    }

    fn allows(&self, host: &str) -> bool {
        let covers = |domain: &String| host == domain || host.ends_with(&format!(".{domain}"));
        self.allowed.iter().any(covers) || !self.blocked.iter().any(|it| it == "*" || covers(it))
    }
}

/// Java reads `$1a` as the first group and an `a`, where the regex crate needs `${1}a`.
fn with_braces(replacement: &str) -> String {
    let braced = |text: String, group| text.replace(&format!("${group}"), &format!("${{{group}}}"));
    (0..10).fold(replacement.to_owned(), braced)
}

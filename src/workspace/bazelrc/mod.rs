//! Reads `.bazelrc` files, and works out the flags and target patterns that Bazel ends up with.

mod lines;
mod sources;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

pub(crate) use self::sources::Sources;
use crate::base::diagnostic::{Diagnostic, Location, Result};
use crate::base::version::Version;
use crate::model::takes_a_value;

/// The limit on one config's expansion, which doubles at each step if each config names two more.
const MOST_WORDS: usize = 100_000;
const DEEPEST_CONFIG: usize = 100;
const PLATFORM_SWITCH: &str = "enable_platform_specific_config";

/// The lines of some rc files, with their imports in place.
#[derive(Default)]
pub(crate) struct Bazelrc {
    /// Each file that was looked for, whether or not it exists. A path is absolute, or starts from
    /// the workspace's root.
    pub(crate) files: Vec<String>,
    /// The versions that conditional imports compare Bazel's with.
    pub(super) compared_versions: Vec<Version>,
    lines: Vec<Line>,
    /// The first line that Bazel would refuse, such as an import of a missing file.
    fault: Option<Diagnostic>,
}

struct Line {
    /// The line's first word, such as `build` or `test:cuda`.
    heading: String,
    words: Vec<Word>,
}

#[derive(Clone)]
struct Word {
    text: String,
    /// The word's place in an rc file, unless it comes from the command line.
    source: Option<(Arc<File>, Range<usize>)>,
}

struct File {
    name: String,
    text: String,
}

/// One use of a flag, such as `--name` or `--name=value`, and where it came from.
#[derive(Clone)]
pub(crate) struct Flag {
    pub(crate) name: String,
    pub(crate) value: Option<String>,
    /// The `--config` that expanded to this flag.
    pub(crate) config: Option<String>,
    word: Word,
}

/// The flags and target patterns of a Bazel command, once rc files and configs are applied.
#[derive(Clone, Default)]
pub(crate) struct Invocation {
    /// The flags in the order that Bazel applies them, so a later one overrides an earlier one.
    pub(crate) flags: Vec<Flag>,
    pub(crate) patterns: Vec<String>,
    /// A warning for each config that no file defines. Bazel refuses to start, except on a machine
    /// whose own rc files define it.
    pub(crate) undefined_configs: Vec<Diagnostic>,
}

impl Bazelrc {
    /// Applies the files to `bazel COMMAND ARGUMENTS`, on the operating system that Bazel calls
    /// `host`.
    pub(crate) fn resolve(
        &self,
        command: &str,
        arguments: &[String],
        host: &str,
    ) -> Result<Invocation> {
        if let Some(fault) = &self.fault {
            return Err(fault.clone());
        }
        let sections = sections(command);
        let mut written = Invocation::default();
        for section in &sections {
            written.add(self.words_under(section).cloned(), None);
        }
        let typed = arguments.iter().cloned();
        written.add(typed.map(|text| Word { text, source: None }), None);

        // The host's config is expanded where the switch was last given.
        let uses_platform =
            written.switch(PLATFORM_SWITCH) == Some(true) && self.defines(host, &sections);
        let is_switch = |flag: &Flag| uses_platform && flag.name == PLATFORM_SWITCH;
        let platform_at = written.flags.iter().rposition(is_switch);
        let mut resolved = Invocation {
            patterns: written.patterns,
            ..Invocation::default()
        };
        for (index, flag) in written.flags.into_iter().enumerate() {
            let config = match flag.name.as_str() {
                "config" => Some(flag.value.clone().unwrap_or_default()),
                _ => (platform_at == Some(index)).then(|| host.to_owned()),
            };
            let cause = flag.word.clone();
            resolved.flags.push(flag);
            if let Some(config) = config {
                let mut expansion = Expansion {
                    rc: self,
                    sections: &sections,
                    chain: Vec::new(),
                    words: Vec::new(),
                    undefined: &mut resolved.undefined_configs,
                };
                expansion.expand(&config, &cause)?;
                let words = expansion.words;
                resolved.add(words, Some(&config));
            }
        }
        Ok(resolved)
    }

    /// Each flag that has a value or is a label, under any command or config.
    pub(crate) fn valued_flags(&self) -> Vec<(String, String)> {
        let mut all = Invocation::default();
        for line in &self.lines {
            all.add(line.words.clone(), None);
        }
        all.valued_flags()
    }

    /// Whether two sets of rc files have the same lines, apart from comments and spaces.
    pub(crate) fn agrees_with(&self, other: &Self) -> bool {
        fn texts(line: &Line) -> (&String, Vec<&String>) {
            let words = line.words.iter().map(|word| &word.text);
            (&line.heading, words.collect())
        }
        self.fault.is_some() == other.fault.is_some()
            && (self.lines.iter().map(texts)).eq(other.lines.iter().map(texts))
    }

    /// Whether no line comes from a file of the workspace.
    pub(crate) fn is_empty(&self) -> bool {
        let words = self.lines.iter().flat_map(|line| &line.words);
        let mut sources = words.filter_map(|word| word.source.as_ref());
        sources.all(|(file, _)| camino::Utf8Path::new(&file.name).has_root())
    }

    /// Whether a flag comes from a `common` line, which may hold the flags of any command.
    pub(crate) fn is_common(&self, flag: &Flag) -> bool {
        let is_flag = |word: &Word| match (&word.source, &flag.word.source) {
            (Some((file, span)), Some((other, at))) => span == at && Arc::ptr_eq(file, other),
            _ => false,
        };
        let is_common = |line: &&Line| line.heading.split(':').next() == Some("common");
        let mut lines = self.lines.iter().filter(is_common);
        lines.any(|line| line.words.iter().any(is_flag))
    }

    fn words_under<'a>(&'a self, heading: &str) -> impl Iterator<Item = &'a Word> {
        self.lines
            .iter()
            .filter(move |line| line.heading == heading)
            .flat_map(|line| &line.words)
    }

    fn defines(&self, config: &str, sections: &[&str]) -> bool {
        let mut headings = sections.iter().map(|section| format!("{section}:{config}"));
        headings.any(|heading| self.words_under(&heading).next().is_some())
    }

    fn undefined(&self, config: &str, sections: &[&str]) -> Diagnostic {
        let headings = self.lines.iter().map(|line| &line.heading);
        let defined: BTreeSet<_> = headings.filter_map(|it| it.split_once(':')).collect();
        let command = sections.last().unwrap_or(&"");
        match defined.iter().find(|(_, name)| *name == config) {
            Some((other, _)) => Diagnostic::warning(format!(
                "config `{config}` is defined for `bazel {other}`, not `bazel {command}`"
            )),
            None => Diagnostic::warning(format!("config `{config}` is not defined in any rc file"))
                .suggest(config, defined.iter().map(|(_, name)| name)),
        }
    }
}

/// The headings that apply to a command, weakest first.
fn sections(command: &str) -> Vec<&str> {
    let inherited: &[&str] = match command {
        "test" | "run" | "clean" | "info" | "aquery" | "config" | "print_action"
        | "mobile-install" => &["build"],
        "coverage" | "cquery" | "fetch" | "vendor" => &["build", "test"],
        _ => &[],
    };
    let shared: &[&str] = if command == "startup" {
        &[]
    } else {
        &["always", "common"]
    };
    [shared, inherited, &[command]].concat()
}

/// The words that one `--config` stands for.
struct Expansion<'a> {
    rc: &'a Bazelrc,
    sections: &'a [&'a str],
    chain: Vec<String>,
    words: Vec<Word>,
    undefined: &'a mut Vec<Diagnostic>,
}

impl Expansion<'_> {
    fn expand(&mut self, config: &str, cause: &Word) -> Result<()> {
        if self.chain.iter().any(|outer| outer == config) {
            let chain = self.chain.join(" -> ");
            let message = format!("config `{config}` expands to itself: {chain} -> {config}");
            return Err(cause.error(message));
        }
        if self.words.len() > MOST_WORDS || self.chain.len() > DEEPEST_CONFIG {
            return Err(cause.error(format!("config `{}` expands too far", self.chain[0])));
        }
        if !self.rc.defines(config, self.sections) {
            let warning = cause.blame(self.rc.undefined(config, self.sections));
            if !self.undefined.contains(&warning) {
                self.undefined.push(warning);
            }
        }
        self.chain.push(config.to_owned());
        for section in self.sections {
            for word in self.rc.words_under(&format!("{section}:{config}")) {
                if word.text == "--config" {
                    return Err(word.error("within a config, Bazel accepts only `--config=NAME`"));
                }
                self.words.push(word.clone());
                if let Some(inner) = word.text.strip_prefix("--config=") {
                    self.expand(inner, word)?;
                }
            }
        }
        self.chain.pop();
        Ok(())
    }
}

impl Invocation {
    /// Every use of a flag, from the weakest to the strongest.
    pub(crate) fn all<'a>(&'a self, name: &str) -> impl DoubleEndedIterator<Item = &'a Flag> {
        self.flags.iter().filter(move |flag| flag.name == name)
    }

    /// The use of a flag that takes effect.
    pub(crate) fn last(&self, name: &str) -> Option<&Flag> {
        self.all(name).next_back()
    }

    pub(crate) fn valued_flags(&self) -> Vec<(String, String)> {
        let valued = |flag: &Flag| {
            // With a single dash, the word is a pattern that subtracts.
            let is_setting = flag.word.text.starts_with("--") && flag.name.contains(['/', '@']);
            let value = flag.value.clone().or(is_setting.then(String::new))?;
            Some((flag.name.clone(), value))
        };
        self.flags.iter().filter_map(valued).collect()
    }

    pub(crate) fn value(&self, name: &str) -> Option<&str> {
        self.last(name)?.value.as_deref()
    }

    /// The state of a Boolean flag, if it is given: `--name`, `--noname` or `--name=false`.
    pub(crate) fn switch(&self, name: &str) -> Option<bool> {
        self.flags.iter().rev().find_map(|flag| {
            if flag.name == name {
                let value = flag.value.as_deref().unwrap_or("true").to_lowercase();
                Some(!["false", "0", "no", "f", "n"].contains(&value.as_str()))
            } else {
                (flag.name.strip_prefix("no") == Some(name)).then_some(false)
            }
        })
    }

    /// Sorts words that Bazel parses together into flags and patterns.
    fn add(&mut self, words: impl IntoIterator<Item = Word>, config: Option<&str>) {
        let mut words = words.into_iter().peekable();
        while let Some(word) = words.next() {
            if word.text == "--" {
                self.patterns.extend(words.by_ref().map(|word| word.text));
            } else if let Some(flag) = word.text.strip_prefix('-') {
                let flag = flag.strip_prefix('-').unwrap_or(flag);
                let (name, value) = if let Some((name, value)) = flag.split_once('=') {
                    (name, Some(value.to_owned()))
                } else {
                    let value = words.next_if(|next| is_value_of(flag, &next.text));
                    (flag, value.map(|word| word.text))
                };
                self.flags.push(Flag {
                    name: name.to_owned(),
                    value,
                    config: config.map(str::to_owned),
                    word,
                });
            } else {
                self.patterns.push(word.text);
            }
        }
    }
}

/// Whether `next` is the value of `flag`. If no recorded Bazel has the flag, their spelling
/// decides.
fn is_value_of(flag: &str, next: &str) -> bool {
    takes_a_value(flag).unwrap_or_else(|| {
        let is_switch = flag.starts_with("no") || flag.contains("//");
        let is_wildcard = ["/...", ":all", ":*"].iter().any(|end| next.ends_with(end));
        !(is_switch || is_wildcard || next.starts_with("--"))
    })
}

impl Flag {
    pub(crate) fn is_from_a_file(&self) -> bool {
        self.word.source.is_some()
    }

    /// Points a diagnostic at the flag, if a file holds it.
    pub(crate) fn blame(&self, diagnostic: Diagnostic) -> Diagnostic {
        self.word.blame(diagnostic)
    }
}

impl Word {
    fn error(&self, message: impl Into<String>) -> Diagnostic {
        self.blame(Diagnostic::error(message))
    }

    fn blame(&self, diagnostic: Diagnostic) -> Diagnostic {
        match &self.source {
            Some((file, span)) => {
                diagnostic.at(Location::new(&file.name, &file.text, span.clone()))
            }
            None => diagnostic,
        }
    }
}

//! Bazel's flags for one query, from the rc files and the command line. Each is obeyed, accepted
//! because it cannot change the answer, or refused by name.

use rustc_hash::FxHashMap;

use crate::base::diagnostic::{Diagnostic, Result};
use crate::model::{Assumption, FlagKind, QueryFlag, takes_a_value};
use crate::workspace::Workspace;
use crate::workspace::bazelrc::{Bazelrc, Flag, Invocation};

/// Flags that change what loading gives, and that bzlgen follows only at their default. Those that
/// every command warns of are in `workspace/flags.rs`.
const FIXED: [(&str, &str); 5] = [
    ("default_visibility", "private"),
    ("experimental_builtins_dummy", "false"),
    ("experimental_disable_external_package", "false"),
    ("experimental_java_library_export", "false"),
    ("internal_starlark_utf_8_byte_strings", "true"),
];

/// One use of a flag, whichever of its names and forms was written.
pub(super) struct Setting<'a> {
    pub(super) flag: QueryFlag,
    value: Option<&'a str>,
    /// Whether the flag was written as `--noname` or `-n-`.
    is_negated: bool,
}

impl<'a> Setting<'a> {
    /// Reads a flag's name without the leading dashes, unless `query` has no such flag.
    pub(super) fn read(name: &str, value: Option<&'a str>) -> Option<Self> {
        let positive = name.strip_prefix("no").or_else(|| name.strip_suffix('-'));
        let opposite = || QueryFlag::named(positive?).filter(|it| it.kind == FlagKind::Switch);
        let exact = QueryFlag::named(name);
        Some(Self {
            flag: exact.or_else(opposite)?,
            value,
            is_negated: exact.is_none(),
        })
    }

    /// The flag's full name and its value, in which a truth value is `true` or `false`.
    fn meaning(&self) -> Result<(&'static str, &'a str), &'static str> {
        let flag = self.flag;
        let value = match (flag.kind, self.value) {
            (FlagKind::Valued, None) => return Err("needs a value"),
            (FlagKind::Valued, Some(value)) => value,
            (FlagKind::Bare, _) => return Ok(flag.means.unwrap_or((flag.name, ""))),
            (FlagKind::Switch, None) if self.is_negated => "false",
            (FlagKind::Switch, None) => "true",
            (FlagKind::Switch, Some(value)) if !self.is_negated => {
                match value.to_lowercase().as_str() {
                    "true" | "1" | "yes" | "t" | "y" => "true",
                    "false" | "0" | "no" | "f" | "n" => "false",
                    // Some switches have a third state, such as `auto`.
                    _ => value,
                }
            }
            (FlagKind::Switch, Some(_)) => return Err("takes no value"),
        };
        Ok((flag.name, value))
    }
}

/// Whether a name is that of a build setting, as in `--//config:mode=fast`. A query has no
/// configuration for it to change.
pub(super) fn is_starlark_flag(name: &str) -> bool {
    let label = name.strip_prefix("no").unwrap_or(name);
    label.starts_with("//") || label.starts_with('@')
}

/// Whether the last typed use of `--fetch` turns it off.
pub(super) fn forbids_fetching(typed: &[String]) -> bool {
    let invocation = Bazelrc::default().resolve("query", typed, "");
    invocation.is_ok_and(|it| it.switch("fetch") == Some(false))
}

/// The value that each flag ends up with.
pub(super) struct Flags<'a> {
    last: FxHashMap<&'static str, (&'a str, &'a Flag)>,
    /// The flags of rc files that do not stop the query, but that bzlgen cannot vouch for.
    pub(super) warnings: Vec<Diagnostic>,
}

/// The flags of `bazel query` with these typed ones. If the rc files are faulty, the workspace has
/// warned of that, and the typed flags still apply.
pub(super) fn invocation(workspace: &Workspace) -> Result<Invocation> {
    let typed = &workspace.options.bazel_flags;
    let resolve = |rc: &Bazelrc| rc.resolve("query", typed, std::env::consts::OS);
    let invocation = resolve(&workspace.rc).or_else(|_| resolve(&Bazelrc::default()))?;
    let mut undefined = invocation.undefined_configs.iter();
    if undefined.any(|warning| warning.location().is_none()) {
        let message = "`--config` names a config that the rc files do not give to `query`";
        return Err(Diagnostic::error(message));
    }
    Ok(invocation)
}

impl<'a> Flags<'a> {
    pub(super) fn read(invocation: &'a Invocation, workspace: &Workspace) -> Result<Self> {
        let mut flags = Self {
            last: FxHashMap::default(),
            warnings: Vec::new(),
        };
        let aliases = invocation.all("flag_alias");
        let aliases: Vec<_> = aliases
            .filter_map(|it| Some(it.value.as_ref()?.split_once('=')?.0))
            .collect();
        for written in &invocation.flags {
            let name = written.name.as_str();
            let positive = name.strip_prefix("no").unwrap_or(name);
            if let Some(setting) = Setting::read(name, written.value.as_deref()) {
                let refuse =
                    |fault| written.blame(Diagnostic::error(format!("`--{name}` {fault}")));
                let (name, value) = setting.meaning().map_err(refuse)?;
                flags.last.insert(name, (value, written));
            } else if is_starlark_flag(name)
                || aliases.contains(&name)
                || aliases.contains(&positive)
            {
                // A query has no configuration.
            } else if !workspace.rc.is_common(written) {
                let error = Diagnostic::error(format!("`query` has no flag `--{name}`"));
                let known = QueryFlag::all().map(|it| it.name);
                return Err(written.blame(error.suggest(positive, known)));
            } else if takes_a_value(name).or(takes_a_value(positive)).is_none() {
                // The flag may be one that a newer Bazel has for another command.
                let message = format!("bzlgen does not know the flag `--{name}`, and ignores it");
                flags
                    .warnings
                    .push(written.blame(Diagnostic::warning(message)));
            }
        }
        flags.check_fixed(&workspace.flags.assumptions)?;
        Ok(flags)
    }

    /// Refuses a typed flag that loading does not follow. An rc file serves Bazel too, so there such
    /// a flag gets a warning.
    fn check_fixed(&mut self, assumptions: &[Assumption]) -> Result<()> {
        for assumption in assumptions {
            if let Assumption::IgnoredFlag(name) = assumption
                && self
                    .last
                    .get(name)
                    .is_some_and(|(_, it)| !it.is_from_a_file())
            {
                return Err(self.unsupported(name));
            }
        }
        for (name, default) in FIXED {
            match self.last.get(name) {
                Some((value, _)) if *value == default => {}
                Some((_, written)) if written.is_from_a_file() => {
                    let warning = self.unsupported(name).into_warning();
                    self.warnings.push(warning.note("the flag is ignored"));
                }
                Some(_) => return Err(self.unsupported(name)),
                None => {}
            }
        }
        Ok(())
    }

    pub(super) fn value(&self, name: &str) -> Option<&'a str> {
        Some(self.last.get(name)?.0)
    }

    /// The items of a list that is separated by commas.
    pub(super) fn list(&self, name: &str) -> Option<Vec<String>> {
        let items = self.value(name)?.split(',').filter(|it| !it.is_empty());
        Some(items.map(str::to_owned).collect())
    }

    pub(super) fn switch(&self, name: &str, default: bool) -> Result<bool> {
        let choice = self.choice(name, &[("true", true), ("false", false)])?;
        Ok(choice.unwrap_or(default))
    }

    pub(super) fn choice<T: Copy>(&self, name: &str, choices: &[(&str, T)]) -> Result<Option<T>> {
        let Some(value) = self.value(name) else {
            return Ok(None);
        };
        if let Some((_, choice)) = choices
            .iter()
            .find(|(it, _)| it.eq_ignore_ascii_case(value))
        {
            return Ok(Some(*choice));
        }
        let words: Vec<_> = choices.iter().map(|(word, _)| *word).collect();
        let fault = format!("is not one of {}", words.join(", "));
        Err(self.fault(name, &fault).suggest(value, words))
    }

    /// Reads a limit, of which -1 means that there is none.
    pub(super) fn limit(&self, name: &str, default: usize) -> Result<usize> {
        match self.value(name).map(str::parse::<i32>) {
            None => Ok(default),
            Some(Ok(number)) => Ok(number.try_into().unwrap_or(usize::MAX)),
            Some(Err(_)) => Err(self.fault(name, "is not a number")),
        }
    }

    pub(super) fn unsupported(&self, name: &str) -> Diagnostic {
        self.fault(
            name,
            "would change the answer, and bzlgen does not follow it",
        )
    }

    /// An error about a flag that was given, pointing into the rc file that holds it.
    fn fault(&self, name: &str, fault: &str) -> Diagnostic {
        let (value, written) = self.last[name];
        written.blame(Diagnostic::error(format!("`--{name}={value}` {fault}")))
    }
}

//! Bazel versions, and the one table of how they differ.

use std::fmt;
use std::str::FromStr;

/// A Bazel release. `7` and `7.x` stand for the newest of that series.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Version {
    pub(crate) major: u32,
    minor: u32,
    patch: u32,
}

#[derive(Debug, thiserror::Error)]
#[error("`{0}` is not a Bazel version such as 7.7.1")]
pub(crate) struct VersionError(String);

const NEWEST: u32 = u32::MAX;

/// How loading differs between versions of Bazel. Flags can change many of these facts.
#[derive(Clone, Debug, PartialEq)]
#[expect(
    clippy::struct_excessive_bools,
    reason = "a table of independent facts"
)]
pub(crate) struct Behaviour {
    /// The main repository gets what `--incompatible_autoload_externally` names.
    pub(crate) autoloads_in_main: bool,
    pub(crate) reads_workspace_file: bool,
    /// The variable `BAZELRC` names further rc files.
    pub(crate) reads_rc_variable: bool,
    pub(crate) has_analyze_profile: bool,
    pub(crate) has_symbolic_macros: bool,
    pub(crate) has_sets: bool,
    /// Any rule may have an `initializer` or a `parent`.
    pub(crate) has_rule_extension: bool,
    pub(crate) structs_have_to_json: bool,
    pub(crate) list_index_takes_names: bool,
    /// Each byte is taken for a character of Latin-1: `strip()` also removes 0x85 and 0xA0,
    /// `json.decode` gives one for an escape, and output shows what is not UTF-8 that way.
    pub(crate) text_is_latin_1: bool,
    /// `splitlines()` drops the byte 0x85, as in `Å`, and all that follows it.
    pub(crate) splitlines_stops_early: bool,
    /// `split(sep = ...)` works; `maxsplit = None` no longer does.
    pub(crate) split_takes_names: bool,
    /// Parameters and results may have types, which are not checked.
    pub(crate) has_type_annotations: bool,
    /// `existing_rule` gives a select's conditions as `Label`s.
    pub(crate) has_typed_selects: bool,
    /// Selects of dicts print with `|` between them.
    pub(crate) prints_unions: bool,
    /// A symbolic macro gets its arguments in the declared order, with `tags` and the like sorted
    /// and each part of a concatenation a select. It also inherits `aspect_hints`.
    pub(crate) macros_normalise_arguments: bool,
    pub(crate) has_label_list_dict: bool,
    /// A `cc_test` with `linkstatic = None` gets the select that one without the argument gets.
    pub(crate) linkstatic_none_is_unset: bool,
    /// `//visibility:public` may be listed beside other labels, and then stands alone.
    pub(crate) simplifies_visibility: bool,
    pub(crate) checks_load_visibility: bool,
    /// A file that a `testonly` rule makes is `testonly` too.
    pub(crate) checks_testonly_outputs: bool,
    pub(crate) glob_allows_empty: bool,
    /// A select with only a default branch is stored as its value.
    pub(crate) folds_unconditional_selects: bool,
    /// `query` counts a rule's toolchain types among its dependencies.
    pub(crate) queries_toolchain_types: bool,
    /// A `package_group` may list the packages of another repository.
    pub(crate) groups_name_repositories: bool,
    pub(crate) has_scl_files: bool,
    /// `--override_repository` takes the main repository's name for a repository too.
    pub(crate) overrides_apparent_names: bool,
    /// The conditions of a select are read where it is written, and not where it is used.
    pub(crate) reads_conditions_eagerly: bool,
    pub(crate) allows_host_transitions: bool,
    pub(crate) exports_files_implicitly: bool,
    pub(crate) checks_config_setting_visibility: bool,
    pub(crate) config_settings_are_public: bool,
    /// Two versions of a module with different compatibility levels cannot be in one graph.
    pub(crate) checks_compatibility_levels: bool,
    /// `single_version_override` may not name a version below the one that the main module asks for.
    pub(crate) refuses_lowering_overrides: bool,
    /// The members of `repository_ctx` and `module_ctx` that later versions added.
    pub(crate) lacks_context_members: &'static [&'static str],
    /// The folder that `Label.workspace_root` puts before the name of another repository.
    pub(crate) external_folder: &'static str,
    /// The character between the parts of a canonical repository name.
    pub(crate) repo_separator: char,
}

impl Version {
    /// The version to assume if nothing names one. Bazel 8 accepts the most code, since it has both
    /// the native language rules and symbolic macros.
    pub(crate) const DEFAULT: Self = Self::newest(8);
    pub(crate) const OLDEST_MAJOR: u32 = 7;
    pub(crate) const NEWEST_MAJOR: u32 = 9;

    pub(crate) const fn newest(major: u32) -> Self {
        Self {
            major,
            minor: NEWEST,
            patch: NEWEST,
        }
    }

    pub(crate) const fn new(major: u32, minor: u32, patch: u32) -> Self {
        Self {
            major,
            minor,
            patch,
        }
    }

    /// The version as `native.bazel_version` gives it. An open-ended `8` becomes `8.99.99`.
    pub(crate) fn release(self) -> String {
        let [minor, patch] = [self.minor, self.patch].map(|number| number.min(99));
        format!("{}.{minor}.{patch}", self.major)
    }

    /// Whether this is one release, and not a series such as `8.x`.
    pub(crate) fn is_exact(self) -> bool {
        self.patch != NEWEST
    }

    /// Whether `release` is this version, or one of this series.
    pub(crate) fn admits(self, release: Self) -> bool {
        let fits = |own, other| own == NEWEST || own == other;
        self.major == release.major
            && fits(self.minor, release.minor)
            && fits(self.patch, release.patch)
    }

    /// One release of this series: the one that bzlgen is compared with, if that is in it.
    pub(crate) fn known_release(self) -> Self {
        let compared = [Self::new(7, 7, 1), Self::new(8, 7, 0), Self::new(9, 0, 0)];
        let or_first = |number| if number == NEWEST { 0 } else { number };
        let first = Self {
            minor: or_first(self.minor),
            patch: or_first(self.patch),
            ..self
        };
        compared
            .into_iter()
            .find(|it| self.admits(*it))
            .unwrap_or(first)
    }

    /// The nearest major version that bzlgen knows.
    pub(crate) fn known_major(self) -> u32 {
        self.major.clamp(Self::OLDEST_MAJOR, Self::NEWEST_MAJOR)
    }

    pub(crate) fn behaviour(self) -> Behaviour {
        let since = |major, minor| (self.major, self.minor) >= (major, minor);
        Behaviour {
            autoloads_in_main: !since(9, 0),
            reads_workspace_file: !since(9, 0),
            reads_rc_variable: since(9, 0),
            has_analyze_profile: !since(9, 0),
            has_symbolic_macros: since(8, 0),
            has_sets: since(8, 1),
            has_rule_extension: since(8, 0),
            structs_have_to_json: !since(8, 0),
            list_index_takes_names: !since(9, 0),
            text_is_latin_1: !since(8, 0),
            splitlines_stops_early: self.major != 8,
            split_takes_names: since(9, 0),
            has_type_annotations: since(9, 0),
            has_typed_selects: since(9, 0),
            prints_unions: since(8, 0),
            macros_normalise_arguments: since(9, 0),
            has_label_list_dict: since(9, 0),
            linkstatic_none_is_unset: since(8, 0),
            simplifies_visibility: since(8, 0),
            checks_load_visibility: true,
            checks_testonly_outputs: false,
            glob_allows_empty: !since(8, 0),
            folds_unconditional_selects: since(8, 0),
            queries_toolchain_types: since(8, 0),
            groups_name_repositories: self.major == 8 || since(9, 1),
            has_scl_files: since(8, 0),
            overrides_apparent_names: since(9, 0),
            reads_conditions_eagerly: false,
            allows_host_transitions: true,
            exports_files_implicitly: true,
            checks_config_setting_visibility: true,
            config_settings_are_public: true,
            checks_compatibility_levels: !since(8, 6) || (self.major, self.minor) == (9, 0),
            refuses_lowering_overrides: since(9, 0),
            lacks_context_members: match (self.major, self.minor) {
                (..8, _) | (8, 0) => &["facts", "rename", "repo_metadata"],
                (8, 1..3) => &["facts", "repo_metadata"],
                (8, 3..5) => &["facts"],
                _ => &[],
            },
            external_folder: "external",
            repo_separator: if since(8, 0) { '+' } else { '~' },
        }
    }
}

impl FromStr for Version {
    type Err = VersionError;

    /// Reads what Bazelisk does: `7.4.1`, `8.0.0rc2`, `7.x`, `fork/7.1.0`, `latest`.
    fn from_str(text: &str) -> Result<Self, VersionError> {
        let release = text.rsplit('/').next().unwrap_or(text);
        if ["latest", "last_green", "last_rc", "rolling"].contains(&release) {
            return Ok(Self::newest(Self::NEWEST_MAJOR));
        }
        let number = |word: &str| word.parse().map_err(|_| VersionError(text.to_owned()));
        let mut words = release.split('.');
        let major = number(words.next().unwrap_or(""))?;
        let minor = match words.next() {
            None | Some("x" | "*") => NEWEST,
            Some(minor) => number(minor)?,
        };
        let last = words.next().unwrap_or("");
        let digits = last.split(|it: char| !it.is_ascii_digit()).next();
        Ok(Self {
            major,
            minor,
            patch: digits.and_then(|it| it.parse().ok()).unwrap_or(NEWEST),
        })
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.major)?;
        let mut given = [self.minor, self.patch]
            .into_iter()
            .take_while(|part| *part != NEWEST);
        given.try_for_each(|part| write!(f, ".{part}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_spellings_of_bazelisk() {
        let read = |text: &str| Some(text.parse::<Version>().ok()?.to_string());
        for (text, version) in [
            ("7.4.1", "7.4.1"),
            ("8.0.0rc2", "8.0.0"),
            ("7.x", "7"),
            ("8.7.0- (@non-git)", "8.7.0"),
            ("a/8.1.0", "8.1.0"),
            ("latest", "9"),
        ] {
            assert_eq!(read(text).as_deref(), Some(version));
        }
        assert_eq!(read("seven"), None);
    }
}

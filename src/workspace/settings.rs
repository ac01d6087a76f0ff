//! The settings in `bzlgen.toml`.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::num::NonZeroUsize;

use camino::Utf8PathBuf;
use serde::{Deserialize, Deserializer, de};

use crate::base::diagnostic::{Diagnostic, Location, Result};
use crate::base::label::{Label, LabelParts, check_name};
use crate::base::limits::Limits;
use crate::base::tree::Tree;
use crate::base::version::Version;

pub(crate) const SETTINGS_FILE: &str = "bzlgen.toml";

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    #[serde(deserialize_with = "version")]
    pub(crate) bazel_version: Option<Version>,
    pub(crate) jobs: Option<NonZeroUsize>,
    pub(crate) output_base: Option<Utf8PathBuf>,
    pub(crate) repos: BTreeMap<String, Utf8PathBuf>,
    /// The pins: values for names that are loaded from absent repositories.
    values: BTreeMap<Symbol, Pin>,
    /// The stubs: files of this workspace that are loaded in place of files of absent repositories.
    stubs: BTreeMap<ExternalFile, StubPath>,
    pub(crate) limits: Limits,
    pub(crate) audit: Audit,
    pub(crate) check: Check,
    pub(crate) affected: Affected,
    pub(crate) test: Test,
}

/// The options of `bzlgen test`, with files from the workspace's root.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Test {
    #[serde(alias = "allow_approximate")]
    pub(crate) allow_approximate: bool,
    pub(crate) coverage: Option<Utf8PathBuf>,
    pub(crate) junit: Option<Utf8PathBuf>,
    #[serde(alias = "min_coverage")]
    pub(crate) min_coverage: Option<Percent>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "f64")]
pub(crate) struct Percent(pub(crate) f64);

impl TryFrom<f64> for Percent {
    type Error = &'static str;

    fn try_from(number: f64) -> Result<Self, Self::Error> {
        let is_share = (0.0..=100.0).contains(&number);
        is_share
            .then_some(Self(number))
            .ok_or("expected a number from 0 to 100")
    }
}

/// The options of `bzlgen affected`, which are globs of files from the workspace's root.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Affected {
    /// A change to one of these files affects every target.
    pub(crate) everything: Vec<String>,
    /// A change to one of these files affects no target.
    pub(crate) nothing: Vec<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Audit {
    /// Globs for the ends of the paths of test files, in place of the usual ones.
    pub(crate) test_files: Option<Vec<String>>,
    pub(crate) allow: Allowed,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Check {
    /// For each check, by its name, the target patterns whose findings are accepted.
    pub(crate) allow: BTreeMap<String, Vec<String>>,
}

/// For each check of `audit`, the target patterns whose findings are accepted.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Allowed {
    pub(crate) no_runner: Vec<String>,
    pub(crate) dropped_status: Vec<String>,
    pub(crate) lost_case: Vec<String>,
    pub(crate) combined_loss: Vec<String>,
    pub(crate) combined_settings: Vec<String>,
    pub(crate) run_twice: Vec<String>,
    pub(crate) no_tests: Vec<String>,
    pub(crate) no_platform: Vec<String>,
    pub(crate) unused_file: Vec<String>,
    pub(crate) not_selected: Vec<String>,
    /// The tags of tests that no build needs to select.
    pub(crate) not_selected_tags: Vec<String>,
}

/// A key of `[stubs]`, such as `@repo//package:file.bzl`.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
struct ExternalFile(String);

/// A key of `[values]`, such as `@repo//package:file.bzl%NAME`, split at the `%`.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
struct Symbol(String, String);

/// A value in `[values]`, which may be any TOML value that Starlark has too.
#[derive(Debug, Deserialize)]
#[serde(try_from = "toml::Value")]
struct Pin(serde_json::Value);

impl TryFrom<toml::Value> for Pin {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        let inner = |value| Self::try_from(value).map(|pin| pin.0);
        Ok(Self(match value {
            toml::Value::String(text) => text.into(),
            toml::Value::Integer(number) => number.into(),
            toml::Value::Boolean(truth) => truth.into(),
            toml::Value::Float(number) if number.is_finite() => number.into(),
            toml::Value::Float(_) => return Err("a pin cannot be `inf` or `nan`; write a stub"),
            toml::Value::Datetime(_) => return Err("Starlark has no dates; put this in quotes"),
            toml::Value::Array(items) => items.into_iter().map(inner).collect::<Result<_, _>>()?,
            toml::Value::Table(table) => (table.into_iter())
                .map(|(key, item)| inner(item).map(|item| (key, item)))
                .collect::<Result<_, _>>()?,
        }))
    }
}

/// The path of a stub, from the workspace's root.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
struct StubPath(String);

impl TryFrom<String> for StubPath {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.trim_start_matches("./") {
            path if check_name(path).is_ok() => Ok(Self(path.to_owned())),
            _ => Err(format!(
                "`{text}` is not a path inside the workspace, such as `stubs/file.bzl`"
            )),
        }
    }
}

impl TryFrom<String> for ExternalFile {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match LabelParts::parse(&text) {
            Ok(LabelParts {
                repo: Some(repo),
                package: Some(package),
                name,
                ..
            }) if text.contains(':') => Ok(Self(format!("@{repo}//{package}:{name}"))),
            _ => Err(format!(
                "`{text}` is not a label such as `@repo//package:file.bzl`"
            )),
        }
    }
}

impl TryFrom<String> for Symbol {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let (file, name) = text
            .rsplit_once('%')
            .ok_or_else(|| format!("`{text}` is not of the form `@repo//package:file.bzl%NAME`"))?;
        let ExternalFile(file) = file.to_owned().try_into()?;
        Ok(Self(file, name.to_owned()))
    }
}

fn version<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Version>, D::Error> {
    let text = match toml::Value::deserialize(deserializer)? {
        toml::Value::String(text) => text,
        toml::Value::Integer(major) => major.to_string(),
        // As a number, 7.10 would be 7.1.
        _ => {
            let message = "write the version in quotes, as in \"7.7.1\"";
            return Err(de::Error::custom(message));
        }
    };
    text.parse().map(Some).map_err(de::Error::custom)
}

impl Settings {
    pub(super) fn read(tree: &dyn Tree) -> Result<Self> {
        match tree.read(SETTINGS_FILE) {
            Ok(bytes) => Self::parse(SETTINGS_FILE, &bytes),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Self::default()),
            Err(error) => Err(Diagnostic::error(format!(
                "cannot read {SETTINGS_FILE}: {error}"
            ))),
        }
    }

    pub(crate) fn parse(file: &str, bytes: &[u8]) -> Result<Self> {
        toml::from_slice(bytes).map_err(|error| {
            let message = error.message().replace("unknown field", "unknown key");
            let mut diagnostic = Diagnostic::error(format!("{file}: {message}"));
            if let Some(span) = error.span() {
                diagnostic = diagnostic.at(Location::new(file, bytes, span));
            }
            if message.starts_with("duplicate key") {
                diagnostic = diagnostic
                    .help("name each table and key once; put new lines under the existing heading");
            }
            // Serde quotes the unknown key first, and then each that it expects.
            let mut quoted = error.message().split('`').skip(1).step_by(2);
            match quoted.next() {
                Some(key) if message.starts_with("unknown ") => diagnostic.suggest(key, quoted),
                _ => diagnostic,
            }
        })
    }

    pub(crate) fn pinned(&self, file: &Label, name: &str) -> Option<serde_json::Value> {
        let symbol = Symbol(file.text_in_settings(), name.to_owned());
        self.values.get(&symbol).map(|pin| pin.0.clone())
    }

    /// Whether a pin or a stub is for this file.
    pub(crate) fn settles(&self, file: &Label) -> bool {
        let text = file.text_in_settings();
        self.stub(file).is_some() || self.values.keys().any(|symbol| symbol.0 == text)
    }

    /// The keys of `[values]`.
    pub(crate) fn pins(&self) -> impl Iterator<Item = String> {
        self.values
            .keys()
            .map(|Symbol(file, name)| format!("{file}%{name}"))
    }

    pub(crate) fn stub_files(&self) -> impl Iterator<Item = &str> {
        self.stubs.values().map(|path| path.0.as_str())
    }

    pub(crate) fn stub(&self, file: &Label) -> Option<&str> {
        let path = self.stubs.get(&ExternalFile(file.text_in_settings()))?;
        Some(&path.0)
    }
}

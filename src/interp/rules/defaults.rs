//! The defaults that `package()` sets for a package, and `repo()` for every package of a repository.

use starlark::values::Heap;

use super::builder::PackageBuilder;
use super::convert::Converter;
use super::declare::check_visibility;
use super::selects::Selects;
use crate::base::diagnostic::Result;
use crate::interp::builtins::from_json;
use crate::interp::labels::Labels;
use crate::interp::values::prelude::*;
use crate::model::{AttrType, AttrValue};
use crate::workspace::Workspace;

const LABELS: AttrType = AttrType::List(&AttrType::Label);
const STRINGS: AttrType = AttrType::List(&AttrType::String);

/// Each parameter with its type, and the attributes that it is the default of.
#[rustfmt::skip]
const PARAMETERS: [(&str, AttrType, &[&str]); 12] = [
    ("default_applicable_licenses", LABELS, &["applicable_licenses", "package_metadata"]),
    ("default_compatible_with", LABELS, &[]),
    ("default_deprecation", AttrType::String, &["deprecation"]),
    ("default_hdrs_check", AttrType::String, &[]),
    ("default_package_metadata", LABELS, &["applicable_licenses", "package_metadata"]),
    ("default_restricted_to", LABELS, &[]),
    ("default_testonly", AttrType::Bool, &["testonly"]),
    ("default_visibility", LABELS, &[]),
    ("distribs", STRINGS, &[]),
    ("features", STRINGS, &[]),
    ("licenses", STRINGS, &[]),
    ("transitive_visibility", AttrType::Any, &[]),
];

impl PackageBuilder {
    /// Applies the `repo()` call of the repository's REPO.bazel, whose labels start from its root.
    pub(in crate::interp) fn set_repo_defaults(
        &mut self,
        workspace: &Workspace,
        heap: Heap,
    ) -> Result<()> {
        let repo = self.repo.clone();
        for (name, value) in repo.package_defaults.as_ref().map_err(Clone::clone)? {
            self.set_default(name, from_json(value, heap), "", workspace, heap)
                .map_err(|error| {
                    error.context(format_args!("`repo` in {}", repo.display("REPO.bazel")))
                })?;
        }
        Ok(())
    }

    /// Sets one default, whose labels start from the package `home`.
    pub(super) fn set_default<'v>(
        &mut self,
        name: &str,
        value: Value<'v>,
        home: &str,
        workspace: &Workspace,
        heap: Heap<'v>,
    ) -> Result<()> {
        let Some(&(name, kind, attributes)) = PARAMETERS.iter().find(|it| it.0 == name) else {
            let error = failure!("it has no parameter `{name}`");
            return Err(error.suggest(name, PARAMETERS.map(|it| it.0)));
        };
        if value.is_none() {
            return Ok(());
        }
        let converter = Converter {
            labels: Labels {
                workspace,
                repo: &self.repo,
                package: home,
            },
            heap,
            selects: &Selects::default(),
        };
        let converted = converter.value(kind, value);
        let mut value = converted.map_err(|error| error.context(format_args!("`{name}`")))?;
        if name.ends_with("visibility") {
            check_visibility(&mut value, &workspace.behaviour)?;
        }
        if name == "default_visibility" {
            self.default_visibility = match value {
                AttrValue::List(labels) => labels,
                unknown => vec![unknown],
            };
        } else if attributes.is_empty() {
            let earlier = self.settings.iter().position(|(it, _)| *it == name);
            let earlier = earlier.map(|at| self.settings.remove(at).1);
            let merged = earlier
                .filter(|_| name == "features")
                .map(|it| with_features(it, &value));
            self.settings.push((name, merged.unwrap_or(value)));
        } else {
            self.default_attrs
                .retain(|(it, _)| !attributes.contains(it));
            (self.default_attrs).extend(attributes.iter().map(|it| (*it, value.clone())));
        }
        Ok(())
    }
}

/// A package's features add to its repository's. Each replaces an earlier one of either sign.
fn with_features(earlier: AttrValue, later: &AttrValue) -> AttrValue {
    let (AttrValue::List(mut all), AttrValue::List(added)) = (earlier, later) else {
        return later.clone();
    };
    let bare = |it: &AttrValue| it.as_text().map(|it| it.trim_start_matches('-').to_owned());
    all.retain(|old| added.iter().all(|new| bare(new) != bare(old)));
    AttrValue::List([&all[..], added].concat())
}

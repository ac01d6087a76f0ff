//! The outputs that an Android rule has only with some arguments.

use starlark::values::dict::AllocDict;

use super::declare::argument;
use crate::interp::values::Named;
use crate::interp::values::prelude::*;

const OF_RESOURCES: [&str; 3] = [
    "%{name}.srcjar",
    "%{name}_symbols/R.txt",
    "%{name}_resources.jar",
];

/// The templates of those outputs, as `rule()` takes them. The rules that are built into Bazel 7
/// differ from those of `rules_android`.
pub(super) fn conditional_outputs<'v>(
    kind: &str,
    is_built_in: bool,
    given: &Named<'v>,
    heap: Heap<'v>,
) -> Value<'v> {
    let value = |name| argument(given, name).filter(|value| !value.is_none());
    let is_given = |name| value(name).is_some();
    let is_true = |name| value(name).is_some_and(Value::to_bool);
    let mut templates = Vec::new();
    match (kind, is_built_in) {
        ("android_binary", true) if is_true("proguard_specs") => {
            templates.extend(["%{name}_proguard.jar", "%{name}_proguard.config"]);
            let has_mapping = is_true("proguard_generate_mapping");
            templates.extend(has_mapping.then_some("%{name}_proguard.map"));
        }
        ("android_binary", false) if value("generate_art_profile").is_none_or(Value::to_bool) => {
            templates.push("%{name}_primary.prof");
        }
        ("android_library", _) => {
            let mut resources = ["assets", "manifest", "resource_files"].into_iter();
            let has_resources = if is_built_in {
                is_given("exports_manifest") || resources.any(is_given)
            } else {
                resources.any(is_true)
            };
            if has_resources || is_given("assets_dir") {
                templates.extend(OF_RESOURCES);
            }
        }
        _ => return Value::new_none(),
    }
    heap.alloc(AllocDict(templates.into_iter().map(|it| (it, it))))
}

//! The macros that Bazel wraps around a few of its native rules.

use std::sync::Arc;

use starlark::values::list::AllocList;

use super::android::conditional_outputs;
use super::builder::Declared;
use super::declare::{argument, declare, target_name};
use super::rule::Definition;
use crate::interp::values::prelude::*;
use crate::interp::values::{Cases, LabelValue, Named, Select, sequence};
use crate::model::{AttrType, AttrValue, Builtins, Rule, RuleClass};

pub(super) fn declare_native<'v>(
    definition: &Definition,
    kind: &str,
    mut given: Named<'v>,
    eval: &mut Evaluator<'v, '_, '_>,
) -> Outcome<Value<'v>> {
    let heap = eval.heap();
    let builtins = Builtins::of(context(eval).workspace().version);
    // Bazel 9 keeps the names of the Java rules with nothing behind them, and makes a suite of
    // toolchains an empty filegroup.
    let class = definition.class.as_ref();
    let has_sources = || class.is_some_and(|class| class.attrs.contains_key("srcs"));
    if kind == "cc_toolchain_suite" && has_sources() {
        given.retain(|(name, _)| *name == "name");
    }
    let is_java = matches!(kind, "java_binary" | "java_test") && has_sources();
    let is_executable = is_java
        && argument(&given, "create_executable")
            .is_none_or(|value| value.is_none() || value.to_bool());
    if kind == "cc_test" && context(eval).behaviour().linkstatic_none_is_unset {
        given.retain(|(name, value)| *name != "linkstatic" || !value.is_none());
    }
    if kind == "cc_test" && argument(&given, "linkstatic").is_none() {
        let conditions = ["@@platforms//os:windows", "//conditions:default"];
        let cases = heap.alloc(Cases {
            conditions: conditions.map(|it| heap.alloc(it)).into(),
            values: [true, false].map(Value::new_bool).into(),
        });
        given.push(("linkstatic", heap.alloc(Select::new(vec![cases]))));
    }
    if is_executable && argument(&given, "launcher").is_none_or(Value::is_none) {
        given.retain(|(name, _)| *name != "launcher");
        let launcher = heap.alloc("@@bazel_tools//tools/jdk:launcher_flag_alias");
        given.push(("launcher", launcher));
    }
    for (name, value) in &mut given {
        if let ("legacy_create_init", Some(is_on)) = (*name, value.unpack_bool()) {
            *value = heap.alloc(i32::from(is_on));
        }
    }
    if kind == "cc_shared_library" {
        qualify_exports_filter(&mut given, eval)?;
    }
    if kind == "java_toolchain" {
        unwrap_single_labels(definition, &mut given);
    }
    let outputs = conditional_outputs(kind, builtins.has_java_rules(), &given, heap);
    declare(definition, &given, outputs, eval)?;
    if is_java && kind == "java_binary" && builtins.has_java_rules() {
        declare_deploy_jars(&target_name(kind, &given)?, is_executable, eval)?;
    }
    Ok(Value::new_none())
}

/// Rewrites each label in `exports_filter`, which holds strings, as its canonical text.
fn qualify_exports_filter<'v>(given: &mut Named<'v>, eval: &Evaluator<'v, '_, '_>) -> Outcome<()> {
    let Some((_, filter)) = given.iter_mut().find(|(name, _)| *name == "exports_filter") else {
        return Ok(());
    };
    let context = context(eval);
    let heap = eval.heap();
    let package = context.package_for("cc_shared_library")?;
    let qualified = |item: Value<'v>| {
        let label =
            LabelValue::read(item, &package.labels(context.workspace()), heap).unwrap_or(item);
        LabelValue::from_value(label)
            .map_or(item, |label| heap.alloc(label.text(context.workspace())))
    };
    if let Some(items) = sequence(*filter) {
        *filter = heap.alloc(AllocList(items.iter().copied().map(qualified)));
    }
    Ok(())
}

/// Unwraps each list of one that is given for a label, as `java_toolchain` allows for its tools.
fn unwrap_single_labels(definition: &Definition, given: &mut Named) {
    for (name, value) in given {
        if let Some([only]) = sequence(*value)
            && let Some(class) = &*definition.class
            && class
                .attrs
                .get(*name)
                .is_some_and(|it| it.kind == AttrType::Label)
        {
            *value = *only;
        }
    }
}

/// Bazel's own `java_binary` declares a second rule for its deploy jars.
fn declare_deploy_jars(binary: &str, is_executable: bool, eval: &Evaluator) -> Outcome<()> {
    let context = context(eval);
    let Some(declared) = context.package_for("java_binary")?.rule(binary) else {
        return Ok(());
    };
    let of = &declared.target;
    let mut tags = match of.attr("tags") {
        Some(AttrValue::List(tags)) => tags.clone(),
        _ => Vec::new(),
    };
    let manual = AttrValue::String("manual".to_owned());
    if let Err(place) = tags.binary_search(&manual) {
        tags.insert(place, manual);
    }
    let mut attrs = vec![
        ("binary".into(), AttrValue::Label(of.label.clone())),
        ("tags".into(), AttrValue::List(tags)),
    ];
    let is_shared = |(name, _): &&(Arc<str>, _)| matches!(&**name, "testonly" | "visibility");
    attrs.extend(of.attrs.iter().filter(is_shared).cloned());
    let name = format!("{binary}_deployjars_internal_rule");
    let label = of.label.package_id().label(&name);
    let class = RuleClass::named(if is_executable {
        "deploy_jars"
    } else {
        "deploy_jars_nonexec"
    });
    let mut jars = Rule::new(label, Arc::new(class), attrs);
    jars.outputs.extend([
        format!("{binary}_deploy.jar"),
        format!("{binary}_deploy.jar.unstripped"),
    ]);
    let jars = Declared::new(jars, eval);
    Ok(context.package_for("java_binary")?.add(jars)?)
}

//! The functions of `native` that are not rules.

use std::cell::RefMut;

use starlark::values::list::AllocList;

use super::builder::{Other, PackageBuilder, call_stack, outermost_call};
use super::declare::check_visibility;
use super::existing::{existing_rule, existing_rules};
use super::reflect::{Form, to_starlark};
use super::symbolic::with_package;
use crate::base::diagnostic::Diagnostic;
use crate::base::label::{Label, check_name};
use crate::interp::assumed::{assume_unchecked, has_unknown_marker};
use crate::interp::builtins::Functions;
use crate::interp::context::Running;
use crate::interp::text::decode;
use crate::interp::values::prelude::*;
use crate::interp::values::{Argument, Call, LabelValue, Native, Unknown, string};
use crate::model::{AttrType, AttrValue, EnvironmentGroup, Grant, PackageGroup, PackageSpec};
use crate::workspace::glob::{self, Wanted};

const LABELS: AttrType = AttrType::List(&AttrType::Label);

pub(crate) const NATIVE_FUNCTIONS: Functions = &[
    ("existing_rule", existing_rule),
    ("existing_rules", existing_rules),
    ("exports_files", |call, eval| {
        recorded(exports_files, call, eval)
    }),
    ("glob", glob),
    ("module_name", identity),
    ("module_version", identity),
    ("package", |call, eval| recorded(package, call, eval)),
    ("package_default_visibility", package_default_visibility),
    ("package_group", |call, eval| {
        recorded(package_group, call, eval)
    }),
    ("package_name", identity),
    ("package_relative_label", package_relative_label),
    ("repo_name", identity),
    ("repository_name", identity),
    ("subpackages", subpackages),
];
pub(crate) const BUILD_ONLY: Functions = &[
    ("distribs", licenses),
    ("environment_group", |call, eval| {
        recorded(environment_group, call, eval)
    }),
    ("licenses", |call, eval| recorded(licenses, call, eval)),
];

/// Runs a function that declares something other than a rule, and keeps its arguments for a
/// comparison.
fn recorded<'v>(
    function: Native,
    call: &Call<'v, '_>,
    eval: &mut Evaluator<'v, '_, '_>,
) -> Outcome<Value<'v>> {
    let result = function(call, eval)?;
    if !context(eval).workspace().options.is_compared {
        return Ok(result);
    }
    let mut arguments: Vec<_> = call.positional()?.into_iter().map(Value::to_repr).collect();
    for (name, value) in call.arguments.names_map()? {
        arguments.push(format!("{name}={value}"));
    }
    arguments.sort();
    let declarations = &mut context(eval).package_for(call.function)?.declarations;
    declarations.insert((call.function.to_owned(), arguments));
    Ok(result)
}

/// Implements the functions that say where the package is, such as `package_name`.
fn identity<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    call.bind([])?;
    let context = context(eval);
    let package = context.package_for(call.function)?;
    let module = || context.workspace().module(&package.repo);
    Ok(match call.function {
        "package_name" => string(call.heap, &package.id.path),
        "repo_name" => string(call.heap, package.id.repo.canonical()),
        "repository_name" => string(call.heap, &format!("@{}", package.id.repo.canonical())),
        "module_name" => module().map_or_else(Value::new_none, |(name, _)| string(call.heap, name)),
        _ => module().map_or_else(Value::new_none, |(_, version)| string(call.heap, version)),
    })
}

fn package_relative_label<'v>(
    call: &Call<'v, '_>,
    eval: &mut Evaluator<'v, '_, '_>,
) -> Outcome<Value<'v>> {
    let [input] = call.bind(["/input"])?;
    let package = context(eval).package_for(call.function)?;
    let labels = package.labels(context(eval).workspace());
    LabelValue::read(input.value(), &labels, call.heap)
}

/// The package, for a function that a symbolic macro may not call.
fn outside_macros<'c>(
    call: &Call,
    eval: &Evaluator<'_, 'c, '_>,
) -> Outcome<RefMut<'c, PackageBuilder>> {
    let package = context(eval).package_for(call.function)?;
    if !package.running_macros.is_empty() {
        bail!("`{}` cannot be called in a symbolic macro", call.function);
    }
    Ok(package)
}

fn glob<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let [include, exclude, files_only, allow_empty] = call.bind([
        "include?",
        "exclude?",
        "exclude_directories?",
        "allow_empty?",
    ])?;
    let wanted = if files_only.int_or(1)? == 0 {
        Wanted::FilesAndFolders
    } else {
        Wanted::Files
    };
    let allow_empty = allow_empty.bool_or(context(eval).behaviour().glob_allows_empty)?;
    search(call, [include, exclude], wanted, allow_empty, eval)
}

fn subpackages<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let [include, exclude, allow_empty] = call.bind(["=include", "=exclude?", "=allow_empty?"])?;
    let allow_empty = allow_empty.bool_or(false)?;
    let patterns = [include, exclude];
    search(call, patterns, Wanted::Subpackages, allow_empty, eval)
}

fn search<'v>(
    call: &Call<'v, '_>,
    [include, exclude]: [Argument; 2],
    wanted: Wanted,
    allow_empty: bool,
    eval: &Evaluator,
) -> Outcome<Value<'v>> {
    let package = &mut *outside_macros(call, eval)?;
    let patterns = (&include.strings()?[..], &exclude.strings()?[..]);
    let found = glob::glob(
        &package.files,
        &package.id.path,
        patterns,
        wanted,
        allow_empty,
        &mut package.folders_read,
    );
    let mut found = found.map_err(|error| error.context(format_args!("`{}`", call.function)))?;
    if found
        .iter()
        .any(|it| it.contains(char::REPLACEMENT_CHARACTER))
    {
        assume_unchecked("a file name that is not UTF-8");
    }
    if context(eval).interpreter.options.keeps_globs {
        package.globs.push(found.clone());
        (package.glob_patterns).extend(patterns.0.iter().map(ToString::to_string));
    }
    // Otherwise such a name would read as a repository's.
    for path in found.iter_mut().filter(|path| path.starts_with('@')) {
        path.insert(0, ':');
    }
    found.sort();
    let paths = found.iter().map(|path| string(call.heap, path));
    Ok(call.heap.alloc(AllocList(paths)))
}

/// Converts and checks an argument as if it were an attribute.
fn converted<'v>(
    call: &Call<'v, '_>,
    argument: Argument<'v, '_>,
    kind: AttrType,
    package: &PackageBuilder,
    eval: &Evaluator,
) -> Outcome<AttrValue> {
    let Some(argument) = argument.some() else {
        return Ok(kind.zero());
    };
    let workspace = context(eval).workspace();
    let in_argument = |error: Diagnostic| {
        error.context(format_args!("`{}` of `{}`", argument.name(), call.function))
    };
    let converter = package.converter(workspace, call.heap);
    let mut value = (converter.value(kind, argument.value())).map_err(in_argument)?;
    if argument.name().ends_with("visibility") {
        check_visibility(&mut value, &workspace.behaviour).map_err(in_argument)?;
    }
    Ok(value)
}

fn package<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let arguments = call.named_only()?;
    let mut package = outside_macros(call, eval)?;
    if std::mem::replace(&mut package.has_called_package, true) {
        bail!("`package` can be called only once in a BUILD file");
    }
    if arguments.is_empty() {
        bail!("`package` needs at least one argument");
    }
    let home = package.id.path.clone();
    for (name, value) in arguments {
        let name = name.as_str();
        (package.set_default(name, value, &home, context(eval).workspace(), call.heap))
            .map_err(|error| error.context("`package`"))?;
    }
    Ok(Value::new_none())
}

fn package_default_visibility<'v>(
    call: &Call<'v, '_>,
    eval: &mut Evaluator<'v, '_, '_>,
) -> Outcome<Value<'v>> {
    call.bind([])?;
    let package = context(eval).package_for(call.function)?;
    let labels = package.default_visibility.clone();
    let visibility = with_package(labels, &package.id, context(eval).behaviour());
    Ok(to_starlark(&visibility, Form::Typed, call.heap))
}

fn licenses<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let kind = match call.function {
        "licenses" => AttrType::License,
        _ => AttrType::Distribs,
    };
    let [strings] = call.bind(["/license_strings"])?;
    let mut package = outside_macros(call, eval)?;
    let value = converted(call, strings, kind, &package, eval)?;
    if kind == AttrType::License {
        package.licenses = Some(value);
    }
    Ok(Value::new_none())
}

fn exports_files<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let [srcs, visibility, licenses] = call.bind(["srcs", "visibility?", "licenses?"])?;
    let mut package = context(eval).package_for(call.function)?;
    let visibility = match visibility.some() {
        Some(_) => converted(call, visibility, LABELS, &package, eval)?.labels(),
        None => vec![Label::main("visibility", "public")],
    };
    converted(call, licenses, AttrType::License, &package, eval)?;
    for name in srcs.strings()? {
        check_name(&name)
            .map_err(|error| failure!("`exports_files`: invalid file name `{name}`: {error}"))?;
        package.check_boundary(&name)?;
        match package.others.get(&name) {
            Some(Other::Exported(earlier)) if !is_same_plain_visibility(earlier, &visibility) => {
                bail!("`{name}` is exported twice, with two visibilities");
            }
            Some(Other::Source | Other::Exported(_)) => {}
            _ => package
                .check_free(&name)
                .map_err(|error| error.context("`exports_files`"))?,
        }
        let exported = Other::Exported(visibility.clone());
        package.others.insert(name, exported);
    }
    Ok(Value::new_none())
}

/// Bazel lets a file be exported again only if it is public both times, or private both times.
fn is_same_plain_visibility(earlier: &[Label], later: &[Label]) -> bool {
    let is_public = |it: &Label| matches!(Grant::of(it), Grant::Packages(PackageSpec::Public));
    let is_private = |it: &Label| matches!(Grant::of(it), Grant::Packages(PackageSpec::Private));
    (earlier.iter().any(is_public) && later.iter().any(is_public))
        || earlier.iter().chain(later).all(is_private)
}

fn package_group<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let [name, packages, includes] = call.bind(["=name", "=packages?", "=includes?"])?;
    let context = context(eval);
    let mut package = context.package_for(call.function)?;
    let mut group = PackageGroup {
        packages: Vec::new(),
        excluded: Vec::new(),
        includes: Vec::new(),
        site: None,
        stack: call_stack(&package.running_macros, eval),
    };
    let specs = packages.strings()?;
    for spec in specs.iter().filter(|spec| !has_unknown_marker(spec)) {
        if spec.contains('@') && !context.behaviour().groups_name_repositories {
            bail!(
                "in this Bazel, `package_group` cannot name another repository, as `{spec}` does"
            );
        }
        let labels = package.labels(context.workspace());
        match spec.strip_prefix('-') {
            Some(excluded) => group.excluded.push(labels.package_spec(excluded)?),
            None => group.packages.push(labels.package_spec(spec)?),
        }
    }
    group.includes = converted(call, includes, LABELS, &package, eval)?.labels();
    let group = Other::Group(group, outermost_call(eval));
    add_group(&mut package, name, group)
}

fn environment_group<'v>(
    call: &Call<'v, '_>,
    eval: &mut Evaluator<'v, '_, '_>,
) -> Outcome<Value<'v>> {
    let [name, environments, defaults] = call.bind(["=name", "=environments", "=defaults"])?;
    let mut package = outside_macros(call, eval)?;
    let group = EnvironmentGroup {
        environments: converted(call, environments, LABELS, &package, eval)?.labels(),
        defaults: converted(call, defaults, LABELS, &package, eval)?.labels(),
        site: None,
        stack: call_stack(&package.running_macros, eval),
    };
    let group = Other::EnvironmentGroup(group, outermost_call(eval));
    add_group(&mut package, name, group)
}

fn add_group<'v>(package: &mut PackageBuilder, name: Argument, group: Other) -> Outcome<Value<'v>> {
    let name = decode(name.str()?).into_owned();
    check_name(&name).map_err(|error| failure!("invalid target name `{name}`: {error}"))?;
    package.check_free(&name)?;
    package.others.insert(name, group);
    Ok(Value::new_none())
}

/// `visibility()`, which says what may load a .bzl file.
pub(crate) fn visibility<'v>(
    call: &Call<'v, '_>,
    eval: &mut Evaluator<'v, '_, '_>,
) -> Outcome<Value<'v>> {
    let [value] = call.bind(["/value"])?;
    let context = context(eval);
    if !context.is_loading_bzl() || eval.call_stack_count() > 2 {
        bail!("`visibility` can be called only at the top level of a .bzl file");
    }
    let texts = match value.value().unpack_str() {
        Some(only) => vec![only.to_owned()],
        None if Unknown::from_value(value.value()).is_some() => vec!["public".to_owned()],
        None => value.strings()?,
    };
    let labels = context.labels_of(&context.source);
    let specs = texts.iter().map(|text| labels.package_spec(text));
    let specs = specs.collect::<Result<_, _>>()?;
    if let Running::Bzl { visibility } = &mut *context.running.borrow_mut()
        && visibility.replace(specs).is_some()
    {
        bail!("`visibility` can be called only once in a file");
    }
    Ok(Value::new_none())
}

//! After a fetch, a change to the modules affects only the users of what really differs.

use super::{Project, assert_has};
use crate::sandbox::Run;

const RULES: &str = "user = rule(lambda ctx: [], toolchains = [Label('//:type')])";

fn project() -> Project {
    let project = Project::new(
        "bazel_dep(name = 'lib', version = '1')\nbazel_dep(name = 'other', version = '1')
bazel_dep(name = 'rules', version = '1')\nbazel_dep(name = 'chain', version = '1')",
    );
    let add =
        |module: &str, declarations, files: &[_]| project.registry.add(module, declarations, files);
    for (version, text) in [("1", "old"), ("2", "new")] {
        let build = "exports_files(['edited', 'same'])";
        let files = [("BUILD", build), ("edited", text), ("same", "")];
        add(&format!("lib@{version}"), "", &files);
        let build = "toolchain(name = 't', toolchain_type = '@rules//:type', toolchain = 'tool')";
        let declarations =
            "bazel_dep(name = 'rules', version = '1')\nregister_toolchains('//:all')";
        add(
            &format!("chain@{version}"),
            declarations,
            &[("BUILD", build), ("tool", text)],
        );
    }
    let alias = "alias(name = 'other', actual = '@lib//:edited')";
    add(
        "other@1",
        "bazel_dep(name = 'lib', version = '1')",
        &[("BUILD", alias)],
    );
    add(
        "rules@1",
        "",
        &[
            ("BUILD", "toolchain_type(name = 'type')"),
            ("defs.bzl", RULES),
        ],
    );
    project.write(
        "BUILD",
        "load('@rules//:defs.bzl', 'user')\nuser(name = 'compiled')
[filegroup(name = it, srcs = ['@lib//:' + it]) for it in ['edited', 'same']]
filegroup(name = 'indirect', srcs = ['@other'])",
    );
    project.checkout.commit();
    project
}

#[test]
fn a_new_version_reaches_the_users_of_the_files_and_toolchains_that_differ() {
    let project = project();
    for (module, targets) in [
        ("lib", "//:edited\n//:indirect\n"),
        ("chain", "//:compiled\n"),
    ] {
        let [old, new] = [1, 2].map(|version| format!("'{module}', version = '{version}'"));
        project.checkout.edit("MODULE.bazel", &old, &new);
        assert_eq!(
            Run::of(&mut project.fetch_command("affected --fetch")).success(),
            targets
        );
        assert_eq!(project.run("affected").success(), targets);
        project.checkout.commit();
    }
    project.write("MODULE.bazel.lock", r#"{"lockFileVersion": 26}"#);
    assert_eq!(project.run("affected").success(), "");
}

#[test]
fn every_module_counts_if_only_one_revision_is_resolved() {
    let project = project();
    (project.checkout).edit(
        "MODULE.bazel",
        "'lib', version = '1'",
        "'lib', version = '2'",
    );
    project.fetch("--deps").success();
    let run = project.run("affected");
    assert_has(&run.stderr, "`--fetch` resolves both");
    assert_eq!(run.success().lines().count(), 4);
}

#[test]
fn a_generated_toolchain_is_followed_into_a_repository_that_the_workspace_makes() {
    let project = Project::new(
        "make = use_repo_rule('//:make.bzl', 'make')
make(name = 'sdk', build = \"filegroup(name = 'kit', srcs = ['@//:' + 'runtime'])\")
make(name = 'chains', build = \"toolchain(name = 't', toolchain_type = '@//:type', toolchain = '@sdk//:kit')\")
register_toolchains('@chains//:all')",
    );
    project.write(
        "make.bzl",
        "make = repository_rule(lambda ctx: ctx.file('BUILD', ctx.attr.build), attrs = {'build': attr.string()})",
    );
    project.write("defs.bzl", RULES);
    project.write(
        "BUILD",
        "load(':defs.bzl', 'user')\nuser(name = 'compiled')\ntoolchain_type(name = 'type')
filegroup(name = 'runtime', tags = ['old'])",
    );
    project.checkout.commit();
    project.checkout.edit("BUILD", "old", "new");
    let list = Run::of(&mut project.fetch_command("affected --fetch")).success();
    assert_has(&list, "//:compiled");
}

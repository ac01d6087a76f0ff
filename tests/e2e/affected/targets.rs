//! Changes within the main repository, where everything is known.

use super::{assert_edits, workspace};
use crate::checkout::Checkout;

const PUBLIC: &str = "package(default_visibility = ['//visibility:public'])\n";

#[test]
fn files_reach_the_targets_that_use_them() {
    let build = format!(
        "{PUBLIC}
exports_files(['plain.txt', 'odd náme.txt', 'link.txt', 'tree'])
filegroup(name = 'globbed', srcs = glob(['g/**']))
filegroup(name = 'through', srcs = ['linked/inner.txt'])
genrule(name = 'gen', outs = ['made.txt'], tools = ['tool.sh'], cmd = '')
filegroup(name = 'g', srcs = ['plain.txt'])"
    );
    let files = [
        "a/plain.txt",
        "a/odd náme.txt",
        "a/g/1",
        "a/g/deep/2",
        "a/tree/x",
        "a/tool.sh",
        "notes/one",
        "notes/two",
        "more/inner.txt",
    ];
    let files: Vec<_> = files
        .iter()
        .map(|name| (*name, ""))
        .chain([("a/BUILD", &*build)])
        .collect();
    let checkout = workspace(
        &files,
        &[
            ("folder", "//a:tree"),
            ("glob", "//a:globbed"),
            ("link", "//a:link.txt"),
            ("made", "//a:made.txt"),
            ("odd", "//a:odd náme.txt"),
            ("plain", "//a:g"),
            ("through", "//a:through"),
        ],
    );
    checkout.shell("ln -s ../notes/one a/link.txt; ln -s ../more a/linked");
    checkout.commit();
    assert_edits(
        &checkout,
        &[
            ("echo x > a/plain.txt", "plain"),
            ("rm a/plain.txt", "plain"),
            ("echo x > 'a/odd náme.txt'", "odd"),
            ("echo x > notes/two; touch a/unused", ""),
            ("touch a/g/3", "glob"),
            ("git mv a/g/1 a/g/4", "glob"),
            ("touch a/g/deep/BUILD", "glob"),
            ("touch a/tree/new", "folder"),
            ("chmod +x a/tool.sh", "made"),
            ("echo x > notes/one", "link"),
            ("ln -sf ../notes/two a/link.txt", "link"),
            ("echo x > more/inner.txt", "through"),
            ("sed -i s/made.txt/other.txt/ a/BUILD", "made"),
            ("sed -i \"s/'link.txt', //\" a/BUILD", "link"),
            ("rm a/BUILD", "folder glob link made odd plain through"),
        ],
    );
}

#[test]
fn a_submodule_counts_whole() {
    let inner = Checkout::new(&[("BUILD", "exports_files(['f'])"), ("f", "")]);
    let checkout = workspace(&[], &[("sub", "//sub:f")]);
    checkout.git(&format!("submodule add {} sub", inner.0.root));
    checkout.commit();
    checkout.0.write("sub/f", "edited");
    assert_eq!(checkout.bzlgen("affected --tests").success(), "//t:sub\n");
    checkout.git("-C sub commit --all --message=edit");
    checkout.commit();
    assert_eq!(
        checkout.bzlgen("affected --tests HEAD~..HEAD").success(),
        "//t:sub\n"
    );
}

const CODE: &str = r#"
load(":text.bzl", "heading")

OPTIONS = {}

def _register(name):
    OPTIONS[name] = True

_FAST = _register("fast")

def _lib(ctx):
    """Joins files."""
    return [heading("lib"), OPTIONS]

def _other(ctx):
    return ["other"]

def _visit(target, ctx):
    return ["visit"]

def _switch(settings, attr):
    return {"//r:flag": "on"}

def _tool(name):
    return Label("//r:computed.txt")

visitor = aspect(_visit, attrs = {"_a": attr.label(default = "//r:aspect.txt", allow_files = True)})
switch = transition(implementation = _switch, inputs = [], outputs = ["//r:flag"])
lib = rule(_lib, attrs = {"_p": attr.label(default = "//r:private.txt", allow_files = True), "n": attr.int()})
other = rule(_other, attrs = {"_c": attr.label(default = _tool, allow_files = True)})
visiting = rule(_other, attrs = {"of": attr.label(aspects = [visitor])})
switching = rule(_other, cfg = switch)
flag = rule(_other, build_setting = config.string(flag = True))

def wrapped(name):
    size = 1
    lib(name = name, n = size)
"#;

#[test]
fn code_reaches_the_rules_that_use_it_and_macros_only_what_differs() {
    let build = format!(
        "load(':r.bzl', 'flag', 'lib', 'other', 'switching', 'visiting', 'wrapped')\n{PUBLIC}
lib(name = 'lib')
wrapped(name = 'wrapped')
other(name = 'other')
visiting(name = 'visiting', of = ':other')
switching(name = 'switching')
flag(name = 'flag', build_setting_default = 'off')
config_setting(name = 'on', flag_values = {{':flag': 'on'}})
filegroup(name = 'choice', srcs = select({{':on': [], '//conditions:default': []}}))"
    );
    let text = "def heading(text):\n    return '= ' + text\n\ndef unused():\n    return 1\n";
    let checkout = workspace(
        &[("r/BUILD", &build), ("r/r.bzl", CODE), ("r/text.bzl", text)],
        &[
            ("choice", "//r:choice"),
            ("lib", "//r:lib"),
            ("other", "//r:other"),
            ("switching", "//r:switching"),
            ("visiting", "//r:visiting"),
            ("wrapped", "//r:wrapped"),
        ],
    );
    assert_edits(
        &checkout,
        &[
            (
                "sed -i -e '1i # A remark.' -e 's/Joins/Merges/' -e \"s/\\\"other\\\"/'other'/\" r/r.bzl",
                "",
            ),
            ("sed -i 's/$/\\r/' r/r.bzl r/BUILD", ""),
            (
                "sed -i 's/size/count/' r/r.bzl; sed -i 's/return 1/return 2/' r/text.bzl",
                "",
            ),
            ("sed -i 's/size = 1/size = 2/' r/r.bzl", "wrapped"),
            ("sed -i 's/= /== /' r/text.bzl", "lib wrapped"),
            ("sed -i 's/fast/slow/' r/r.bzl", "lib wrapped"),
            (
                "sed -i 's/attr.int()/attr.int(default = 3)/' r/r.bzl",
                "lib wrapped",
            ),
            ("sed -i 's/\"visit\"/1/' r/r.bzl", "visiting"),
            ("sed -i 's/\"on\"/\"off\"/' r/r.bzl", "switching"),
            ("touch r/private.txt", "lib wrapped"),
            ("touch r/aspect.txt", "visiting"),
            ("touch r/computed.txt", "other switching visiting"),
            ("sed -i \"s/'off'/'on'/\" r/BUILD", "choice switching"),
            (
                "sed -i 's/^package(/&features = [\"x\"], /' r/BUILD",
                "choice lib other switching visiting wrapped",
            ),
            ("sed -i \"/name = 'lib'/d\" r/BUILD", "lib"),
        ],
    );
}

#[test]
fn visibility_reaches_only_those_who_gain_or_lose_it() {
    let groups = "package_group(name = 'outer', includes = [':inner'])\npackage_group(name = 'inner', packages = ['//t', '//u'])";
    let lib = "package(default_visibility = ['//t:__pkg__'])
filegroup(name = 'default')
filegroup(name = 'grouped', visibility = ['//g:outer'])
exports_files(['file'], ['//t:__subpackages__'])";
    let checkout = workspace(
        &[
            ("g/BUILD", groups),
            ("lib/BUILD", lib),
            (
                "u/BUILD",
                "filegroup(name = 'u', srcs = ['//lib:grouped'], visibility = ['//t:__pkg__'])",
            ),
        ],
        &[
            ("default", "//lib:default"),
            ("file", "//lib:file"),
            ("grouped", "//lib:grouped"),
            ("u", "//u"),
        ],
    );
    assert_edits(
        &checkout,
        &[
            ("sed -i 's|//t:__pkg__|//visibility:public|' lib/BUILD", ""),
            ("sed -i 's|//t:__pkg__|//u:__pkg__|' lib/BUILD", "default"),
            (
                "sed -i 's|//t:__subpackages__|//visibility:private|' lib/BUILD",
                "file",
            ),
            ("sed -i \"s|, '//u'||\" g/BUILD", "u"),
            ("sed -i \"s|'//u'|'//u', '//v'|\" g/BUILD", ""),
            ("sed -i \"s|'//u'|'//u', '-//t'|\" g/BUILD", "grouped"),
            ("sed -i 2d g/BUILD", "grouped u"),
            (
                "sed -i \"s|'//t:__pkg__'|&, ':no_group'|\" lib/BUILD",
                "default",
            ),
        ],
    );
}

#[test]
fn toolchains_reach_the_rules_of_their_type_and_flags_reach_everything() {
    let rules = "def _impl(ctx):\n    pass\nuser = rule(_impl, toolchains = ['//k:type'])
grouped = rule(_impl, exec_groups = {'g': exec_group(toolchains = ['//k:other_type'])})";
    let build = format!(
        "load(':k.bzl', 'grouped', 'user')\n{PUBLIC}
toolchain_type(name = 'type')
toolchain_type(name = 'other_type')
alias(name = 'old_name', actual = ':other_type')
filegroup(name = 'impl', srcs = ['compiler'])
toolchain(name = 'first', toolchain_type = ':type', toolchain = ':impl')
toolchain(name = 'second', toolchain_type = ':old_name', toolchain = 'linker')
toolchain(name = 'spare', toolchain_type = ':type', toolchain = 'spare_impl')
platform(name = 'board', exec_properties = {{'a': 'b'}})
label_flag(name = 'choice', build_setting_default = 'usual')
user(name = 'user')
grouped(name = 'grouped')"
    );
    let checkout = workspace(
        &[
            ("k/k.bzl", rules),
            ("k/BUILD", &build),
            (
                "MODULE.bazel",
                "register_toolchains('//k:first', '//k:second')\n",
            ),
            (
                ".bazelrc",
                "build:arm --platforms=//k:board --//k:choice=//k:unusual\nbuild --workspace_status_command=tools/status\ntry-import %workspace%/more.rc\n",
            ),
            (
                "bzlgen.toml",
                "[affected]\neverything = ['docker']\nnothing = ['k/compiler.md', 'docker/*.md']",
            ),
        ],
        &[
            ("choice", "//k:choice"),
            ("grouped", "//k:grouped"),
            ("ignored", "//k:compiler.md"),
            ("user", "//k:user"),
        ],
    );
    assert_edits(
        &checkout,
        &[
            ("touch k/compiler", "user"),
            ("touch k/linker", "grouped"),
            ("sed -i /spare_impl/d k/BUILD", "user"),
            (
                "echo \"register_toolchains('//k:spare')\" >> MODULE.bazel",
                "user",
            ),
            ("sed -i \"s|, '//k:second'||\" MODULE.bazel", "grouped"),
            ("sed -i \"/name = 'first'/d\" k/BUILD", "*"),
            (
                "echo \"register_execution_platforms('//k:board')\" >> MODULE.bazel",
                "*",
            ),
            ("sed -i \"s/'b'/'c'/\" k/BUILD", "*"),
            ("touch k/unusual", "choice"),
            ("sed -i /label_flag/d k/BUILD", "*"),
            ("echo '# A remark.' >> .bazelrc", ""),
            ("echo 'test --test_env=A=1' > more.rc", "*"),
            ("mkdir tools; touch tools/status", "*"),
            ("echo 9.0.1 > .bazelversion", "*"),
            ("mkdir docker; touch docker/Dockerfile", "*"),
            ("mkdir docker; touch docker/README.md k/compiler.md", ""),
        ],
    );
}

#[test]
fn a_manual_test_counts_only_where_a_suite_runs_it() {
    let build = "load('//t:check.bzl', 'check_test')
[check_test(name = name, tags = ['manual'], data = ['f']) for name in ['listed', 'unlisted']]
test_suite(name = 'suite', tests = [':listed'])";
    assert_edits(
        &workspace(&[("m/BUILD", build)], &[]),
        &[
            ("touch m/f", "//m:listed"),
            (
                "sed -i \"s/':listed'/&, ':unlisted', '\\/\\/t:idle'/\" m/BUILD",
                "//m:unlisted",
            ),
        ],
    );
}

#[test]
fn a_suite_that_is_no_longer_manual_brings_its_manual_tests() {
    let build = "load('//t:check.bzl', 'check_test')
check_test(name = 'listed', tags = ['manual'])
test_suite(name = 'suite', tests = [':listed'], tags = ['manual'])";
    let checkout = workspace(&[("s/BUILD", build)], &[]);
    assert_edits(
        &checkout,
        &[("sed -i \"/^test_suite/s/'manual'//\" s/BUILD", "//s:listed")],
    );
}

#[test]
fn a_suite_may_gain_a_test_that_a_negative_pattern_has_removed() {
    let checkout = workspace(&[("s/BUILD", "test_suite(name = 's')")], &[]);
    checkout.edit("s/BUILD", "'s'", "'s', tests = ['//t:idle']");
    for (patterns, tests) in [
        ("//...", ""),
        ("//... -//t/... //s", "//t:idle\n"),
        ("//... -//t:idle //s", "//t:idle\n"),
    ] {
        let run = checkout.bzlgen(&format!("affected --tests -- {patterns}"));
        assert_eq!(run.success(), tests, "{patterns}");
    }
}

#[test]
fn aspects_and_platforms_may_be_named_from_afar() {
    let code = "def _impl(a, b = None):\n    pass
lint = aspect(_impl, attrs = {'_c': attr.label(default = '//k:config')})
cross = rule(_impl, attrs = {'platform': attr.string()})";
    let build = format!(
        "load(':k.bzl', 'cross')\n{PUBLIC}cross(name = 'cross', platform = '//k:named')
platform(name = 'named', exec_properties = {{'n': '1'}})
platform(name = 'mapped', exec_properties = {{'m': '1'}}, flags = ['--//k:flag=//k:value'])"
    );
    let checkout = workspace(
        &[
            ("k/k.bzl", code),
            ("k/BUILD", &build),
            ("BUILD", "platform(name = 'root')"),
            ("p/BUILD", "platform(name = 'a')\nplatform(name = 'b')"),
            ("MODULE.bazel", "register_execution_platforms('//p:all')"),
            (
                ".bazelrc",
                "build --aspects=//k:k.bzl%lint --platforms=:root",
            ),
            ("platform_mappings", "flags:\n  --cpu=k8\n    //k:mapped\n"),
        ],
        &[("cross", "//k:cross")],
    );
    assert_edits(
        &checkout,
        &[
            ("touch k/config", "*"),
            ("sed -i \"s/'n'/'o'/\" k/BUILD", "cross"),
            ("sed -i \"s/'m'/'o'/\" k/BUILD", "*"),
            ("touch k/value", "*"),
            ("sed -i \"s/)/, tags = ['t'])/\" BUILD", "*"),
            ("sed -i 1d p/BUILD", "*"),
            ("touch k/other", ""),
        ],
    );
    checkout.shell("rm p/BUILD");
    assert!(
        checkout
            .bzlgen("affected --files p/BUILD")
            .success()
            .contains("//t:idle")
    );
}

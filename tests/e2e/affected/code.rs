//! Code and values that reach a target by other ways than its attributes.

use super::{assert_edits, workspace};

const PUBLIC: &str = "package(default_visibility = ['//visibility:public'])\n";

const FRAME: &str = r#"
def check(name, impl):
    def _run(ctx):
        return [AnalysisTestResultInfo(success = impl(ctx), message = "")]
    testing.analysis_test(name, _run)
"#;
const CASES: &str = r#"
load(":frame.bzl", "check")
load("@far//:defs.bzl", "suite")

def _sum(ctx):
    return 1 + 1 == 2

def _size(ctx):
    return len("abc") == 3

def _declare(name):
    native.filegroup(name = name, srcs = ["//lib:f"])

def sums():
    check("sum", _sum)

def sizes():
    check("size", _size)

def unseen():
    suite(name = "suite", tests = [_declare])
"#;

#[test]
fn a_function_that_is_passed_on_is_part_of_the_target() {
    let checkout = workspace(
        &[
            ("MODULE.bazel", "bazel_dep(name = 'far')"),
            ("c/frame.bzl", FRAME),
            ("c/cases.bzl", CASES),
            (
                "c/BUILD",
                "load(':cases.bzl', 'sizes', 'sums')\nsums()\nsizes()",
            ),
            ("u/BUILD", "load('//c:cases.bzl', 'unseen')\nunseen()"),
            ("lib/BUILD", "exports_files(['f'])"),
        ],
        &[],
    );
    assert_edits(
        &checkout,
        &[
            ("sed -i 's/== 2/== 4/' c/cases.bzl", "//c:sum"),
            ("sed -i 's/abc/ab/' c/cases.bzl", "//c:size"),
            (
                "sed -i 's/message = \"/&x/' c/frame.bzl",
                "//c:size //c:sum",
            ),
            ("sed -i 's/srcs/data/' c/cases.bzl", "//u:all"),
            ("touch lib/f", "//u:all"),
            ("sed -i '1i # A remark.' c/cases.bzl", ""),
        ],
    );
}

const VALUES: &str = r#"
OPTIONS = []
TABLE = {"options": OPTIONS, "other": "apart"}
TABLE["options"].append("one")

def _step():
    return "first"

STEPS = []
HOOKS = {"steps": STEPS}
HOOKS["steps"].append(_step)

WORD = "LATIN"
_FLAGS = "//flags"

def _switch(settings, attr):
    return {_FLAGS + ":out": settings[_FLAGS + ":in"], "//command_line_option:platforms": "//k" + ":board"}

switch = transition(implementation = _switch, inputs = [_FLAGS + ":in"], outputs = [_FLAGS + ":out", "//command_line_option:platforms"])
data = rule(lambda ctx: [OPTIONS, WORD])
hooked = rule(lambda ctx: [step() for step in STEPS])
switching = rule(lambda ctx: [], cfg = switch)
grouped = rule(lambda ctx: [], exec_groups = {"g": exec_group(toolchains = [Label("type")])})
flag = rule(lambda ctx: [], build_setting = config.string(flag = True))
"#;

#[test]
fn values_are_compared_by_value_and_definitions_give_their_labels() {
    let kinds = ["data", "grouped", "hooked", "switching"];
    let calls = kinds.map(|kind| format!("load(':r.bzl', '{kind}')\n{kind}(name = '{kind}')\n"));
    let build = format!(
        "{PUBLIC}{}toolchain_type(name = 'type')
toolchain(name = 'chain', toolchain_type = ':type', toolchain = 'compiler')",
        calls.concat()
    );
    let flags = "load('//r:r.bzl', 'flag')
flag(name = 'in', build_setting_default = 'a')\nflag(name = 'out', build_setting_default = '')
flag(name = 'flags', build_setting_default = 'b')";
    let labels = kinds.map(|kind| format!("//r:{kind}"));
    let tests = Vec::from_iter(kinds.into_iter().zip(labels.iter().map(String::as_str)));
    let checkout = workspace(
        &[
            ("r/r.bzl", VALUES),
            ("r/BUILD", &build),
            ("flags/BUILD", flags),
            ("k/BUILD", "platform(name = 'board', tags = ['x'])"),
        ],
        &tests,
    );
    checkout.shell("sed -i 's/LATIN/\\xe9/' r/r.bzl");
    checkout.commit();
    assert_edits(
        &checkout,
        &[
            ("sed -i s/one/two/ r/r.bzl", "data"),
            ("sed -i 's/\"one\"/\"o\" + \"ne\"/' r/r.bzl", ""),
            ("sed -i s/apart/aside/ r/r.bzl", ""),
            ("sed -i 's/\\xe9/\\xe8/' r/r.bzl", "data"),
            ("sed -i s/first/second/ r/r.bzl", "hooked"),
            ("sed -i \"s/'a'/'c'/\" flags/BUILD", "switching"),
            ("sed -i \"s/'x'/'y'/\" k/BUILD", "switching"),
            ("touch r/compiler", "grouped"),
        ],
    );
}

#[test]
fn a_query_sees_visibility_and_a_dot_is_the_packages_folder() {
    let query = format!("{PUBLIC}genquery(name = 'q', expression = '//lib', scope = ['//lib'])");
    let checkout = workspace(
        &[
            ("q/BUILD", &query),
            ("lib/BUILD", &format!("{PUBLIC}filegroup(name = 'lib')")),
            (
                "d/BUILD",
                &format!("{PUBLIC}filegroup(name = 'd', srcs = ['.'])"),
            ),
        ],
        &[("folder", "//d"), ("lib", "//lib"), ("query", "//q")],
    );
    assert_edits(
        &checkout,
        &[
            (
                "sed -i 's|visibility:public|:__subpackages__|' lib/BUILD",
                "query",
            ),
            ("touch d/new", "folder"),
        ],
    );
}

const BRANCHES: &str = r#"
load("//t:check.bzl", "check_test")
load("@far//:config.bzl", "FLAG")

EXTRA = ["//lib:constant"]

def _one(name, data):
    check_test(name = name, data = data)

def conditional(data):
    check_test(name = "c", data = data) if FLAG else None

def short(data):
    FLAG and _one("s", data)

def inner(data):
    def declare(is_wanted):
        if is_wanted:
            _one("i", data)
    declare(FLAG)

def _maybe(is_wanted, data):
    if is_wanted:
        _one("t", data)

TABLE = {"key": _maybe}

def table(data):
    chosen = TABLE["key"]
    chosen(FLAG, data)

def more(name):
    data = []
    if FLAG:
        data = EXTRA + [":" + name + "_helper"] + native.glob(["*.data"])
    check_test(name = name, data = data)
"#;

#[test]
fn every_form_of_a_branch_on_an_unknown_counts() {
    let mut files = vec![
        ("MODULE.bazel".to_owned(), "bazel_dep(name = 'far')".to_owned()),
        ("lib/BUILD".to_owned(), "exports_files(['constant', 'f', 'g'])".to_owned()),
        ("lib/m.bzl".to_owned(), BRANCHES.to_owned()),
        (
            "m/BUILD".to_owned(),
            "load('//lib:m.bzl', 'more')\nmore('m')\nfilegroup(name = 'm_helper', srcs = ['//lib:g'])
filegroup(name = 'all_data', srcs = ['a.data'])"
                .to_owned(),
        ),
    ];
    for form in ["conditional", "inner", "short", "table"] {
        let build = format!("load('//lib:m.bzl', '{form}')\n{form}(['//lib:f'])");
        files.push((format!("{form}/BUILD"), build));
    }
    let files = Vec::from_iter(files.iter().map(|(path, text)| (&**path, &**text)));
    assert_edits(
        &workspace(&files, &[]),
        &[
            (
                "touch lib/f",
                "//conditional:all //inner:all //short:all //table:all",
            ),
            ("touch lib/constant", "//m:m"),
            ("touch lib/g", "//m:m"),
            ("touch m/a.data", "//m:m"),
        ],
    );
}

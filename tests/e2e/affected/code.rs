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
    let tests: Vec<_> = kinds
        .into_iter()
        .zip(labels.iter().map(String::as_str))
        .collect();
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
    let files: Vec<_> = files
        .iter()
        .map(|(path, text)| (&**path, &**text))
        .collect();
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

const CAPTURES: &str = r#"
load(":frame.bzl", "check")

def counted(name, items):
    check(name, lambda ctx: len(items) == 1)

def globbed(name):
    counted(name, native.glob(["*.txt"]))

def last(name):
    counted(name, native.existing_rules())

def versioned(name):
    counted(name, native.module_version())

def add(items, item):
    items.append(item)
"#;

#[test]
fn a_function_that_is_passed_on_holds_the_values_that_it_captured() {
    let load = "load('//c:m.bzl', 'add', 'counted', 'globbed', 'last', 'versioned')\n";
    let lists = "ONE = []\nTWO = []\nALIAS = ONE\nALIAS.append('x')\nadd(TWO, 'y')
counted('one', ONE)\ncounted('two', TWO)\n";
    let checkout = workspace(
        &[
            ("MODULE.bazel", "module(version = '1')"),
            ("c/frame.bzl", FRAME),
            ("c/m.bzl", CAPTURES),
            ("c/BUILD", &format!("{load}{lists}")),
            (
                "d/BUILD",
                &format!("{load}last('l')\nglobbed('g')\nversioned('v')\n"),
            ),
            ("d/a.txt", ""),
        ],
        &[],
    );
    assert_edits(
        &checkout,
        &[
            ("sed -i /ALIAS.append/d c/BUILD", "//c:one"),
            ("sed -i /^add/d c/BUILD", "//c:two"),
            ("touch d/b.txt", "//d:g"),
            ("sed -i '1a filegroup(name = \"f\")' d/BUILD", "//d:l"),
            ("sed -i s/1/2/ MODULE.bazel", "//d:v"),
            ("mv c/BUILD c/BUILD.bazel", "//c:one //c:two"),
        ],
    );
}

const MUTATED: &str = r#"
def _sized(items):
    size = len(items)
    return lambda ctx: size

EARLY = ["a"]
early = rule(_sized(EARLY))
EARLY.append("b")

def _first():
    return "first"

def _second():
    return "second"

STEPS = []
getattr(STEPS, "append")(_first)
fetched = rule(lambda ctx: STEPS)

def _register(step, steps = []):
    steps.append(step)
    return steps

_register(_second)
registered = rule(lambda ctx: _register)
"#;

#[test]
fn a_value_may_be_changed_in_place_in_any_way() {
    let build = "load(':r.bzl', 'early', 'fetched', 'registered')
early(name = 'early')\nfetched(name = 'fetched')\nregistered(name = 'registered')";
    let tests = [
        ("early", "//r:early"),
        ("fetched", "//r:fetched"),
        ("registered", "//r:registered"),
    ];
    assert_edits(
        &workspace(&[("r/r.bzl", MUTATED), ("r/BUILD", build)], &tests),
        &[
            (
                r#"sed -i '/EARLY.append/d; s/\["a"\]/["a", "b"]/' r/r.bzl"#,
                "early",
            ),
            (r#"sed -i 's/"first"/"1"/' r/r.bzl"#, "fetched"),
            (r#"sed -i 's/"second"/"2"/' r/r.bzl"#, "registered"),
        ],
    );
}

#[test]
fn code_that_is_passed_to_a_stub_or_in_an_attribute_counts() {
    let code = r#"
load("@far//:defs.bzl", "plain", "stubbed")

def _body(env):
    return "body"

def _default(name):
    return "//lib:default"

def with_function():
    stubbed(name = "case", impl = _body)

def with_attribute():
    plain(name = "tooled", attrs = {"_tool": attr.label(default = _default)})
"#;
    let checkout = workspace(
        &[
            ("MODULE.bazel", "bazel_dep(name = 'far')"),
            ("bzlgen.toml", "[stubs]\n'@far//:defs.bzl' = 'c/stub.bzl'"),
            (
                "c/stub.bzl",
                "stubbed = unexpanded_rule('@far//:defs.bzl%stubbed')",
            ),
            ("c/m.bzl", code),
            (
                "c/BUILD",
                "load(':m.bzl', 'with_function')\nwith_function()",
            ),
            (
                "d/BUILD",
                "load('//c:m.bzl', 'with_attribute')\nwith_attribute()",
            ),
        ],
        &[],
    );
    assert_edits(
        &checkout,
        &[
            (r#"sed -i 's/"body"/"other"/' c/m.bzl"#, "//c:all"),
            ("sed -i s/lib:default/lib:other/ c/m.bzl", "//d:all"),
        ],
    );
}

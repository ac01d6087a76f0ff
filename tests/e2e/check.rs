//! `bzlgen check`.

use std::collections::BTreeSet;

use insta::assert_snapshot;
use serde_json::Value;

use crate::sandbox::{Sandbox, project};

fn recorded() -> (Sandbox, Vec<Value>) {
    let text = std::fs::read_to_string(project().join("testdata/check/recorded.jsonl")).unwrap();
    let cases: Vec<Value> = text
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    let sandbox = Sandbox::new(&[("BUILD", "")]);
    for (path, text) in cases
        .iter()
        .flat_map(|case| case["files"].as_object().unwrap())
    {
        sandbox.write(path, text.as_str().unwrap());
    }
    (sandbox, cases)
}

#[test]
fn has_an_error_of_the_right_kind_exactly_where_bazel_refuses() {
    let ((sandbox, cases), mut faults) = (recorded(), Vec::new());
    for (case, major) in cases[1..]
        .iter()
        .flat_map(|case| ["7", "8", "9"].map(|major| (case, major)))
    {
        let (name, finds) = (
            case["case"].as_str().unwrap(),
            case["finds"].as_str().unwrap(),
        );
        let run = sandbox.bzlgen(&[
            "check",
            "--output=jsonl",
            "--bazel-version",
            major,
            &format!("//{name}/..."),
        ]);
        let findings = run
            .stdout
            .lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap());
        let mark = |finding: &Value| {
            if finding["severity"] == "error" {
                ""
            } else {
                "?"
            }
        };
        let found: BTreeSet<_> = findings
            .map(|it| format!("{}{}", it["check"].as_str().unwrap(), mark(&it)))
            .collect();
        let is_refused = case[major].is_string();
        let expected = match finds {
            _ if major == "7" && name.starts_with("symbolic") => Some("load"),
            _ => (is_refused || finds.ends_with('?')).then_some(finds),
        };
        if !found.iter().eq(expected) || run.code != Some(is_refused.into()) {
            faults.push(format!(
                "{name} on {major}: Bazel says {}\n{run}",
                case[major]
            ));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn shows_the_line_the_macro_and_the_fix() {
    let folders = [
        "not_exported",
        "macro_string",
        "testonly_helper",
        "symbolic_internal",
        "cycle",
        "in_branch",
        "lost_manual",
        "symbolic_joined",
    ];
    let patterns = folders.map(|folder| format!("//{folder}/..."));
    let arguments: Vec<_> = ["check"]
        .into_iter()
        .chain(patterns.iter().map(String::as_str))
        .collect();
    assert_snapshot!(recorded().0.bzlgen(&arguments));
}

#[test]
fn is_a_migration_report_for_bazel_9() {
    let sandbox = Sandbox::new(&[
        (
            "MODULE.bazel",
            "bazel_dep(name = 'rules_python', repo_name = 'py')",
        ),
        ("a/BUILD", "cc_library(name = 'a')\npy_test(name = 't')"),
        ("b/BUILD", "cc_library(name = 'b')"),
        ("c/BUILD", "load(':m.bzl', 'm')\nm()"),
        (
            "c/m.bzl",
            "def m():\n    native.sh_test(name = 't')\n\ndef other(ctx):\n    return [ProtoInfo, CcInfo]",
        ),
        ("d/BUILD", "fail('unrelated')"),
    ]);
    assert_snapshot!(sandbox.bzlgen(&["check", "--bazel-version", "9"]));
}

#[test]
fn what_rests_on_an_unknown_is_never_an_error() {
    let sandbox = Sandbox::new(&[
        ("MODULE.bazel", "bazel_dep(name = 'far')"),
        (
            "BUILD",
            "filegroup(name = 'a', srcs = ['//p:api_go', '//p:libary', '//p:other', '//p:open', '@far//:x'])",
        ),
        (
            "p/BUILD",
            "load('@far//:d.bzl', 'SEEN', 'proto')\nproto(name = 'api')\nfilegroup(name = 'library')\nfilegroup(name = 'open', visibility = SEEN)",
        ),
        (
            "q/BUILD",
            "load('@far//:d.bzl', 'GPU')\nfilegroup(name = 'q', srcs = [] if GPU else ['//gone'])",
        ),
        (
            "r/BUILD",
            "load('@far//:d.bzl', 'GPU')\nGPU or fail('no GPU')",
        ),
    ]);
    assert_snapshot!(sandbox.bzlgen(&["check"]));
    assert_eq!(sandbox.bzlgen(&["check", "--strict"]).code, Some(1));
}

#[test]
fn annotations_keep_text_as_text() {
    let sandbox = Sandbox::new(&[
        (".git/HEAD", ""),
        ("w,1/MODULE.bazel", ""),
        ("w,1/BUILD", "\nfilegroup(name = 'a', srcs = ['100%.txt'])"),
    ]);
    assert_eq!(
        sandbox
            .bzlgen(&["check", "--workspace", "w,1", "--output", "github"])
            .stdout,
        "::error file=w%2C1/BUILD,line=2,col=31,title=no-file:://:a has //:100%25.txt in `srcs`, which is neither a target nor a file%0Ahelp: add the file, or remove the label\n"
    );
}

#[test]
fn a_macros_test_can_ask_for_the_checks_from_another_repository() {
    let macros = "def by_string(name):\n    native.filegroup(name = name, srcs = ['//lib:tool', 'a.txt'])
def by_label(name):\n    native.filegroup(name = name, srcs = [Label('//lib:tool'), 'a.txt'])
def tagged(name, **kwargs):\n    native.filegroup(name = name + '_helper')\n    native.filegroup(name = name, **kwargs)";
    let cases = "load(':m.bzl', 'by_label', 'by_string', 'tagged')
def _run(t, macro, **setup):
    t.package('pkg', **setup)
    macro('a')
    t.check()
def test_here(t): _run(t, by_string, files = ['a.txt'])
def test_no_file(t): _run(t, by_label)
def test_label(t): _run(t, by_label, files = ['a.txt'], repo = 'user')
def test_string(t): _run(t, by_string, files = ['a.txt'], repo = 'user')
def test_manual(t):
    tagged('a', tags = ['manual'])
    t.check()
def test_snapshot(t):
    t.package('pkg', repo = 'user')
    by_string('s')
    by_label('l')
    t.snapshot()
";
    let build = "filegroup(name = 'tool', visibility = ['//visibility:public'])";
    let sandbox = Sandbox::new(&[
        ("MODULE.bazel", "module(name = 'ours')"),
        ("lib/BUILD", build),
        ("lib/m.bzl", macros),
        ("lib/m.test.bzl", cases),
    ]);
    assert_snapshot!(format!(
        "{}{}",
        sandbox.bzlgen(&["test", "--update"]),
        sandbox.read("lib/m.test.bzl.snap")
    ));
}

#[test]
fn follows_a_named_output_and_the_default_of_a_flag() {
    let build = "genrule(name = 'g', srcs = [':flag', '//gone'], outs = ['o'], cmd = '')
label_flag(name = 'flag', build_setting_default = '//lost')";
    let run = Sandbox::new(&[("MODULE.bazel", ""), ("BUILD", build)]).bzlgen(&["check", "//:o"]);
    assert!(
        run.stderr
            .contains("2 targets from 1 package: 1 error, 1 warning"),
        "{run}"
    );
}

#[test]
fn says_how_many_manual_targets_it_passed_over() {
    let build = "filegroup(name = 'user', srcs = [':needed'])
filegroup(name = 'needed', tags = ['manual'])
filegroup(name = 'idle', tags = ['manual'])";
    let sandbox = Sandbox::new(&[("MODULE.bazel", ""), ("BUILD", build)]);
    assert_eq!(
        sandbox.bzlgen(&["check"]).stderr,
        "checked 2 targets from 1 package: 0 errors, 0 warnings; passed over 1 manual target\n"
    );
    assert_eq!(
        sandbox.bzlgen(&["check", "//...", "//:idle"]).stderr,
        "checked 3 targets from 1 package: 0 errors, 0 warnings\n"
    );
}

/// The findings in a package of Bazel 7 with the files `t.cc`, `t.py` and `t.sh`. A warning has a `?`.
fn findings_in(build: &str) -> String {
    let sandbox = Sandbox::new(&[
        ("MODULE.bazel", ""),
        (".bazelversion", "7.7.1"),
        ("runner/BUILD", "exports_files(['run.py'])"),
        ("runner/run.py", ""),
        ("p/BUILD", build),
        ("p/app/BUILD", "genrule(name = 'g', outs = ['x'], cmd = '')"),
        ("p/t.cc", ""),
        ("p/t.py", ""),
        ("p/t.sh", ""),
    ]);
    let run = sandbox.bzlgen(&["check", "--output=jsonl"]);
    let name = |line| {
        let finding: Value = serde_json::from_str(line).unwrap();
        let mark = if finding["severity"] == "error" {
            ""
        } else {
            "?"
        };
        format!("{}{mark}", finding["check"].as_str().unwrap())
    };
    run.stdout.lines().map(name).collect::<Vec<_>>().join(" ")
}

/// Bazel builds each of these that has no error, and refuses the others.
#[test]
fn knows_what_the_standard_rules_read_expand_and_make() {
    #[rustfmt::skip]
    let cases = [
        ("", "py_test(name = 't', srcs = ['//runner:run.py'], main = 'run.py')"),
        ("no-file", "py_test(name = 't', srcs = ['t.py'], main = 'gone.py')"),
        ("no-file", "py_library(name = 't', data = ['gone.txt'])"),
        ("no-file", "cc_library(name = 't', deps = [':gone'])"),
        ("no-file", "cc_library(name = 't', srcs = ['gone.cc'])"),
        ("no-file", "cc_library(name = 't', srcs = ['t.cc'], hdrs = ['gone.h'])"),
        ("no-file?", "cc_library(name = 't', hdrs = ['gone.h'])"),
        ("no-file?", "cc_binary(name = 't', srcs = ['t.cc'], win_def_file = 'gone.def')"),
        ("no-file?", "cc_import(name = 't', static_library = 'gone.a')"),
        ("", "sh_test(name = 't', srcs = ['t.sh'], data = ['t.py'], args = ['$(rootpath t.py)'])"),
        ("location", "sh_test(name = 't', srcs = ['t.sh'], env = {'A': '$(rootpath t.py)'})"),
        ("location", "cc_library(name = 't', copts = ['-I$(location t.py)'])"),
        ("output-conflict", "cc_binary(name = 'app', srcs = ['t.cc'])"),
        ("", "cc_binary(name = 'app', srcs = ['t.cc'], linkshared = True)"),
    ];
    for (expected, build) in cases {
        assert_eq!(findings_in(build), expected, "{build}");
    }
}

#[test]
fn a_pattern_that_selects_nothing_does_not_pass() {
    let sandbox = Sandbox::new(&[
        ("MODULE.bazel", "bazel_dep(name = 'far')"),
        ("BUILD", "load('@far//:d.bzl', 'link_all')\nlink_all()"),
        ("src/BUILD", "filegroup(name = 'src')"),
        ("empty/BUILD", ""),
    ]);
    for (patterns, cause) in [
        ("scr", "no such target `//:scr`"),
        ("src scr", "no such target `//:scr`"),
        ("empty:all", "no target matches `empty:all`"),
        ("src/... -src:src", "no target matches"),
        ("src scr/... -empty/...", "did you mean `src`?"),
    ] {
        let arguments: Vec<_> = ["check", "--"]
            .into_iter()
            .chain(patterns.split(' '))
            .collect();
        let error = sandbox.bzlgen(&arguments).failure();
        assert!(error.contains(cause), "{patterns}: {error}");
    }
    sandbox.bzlgen(&["audit", "scr"]).failure();
    sandbox.bzlgen(&["check", "src", "empty:all"]).success();
}

#[test]
fn a_rule_set_gets_no_autoloads_in_its_own_workspace() {
    let sandbox = Sandbox::new(&[
        ("MODULE.bazel", "module(name = 'rules_shell')"),
        (".bazelversion", "8.7.0"),
        ("BUILD", "load(':m.bzl', 'NAME')\nfilegroup(name = NAME)"),
        ("m.bzl", "NAME = str(hasattr(native, 'sh_library'))"),
    ]);
    assert_eq!(sandbox.bzlgen(&["query", "//:all"]).success(), "//:False\n");
}

#[test]
fn says_that_a_joined_select_holds_another() {
    let build =
        "X = select({':a': ['a']})\nfilegroup(name = 'f', srcs = ['b'] + select({':a': X}))";
    let sandbox = Sandbox::new(&[("MODULE.bazel", ""), ("BUILD", build)]);
    let found = sandbox.bzlgen(&["check"]).findings();
    assert!(found.contains("is itself a select"), "{found}");
}

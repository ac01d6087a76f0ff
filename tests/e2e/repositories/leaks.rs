//! No value that bzlgen makes up may decide anything in a package that it calls exact.

use std::collections::BTreeMap;
use std::fmt::Write;

use proptest::prelude::Strategy;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::Value;

use super::{alone, rule};
use crate::sandbox::Sandbox;

/// Names of each style that rule sets have.
const NAMES: [&str; 5] = ["X", "FooInfo", "foo_common", "use_cc", "helper"];
/// What the real repository might define them as.
const REAL_VALUES: [&str; 7] = [
    "None",
    "True",
    "1",
    "'a'",
    "['a']",
    "{'a': 1}",
    "struct(a = 'a', f = lambda *_: 1)",
];

/// Ways to bring `$` to a function `get`. A file `other.bzl` passes it on as `AGAIN`.
const CARRIERS: [&str; 25] = [
    "def make():\n  l = []\n  return l.append, lambda: l\nA, B = make()\n_ = A($)\ndef get(): return B()[0]",
    "L = []\nL.append($)\ndef get(): return L[0]",
    "L = []\nM = L\n_ = M.append($)\ndef get(): return L[0]",
    "L = []\ndef add(v): L.append(v)\n_ = add($)\ndef get(): return L[0]",
    "L = []\n_ = [f($) for f in [L.append]]\ndef get(): return L[0]",
    "L = []\n_ = sorted([$], key = L.append)\ndef get(): return L[0]",
    "D = {}\nD['k'] = $\ndef get(): return D['k']",
    "def keep(v = None, all = []):\n  if v != 0: all.append(v)\n  return all\n_ = keep($)\ndef get(): return keep(0)[0]",
    "def make():\n  l = []\n  return struct(add = l.append, all = l)\nS = make()\n_ = S.add($)\ndef get(): return S.all[0]",
    "A = 1; (B, C) = ([$], 2)\ndef get(): return B[0]",
    "def get(v = [$]): return v[0]",
    "def get(): return LATER[0]\nLATER = [$]",
    "def get(): return $",
    "A = $\nB = A\ndef get(): return B",
    "def get(): return AGAIN",
    "L = [$]\ndef get(): return L[0]",
    "S = struct(v = $)\ndef get(): return S.v",
    "def get(v = $): return v",
    "def get(v = $):\n  w = lambda: v\n  return w()",
    "get = lambda v = $: v",
    "def get(): return [v for v in [$]][0]",
    "def get():\n  d = {}\n  d['k'] = $\n  return d['k']",
    "def get(): return dict(providers = [$])['providers'][0]",
    "def rule(providers): return providers[0]\ndef get(): return rule(providers = [$])",
    "def get():\n  [0 for $ in [1]]\n  return $",
];

/// Ways to let `v` decide something.
#[rustfmt::skip]
const USES: [&str; 30] = [
    "not v", "v == None", "None == v", "1 == v", "'a' != v", "['a'] == v", "v in [1, 'a']", "(v,) == (1,)",
    "{1: 2, 'a': 3}.get(v)", "[1, 'a', None].index(v)", "type(v)", "str(v)", "'%r' % (v,)", "dir(v)", "hasattr(v, 'a')",
    "getattr(v, 'b', 0) == 0", "'a' == v.a", "1 == v.f()", "'a' in v", "len(v)", "[1 for _ in v]", "1 < v", "2 == v + 1",
    "'a' == v[0]", "dict(**v)", "json.encode(v)", "any([v])", "struct(a = 1) == struct(a = v)", "v or 'other'",
    "1 == max(1, v)",
];

/// By package: its status, and what it declares.
fn results(sandbox: &Sandbox, flags: &[&str]) -> BTreeMap<String, (Value, Value)> {
    let run = sandbox.bzlgen(&[&["expand", "-k", "--output=jsonl"], flags].concat());
    let entry = |line| {
        let rule: Value = serde_json::from_str(line).unwrap();
        (
            rule["label"].to_string(),
            (rule["status"].clone(), rule["attrs"].clone()),
        )
    };
    run.stdout.lines().map(entry).collect()
}

#[test]
fn an_exact_package_is_the_same_whatever_the_absent_repository_holds() {
    let sandbox = Sandbox::new(&[
        ("WORKSPACE", ""),
        (".bazelignore", "real"),
        ("real/BUILD", ""),
    ]);
    let programs = (
        select(&NAMES[..]),
        select(&CARRIERS[..]),
        select(&USES[..]),
        0..4,
    );
    let mut runner = TestRunner::deterministic();
    for index in 0..2000 {
        let (name, carrier, decision, place) = programs.new_tree(&mut runner).unwrap().current();
        let mut text = format!("load('@gone//:x.bzl', '{name}')\nload(':other.bzl', 'AGAIN')\n");
        text += &carrier.replace('$', name);
        writeln!(text, "\ndef decide(v): return repr({decision})").unwrap();
        text += match place {
            0 => "def m(): return decide(get())",
            1 => "DECIDED = decide(get())\ndef m(): return DECIDED",
            2 => "def m(): return sorted([get()], key = decide) and decide(get())",
            _ => "def m(): return decide(1)",
        };
        sandbox.write(&format!("p{index}/m.bzl"), text);
        sandbox.write(
            &format!("p{index}/other.bzl"),
            format!("load('@gone//:x.bzl', '{name}')\nAGAIN = {name}"),
        );
        sandbox.write(
            &format!("p{index}/BUILD"),
            "load(':m.bzl', 'm')\nfilegroup(name = 't', tags = [m()])",
        );
    }
    let mut exact = results(&sandbox, &[]);
    let loaded = exact.len();
    exact.retain(|_, (status, _)| status == "exact");
    assert!(
        exact.len() > 100 && loaded > 2 * exact.len(),
        "{} of {loaded} are exact",
        exact.len()
    );
    for value in REAL_VALUES {
        sandbox.write(
            "real/x.bzl",
            NAMES.map(|name| format!("{name} = {value}\n")).concat(),
        );
        let real = results(&sandbox, &["--repo=gone=real"]);
        for (label, result) in &exact {
            assert_eq!(
                real.get(label),
                Some(result),
                "{label}, if the value is {value}"
            );
        }
    }
}

fn status_of(expression: &str) -> Value {
    let sandbox = alone("load(':m.bzl', 'V')\nfilegroup(name = 't')");
    sandbox.write("m.bzl", format!("def f(*_): pass\nV = {expression}"));
    rule(&sandbox, &[])["status"].clone()
}

#[test]
fn looking_at_what_only_bazel_can_make_is_a_guess() {
    for expression in [
        "'9.0' == apple_common.dotted_version('9.0')",
        "1 == platform_common.ToolchainInfo(a = 1).a",
        "type(DefaultInfo())",
        "str(aspect(f))",
        "hasattr(config_common.toolchain_type('//a'), 'label')",
        "dir(exec_group())",
        "config_common.toolchain_type('//a') == config_common.toolchain_type('//a')",
        "cc_common.create_compilation_context().defines",
        "hasattr(native, 'py_test')",
        "getattr(config, 'string_set', None)",
        "str(native.py_test)",
    ] {
        assert_eq!(status_of(expression), "approximate", "{expression}");
    }
}

#[test]
fn what_was_recorded_of_it_is_a_fact() {
    for expression in [
        "[aspect(f), DefaultInfo(), config.string(flag = True), cc_common.create_compilation_context()]",
        "apple_common.platform_type.ios == 'ios'",
        "hasattr(cc_common, 'nothing') or hasattr(native, 'filegroup')",
        "type(transition(implementation = f, inputs = [], outputs = []))",
        "attr.label(providers = [PyInfo, JavaInfo])",
    ] {
        assert_eq!(status_of(expression), "exact", "{expression}");
    }
}

#[test]
fn a_guess_in_the_workspace_file_reaches_those_that_load_from_the_repository() {
    let declare = "local_repository(name = 'cfg', path = 'cfg')";
    for (text, status) in [
        ("local_repository(name = 'cfg', path = 'other' if 1 == FLAG else 'cfg')".to_owned(), "approximate"),
        ("P = []\nP.append('other' if FLAG else 'cfg')\nlocal_repository(name = 'cfg', path = P[0])".to_owned(), "approximate"),
        (format!("deps()\n[{declare} for _ in [1] if not existing_rule('cfg')]"), "approximate"),
        (format!("deps()\nOTHER = FLAG\n{declare}"), "exact"),
    ] {
        let sandbox = alone("load('@cfg//:v.bzl', 'V')\nfilegroup(name = V)");
        sandbox.write("WORKSPACE", format!("load('@gone//:x.bzl', 'FLAG', 'deps')\n{text}"));
        for (path, text) in [("cfg/WORKSPACE", ""), ("cfg/BUILD", ""), ("cfg/v.bzl", "V = 't'")] {
            sandbox.write(path, text);
        }
        assert_eq!(rule(&sandbox, &[])["status"], status, "{text}");
    }
}

#[test]
fn flags_that_are_not_read_or_not_followed_make_every_package_approximate() {
    let sandbox = alone("filegroup(name = 't')");
    let mut transcript = String::new();
    for line in [
        "import %workspace%/absent.rc",
        "common --config=mine",
        "query --package_path=a:b",
    ] {
        sandbox.write(".bazelrc", line);
        write!(transcript, "{}", sandbox.bzlgen(&["expand", "--strict"])).unwrap();
    }
    insta::assert_snapshot!(transcript);
}

#[test]
fn a_rule_that_bazel_8_loads_by_itself_is_exact_only_with_the_real_rule_set() {
    let sandbox = Sandbox::new(&[
        ("MODULE.bazel", ""),
        ("BUILD", "sh_test(name = 't', srcs = ['t.sh'])"),
        ("base/install/build-label.txt", "8.7.0"),
    ]);
    let loaded = || rule(&sandbox, &["--output-base=base"]);
    assert_eq!(
        [&loaded()["kind"], &loaded()["status"]],
        ["sh_test", "approximate"]
    );
    sandbox.write("base/external/@rules_shell+.marker", "");
    sandbox.write("base/external/rules_shell+/shell/BUILD", "");
    sandbox.write(
        "base/external/rules_shell+/shell/sh_test.bzl",
        "def sh_test(name, srcs): native.filegroup(name = name)",
    );
    assert_eq!(
        [&loaded()["kind"], &loaded()["status"]],
        ["filegroup", "exact"]
    );
    // With no .bazelversion, the output base says which Bazel it is.
    sandbox.write("base/install/build-label.txt", "7.7.1");
    assert_eq!(
        [&loaded()["kind"], &loaded()["status"]],
        ["sh_test", "exact"]
    );
}

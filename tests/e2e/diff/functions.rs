//! Edits to functions, which spare the packages that do not run them a second load.

use super::MODULE;
use crate::checkout::Checkout;

const DEFS: &str = r#"
LOG = []

def _note(word):
    LOG.append(word)

def early():
    return ["early"]

def late():
    return ["late"]

def async():
    return ["async"]

def idle(unused = None):
    pass

def group(name, tags = early()):
    native.filegroup(name = name, tags = tags + ["name"] + LOG)

def len(_):
    return 7

def count():
    return [str(len("a"))]
"#;

fn checkout() -> Checkout {
    Checkout::new(&[
        MODULE,
        ("d/BUILD", ""),
        ("d/defs.bzl", DEFS),
        (
            "d/more.bzl",
            "load(':defs.bzl', 'late')\nLATE = late()\nALIAS = struct(call = late)",
        ),
        ("a/BUILD", "load('//d:defs.bzl', 'group')\ngroup('a')"),
        (
            "b/BUILD",
            "load('//d:more.bzl', 'LATE')\nfilegroup(name = 'b', tags = LATE)",
        ),
        (
            "c/BUILD",
            "load('//d:defs.bzl', f = 'late')\nfilegroup(name = 'c', tags = f())",
        ),
        (
            "e/BUILD",
            "load('//d:defs.bzl', f = 'async')\nfilegroup(name = 'e', tags = f())",
        ),
        (
            "f/BUILD",
            "load('//d:defs.bzl', 'count')\nfilegroup(name = 'f', tags = count())",
        ),
    ])
}

#[test]
fn an_edit_is_seen_by_whatever_way_it_reaches_a_package() {
    let checkout = checkout();
    for (old, new, labels) in [
        (r#"["early"]"#, "[]", "//a:a"),
        (r#"["late"]"#, "[]", "//b:b //c:c"),
        (r#"["async"]"#, "[]", "//e:e"),
        (r#"["name"]"#, "[name]", "//a:a"),
        ("unused = None", "unused = _note('x')", "//a:a"),
        ("LOG = []", "LOG = ['x']", "//a:a"),
        ("def len(_):\n    return 7\n", "", "//f:f"),
        ("unused = None", "unused = [], more = 1", ""),
    ] {
        checkout.edit("d/defs.bzl", old, new);
        assert_eq!(checkout.labels(""), labels, "{old} to {new}");
        let affected = checkout.bzlgen("affected").success();
        assert_eq!(affected.trim().replace('\n', " "), labels, "{old} to {new}");
        checkout.git("checkout .");
    }
}

#[test]
fn mending_a_function_that_never_runs_affects_the_packages_that_it_broke() {
    let checkout = checkout();
    checkout.edit("d/defs.bzl", "    pass", "    undefined()");
    checkout.commit();
    checkout.edit("d/defs.bzl", "undefined()", "pass");
    assert!(checkout.bzlgen("diff").stderr.contains("undefined"));
    let affected = checkout.bzlgen("affected").success();
    assert_eq!(affected, "//a:a\n//b:b\n//c:c\n//e:e\n//f:f\n");
}

#[test]
fn adding_a_function_affects_the_packages_that_failed_to_load_it() {
    let checkout = checkout();
    checkout.edit("a/BUILD", "'group'", "'group', 'new'");
    checkout.commit();
    checkout.edit("d/defs.bzl", "def idle", "def new():\n    pass\ndef idle");
    assert_eq!(checkout.bzlgen("affected").success(), "//a:a\n");
}

#[test]
fn the_place_of_a_function_counts_if_its_defaults_are_computed() {
    let group =
        "def group(name, tags = TAGS + []):\n    native.filegroup(name = name, tags = tags)\n";
    for other in [
        "TAGS.append('b')\n",
        "def other(tag = TAGS.pop()):\n    pass\n",
        "def other(tags = [0 for TAGS[0] in ['b']]):\n    pass\n",
    ] {
        let checkout = Checkout::new(&[
            MODULE,
            ("a/defs.bzl", &format!("TAGS = ['a']\n{group}{other}")),
            ("a/BUILD", "load(':defs.bzl', 'group')\ngroup('a')"),
        ]);
        checkout.edit(
            "a/defs.bzl",
            &[group, other].concat(),
            &[other, group].concat(),
        );
        assert_eq!(checkout.labels(""), "//a:a", "{other}");
    }
}

#[test]
fn a_function_that_only_a_guess_kept_from_running_counts() {
    let defs = "load('@far//:x.bzl', 'ON')
TAGS = []
def add():
    TAGS.append('x')
_ = add() if ON else None";
    let checkout = Checkout::new(&[
        ("MODULE.bazel", "bazel_dep(name = 'far', version = '1')"),
        ("a/defs.bzl", defs),
        (
            "a/BUILD",
            "load(':defs.bzl', 'TAGS')\nfilegroup(name = 'a', tags = TAGS)",
        ),
    ]);
    checkout.edit("a/defs.bzl", "TAGS.append('x')", "pass");
    assert_eq!(checkout.bzlgen("affected").success(), "//a:a\n");
    assert_eq!(checkout.bzlgen("diff --strict").code, Some(1));
}

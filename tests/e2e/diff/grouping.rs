//! A change that many targets share is shown once.

use insta::assert_snapshot;

use super::MODULE;
use crate::checkout::Checkout;

const MACROS: &str = r#"
load(":tags.bzl", "common_tags")

def suite(name, src):
    for backend in ["cpu", "gpu"]:
        _one(name, backend, src)

def _one(name, backend, src):
    native.filegroup(name = name + "_" + backend, srcs = [src], tags = common_tags() + [])

def report(name, text):
    native.genrule(name = name, outs = [name + ".txt"], cmd = "echo %s > $@" % text)
"#;

fn many_packages() -> Checkout {
    let checkout = Checkout::uncommitted(&[
        MODULE,
        ("BUILD", ""),
        ("macros.bzl", MACROS),
        ("tags.bzl", "def common_tags():\n    return ['common']\n"),
    ]);
    for (number, name) in ["a", "test", "tag"]
        .into_iter()
        .cycle()
        .take(12)
        .enumerate()
    {
        let calls =
            format!("suite('{name}{number}', 'f{number}.txt')\nreport('{name}', 'w{number}')");
        checkout.0.write(
            &format!("lib/p{number}/BUILD"),
            format!("load('//:macros.bzl', 'report', 'suite')\n{calls}"),
        );
    }
    checkout.commit();
    checkout
}

#[test]
fn names_the_edited_helper() {
    let checkout = many_packages();
    checkout.edit("tags.bzl", "'common'", "'common', 'test'");
    assert_snapshot!(checkout.diff("").success());
    assert_eq!(checkout.labels("").split(' ').count(), 24);
}

#[test]
fn sees_through_each_targets_name_and_package() {
    let checkout = many_packages();
    let tags =
        "['log=%s/%s' % (native.package_name(), name), native.package_name().replace('/', '.')]";
    checkout.edit("macros.bzl", "+ []", &format!("+ {tags}"));
    checkout.edit(
        "macros.bzl",
        "outs =",
        "tags = ['test_tag=' + name], srcs = [name + '.in', '//lib/p0:x'], outs =",
    );
    assert_snapshot!(checkout.diff("").success());
}

#[test]
fn finds_one_word_in_strings_that_differ() {
    let checkout = many_packages();
    checkout.edit("macros.bzl", "echo", "printf");
    assert_snapshot!(checkout.diff("").success());
}

#[test]
fn one_example_stands_for_values_that_vary() {
    let checkout = many_packages();
    checkout.edit("macros.bzl", "+ []", "+ [src]");
    assert_snapshot!(checkout.diff("").success());
}

#[test]
fn counts_targets_that_come_and_go() {
    let checkout = many_packages();
    checkout.edit("macros.bzl", "\"gpu\"", "\"tpu\"");
    assert_snapshot!(checkout.diff("").success());
}

#[test]
fn edits_to_build_files_are_each_shown() {
    let checkout = many_packages();
    for number in 0..12 {
        checkout.edit(
            &format!("lib/p{number}/BUILD"),
            &format!("'w{number}'"),
            &format!("'x{number}'"),
        );
    }
    assert_eq!(checkout.diff("").success().matches("~ //lib/").count(), 12);
}

#[test]
fn the_edited_definition_is_found_through_a_load_that_renames_it() {
    let checkout = Checkout::new(&[
        MODULE,
        ("BUILD", "load(':macro.bzl', 'make')\nmake(name = 't')"),
        (
            "macro.bzl",
            "load(':tags.bzl', _own = 'TAGS')\ndef make(name):\n    native.filegroup(name = name, tags = _own)",
        ),
        ("tags.bzl", "TAGS = ['one']"),
    ]);
    checkout.edit("tags.bzl", "one", "two");
    let text = checkout.diff("").success();
    assert!(
        text.contains("through the edited TAGS in tags.bzl"),
        "{text}"
    );
}

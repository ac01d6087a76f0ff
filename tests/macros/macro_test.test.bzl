"""Tests of `macro_test` itself."""

load("@bzlgen//bzl:defs.bzl", "macro_test")

_FILES = ["a.test.bzl", "a.test.bzl.snap", "b.test.bzl", "defs.bzl", "gone.test.bzl.snap", "MODULE.bazel"]

def test_finds_every_test_and_snapshot(t):
    t.package("tools", files = _FILES)
    macro_test(name = "all", deps = ["defs.bzl", "//:settings"], args = ["--bazel-version=7"])
    t.snapshot()

def test_takes_only_the_snapshots_of_its_sources(t):
    t.package(files = _FILES)
    macro_test(name = "some", srcs = ["a.test.bzl", ":b.test.bzl"])
    t.equals(t.target("some")["srcs"], [":a.test.bzl", ":b.test.bzl", ":a.test.bzl.snap"])

def test_finds_the_settings_at_the_root(t):
    t.package("", files = ["a.test.bzl", ".bazelrc", ".bazelversion", "MODULE.bazel", "notes.txt"])
    macro_test(name = "all")
    t.equals(t.target("all")["deps"], [":.bazelrc", ":.bazelversion", ":MODULE.bazel", ":a.test.bzl"])

def test_needs_a_file_of_its_own_package(t):
    t.fails(lambda: macro_test(name = "none"), "no *.test.bzl file")
    t.fails(lambda: macro_test(name = "far", srcs = ["//other:a.test.bzl"]), "files of this package")

def test_refuses_an_argument_that_is_not_one_line(t):
    t.package(files = _FILES)
    t.fails(lambda: macro_test(name = "split", args = ["--filter=a\nb"]), "a line break")
    t.fails(lambda: macro_test(name = "lost", args = ["--filter", ""]), "an empty string")

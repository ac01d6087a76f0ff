"""Tests of the macros that wrap a test."""

load("@bzlgen//bzl:defs.bzl", "get_kwargs_for_wrapping", "tpu_py_test", "wrapped_py_test")

def test_wraps_a_test(t):
    t.package("shapes", bazel_version = "9")
    wrapped_py_test(name = "a_test", srcs = ["a_test.py"], args = ["--fast"])
    t.snapshot()

def test_keeps_the_callers_tags(t):
    tpu_py_test(name = "a_test", srcs = ["a_test.py"], tags = ["mine"])
    t.equals(t.target("a_test")["tags"], ["local", "mine", "no_gpu", "no_pip", "nomac", "tpu"])

def test_copies_the_wrapper_outside_a_subpackage(t):
    t.package("tpu", files = ["tpu/BUILD"])
    wrapper = "//tensorflow/python/tpu:tpu_test_wrapper.py"
    t.snapshot(get_kwargs_for_wrapping(name = "a_test", srcs = ["a_test.py"], wrapper = wrapper))
    t.snapshot()

def test_needs_one_main_file(t):
    t.fails(lambda: wrapped_py_test(name = "a", srcs = ["a.py", "b.py"]), "`main` must say which")

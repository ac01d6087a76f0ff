"""What `bzlgen wrap` prints."""

load("@rules_python//python:py_test.bzl", "py_test")
load(":wrap_kwargs.bzl", "get_kwargs_for_wrapping")

def declare_wrapped_test(name, **kwargs):
    py_test(**get_kwargs_for_wrapping(name = name, **kwargs))

"""bzlgen's macros, described in docs/macros.md."""

load("//bzl/private:combine.bzl", _combined_py_test = "combined_py_test", _tf_xla_combined_py_test = "tf_xla_combined_py_test")
load("//bzl/private:labels.bzl", _parse_label_name = "parse_label_name")
load("//bzl/private:macro_test.bzl", _macro_test = "macro_test")
load("//bzl/private:wrap.bzl", _tpu_py_test = "tpu_py_test", _wrapped_py_test = "wrapped_py_test")
load("//bzl/private:wrap_kwargs.bzl", _get_kwargs_for_wrapping = "get_kwargs_for_wrapping")
load("//bzl/private:xla.bzl", _tf_xla_py_test = "tf_xla_py_test")

combined_py_test = _combined_py_test
get_kwargs_for_wrapping = _get_kwargs_for_wrapping
macro_test = _macro_test
parse_label_name = _parse_label_name
tf_xla_combined_py_test = _tf_xla_combined_py_test
tf_xla_py_test = _tf_xla_py_test
tpu_py_test = _tpu_py_test
wrapped_py_test = _wrapped_py_test

"""Stands in for @rules_python where it is absent: each rule is Bazel 7's native one."""

PyInfo = builtin.PyInfo
PyRuntimeInfo = builtin.PyRuntimeInfo
py_binary = builtin.py_binary
py_library = builtin.py_library
py_runtime = builtin.py_runtime
py_test = builtin.py_test

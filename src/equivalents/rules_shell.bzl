"""Stands in for @rules_shell where it is absent: each rule is Bazel 7's native one."""

sh_binary = builtin.sh_binary
sh_library = builtin.sh_library
sh_test = builtin.sh_test

"""Stands in for skylib's bzl_library.bzl."""

load("//:define.bzl", "define_rule")

StarlarkLibraryInfo = provider("A library's .bzl files.", fields = ["srcs", "transitive_srcs"])

bzl_library = define_rule({"deps": attr.label_list(), "srcs": attr.label_list()})

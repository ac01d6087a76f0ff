load("//:rules.bzl", "plain_test")

plain_test(name = "sub", visibility = ["//visibility:public"])

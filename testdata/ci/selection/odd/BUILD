load("//:rules.bzl", "plain_test")

plain_test(name = "all")
plain_test(name = "beside_all")

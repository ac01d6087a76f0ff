load("//:rules.bzl", "plain_test")

plain_test(name = "other")
plain_test(name = "manual", tags = ["manual"])

load(":defs.bzl", "plain", "twice")

package(features = ["b", "-c", "a"])

licenses(["notice"])

exports_files(["licensed.txt"], visibility = ["//more:near", "//app:__pkg__"])

config_setting(name = "on", define_values = {"k": "v"})

config_setting(name = "off", values = {"cpu": "k8"})

plain(
    name = "chosen",
    count = select({":on": 1, ":off": 2}),
    flag = select({":on": True, "//conditions:default": True}),
    keyed = select({":on": {"b.txt": "1"}, ":off": {"a.txt": "2", "b.txt": "1"}}),
    lists = select({":on": {"k": ["x"]}, ":off": {"k": ["y"]}}),
    numbers = [0] + select({":on": [1], ":off": None}),
    one = select({":on": "a.txt", ":off": "b.txt"}),
    srcs = ["z.txt"] + select({":on": ["b.txt"], ":off": ["a.txt", "b.txt"]}) + select({":on": ["c.txt"], "//conditions:default": []}),
    table = {"z": "0"} | select({":on": {"a": "1"}, ":off": {"a": "2"}}),
    text = select({":on": "same", ":off": "same"}),
    words = ["w", "w"] + select({":on": ["o"], ":off": ["f"]}) + ["w"],
)

plain(name = "single", text = select({":on": "only"}), one = select({":on": None}), words = select({":on": None, ":off": ["f"]}))

plain(name = "markup", text = "<a b=\"c\">&'\t\r\n\001\177é€😀=", words = ["]]>", ""], tags = ["z", "a"], features = ["y", "x"])

twice(name = "made")

genrule(name = "generate", outs = ["z.out", "a.out"], cmd = "", stamp = 1, licenses = ["restricted", "notice"], output_licenses = ["notice"])

genrule(name = "unstamped", outs = ["u.out"], cmd = select({":on": "a", ":off": "b"}), stamp = select({":on": 0, ":off": -1}))

alias(name = "other", actual = ":generate")

environment(name = "here")

environment(name = "there")

environment_group(name = "places", defaults = [":here"], environments = [":there", ":here"])

package_group(name = "mixed", packages = ["//z/...", "//b", "-//z/y/...", "//a", "-//z/x", "private", "//..."])

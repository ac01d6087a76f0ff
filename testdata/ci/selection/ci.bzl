"""A build for each of Bazel's selection rules."""

load("@bzlgen//bzl:ci.bzl", "ci_build")

def _build(name, patterns = ["//a:all"], tags = [], **kwargs):
    return ci_build(name = name, target_patterns = patterns, test_tag_filters = tags, prefetch = False, **kwargs)

BUILDS = [
    _build("a wildcard skips manual", ["//a/...", "//other:*"]),
    _build("a named manual test runs", ["//a:manual", "//a:files"]),
    _build("patterns apply in order", ["-//other", "//other", "//a/...", "-//a:all", "//a:gpu"]),
    _build("a negative wildcard removes manual", ["//other:manual", "//a/sub", "-//other/..."]),
    _build("a negative wildcard expands manual suites", ["//a:gpu", "//a:flaky", "-//suites:all"]),
    _build("relative patterns", ["a/sub", "other:other"]),
    _build("a target named all", ["//odd:all"]),
    _build("an implicit suite", ["//a:implicit"]),
    _build("size is a tag to a suite", ["//a:implicit_small", "//suites:by_timeout"]),
    _build("a suite needs every tag", ["//suites:both_tags"]),
    _build("a suite does not filter a nested one", ["//suites:outer"]),
    _build("a wildcard expands suites", ["//suites/..."]),
    _build("subtracting a suite", ["//a:all", "-//suites:outer"]),
    _build("filters apply to suites", ["//suites:outer"], ["-gpu"]),
    _build("one wanted tag is enough", tags = ["+gpu", "slow"]),
    _build("an unwanted tag wins", tags = ["gpu", "-slow"]),
    _build("bare manual means nothing", ["//a:manual", "//a:gpu"], ["manual"]),
    _build("minus manual counts", ["//a:manual", "//a:gpu"], ["-manual"]),
    _build("attributes pass for tags", tags = ["large", "short", "flaky"]),
    _build("unset attributes pass for tags", tags = ["-nolocal"]),
    _build("build filters spare tests", build_tag_filters = ["-gpu"], options = {"build_tests_only": True}),
    _build("sizes", options = {"test_size_filters": "SMALL,large,-large"}),
    _build("timeouts", options = {"test_timeout_filters": "-moderate,-short"}),
    _build("languages", options = {"test_lang_filters": "other_lang"}),
    _build("deleted packages", ["//a/..."], ["-gpu"], options = {"deleted_packages": "a/sub"}),
    _build("a pattern file", [], options = {"target_pattern_file": "rc/patterns.txt"}),
    _build("a config beats the filters", tags = ["-gpu"], configs = ["specific"]),
    _build("an option beats a config", configs = ["specific"], options = {"test_tag_filters": "flaky"}),
    _build("nested and imported configs", configs = ["nested"]),
    _build("a config adds patterns", ["//a:gpu", "//a:slow"], configs = ["adds"]),
    _build("nothing is left", tags = ["absent"]),
]

"""Calls the functions in the lib/ of skylib."""

load("@bazel_skylib//lib:collections.bzl", "collections")
load("@bazel_skylib//lib:dicts.bzl", "dicts")
load("@bazel_skylib//lib:partial.bzl", "partial")
load("@bazel_skylib//lib:paths.bzl", "paths")
load("@bazel_skylib//lib:sets.bzl", "sets")
load("@bazel_skylib//lib:shell.bzl", "shell")
load("@bazel_skylib//lib:structs.bzl", "structs")
load("@bazel_skylib//lib:subpackages.bzl", "subpackages")
load("@bazel_skylib//lib:types.bzl", "types")
load("@bazel_skylib//lib:versions.bzl", "versions")

_PATHS = ["", ".", "/", "//", "//a", "///a/", "a", "a/", "a//b", "a/./b/..", "../a", "/../a", "a/b.c.d", ".rc", "a.b/c", "a.", "c:/x", "a/..b"]
_FEW = ["", ".", "/", "a", "a/", "/a", "a/b", "ab"]
_VALUES = [None, True, 1, "a", [], (), {}, depset(), struct(), lambda: 0, len, sets.make(), partial.make(len)]
_VERSIONS = ["7.1.0", "7.10.0rc1", "8.0.0-pre.1", "7.1.0 abc", ""]

def results():
    of_one = ["basename", "dirname", "is_absolute", "is_normalized", "normalize", "split_extension"]
    of_sets = ["difference", "disjoint", "intersection", "is_equal", "is_subset", "union"]
    some_sets = [sets.make(items) for items in ([], [1, 2], [2, 1], [3, 2, 1, 3])]
    return {"paths." + f: [getattr(paths, f)(p) for p in _PATHS] for f in of_one} | {
        "paths." + f: [getattr(paths, f)(a, b) for a in _FEW for b in _FEW]
        for f in ["join", "starts_with"]
    } | {
        "sets." + f: [getattr(sets, f)(a, b) for a in some_sets[1:] for b in some_sets]
        for f in of_sets
    } | {"types." + f: [int(getattr(types, f)(v)) for v in _VALUES] for f in structs.to_dict(types)} | {
        "paths.relativize": [paths.relativize(a, b) for a, b in [("a/b", "a"), ("a", "a"), ("/a/b", "/a/"), ("a/./b", "."), ("a", "")]],
        "paths.replace_extension": [paths.replace_extension(p, ".x") for p in _PATHS],
        "sets": [sets.str(sets.remove(sets.insert(sets.copy(s), 9), 2)) for s in some_sets[1:]] + [sets.length(some_sets[3]), sets.contains(some_sets[1], 1)],
        "collections": [collections.after_each(0, [1, 2]), collections.before_each(0, [1, 2]), collections.uniq([2, 1, 2])],
        "dicts": [dicts.add({1: 2}, {1: 3, 0: 0}, a = 1), dicts.omit({1: 2, 3: 4}, [1, 5]), dicts.pick({1: 2, 3: 4}, [3, 5, 1])],
        "partial": [partial.call(partial.make(lambda *a, **k: (a, k), 1, x = 1, y = 1), 2, y = 2)] + [partial.is_instance(v) for v in _VALUES],
        "shell": [shell.quote("it's $x"), shell.array_literal([1, "a b"])],
        "subpackages": [subpackages.all(allow_empty = True), subpackages.exists("a"), subpackages.supported()],
        "versions": [(versions.parse(v), versions.is_at_least("7.2.0", v), versions.is_at_most("7.1.0", v)) for v in _VERSIONS],
    }

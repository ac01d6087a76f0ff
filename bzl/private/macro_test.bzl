"""Runs `bzlgen test` under `bazel test`, on a workspace that is laid out among the test's runfiles."""

load(":settings.bzl", "SETTINGS_FOLDER")

_BZLGEN = Label("//:bzlgen")
_STAGE = "_macro_test"
_FLAG_FILE = _STAGE + "/arguments"

# For a test at the root of a repository that is not the main one, whose settings `@bzlgen_settings` lacks.
_SETTINGS = ["*MODULE.bazel", "*.bazelrc", ".bazeliskrc", ".bazelrc", ".bazelversion", "REPO.bazel", "WORKSPACE*", "bzlgen.toml"]

def _path_in_repository(file):
    return "/".join([part for part in [file.owner.package, file.owner.name] if part])

def _stage(ctx):
    """Maps paths among the runfiles to files: this repository under `workspace`, and others under `external`."""
    marker = ctx.actions.declare_file(ctx.label.name + ".package")
    ctx.actions.write(marker, "")
    markers = {}
    files = {}
    if not ctx.label.repo_name:
        for file in ctx.files._settings:
            files[_STAGE + "/workspace/" + file.owner.name.removeprefix(SETTINGS_FOLDER)] = file
    for file in ctx.files.srcs + ctx.files.deps:
        repository = file.owner.repo_name
        if repository == ctx.label.repo_name:
            root = _STAGE + "/workspace/"
        elif repository == _BZLGEN.repo_name:
            # The binary carries all of its own files.
            continue
        else:
            root = "/".join([_STAGE, "external", repository, ""])
        if file.is_source:
            files[root + _path_in_repository(file)] = file

            # A `load` is refused unless its label names the file's package.
            markers[(root + file.owner.package).rstrip("/") + "/BUILD.bazel"] = marker
    return markers | files

def _launcher(ctx):
    for file in ctx.files.srcs:
        if not file.is_source or file.owner.repo_name != ctx.label.repo_name:
            fail("`srcs` takes source files of this repository, and %s is not one" % file.owner)
    label = "//%s:%s" % (ctx.label.package, ctx.label.name)
    if ctx.attr.updates:
        # Under `bazel run`, bzlgen finds the real workspace by itself.
        flags = ["--update", "--output-base=../" + _STAGE]
    else:
        flags = ["--staged=../" + _STAGE, "--staged-by=" + label]
    paths = ["//" + _path_in_repository(file) for file in ctx.files.srcs]
    arguments = ctx.actions.declare_file(ctx.label.name + ".arguments")
    ctx.actions.write(arguments, "\n".join(["test"] + flags + ctx.attr.flags + paths))

    # The program is the binary itself, since no one kind of script runs on every system. Windows needs the `.exe`.
    program = ctx.actions.declare_file(ctx.label.name + ".exe")
    ctx.actions.symlink(output = program, target_file = ctx.executable._bzlgen, is_executable = True)
    return DefaultInfo(executable = program, runfiles = ctx.runfiles(root_symlinks = _stage(ctx) | {_FLAG_FILE: arguments}))

def _binary_for(cfg):
    return {"_bzlgen": attr.label(default = _BZLGEN, allow_single_file = True, executable = True, cfg = cfg)}

_ATTRS = {
    "deps": attr.label_list(allow_files = True),
    "flags": attr.string_list(),
    "srcs": attr.label_list(allow_files = [".test.bzl", ".test.bzl.snap"]),
    "updates": attr.bool(),
    "_settings": attr.label(default = Label("@bzlgen_settings//:files")),
}

_macro_test = rule(implementation = _launcher, attrs = _ATTRS | _binary_for(config.exec("test")), test = True)

# `bazel run` builds for the machine that it runs on, which need not be an execution platform.
_macro_test_update = rule(implementation = _launcher, attrs = _ATTRS | _binary_for("target"), executable = True)

def _distinct(labels):
    return {native.package_relative_label(label): None for label in labels}.keys()

def macro_test(name, srcs = None, deps = [], args = [], size = "small", **kwargs):
    """Declares a test that runs `bzlgen test`, and `NAME.update`, which writes its snapshots.

    Args:
      name: The test's name.
      srcs: This package's `*.test.bzl` files to run; by default all of them. Their snapshots are found beside them.
      deps: The files that the tests load, at any depth. Those in this package, and the workspace's settings and stubs,
        need not be listed.
      args: Flags for `bzlgen test`, which `NAME.update` gets too.
      size: The test's size.
      **kwargs: The attributes that every test has.
    """
    if srcs == None:
        # With every snapshot file, so that one which has lost its test is noticed.
        srcs = native.glob(["**/*.test.bzl", "**/*.test.bzl.snap"], allow_empty = True)
    else:
        labels = [native.package_relative_label(src) for src in srcs]
        for label in labels:
            if label != native.package_relative_label(":" + label.name):
                fail("`srcs` takes files of this package, where their snapshots can be found, but has %s" % label)
        snapshots = [label.name + ".snap" for label in labels]
        srcs = labels + [path for path in native.glob(["**/*.test.bzl.snap"], allow_empty = True) if path in snapshots]
    if not srcs:
        fail("%r has no *.test.bzl file to run" % name)
    for argument in args:
        # The arguments reach the test as the lines of a file.
        if not argument or "\n" in argument:
            fail("`args` may not hold an empty string or a line break, but has %r" % argument)
    nearby = native.glob(["**/*.bzl"] + ([] if native.package_name() else _SETTINGS), allow_empty = True)
    inputs = {"args": ["--flagfile=../" + _FLAG_FILE], "deps": _distinct(nearby + deps), "flags": args, "srcs": srcs}
    _macro_test(name = name, size = size, **(inputs | kwargs))
    _macro_test_update(
        name = name + ".update",
        testonly = True,
        tags = ["manual"],
        updates = True,
        visibility = kwargs.get("visibility"),
        **inputs
    )

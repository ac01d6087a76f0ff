"""The repository that copies the root's settings, since a rule cannot name files that the root does not export."""

SETTINGS_FOLDER = "root/"

_AT_THE_ROOT = [
    ".bazeliskrc",
    ".bazelrc",
    ".bazelversion",
    "MODULE.bazel",
    "REPO.bazel",
    "WORKSPACE",
    "WORKSPACE.bazel",
    "WORKSPACE.bzlmod",
    "bzlgen.toml",
]

# Starlark has no `while`. No real chain of imports is this long.
_DEEPEST_IMPORT = 32

_BUILD_FILE = """\
filegroup(
    name = "files",
    srcs = %r,
    visibility = ["//visibility:public"],
)
"""

def _named_by(path, text):
    """The stubs, the parts of MODULE.bazel or the rc files that a file of settings names."""
    quoted = [word for line in text.splitlines() for word in line.replace("'", '"').split('"')[1::2]]
    if path == "bzlgen.toml":
        return [word for word in quoted if word.endswith(".bzl") and not word.startswith("@")]
    if path.endswith("MODULE.bazel"):
        return [word.replace(":", "/").lstrip("/") for word in quoted if word.endswith(".MODULE.bazel")]
    lines = [line.strip() for line in text.splitlines()]
    imports = [line for line in lines if line.startswith(("import ", "try-import"))]
    return [line.partition("%workspace%/")[2].strip("\"'") or line.split(" ")[-1] for line in imports]

def _bzlgen_settings(repository_ctx):
    copied = []
    pending = _AT_THE_ROOT
    for _ in range(_DEEPEST_IMPORT):
        named = []
        for written in pending:
            path = written.removeprefix("./")
            if path in copied or path.startswith("/") or ".." in path.split("/"):
                continue
            source = repository_ctx.workspace_root.get_child(path)
            repository_ctx.watch(source)
            if source.exists and not source.is_dir:
                text = repository_ctx.read(source)
                repository_ctx.file(SETTINGS_FOLDER + path, text, executable = False, legacy_utf8 = False)
                copied.append(path)
                named += _named_by(path, text)
        pending = named
    repository_ctx.file("BUILD.bazel", _BUILD_FILE % [SETTINGS_FOLDER + path for path in copied], executable = False)

bzlgen_settings = repository_rule(implementation = _bzlgen_settings)

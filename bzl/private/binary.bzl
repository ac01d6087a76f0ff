"""The repository that holds the bzlgen binary: copied, downloaded or built."""

BINARY_ATTRS = {
    "path": attr.string(doc = "A built binary: absolute, or relative to the workspace's root."),
    "sha256": attr.string(doc = "The checksum of the file at `url`."),
    "url": attr.string(doc = "Where to download the binary."),
}

_BINARY = "bin/bzlgen"
_CARGO_TIMEOUT_SECONDS = 2 * 60 * 60

_BUILD_FILE = """\
alias(
    name = "bzlgen",
    actual = "%s",
    visibility = ["//visibility:public"],
)
""" % _BINARY

def _run(repository_ctx, command, **kwargs):
    result = repository_ctx.execute(command, **kwargs)
    if result.return_code:
        fail("`%s` failed:\n%s" % (" ".join([str(word) for word in command]), result.stderr))

def _copy(repository_ctx, path):
    source = repository_ctx.path(path) if path.startswith("/") else repository_ctx.workspace_root.get_child(path)
    repository_ctx.watch(source)
    if not source.exists or source.is_dir:
        fail("the bzlgen binary %s is not a file; correct BZLGEN_BINARY or `path`" % source)

    # Not a link, whose target the sandbox may hide. `cp` keeps the executable bit of the file it overwrites.
    repository_ctx.file(_BINARY, executable = True)
    _run(repository_ctx, ["cp", source, _BINARY])

def _build(repository_ctx):
    cargo = repository_ctx.which("cargo")
    if not cargo:
        fail("cargo is not on PATH, so bzlgen cannot be built. Install Rust, or name a built binary with " +
             "--repo_env=BZLGEN_BINARY=PATH, or with `path` or `url` in MODULE.bazel or WORKSPACE")

    # Bazel cannot see what cargo reads; unwatched, an edit would leave a stale binary.
    crate = repository_ctx.path(Label("//:Cargo.toml")).dirname
    for name in ["Cargo.toml", "Cargo.lock", "build.rs"]:
        repository_ctx.watch(crate.get_child(name))
    for name in ["src", "bzl"]:
        repository_ctx.watch_tree(crate.get_child(name))

    # A binary that held this folder's path would miss the remote cache in every other checkout.
    here = repository_ctx.path(".")
    rustflags = json.encode(["--remap-path-prefix=%s=bzlgen" % here])
    repository_ctx.report_progress("Building bzlgen with cargo, which takes several minutes")
    _run(
        repository_ctx,
        [cargo, "install", "--locked", "--no-track", "--path", crate, "--root", here] +
        ["--target-dir", here.get_child("target"), "--config", "build.rustflags=" + rustflags],
        timeout = _CARGO_TIMEOUT_SECONDS,
    )
    repository_ctx.delete("target")

def _bzlgen_binary(repository_ctx):
    choice = repository_ctx.attr
    if choice.path and choice.url:
        fail("give the bzlgen binary a `path` or a `url`, not both")
    if bool(choice.url) != bool(choice.sha256):
        fail("the bzlgen binary's `url` and `sha256` go together; give both")

    path = repository_ctx.getenv("BZLGEN_BINARY") or choice.path
    if path:
        _copy(repository_ctx, path)
    elif choice.url:
        repository_ctx.download(choice.url, _BINARY, sha256 = choice.sha256, executable = True)
    else:
        _build(repository_ctx)
    repository_ctx.file("BUILD.bazel", _BUILD_FILE, executable = False)

bzlgen_binary = repository_rule(implementation = _bzlgen_binary, attrs = BINARY_ATTRS)

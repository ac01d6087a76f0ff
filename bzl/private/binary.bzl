"""The repositories that hold the bzlgen binary: copied, downloaded or built."""

load("@bazel_tools//tools/build_defs/repo:http.bzl", "http_archive")
load(":release.bzl", "ARCHIVES")
load(":systems.bzl", "binary_of", "constraints_of", "repository_of")

BINARY_ATTRS = {
    "path": attr.string(doc = "A built binary: absolute, or relative to the workspace's root."),
    "sha256": attr.string(doc = "The checksum of the file at `url`."),
    "url": attr.string(doc = "Where to download the binary."),
}

_CARGO_TIMEOUT_SECONDS = 2 * 60 * 60

_OTHER_SOURCES = "name a binary with --repo_env=BZLGEN_BINARY=PATH, or with `path` or `url` in MODULE.bazel or WORKSPACE"

_ALIAS = """\
alias(
    name = "bzlgen",
    actual = %s,
    visibility = ["//visibility:public"],
)
"""

def _binary_like(name):
    """Where a binary goes in the repository. Windows runs a file only if it keeps its `.exe`."""
    return "bin/bzlgen.exe" if name.lower().endswith(".exe") else "bin/bzlgen"

def _copy(repository_ctx, path):
    source = repository_ctx.workspace_root.get_child(path)
    repository_ctx.watch(source)
    if not source.exists or source.is_dir:
        fail("the bzlgen binary %s is not a file; correct BZLGEN_BINARY or `path`" % source)

    # Not a link, whose target the sandbox may hide.
    binary = _binary_like(path)
    repository_ctx.file(binary, repository_ctx.read(source), executable = True, legacy_utf8 = False)
    return binary

def _download(repository_ctx, url, sha256):
    binary = _binary_like(url.partition("?")[0])
    repository_ctx.download(url, binary, sha256 = sha256, executable = True)
    return binary

def _build(repository_ctx):
    cargo = repository_ctx.which("cargo")
    if not cargo:
        fail("cargo is not on PATH, so bzlgen cannot be built. Install Rust, use a release, or " + _OTHER_SOURCES)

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
    result = repository_ctx.execute(
        [cargo, "install", "--locked", "--no-track", "--path", crate, "--root", here] +
        ["--target-dir", here.get_child("target"), "--config", "build.rustflags=" + rustflags],
        timeout = _CARGO_TIMEOUT_SECONDS,
    )
    if result.return_code:
        fail("cargo could not build bzlgen:\n" + result.stderr)
    repository_ctx.delete("target")
    return _binary_like(cargo.basename)

def _choice_by_platform():
    """The BUILD file of a release. A tool is configured for the execution platform, so that is what it selects on."""
    settings = ["config_setting(name = %r, constraint_values = %r)\n" % (system, constraints_of(system)) for system in ARCHIVES]
    binaries = {":" + system: "@%s//:%s" % (repository_of(system), binary_of(system)) for system in ARCHIVES}
    advice = "bzlgen is released for %s. For another system, %s" % (", ".join(ARCHIVES), _OTHER_SOURCES)
    return "".join(settings) + _ALIAS % ("select(%r, no_match_error = %r)" % (binaries, advice))

def _choose(repository_ctx):
    choice = repository_ctx.attr
    if choice.path and choice.url:
        fail("give the bzlgen binary a `path` or a `url`, not both")
    if bool(choice.url) != bool(choice.sha256):
        fail("the bzlgen binary's `url` and `sha256` go together; give both")

    path = repository_ctx.getenv("BZLGEN_BINARY") or choice.path
    if path:
        build_file = _ALIAS % repr(_copy(repository_ctx, path))
    elif choice.url:
        build_file = _ALIAS % repr(_download(repository_ctx, choice.url, choice.sha256))
    elif ARCHIVES:
        build_file = _choice_by_platform()
    else:
        build_file = _ALIAS % repr(_build(repository_ctx))
    repository_ctx.file("BUILD.bazel", build_file, executable = False)

_bzlgen_binary = repository_rule(implementation = _choose, attrs = BINARY_ATTRS)

def declare_binaries(name, **choice):
    """Declares the repository `name`, whose target `bzlgen` is the binary, and one for each system of a release.

    Args:
      name: The repository's name.
      **choice: The user's values for `BINARY_ATTRS`.
    """
    _bzlgen_binary(name = name, **choice)
    for system, archive in ARCHIVES.items():
        http_archive(name = repository_of(system), build_file_content = "exports_files([%r])" % binary_of(system), **archive)

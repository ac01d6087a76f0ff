"""Chooses where Bazel gets the bzlgen binary, with Bzlmod or in a WORKSPACE file."""

load("//bzl/private:binary.bzl", "BINARY_ATTRS", "declare_binaries")
load("//bzl/private:settings.bzl", "bzlgen_settings")

def _declare_repositories(**choice):
    declare_binaries(name = "bzlgen_binary", **choice)
    bzlgen_settings(name = "bzlgen_settings")

# buildifier: disable=unnamed-macro
def bzlgen_repositories(path = "", url = "", sha256 = ""):
    """Declares the binary in a WORKSPACE file. With no arguments, a release downloads it and a checkout builds it.

    Args:
      path: A built binary: absolute, or relative to the workspace's root.
      url: Where to download the binary.
      sha256: The checksum of the file at `url`.
    """
    _declare_repositories(path = path, url = url, sha256 = sha256)
    native.register_toolchains(str(Label("//bzl/toolchains:all")))

def _bzlgen(module_ctx):
    # All modules share one binary, so a dependency's choice does not count.
    choices = [tag for module in module_ctx.modules if module.is_root for tag in module.tags.binary]
    if len(choices) > 1:
        fail("MODULE.bazel calls bzlgen.binary() %d times; keep one" % len(choices))
    _declare_repositories(**{name: getattr(tag, name) for tag in choices for name in BINARY_ATTRS})
    return module_ctx.extension_metadata(reproducible = True)

bzlgen = module_extension(
    doc = "Provides the binary behind `@bzlgen`. With no `binary` tag, a release downloads it and a checkout builds it.",
    implementation = _bzlgen,
    tag_classes = {"binary": tag_class(attrs = BINARY_ATTRS)},
)

"""The toolchains through which a rule gets the bzlgen binary."""

load(":release.bzl", "ARCHIVES")
load(":systems.bzl", "constraints_of")

def _bzlgen_toolchain(ctx):
    return [platform_common.ToolchainInfo(bzlgen = ctx.executable._bzlgen)]

# Bazel gives a toolchain the execution platform of the rule that uses it, and `@bzlgen` follows that platform.
bzlgen_toolchain = rule(
    implementation = _bzlgen_toolchain,
    attrs = {"_bzlgen": attr.label(default = Label("//:bzlgen"), allow_single_file = True, executable = True, cfg = "exec")},
)

def declare_toolchains(name):
    """Declares a toolchain for each system of a release. A checkout has one binary, so one toolchain serves all.

    Args:
      name: The name of the target that holds the binary, with which each toolchain's name starts.
    """
    bzlgen_toolchain(name = name, tags = ["manual"], visibility = ["//visibility:public"])
    constraints = {system: constraints_of(system) for system in ARCHIVES} or {"any": []}
    for system in constraints:
        native.toolchain(
            name = name + "_" + system,
            exec_compatible_with = constraints[system],
            toolchain = name,
            toolchain_type = Label("//bzl:toolchain_type"),
        )

"""What follows from the name of a system, such as `linux-x86_64`."""

def constraints_of(system):
    os, cpu = system.split("-")
    return ["@platforms//os:" + os, "@platforms//cpu:" + cpu]

def repository_of(system):
    """The name of the repository that downloads the system's binary."""
    return "bzlgen_" + system.replace("-", "_")

def binary_of(system):
    """The name of the binary in the system's archive."""
    return "bzlgen.exe" if system.startswith("windows") else "bzlgen"

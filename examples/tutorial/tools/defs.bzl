"""The project's macros."""

def kernel(name, backends, tags = []):
    """Generates NAME_BACKEND.c from NAME.in for each backend.

    Args:
      name: The kernel's name.
      backends: Such as cpu and gpu.
      tags: Tags for each target.
    """
    if not backends:
        fail("a kernel needs at least one backend")
    for backend in backends:
        native.genrule(
            name = name + "_" + backend,
            srcs = [name + ".in"],
            outs = ["%s_%s.c" % (name, backend)],
            cmd = "sed s/BACKEND/%s/ $< > $@" % backend,
            tags = tags + [backend],
        )

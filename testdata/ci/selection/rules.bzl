"""Tests that pass, in two made-up languages."""

def _passing(ctx):
    script = ctx.actions.declare_file(ctx.label.name + ".sh")
    ctx.actions.write(script, "#!/bin/sh\n", is_executable = True)
    return DefaultInfo(executable = script)

plain_test = rule(_passing, test = True)
other_lang_test = rule(_passing, test = True)

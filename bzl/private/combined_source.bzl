"""The text of a combined test. These functions are pure, and `bzlgen combine` evaluates them."""

load("//bzl/private:labels.bzl", "parse_label_name")

_STAR = """\
{runner_import}
{imports}

if __name__ == "__main__":
  {start}
"""

_SAFE = '''\
"""Runs what each of these test files runs alone. Written by `bzlgen combine`; do not edit."""

MEMBERS = {{
{rows}
}}
RUNNER = {runner}
LAUNCHER = {launcher}
PRELOAD = {preload}

# The rest is the same in every combined test.

SOURCES = {{
{sources}
}}

loader = {{}}
exec(compile(SOURCES["loader"], "<bzlgen loader>", "exec"), loader)
loader["start"](globals())
'''

def member_files(package, tests):
    """Says which Python file each label stands for.

    Args:
      package: The Python package of relative labels, with dots or slashes. Empty for the root.
      tests: The members' labels, as strings.

    Returns:
      For each label, the paths that its file may have on Python's path, likeliest first.
    """
    folder = package if "/" in package else package.replace(".", "/")
    return [_files_of(label, folder) for label in tests]

def _files_of(label, folder):
    if label.startswith(("//", "@")):
        folder = label.partition("//")[2].partition(":")[0]
    name = parse_label_name(label)
    stems = [name.removesuffix("_lib"), name] if name.endswith("_lib") else [name.removesuffix(".py")]
    return [(folder + "/" if folder else "") + stem + ".py" for stem in stems]

def star_source(files, runner):
    """Returns a test that imports every public name of each member, as TensorFlow's does.

    Args:
      files: The members' paths, from `member_files`.
      runner: The module whose `main` runs the tests.

    Returns:
      Python source.
    """
    parent, _, name = runner.rpartition(".")
    runner_import = "from %s import %s" % (parent, name) if parent else "import " + name
    start = name + ".main()"
    if runner == "pytest":
        # Unlike the others, it neither looks in the main module nor exits.
        runner_import = "import sys\n" + runner_import
        start = "sys.exit(pytest.main([__file__] + sys.argv[1:]))"
    return _STAR.format(
        runner_import = runner_import,
        imports = "\n".join(["from %s import *" % file.removesuffix(".py").replace("/", ".") for file in files]),
        start = start,
    )

def safe_source(members, runner, launcher, preload, runtime):
    """Returns a test that runs exactly what its members run alone.

    Args:
      members: A dict from each member's path to a dict of what it has for itself.
      runner: The module whose `main` runs the tests, or None for each member's own.
      launcher: The path of a main file that runs each member, or None.
      preload: The only modules to preload, or None for any that members share.
      runtime: A dict from the name of each module in bzl/runtime/combined to its text.

    Returns:
      Python source.
    """
    rows = []
    for path, fields in members.items():
        cells = ["%s: %s" % (_literal(key), _literal(value)) for key, value in fields.items()]
        rows.append("    %s: {%s}," % (_literal(path), ", ".join(cells)))
    return _SAFE.format(
        rows = "\n".join(rows),
        runner = _literal(runner),
        launcher = _literal(launcher),
        preload = _literal(preload),
        sources = "\n".join(["%s: r'''%s'''," % (_literal(name), text) for name, text in runtime.items()]),
    )

def _literal(value):
    """Texts, numbers, and lists and dicts of texts are spelled in Python as they are in JSON."""
    return str(value) if type(value) in ("bool", "NoneType") else json.encode(value)

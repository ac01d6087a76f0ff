"""Macros that run many Python tests as one, from a file that `bzlgen combine` writes."""

load("@rules_python//python:py_test.bzl", "py_test")
load(":arguments.bzl", "as_list", "as_list_or_select", "in_this_package", "in_this_repository", "join_labels", "manual_tag", "resolve")
load(":member_settings.bzl", "number_flags", "with_member_settings")
load(":py_rules.bzl", "with_main", "without_precompiling")
load(":shell.bzl", "location", "quote")
load(":xla.bzl", "tf_xla_py_test")

_BZLGEN = Label("//:bzlgen")
_TF_RUNNER = "tensorflow.python.platform.test"
_TF_RUNNER_DEPS = ["//tensorflow/python/platform:client_testlib"]

def _spelling(member):
    """One spelling for each target, with a colon. `--package` applies to those that start with it."""
    label = resolve(member)
    if in_this_package(label):
        return ":" + label.name
    if in_this_repository(label):
        return "//%s:%s" % (label.package, label.name)
    return "@%s//%s:%s" % (label.repo_name, label.package, label.name)

def _check(name, tests, isolate, kwargs):
    if not name:
        fail("a combined test needs a `name`")
    if not tests:
        fail("`tests` is empty, so %r would run nothing" % name)
    for argument in ["srcs", "main"]:
        if argument in kwargs:
            fail("a combined test takes no `%s`, since its source is generated; use `tests` or `deps`" % argument)
    members = {}
    for test in tests:
        if resolve(test) in members:
            fail("`tests` names %s twice" % _spelling(test))
        members[resolve(test)] = None
    if resolve(name + ".py") in members or resolve(name + "_lib") in members:
        fail("%r is also the name of a member, whose file the generated one would replace; choose another" % name)
    for test in isolate:
        if resolve(test) not in members:
            fail("`isolate` names %s, which is not in `tests`" % _spelling(test))

def _command(flags, tests):
    """The arguments go through a pipe, which unlike a command line has no limit on its length."""
    for flag in flags:
        if "\n" in flag:
            fail("%r holds a line break" % flag)
    return "{ printf '%%s\\n' %s; printf -- '--src=%%s\\n' %s; } | %s combine --flagfile - -o \"$@\"" % (
        " ".join([quote(word) for word in flags + [_spelling(test) for test in tests]]),
        " ".join([location("execpaths", test) for test in tests]),
        location("execpath", _BZLGEN),
    )

def _generate(name, package, tests, style, runner, isolate, preload, allow, strict, launcher, member_args, member_env, member_shards, member_seconds, kwargs):
    """Declares the genrule `NAME_gen`, and returns what the test needs."""
    tests = as_list("tests", tests)
    isolate = as_list("isolate", isolate)
    _check(name, tests, isolate, kwargs)
    if style not in ("star", "safe"):
        fail("`style` must be \"star\" or \"safe\", got %r" % style)
    if style == "star" and (member_args or member_env):
        fail("star style cannot give a member its own `args` or `env`; use `style = \"safe\"`")
    if package == None:
        package = native.package_name().replace("/", ".")

    flags = ["--package=%s" % package, "--style=" + style]
    flags += ["--runner=%s" % runner] if runner else []
    flags += ["--isolate=" + _spelling(test) for test in isolate]
    if preload != None:
        flags += ["--preload=%s" % module for module in as_list("preload", preload) or [""]]
    flags += ["--launcher=" + _spelling(launcher)] if launcher else []
    spellings = [_spelling(test) for test in tests]
    flags += number_flags("member_shards", member_shards, tests, spellings)
    flags += number_flags("member_seconds", member_seconds, tests, spellings)
    flags += ["--allow=%s" % check for check in as_list("allow", allow)]
    flags += ["--strict"] if strict else []

    # As a script, tests/tests.py would hide the package `tests` from itself.
    source = name + ("_main.py" if name == package.partition(".")[0] else ".py")
    native.genrule(
        name = name + "_gen",
        testonly = True,
        srcs = tests,
        outs = [source],
        cmd = _command(flags, tests),
        tools = [_BZLGEN],
        tags = ["generated_python_test=" + (package + "." if package else "") + name] + manual_tag(kwargs.get("tags")),
    )

    # Bazel takes a file only in `srcs`, and a library only in `deps`.
    files = [test for test in tests if resolve(test).name.endswith(".py")]
    return struct(
        source = source,
        files = join_labels(files, [launcher] if launcher else []),
        libraries = [test for test in tests if not resolve(test).name.endswith(".py")],
        attributes = with_member_settings(kwargs, tests, member_args, member_env),
    )

def combined_py_test(
        name,
        tests = [],
        package = None,
        deps = [],
        style = "safe",
        runner = None,
        isolate = [],
        allow = [],
        strict = False,
        test_rule = py_test,
        preload = None,
        launcher = None,
        member_args = {},
        member_env = {},
        member_shards = {},
        member_seconds = {},
        **kwargs):
    """Declares one test that runs what each of `tests` runs alone.

    Args:
      name: The test's name. Its source is `NAME.py`, from the genrule `NAME_gen`.
      tests: The members: `py_library` targets or `.py` files.
      package: The Python package of this package's members; by default its path, with dots.
      deps: Further dependencies, such as the runner's.
      style: `safe`, or `star` for `from member import *`.
      runner: The module whose `main()` runs the tests; by default each member's own.
      isolate: Members that start in a new interpreter, with nothing preloaded.
      allow: Names of checks to silence.
      strict: Whether a check's warning fails the build.
      test_rule: The rule or macro that declares the test.
      preload: The modules to import once for all members; by default those that they share.
      launcher: A .py file that runs each member, as `python LAUNCHER MEMBER`, such as one that calls pytest.
      member_args: A dict from members to the arguments that each has for itself.
      member_env: A dict from members to the variables that each has for itself.
      member_shards: A dict from members to the number of shards between which the tests of each may be split.
      member_seconds: A dict from members to about how long each runs, by which they are spread over shards.
      **kwargs: Passed to `test_rule`.
    """
    runner = runner or ("unittest" if style == "star" else None)
    generated = _generate(
        name = name,
        package = package,
        tests = tests,
        style = style,
        runner = runner,
        isolate = isolate,
        preload = preload,
        allow = allow,
        strict = strict,
        launcher = launcher,
        member_args = member_args,
        member_env = member_env,
        member_shards = member_shards,
        member_seconds = member_seconds,
        kwargs = kwargs,
    )
    test_rule(
        name = name,
        main = generated.source,
        deps = join_labels(generated.libraries, as_list_or_select("deps", deps)),
        **with_main(generated.source, generated.files, without_precompiling(generated.attributes, test_rule))
    )

def tf_xla_combined_py_test(
        name = "",
        package = None,
        tests = [],
        deps = [],
        style = "safe",
        runner = None,
        isolate = [],
        allow = [],
        strict = False,
        xla_test = tf_xla_py_test,
        test_rule = py_test,
        preload = None,
        launcher = None,
        member_args = {},
        member_env = {},
        member_shards = {},
        member_seconds = {},
        **kwargs):
    """Combines `tests` into one test, and runs that on each XLA backend.

    Args:
      name: The suite's name. The source is `NAME.py`, from the genrule `NAME_gen`.
      package: The Python package of this package's members; by default its path, with dots.
      tests: The members: `py_library` targets or `.py` files.
      deps: Further dependencies.
      style: `safe`, or `star` for `from member import *` as TensorFlow writes it.
      runner: The module whose `main()` runs the tests; by default each member's own, or in star style TensorFlow's.
      isolate: Members that start in a new interpreter, in the safe style.
      allow: Names of checks to silence.
      strict: Whether a check's warning fails the build.
      xla_test: The macro that declares the tests.
      test_rule: Passed to `xla_test`.
      preload: The modules to import once for all members, in the safe style.
      launcher: A .py file that runs each member, as `python LAUNCHER MEMBER`, such as one that calls pytest.
      member_args: A dict from members to the arguments that each has for itself.
      member_env: A dict from members to the variables that each has for itself.
      member_shards: A dict from members to the number of shards between which the tests of each may be split.
      member_seconds: A dict from members to about how long each runs, by which they are spread over shards.
      **kwargs: Passed to `xla_test`.
    """
    runner = runner or (_TF_RUNNER if style == "star" else None)
    generated = _generate(
        name = name,
        package = package,
        tests = tests,
        style = style,
        runner = runner,
        isolate = isolate,
        preload = preload,
        allow = allow,
        strict = strict,
        launcher = launcher,
        member_args = member_args,
        member_env = member_env,
        member_shards = member_shards,
        member_seconds = member_seconds,
        kwargs = kwargs,
    )
    libraries = join_labels(_TF_RUNNER_DEPS if runner == _TF_RUNNER else [], generated.libraries)
    main = {} if generated.source == name + ".py" else {"main": generated.source}
    xla_test(
        name = name,
        test_rule = test_rule,
        deps = join_labels(libraries, as_list_or_select("deps", deps)),
        **with_main(generated.source, generated.files, generated.attributes | main)
    )

"""Declares the builds that `bzlgen ci` lists, runs and checks."""

_SUBCOMMANDS = ["build", "coverage", "test"]

def _expect(holds, name, field, expected, value):
    if not holds:
        fail("ci_build %r: `%s` must be %s, got %r" % (name, field, expected, value))

def _is_list(value):
    return type(value) in ("list", "tuple")

def _strings(name, field, value):
    holds = _is_list(value) and all([type(item) == "string" and item for item in value])
    _expect(holds, name, field, "a list of non-empty strings", value)
    return list(value)

def _scalar(name, field, value):
    _expect(type(value) in ("string", "int", "float", "bool"), name, field, "a string, number or bool", value)
    return str(value)

def _entries(name, field, value):
    """The items of a dict, less those set to None, which is how a build drops a shared default."""
    _expect(type(value) == "dict", name, field, "a dict", value)
    _strings(name, field + ".keys()", value.keys())
    return [(key, item) for key, item in value.items() if item != None]

def _assignments(name, field, value):
    return [
        "--%s=%s=%s" % (field, key, _scalar(name, "%s[%r]" % (field, key), item))
        for key, item in _entries(name, field, value)
    ]

def _flags(name, field, options):
    if _is_list(options):
        return _strings(name, field, options)
    flags = []
    for key, value in _entries(name, field, options):
        _expect(not key.startswith("-"), name, field, "keyed by flag names without dashes", key)
        for item in value if _is_list(value) else [value]:
            text = _scalar(name, "%s[%r]" % (field, key), item)
            flags.append("--" + key if type(item) == "bool" and item else "--%s=%s" % (key, text))
    return flags

def ci_build(
        name,
        target_patterns,
        *,
        repo = None,
        subcommand = "test",
        configs = [],
        build_tag_filters = [],
        test_tag_filters = [],
        action_env = {},
        test_env = {},
        repo_env = {},
        override_repository = {},
        options = {},
        startup_options = {},
        setup_commands = [],
        prefetch = True,
        pool = None,
        container = None,
        groups = [],
        aliases = []):
    """Describes one CI build, for the list `BUILDS` in a workspace's ci.bzl.

    In any word of a command, `$NAME` and `${NAME}` stand for environment variables.

    Args:
      name: What the build is called, on the command line and in a workflow's matrix.
      target_patterns: What to build or test, in order. A leading `-` subtracts.
      repo: The repository that the job checks out, as `owner/name`.
      subcommand: `test`, `build` or `coverage`.
      configs: Names for `--config`.
      build_tag_filters: Tags for `--build_tag_filters`.
      test_tag_filters: Tags for `--test_tag_filters`.
      action_env: A dict for `--action_env`.
      test_env: A dict for `--test_env`.
      repo_env: A dict for `--repo_env`.
      override_repository: A dict of repository names and folders.
      options: Other flags, by name. True gives `--name`, a list repeats the flag, None leaves it out, and
        anything else gives `--name=value`. A list of ready flags is also accepted.
      startup_options: Flags that go before the subcommand, in the form of `options`.
      setup_commands: Commands to run first, each a list of words.
      prefetch: Whether to fetch dependencies first, with retries.
      pool: The runner label for the job's `runs-on`.
      container: The image that the job runs in.
      groups: Names such as `presubmit`, by which `--group` picks builds.
      aliases: Other names that callers use, such as Kokoro job names.

    Returns:
      A struct for `BUILDS`.
    """
    _expect(type(name) == "string" and name.strip(), name, "name", "a non-empty string", name)
    for field, value in [("repo", repo), ("pool", pool), ("container", container)]:
        _expect(value == None or (type(value) == "string" and value), name, field, "a non-empty string or None", value)
    _expect(subcommand in _SUBCOMMANDS, name, "subcommand", "one of " + ", ".join(_SUBCOMMANDS), subcommand)
    _expect(type(prefetch) == "bool", name, "prefetch", "True or False", prefetch)
    are_commands = _is_list(setup_commands) and all([_is_list(command) and command for command in setup_commands])
    _expect(are_commands, name, "setup_commands", 'a list of lists of words, such as [["df", "-h"]]', setup_commands)
    _expect(target_patterns or configs or options, name, "target_patterns", "non-empty", target_patterns)

    return struct(
        name = name,
        target_patterns = _strings(name, "target_patterns", target_patterns),
        repo = repo,
        subcommand = subcommand,
        configs = _strings(name, "configs", configs),
        build_tag_filters = _strings(name, "build_tag_filters", build_tag_filters),
        test_tag_filters = _strings(name, "test_tag_filters", test_tag_filters),
        flags = (
            _assignments(name, "action_env", action_env) +
            _assignments(name, "test_env", test_env) +
            _assignments(name, "repo_env", repo_env) +
            _assignments(name, "override_repository", override_repository) +
            _flags(name, "options", options)
        ),
        startup_flags = _flags(name, "startup_options", startup_options),
        setup_commands = [[_scalar(name, "setup_commands", word) for word in command] for command in setup_commands],
        prefetch = prefetch,
        pool = pool,
        container = container,
        groups = _strings(name, "groups", groups),
        aliases = _strings(name, "aliases", aliases),
    )

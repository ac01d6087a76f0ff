"""Passes on what single members of a combined test have for themselves."""

load(":arguments.bzl", "as_list_or_select", "resolve")

def _by_position(argument, settings, tests):
    """Returns the settings by the position of each member in `tests`."""
    if type(settings) != "dict":
        fail("`%s` must be a dict from members to their settings, got the %s %r" % (argument, type(settings), settings))
    positions = {resolve(test): position for position, test in enumerate(tests)}
    for member in settings:
        if resolve(member) not in positions:
            fail("`%s` names %s, which is not in `tests`" % (argument, member))
    return {positions[resolve(member)]: setting for member, setting in settings.items()}

# buildifier: disable=unnamed-macro
def number_flags(argument, numbers, tests, spellings):
    """Returns the flags of `bzlgen combine` for `member_shards` or `member_seconds`.

    Args:
      argument: Which of the two it is.
      numbers: The caller's dict.
      tests: The members.
      spellings: The label of each member, as the command gets it.

    Returns:
      A list of words.
    """
    flags = []
    for position, number in _by_position(argument, numbers, tests).items():
        if type(number) != "int" or number < 1:
            fail("`%s` must hold positive whole numbers, got %r" % (argument, number))
        flags += ["--" + argument.replace("_", "-"), spellings[position], str(number)]
    return flags

# buildifier: disable=unnamed-macro
def with_member_settings(attributes, tests, member_args, member_env):
    """Adds the members' own arguments and variables to the test's, where Bazel expands `$(location)` in them.

    The combined test sorts them out again when it starts.

    Args:
      attributes: The test's attributes.
      tests: The members.
      member_args: A dict from members to lists of arguments.
      member_env: A dict from members to dicts of variables.

    Returns:
      The attributes.
    """
    result = dict(attributes)
    for position, own in _by_position("member_args", member_args, tests).items():
        marked = ["--bzlgen_member=%d" % position] + as_list_or_select("member_args", own) + ["--bzlgen_member="]
        result["args"] = as_list_or_select("args", result.get("args")) + marked
    for position, own in _by_position("member_env", member_env, tests).items():
        if type(own) != "dict":
            fail("`member_env` must hold a dict of variables for each member, got the %s %r" % (type(own), own))
        marked = {"BZLGEN_MEMBER_%d_%s" % (position, name): value for name, value in own.items()}
        result["env"] = (result.get("env") or {}) | marked
    return result

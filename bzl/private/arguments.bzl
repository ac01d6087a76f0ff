"""Checks and converts the values that callers give to macros."""

def as_list(argument, value):
    """Returns a list, tuple, depset or None as a new list, and fails on anything else.

    Args:
      argument: The argument's name, for the error.
      value: What the caller gave.

    Returns:
      The items.
    """
    if value == None:
        return []
    if type(value) == "depset":
        return value.to_list()
    if type(value) == "select":
        fail("`%s` cannot be a select(): the macro needs its items while the package loads" % argument)
    if type(value) not in ("list", "tuple"):
        fail("`%s` must be a list, got the %s %r" % (argument, type(value), value))
    return list(value)

def as_list_or_select(argument, value):
    """Like `as_list`, but a select() passes through."""
    return value if type(value) == "select" else as_list(argument, value)

# buildifier: disable=unnamed-macro
def resolve(label):
    """Returns the Label that a string or Label means in the package being loaded."""
    if type(label) not in ("string", "Label"):
        fail("a label must be a string or a Label, got the %s %r" % (type(label), label))
    return native.package_relative_label(label)

# buildifier: disable=unnamed-macro
def in_this_repository(label):
    """Whether a Label is in the repository of the package being loaded."""
    return label.repo_name == resolve(":any").repo_name

# buildifier: disable=unnamed-macro
def in_this_package(label):
    """Whether a Label is in the package being loaded."""
    return in_this_repository(label) and label.package == native.package_name()

# buildifier: disable=unnamed-macro
def join_labels(first, second):
    """Concatenates labels without adding a repeat, which Bazel rejects.

    Args:
      first: A list or a select().
      second: Another.

    Returns:
      `first`, then what it lacks of `second`. A select() hides its labels, and is added whole.
    """
    if "select" in (type(first), type(second)):
        return first + second
    present = {resolve(label): None for label in first}
    return first + [label for label in second if resolve(label) not in present]

def manual_tag(tags):
    """The tags of a helper target: were it not `manual` with its test, `//...` would still reach it."""
    return ["manual"] if "manual" in as_list("tags", tags) else []

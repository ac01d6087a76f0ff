"""Quotes text for a genrule's `cmd` or a test's `args`, which Bazel expands and then splits as a shell does."""

def is_plain(text):
    """Whether text means the same to a shell without quotes."""
    return text != "" and all([char.isalnum() or char in "%+,-./:=@_" for char in text.elems()])

def quote(text):
    """Returns text as one word that survives Make-variable expansion and the shell."""
    return text if is_plain(text) else "'%s'" % text.replace("'", "'\\''").replace("$", "$$")

def location(function, label):
    """Returns `$(function label)`, whose result Bazel quotes."""
    if ")" in str(label):
        fail("Bazel cannot expand the path of %s, because its name holds a `)`; rename it" % label)
    return "$(%s %s)" % (function, label)

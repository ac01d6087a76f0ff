"""Takes labels apart as text, so that it works wherever Starlark runs."""

def parse_label_name(label):
    """Returns the target name in a label.

    Args:
      label: A string such as `a`, `:a`, `//p:a`, `//p/a` or `@a`, or a `Label`.

    Returns:
      The name: `a` for each of those.
    """
    if type(label) == "Label":
        return label.name
    if type(label) != "string":
        fail("a label must be a string or a Label, got %s" % type(label))
    if ":" in label:
        name = label.rpartition(":")[2]
    elif label.startswith(("//", "@")):
        name = label.lstrip("@").rpartition("/")[2]
    else:
        name = label
    if not name:
        fail("the label %r names no target" % label)
    return name

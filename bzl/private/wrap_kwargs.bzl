"""Wraps a test in TensorFlow's way: a copy of the wrapper in the package finds it by its module's name."""

load(":arguments.bzl", "as_list", "as_list_or_select", "in_this_package", "join_labels", "resolve")
load(":py_rules.bzl", "with_main", "without_precompiling")
load(":shell.bzl", "is_plain", "location", "quote")
load(":wrap.bzl", "TPU_TAGS", "sources_and_main")

_WRAPPER = Label("//bzl:wrapper.py")
_TF_WRAPPER = "//tensorflow/python/tpu:tpu_test_wrapper.py"
_TF_WRAPPER_DEPS = ["//tensorflow/python/tpu:tpu_test_deps"]

def _module_name(src):
    """The name that imports src: relative for a file of this package, otherwise absolute."""
    label = resolve(src)
    if not label.name.endswith(".py"):
        fail("the wrapper imports the test by its file's name, so `srcs` must name a .py file, not %r" % src)
    stem = label.name.removesuffix(".py")
    path = "/" + stem if in_this_package(label) else (label.package + "/" + stem).lstrip("/")
    if "." in path:
        fail("Python cannot import %r, because its path holds a dot; rename it, or use wrapped_py_test" % src)
    return path.replace("/", ".")

def _can_nest_package(test_name):
    """Whether the package's path can be a folder inside it, as far as the targets so far show."""
    package = native.package_name()
    folders = package.split("/")
    crossed = ["/".join(folders[:depth + 1]) for depth in range(len(folders))]
    if not package or native.subpackages(include = crossed, allow_empty = True):
        return False

    # A program is a file with its target's name.
    return not any([folder == test_name or _is_program(native.existing_rule(folder)) for folder in crossed])

def _is_program(target):
    return bool(target) and target["kind"].endswith(("_binary", "_test"))

def _path_of_copy(wrapper, file_name, test_name):
    if resolve(wrapper) == resolve(_TF_WRAPPER) and _can_nest_package(test_name):
        return native.package_name() + "/" + file_name  # Where TensorFlow's own macro puts it.
    return "copy_of_" + file_name

def _copy_into_package(wrapper, test_name):
    """Returns the path of the wrapper's copy, and declares the copy if this package has none yet."""
    base_name = resolve(wrapper).name.rpartition("/")[2].removesuffix(".py")

    # Wrappers that share a base name are numbered in order of first use.
    for number in range(1, 1000):
        file_name = base_name + (".py" if number == 1 else "_%d.py" % number)
        existing = native.existing_rule("_gen_" + file_name)
        if not existing:
            path = _path_of_copy(wrapper, file_name, test_name)
            plain = is_plain(path) and is_plain(resolve(wrapper).package + "/" + resolve(wrapper).name)
            native.genrule(
                name = "_gen_" + file_name,
                srcs = [wrapper],
                outs = [path],
                cmd = "cp $< $@" if plain else "cp %s %s" % (location("execpath", wrapper), location("execpath", path)),
            )
            return path
        srcs = existing.get("srcs")
        if type(srcs) == "tuple" and [resolve(src) for src in srcs] == [resolve(wrapper)]:
            return resolve(existing["outs"][0]).name
    fail("this package has too many wrappers named %s" % base_name)

def _dependencies(deps, wrapper):
    extra = _TF_WRAPPER_DEPS if resolve(wrapper) == resolve(_TF_WRAPPER) else []
    deps = join_labels(as_list_or_select("deps", deps), extra)

    # Callers expect a depset, but one cannot hold a select, or strings together with Labels.
    return depset(deps) if type(deps) == "list" and all([type(dep) == "string" for dep in deps]) else deps

def get_kwargs_for_wrapping(name, tags = None, args = [], wrapper = None, **kwargs):
    """Returns the arguments of a py_test that runs inside a TPU wrapper, and copies the wrapper into the package.

    Args:
      name: The test's name.
      tags: Tags to add to the TPU ones.
      args: The test's arguments.
      wrapper: A Python file to use in place of bzlgen's. Its first argument is `--wrapped_tpu_test_module_relative=MODULE`.
      **kwargs: The test's other attributes. `srcs` holds one file, or `main` says which to run.

    Returns:
      A dict, for `py_test(**result)`.
    """
    srcs, main = sources_and_main(kwargs.get("srcs"), kwargs.get("main"))
    module_flag = quote("--wrapped_tpu_test_module_relative=" + _module_name(main))
    wrapper = wrapper or _WRAPPER
    copy = _copy_into_package(wrapper, name)
    return with_main(copy, srcs, without_precompiling(kwargs)) | {
        "python_version": kwargs.get("python_version", "PY3"),
        "deps": _dependencies(kwargs.get("deps"), wrapper),
        "main": copy,
        "name": name,
        "tags": TPU_TAGS + as_list("tags", tags),
        "args": [module_flag] + as_list_or_select("args", args),
    }

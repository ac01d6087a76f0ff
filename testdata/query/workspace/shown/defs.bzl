plain = rule(lambda ctx: [], attrs = {
    "count": attr.int(),
    "flag": attr.bool(),
    "keyed": attr.label_keyed_string_dict(allow_files = True),
    "lists": attr.string_list_dict(),
    "numbers": attr.int_list(),
    "one": attr.label(allow_files = True),
    "srcs": attr.label_list(allow_files = True),
    "table": attr.string_dict(),
    "text": attr.string(),
    "words": attr.string_list(default = ["d"]),
})

def _once(name):
    plain(name = name)

def twice(name):
    _once(name + "_1")
    native.filegroup(name = name + "_2")

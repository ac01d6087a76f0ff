"""Tests of the macros that combine tests, and run them on XLA's backends."""

load("@bzlgen//bzl:defs.bzl", "combined_py_test", "parse_label_name", "tf_xla_combined_py_test", "tf_xla_py_test")

def test_combines_files_and_libraries(t):
    t.package("shapes/flat")
    combined_py_test(name = "all", tests = ["circle_test.py", "//other:square_test_lib"])
    t.snapshot(t.target("all"))
    t.equals(t.target("all_gen")["outs"], [":all.py"])

def test_a_helper_is_manual_with_its_test(t):
    combined_py_test(name = "all", tests = ["a_test.py"], tags = ["manual", "slow"])
    t.equals(t.target("all_gen")["tags"], ["generated_python_test=all", "manual"])

def test_members_keep_their_own_arguments_and_variables(t):
    combined_py_test(
        name = "all",
        tests = ["a.py", "b.py"],
        args = ["--both"],
        member_args = {":b.py": ["-v"]},
        member_env = {"a.py": {"MODE": "fast"}},
    )
    t.equals(t.target("all")["args"], ["--both", "--bzlgen_member=1", "-v", "--bzlgen_member="])
    t.equals(t.target("all")["env"], {"BZLGEN_MEMBER_0_MODE": "fast"})
    t.fails(lambda: combined_py_test(name = "other", tests = ["a.py"], member_shards = {"b.py": 2}), "not in `tests`")

def test_refuses_what_would_lose_a_test(t):
    t.fails(lambda: combined_py_test(name = "all"), "would run nothing")
    t.fails(lambda: combined_py_test(name = "all", tests = ["a.py", ":a.py"]), "names :a.py twice")
    t.fails(lambda: combined_py_test(name = "a", tests = ["a.py"]), "also the name of a member")

def test_runs_a_combined_test_on_each_backend(t):
    tf_xla_combined_py_test(name = "all", tests = [":a_test_lib"], disabled_backends = ["gpu"])
    t.equals(sorted(native.existing_rules()), ["all", "all_cpu", "all_gen", "all_lib"])
    t.equals(t.target("all_cpu")["srcs"], [":all.py"])

def test_needs_a_backend(t):
    t.fails(lambda: tf_xla_py_test(name = "a", enabled_backends = []), "no backend")

def test_finds_the_name_in_any_label(t):
    for label in ["a", ":a", "//p:a", "//p/a", "@a", Label("//p:a")]:
        t.equals(parse_label_name(label), "a")

//! `bzlgen combine --plan`. The real-Bazel tests build what it prints.

use super::{PLAIN_MAIN, test_file};
use crate::sandbox::{Run, Sandbox};

const BUILD: &str = r#"
load("@absent//:defs.bzl", "SIZE", "far_py_test")
load("@bzlgen//bzl:defs.bzl", "combined_py_test")

def_deps = select({":fast": [":lib"], "//conditions:default": []})
py_library(name = "lib")
py_library(name = "combined_1_test_lib")

py_test(name = "a_test", srcs = ["a_test.py", "helper.py"], deps = [":lib"], data = ["a.txt"])
py_test(name = "b_test", srcs = ["b_test.py"], deps = ["//other"] + def_deps, shard_count = 2)
py_test(name = "renamed", srcs = ["c_test.py"], main = "c_test.py", deps = def_deps)
py_test(name = "same_file", srcs = ["c_test.py"], main = "c_test.py")

[py_test(name = n + "_gpu", srcs = [n + ".py"], main = n + ".py", tags = ["gpu"], args = ["--it's"], env = {"A": "1"},
         size = "large", exec_properties = {"pool": "gpu"}) for n in ["a_test", "b_test"]]

py_test(name = "other_args", srcs = ["a_test.py"], main = "a_test.py", args = ["-v"])
py_test(name = "light_test", srcs = ["light_test.py"])
py_test(name = "by_hand", srcs = ["a_test.py"], main = "a_test.py", tags = ["manual"])
py_test(name = "unknown", srcs = ["a_test.py"], main = "a_test.py", size = SIZE)
far_py_test(name = "far")
py_test(name = "d_test", srcs = ["d_test.py"])
combined_py_test(name = "old", tests = ["d_test.py"])
"#;

fn workspace() -> Sandbox {
    let sandbox = Sandbox::new(&[
        (
            "MODULE.bazel",
            "bazel_dep(name = 'absent')\nbazel_dep(name = 'bzlgen')\nbazel_dep(name = 'rules_python')",
        ),
        ("pkg/BUILD", BUILD),
        (
            "pkg/light_test.py",
            &test_file("T", &["test_1"], "pass", PLAIN_MAIN),
        ),
    ]);
    for name in ["a", "b", "c", "d"] {
        let text =
            "import heavy.part\n".to_owned() + &test_file("T", &["test_1"], "pass", PLAIN_MAIN);
        sandbox.write(&format!("pkg/{name}_test.py"), text);
    }
    sandbox
}

#[test]
fn groups_the_tests_that_agree_and_accounts_for_the_rest() {
    insta::assert_snapshot!(workspace().bzlgen(&["combine", "--plan", "//..."]));
}

#[test]
fn what_it_prints_loads_and_leaves_nothing_more_to_combine() {
    let sandbox = workspace();
    let plan = sandbox
        .bzlgen(&["combine", "--plan", "//pkg:all"])
        .success();
    sandbox.write("pkg/BUILD", BUILD.to_owned() + &plan);
    assert_eq!(
        sandbox
            .bzlgen(&["combine", "--plan", "//pkg:all"])
            .success(),
        ""
    );
}

#[test]
fn takes_patterns_as_other_commands_do() {
    let sandbox = workspace();
    let plan = sandbox
        .bzlgen(&["combine", "--plan", "--", "//pkg:all", "-//pkg:a_test_gpu"])
        .success();
    assert_eq!(plan.matches("combined_py_test(").count(), 2, "{plan}");
    assert!(
        sandbox
            .bzlgen(&["combine", "--plan", "//pkg:a_tset"])
            .failure()
            .contains("did you mean `a_test`")
    );
    sandbox.write("broken/BUILD", "fail()");
    assert_eq!(
        sandbox.bzlgen(&["combine", "--plan", "//..."]).code,
        Some(3)
    );
    assert_eq!(
        sandbox
            .bzlgen(&["combine", "--plan", "--package=pkg", "//..."])
            .code,
        Some(2)
    );
}

/// A call for the member `NAME_test.py`, with further arguments.
pub(super) fn py_test(name: &str, arguments: &str) -> String {
    format!("py_test(name = '{name}_test', srcs = ['{name}_test.py'], {arguments})\n")
}

/// The members `a` to `h`, which import `heavy` unless `files` replaces them.
pub(super) fn workspace_with(build: &str, files: &[(&str, &str)]) -> Sandbox {
    let modules = ["bzlgen", "new", "old", "pypi", "rules_python"];
    let module = modules
        .map(|name| format!("bazel_dep(name = '{name}')\n"))
        .concat();
    let sandbox = Sandbox::new(&[("MODULE.bazel", &module), ("pkg/BUILD", build)]);
    for name in 'a'..='h' {
        sandbox.write(&format!("pkg/{name}_test.py"), "import heavy\n");
    }
    for (path, text) in files {
        sandbox.write(path, text);
    }
    sandbox
}

fn plan(sandbox: &Sandbox, options: &[&str]) -> Run {
    sandbox.bzlgen(&[&["combine", "--plan", "//pkg:all"], options].concat())
}

#[test]
fn an_attribute_that_has_its_default_is_like_one_that_is_unset() {
    let spelled = "size = 'medium', timeout = 'moderate', flaky = False, testonly = True, \
        python_version = 'PY3', tags = ['y', 'x']";
    let build = py_test("a", spelled) + &py_test("b", "tags = ['x', 'y']");
    assert!(
        plan(&workspace_with(&build, &[]), &[])
            .success()
            .contains(":a_test :b_test")
    );
}

#[test]
fn the_usual_pytest_macro_gets_a_launcher() {
    let build = "[py_test(name = it, srcs = [it + '.py', 'run.py'], main = 'run.py', env = {'A': '1', 'B': it},
        args = first + ['$(location :%s.py)' % it]) for it, first in [('a_test', []), ('b_test', ['-s'])]]";
    let sandbox = workspace_with(build, &[("pkg/run.py", "import pytest\n")]);
    insta::assert_snapshot!(plan(&sandbox, &[]).success());
}

#[test]
fn an_import_counts_through_the_modules_in_between() {
    let build = "[py_library(name = it, srcs = [it + '.py']) for it in ['x', 'y']]\n".to_owned()
        + &py_test("a", "deps = [':x']")
        + &py_test("b", "deps = [':y']");
    let files = [
        ("pkg/a_test.py", "from pkg import x"),
        ("pkg/b_test.py", "import pkg.y"),
        ("pkg/x.py", "import pandas"),
        ("pkg/y.py", "from pandas import io"),
    ];
    assert!(
        plan(&workspace_with(&build, &files), &[])
            .success()
            .contains("Imports: pandas 2 -> 1.")
    );
}

#[test]
#[expect(clippy::too_many_lines, reason = "a table of cases")]
fn tests_that_would_see_each_others_modules_stay_apart() {
    let libraries = "
load('@pybind//:defs.bzl', 'pybind_extension')
py_library(name = 'marker', srcs = ['marker.py'])
py_library(name = 'prober', srcs = ['prober.py'])
py_library(name = 'plots', srcs = ['plots.py'])
pybind_extension(name = '_fast')
py_library(name = 'conftest', srcs = ['conftest.py'])
alias(name = 'renamed', actual = ':marker')
[py_library(name = it, srcs = [it + '/dual.py'], imports = [it]) for it in ['v1', 'v2']]
";
    let tries = "try:\n    from pkg import marker\nexcept ImportError:\n    pass";
    let selected = "select({':on': [':marker'], '//conditions:default': []})";
    for (of_a, of_b, in_b, reason) in [
        (
            "[':marker']",
            "[]",
            tries,
            "//pkg:b_test looks for `pkg.marker`, and would get it from //pkg:a_test",
        ),
        (
            "[':renamed']",
            "[':prober']",
            "import pkg.prober",
            "looks for `pkg.marker`",
        ),
        ("[':marker']", selected, tries, "looks for `pkg.marker`"),
        (
            "[':marker']",
            "[]",
            "def f(): find_spec('marker')",
            "looks for `marker`",
        ),
        (
            "[':v1']",
            "[':v2']",
            "import dual",
            "have different versions of `dual`",
        ),
        (
            "['@old//numpy']",
            "['@new//numpy']",
            "",
            "have different versions of `numpy`",
        ),
        (
            "['@pypi//pillow']",
            "[]",
            "importorskip('PIL')",
            "//pkg:a_test may have it in @pypi//pillow",
        ),
        (
            "[':plots', '@pypi//matplotlib']",
            "[':plots']",
            "importorskip('pkg.plots')",
            "looks for `matplotlib`",
        ),
        (
            "[':_fast']",
            "[]",
            "importorskip('pkg._fast')",
            "looks for `pkg._fast`",
        ),
        (
            "['@pypi//google_auth', '@pypi//google_cloud_storage']",
            "['@pypi//google_auth']",
            "importorskip('google.cloud.storage')",
            "may have it in @pypi//google_cloud_storage",
        ),
        (
            "[':conftest']",
            "[]",
            "import pytest",
            "would get //pkg:conftest.py from //pkg:a_test",
        ),
        (
            "['@pypi//pytest_randomly']",
            "[]",
            "import pytest",
            "would get @pypi//pytest_randomly",
        ),
    ] {
        let b = format!("import heavy\n{in_b}\n");
        let files = [
            ("pkg/b_test.py", b.as_str()),
            ("pkg/prober.py", tries),
            ("pkg/plots.py", "import matplotlib"),
        ];
        let with_deps = |of_b: &str| {
            let tests =
                py_test("a", &format!("deps = {of_a}")) + &py_test("b", &format!("deps = {of_b}"));
            plan(&workspace_with(&format!("{libraries}{tests}"), &files), &[])
        };
        let apart = with_deps(of_b);
        assert!(
            apart.stdout.is_empty() && apart.stderr.contains(reason),
            "{reason}: {apart}"
        );
        assert!(
            with_deps(of_a).success().contains(":a_test :b_test"),
            "{reason}"
        );
    }
}

/// The lines of a plan that say how much time its target has.
fn time_in(plan: &Run) -> String {
    let is_of_time = |line: &&str| line.starts_with("timeout") || line.starts_with("shard_count");
    assert!(plan.stdout.contains("combined_py_test("), "{plan}");
    let lines: Vec<_> = plan
        .stdout
        .lines()
        .map(str::trim)
        .filter(is_of_time)
        .collect();
    lines.join(" ")
}

fn eight_tests(size: &str) -> Sandbox {
    let call = |name: char| py_test(&name.to_string(), &format!("size = '{size}'"));
    workspace_with(&('a'..='h').map(call).collect::<String>(), &[])
}

#[test]
fn a_group_keeps_a_timeout_that_the_rc_file_selects_by() {
    let sandbox = eight_tests("small");
    sandbox.write(".bazelrc", "test:ci --test_timeout_filters=-long");
    // Without more time, each test needs a shard of its own.
    let run = plan(&sandbox, &[]);
    assert!(
        run.stdout.is_empty() && run.stderr.contains("8 tests that would save no import"),
        "{run}"
    );
}

#[test]
fn a_group_has_the_time_that_its_members_had_together() {
    assert_eq!(
        time_in(&plan(&eight_tests("small"), &[])),
        "timeout = \"long\","
    );
    assert_eq!(
        time_in(&plan(&eight_tests("large"), &[])),
        "timeout = \"eternal\", shard_count = 2,"
    );
    let sandbox = eight_tests("small");
    sandbox.write(".bazelrc", "test --test_timeout=100,200,-1,400");
    assert_eq!(time_in(&plan(&sandbox, &[])), "timeout = \"long\",");
    sandbox.write(".bazelrc", "test --test_timeout=100,200,300,400");
    assert_eq!(
        time_in(&plan(&sandbox, &[])),
        "timeout = \"eternal\", shard_count = 2,"
    );
}

#[test]
fn timings_size_the_shards() {
    let sandbox = eight_tests("medium");
    let write =
        |folder: &str, xml: &str| sandbox.write(&format!("logs/pkg/{folder}/test.xml"), xml);
    for name in 'a'..='h' {
        write(
            &format!("{name}_test"),
            "<testsuites><testsuite time='1.5'/></testsuites>",
        );
    }
    let timed = || plan(&sandbox, &["--timings=logs"]);
    assert_eq!(time_in(&timed()), "");
    assert!(timed().stdout.contains("8 tests in 1 shard, 16 s in all."));

    write(
        "a_test/shard_1_of_2",
        "<testsuite><testcase time='40'/><testcase time='30'/></testsuite>",
    );
    write("a_test/shard_2_of_2_run_1_of_2", "<testsuites time='70'/>");
    let run = timed();
    assert_eq!(time_in(&run), "shard_count = 2,");
    assert!(run.stdout.contains("\"a_test.py\": 140,"), "{run}");

    write("b_test", "<testsuites time='1'><testsuite");
    let warnings = timed().stderr;
    assert!(
        warnings.contains("cannot read `logs/pkg/b_test/test.xml`"),
        "{warnings}"
    );
    assert!(
        warnings.contains("`logs` has no time for //pkg:b_test"),
        "{warnings}"
    );
    assert!(
        plan(&sandbox, &["--timings=absent"])
            .failure()
            .contains("cannot read the timings in `absent`")
    );
}

#[test]
fn many_alike_tests_are_split_into_equal_batches() {
    let build = "[py_test(name = 't%d_test' % i, srcs = ['t%d_test.py' % i]) for i in range(1001)]";
    let sandbox = workspace_with(build, &[]);
    for number in 0..1001 {
        sandbox.write(&format!("pkg/t{number}_test.py"), "import heavy\n");
        let report = format!("logs/pkg/t{number}_test/test.xml");
        sandbox.write(&report, "<testsuites time='1'/>");
    }
    let text = plan(&sandbox, &["--timings=logs"]).success();
    let summaries = text.lines().filter_map(|it| it.split_once(" tests in "));
    let sizes: Vec<_> = summaries.map(|(size, _)| size).collect();
    assert_eq!(sizes, ["# 501", "# 500"]);
}

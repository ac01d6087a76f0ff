//! `bzlgen audit` on single cases: each file is either reported by one check, or left alone.

use crate::ci::declaration;
use crate::sandbox::{Run, Sandbox};

/// Each finding as `CHECK LABEL`.
fn findings(files: &[(&str, &str)]) -> Vec<String> {
    let sandbox = Sandbox::new(
        &[
            &[
                ("MODULE.bazel", ""),
                (".bazelversion", "7.7.1"),
                ("BUILD", ""),
            ],
            files,
        ]
        .concat(),
    );
    let run = sandbox.bzlgen(&["audit", "--output=jsonl"]);
    let found = run
        .stdout
        .lines()
        .map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    found
        .map(|it| {
            format!(
                "{} {}",
                it["check"].as_str().unwrap(),
                it["label"].as_str().unwrap()
            )
        })
        .collect()
}

const FAILING: &str = "class T(unittest.TestCase):\n    def test_a(self): self.fail()\n";
const PASSING: &str = "class T(unittest.TestCase):\n    def test_a(self): pass\n";
const MAIN: &str = "if __name__ == '__main__':\n    unittest.main()\n";

/// Scripts that have a failing test, each with the check that finds it lost.
#[expect(clippy::too_many_lines, reason = "a table of cases")]
fn scripts() -> Vec<(&'static str, String)> {
    let function = "def test_f(): assert False\n";
    let guard = |body: &str| format!("if __name__ == '__main__':\n    {body}\n");
    let other = PASSING.replace("class T", "class U");
    vec![
        ("", format!("{FAILING}{MAIN}")),
        ("no-runner", format!("# T has the tests.\n{FAILING}")),
        (
            "no-runner",
            format!("'''\nT has them.\n'''\nx = 1  # globals()\n{FAILING}"),
        ),
        (
            "dropped-status",
            format!(
                "{function}{}",
                guard("pytest.main([__file__])  # sys.exit()")
            ),
        ),
        (
            "dropped-status",
            format!("{function}{}", guard("status = pytest.main([__file__])")),
        ),
        (
            "no-runner",
            format!("{FAILING}{}", MAIN.replace("'__main__'", "'main'")),
        ),
        (
            "no-runner",
            format!("{FAILING}{}", MAIN.replace("__name__", "'__name__'")),
        ),
        (
            "dropped-status",
            format!("{function}{}", guard("pytest.main([__file__])")),
        ),
        (
            "",
            format!("{function}{}", guard("sys.exit(pytest.main([__file__]))")),
        ),
        (
            "dropped-status",
            format!(
                "{function}def main(): return pytest.main([__file__])\n{}",
                guard("main()")
            ),
        ),
        (
            "",
            format!(
                "{function}def main(): return pytest.main([__file__])\n{}",
                guard("sys.exit(main())")
            ),
        ),
        (
            "dropped-status",
            format!("{FAILING}{}", guard("unittest.main(exit=False)")),
        ),
        (
            "dropped-status",
            format!(
                "{FAILING}{}",
                guard(
                    "unittest.TextTestRunner().run(unittest.TestLoader().loadTestsFromTestCase(T))"
                )
            ),
        ),
        ("lost-case", format!("{other}{MAIN}{FAILING}")),
        (
            "",
            format!("{}{function}", guard("sys.exit(pytest.main([__file__]))")),
        ),
        (
            "",
            format!("def main(): unittest.main()\n{FAILING}{}", guard("main()")),
        ),
        ("lost-case", format!("{PASSING}{function}{MAIN}")),
        (
            "lost-case",
            format!("{other}class TestPlain:\n    def test_a(self): assert False\n{MAIN}"),
        ),
        (
            "",
            format!(
                "{function}class T(unittest.TestCase):\n    def test_a(self): test_f()\n{MAIN}"
            ),
        ),
        ("lost-case", format!("{FAILING}{PASSING}{MAIN}")),
        (
            "",
            format!("{FAILING}class T(T):\n    def test_b(self): pass\n{MAIN}"),
        ),
        ("", format!("{FAILING}First = T\n{PASSING}{MAIN}")),
        (
            "lost-case",
            format!("{FAILING}    def test_a(self): pass\n{MAIN}"),
        ),
        (
            "lost-case",
            format!("from failing import *\nfrom passing import *\n{MAIN}"),
        ),
        (
            "lost-case",
            format!("from failing import *\n{PASSING}{MAIN}"),
        ),
        ("", format!("from failing import *\n{other}{MAIN}")),
    ]
}

/// Python decides: a script is a finding exactly if it exits with 0.
#[test]
fn python_that_passes_with_a_failing_test_is_reported() {
    for (check, script) in scripts() {
        let [script, failing, passing] =
            [&*script, FAILING, PASSING].map(|it| format!("import sys, unittest, pytest\n{it}"));
        let files = [
            ("BUILD", "py_test(name = 'a', srcs = ['a.py'])"),
            ("a.py", &*script),
            ("failing.py", &failing),
            ("passing.py", &passing),
        ];
        let expected = Vec::from_iter((!check.is_empty()).then(|| format!("{check} //:a")));
        assert_eq!(findings(&files), expected, "{script}");
        let sandbox = Sandbox::new(&files);
        let run = Run::of(sandbox.command("python3").arg("a.py"));
        assert_eq!(run.code == Some(0), !check.is_empty(), "{script}\n{run}");
    }
}

#[test]
fn files_that_no_test_reaches_are_reported_in_each_language() {
    let build = "sh_test(name = 't', srcs = ['kept_test.sh'], data = ['//lib:used'])
filegroup(name = 'packed', srcs = ['packed_test.go'])";
    let lib = "cc_library(name = 'used', srcs = ['used_test.cc'])\ncc_library(name = 'idle', srcs = ['idle_test.cc'])\ncc_library(name = 'shared', srcs = ['shared_test.cc'])";
    let files = [
        ("p/BUILD", build),
        ("lib/BUILD", lib),
        (
            "broken/BUILD",
            "cc_test(name = 't', deps = ['//lib:shared'])\nfail('broken')",
        ),
        ("lib/used_test.cc", "TEST(A, B) {}"),
        ("lib/idle_test.cc", "TEST(A, B) {}"),
        ("lib/shared_test.cc", "TEST(A, B) {}"),
        ("p/kept_test.sh", ""),
        ("p/lost_test.sh", ""),
        ("p/packed_test.go", "func TestA(t *testing.T) {}"),
        ("p/ATest.java", "@Test void a() {}"),
        ("p/a.spec.ts", "it('a')"),
        ("p/test_a.py", "def test_a(): pass"),
        ("p/tests/a.rs", "#[test]"),
        ("p/test_util.py", "def helper(): pass"),
        ("p/testdata/a_test.go", "func TestA(t *testing.T) {}"),
        ("p/a.check", ""),
    ];
    let names = [
        "lib:idle_test.cc",
        "p:ATest.java",
        "p:a.spec.ts",
        "p:lost_test.sh",
        "p:packed_test.go",
        "p:test_a.py",
        "p:tests/a.rs",
    ];
    let mut found = findings(&files);
    found.sort();
    assert_eq!(found, names.map(|name| format!("unused-file //{name}")));
    let settings = [("bzlgen.toml", "[audit]\ntest-files = ['*.check']")];
    assert_eq!(
        findings(&[&files[..], &settings].concat()),
        ["unused-file //p:a.check"]
    );
}

#[test]
fn the_members_of_a_combined_test_are_followed() {
    let build = "load('@bzlgen//bzl:defs.bzl', 'combined_py_test')
py_test(name = 'a_test', srcs = ['a_test.py'], tags = ['manual'], env = {'A': '1'})
py_test(name = 'b_test', srcs = ['b_test.py'], env = {'A': '1'})
py_library(name = 'c_test_lib', srcs = ['c_test.py'])
combined_py_test(name = 'all_test', tests = [':a_test', ':b_test'], env = {'A': '1'})";
    let (script, builds) = (
        format!("import unittest\n{PASSING}{MAIN}"),
        declaration("ci_build('cpu', ['//...'])"),
    );
    let of = |build: &str| {
        let scripts = ["a_test.py", "b_test.py", "c_test.py"].map(|name| (name, &*script));
        findings(&[&scripts[..], &[("BUILD", build), ("ci.bzl", &builds)]].concat())
    };
    assert_eq!(
        of(build),
        ["run-twice //:b_test", "unused-file //:c_test.py"]
    );
    let for_each = build.replace(
        "':b_test'], env = {'A': '1'}",
        "':b_test'], member_env = {':a_test': {'A': '1'}, ':b_test': {'A': '1'}}",
    );
    assert_eq!(of(&for_each), of(build));
    for lacking in [
        "tags = ['manual', 'gpu'], env = {'A': '1'}",
        "tags = ['manual'], env = {'A': '2'}",
        "tags = ['manual'], args = ['-v']",
    ] {
        let found = of(&build.replace("tags = ['manual'], env = {'A': '1'}", lacking));
        assert_eq!(found[0], "combined-settings //:all_test", "{lacking}");
    }
}

const TESTS: &str = "sh_test(name = 'quick', srcs = ['t.sh'])\nsh_test(name = 'card', srcs = ['t.sh'], tags = ['gpu'])";

fn workflow(script: &str) -> String {
    format!(
        "on: push\njobs:\n  a:\n    runs-on: x\n    steps:\n      - run: |\n          {script}\n"
    )
}

#[test]
fn suites_and_builds_that_select_nothing_are_reported() {
    let build = format!(
        "{TESTS}\ntest_suite(name = 'none', tags = ['fsat'])\ntest_suite(name = 'some')\ntest_suite(name = 'outer', tests = [':none'])"
    );
    let builds = declaration(
        "ci_build('all', ['//...']), ci_build('typo', ['//...'], test_tag_filters = ['gpus'])",
    );
    let mut found = findings(&[("BUILD", &build), ("ci.bzl", &builds)]);
    found.sort();
    assert_eq!(
        found,
        [
            "no-tests //:ci.bzl",
            "no-tests //:none",
            "no-tests //:outer"
        ]
    );
}

#[test]
fn plain_steps_are_builds_as_far_as_they_show_all_that_runs() {
    for (script, unselected) in [
        (
            "bazel test --test_tag_filters=-gpu //... 2>&1 | tee log",
            &["//p:card"][..],
        ),
        (
            "cd p && bazelisk --batch test --remote_header ${{ secrets.KEY }} :card",
            &["//p:quick"],
        ),
        (
            "bazel test //p:quick; cd inner; bazel test //...",
            &["//p:card"],
        ),
        (
            "bazel test :card\n        working-directory: ./p/",
            &["//p:quick"],
        ),
        (
            "bazel test //...\n        working-directory: .ci\n      - run: bazel test //p:quick",
            &["//p:card"],
        ),
        ("bazel test //p:quick && ./more.sh", &[]),
        ("bazel test //p:quick; bazel test $TARGETS", &[]),
        ("bazel build //...", &[]),
        ("bazel test //p:quick\n      - uses: a/bzlgen@v1", &[]),
        (
            "bazel test //p:quick\n      - {uses: a/bzlgen@v1, with: {commands: check}}",
            &["//p:card"],
        ),
        (
            "(cd p && bazel test :card)\n          bazel test p:quick",
            &[],
        ),
        ("bazel test //p:quick; cat list | xargs bazel test", &[]),
        ("bazel test //p:quick; $BAZEL test //p:card", &[]),
        (
            "bazel test //p:quick; docker run image sh -c 'bazel test //...'",
            &[],
        ),
    ] {
        let files = [
            ("p/BUILD", TESTS),
            ("inner/MODULE.bazel", ""),
            (".ci/MODULE.bazel", ""),
            ("more.sh", "bazel test //..."),
            (".github/workflows/ci.yml", &workflow(script)),
        ];
        assert_eq!(
            findings(&files),
            unselected
                .iter()
                .map(|it| format!("not-selected {it}"))
                .collect::<Vec<_>>(),
            "{script}"
        );
    }
}

#[test]
fn finds_an_async_test_that_nothing_awaits() {
    let method = "    async def test_a(self): self.fail()\n";
    for (classes, is_lost) in [
        ("class T(unittest.TestCase):\n@", true),
        ("class M:\n@class T(M, unittest.TestCase): pass\n", true),
        (
            "class T(unittest.TestCase):\n    @mock.patch('a.b')\n@",
            true,
        ),
        ("class T(unittest.IsolatedAsyncioTestCase):\n@", false),
        ("class T(unittest.TestCase):\n    @run_async\n@", false),
        ("class T(tornado.AsyncTestCase):\n@", false),
        (
            "class T(unittest.TestCase):\n    def run(self, result): pass\n@",
            false,
        ),
        (
            "class M:\n@class T(M, unittest.TestCase):\n    def test_a(self): pass\n",
            false,
        ),
        (
            "class B(unittest.TestCase):\n@class T(B, unittest.IsolatedAsyncioTestCase): pass\n",
            false,
        ),
    ] {
        let classes = classes.replace("\n@", &format!("\n{method}"));
        let found = findings(&[
            ("BUILD", "py_test(name = 'a_test', srcs = ['a_test.py'])"),
            (
                "a_test.py",
                &format!("import tornado, unittest\n{classes}{MAIN}"),
            ),
        ]);
        assert_eq!(
            found,
            Vec::from_iter(is_lost.then_some("lost-case //:a_test")),
            "{classes}"
        );
    }
}

#[test]
fn finds_a_test_file_that_a_py_test_only_carries() {
    let both = "py_test(name = 'a_test', srcs = glob(['*.py']))\n";
    for (build, start, is_lost) in [
        (both, "", true),
        (both, "from b_test import *\n", false),
        (
            both,
            "def load_tests(loader, *_): return loader.discover('.')\n",
            false,
        ),
        (&both.replace("srcs", "args = ['b_test'], srcs"), "", false),
        (
            &format!("{both}{}", both.replace("a_test", "b_test")),
            "",
            false,
        ),
    ] {
        let other = FAILING.replace("class T", "class U");
        let found = findings(&[
            ("BUILD", build),
            (
                "a_test.py",
                &format!("import unittest\n{start}{PASSING}{MAIN}"),
            ),
            ("b_test.py", &format!("import unittest\n{other}{MAIN}")),
        ]);
        assert_eq!(
            found,
            Vec::from_iter(is_lost.then_some("unused-file //:b_test.py")),
            "{build}{start}"
        );
    }
}

#[test]
fn finds_a_test_that_no_platform_suits() {
    let constraints = "package(default_visibility = ['//visibility:public'])
constraint_setting(name = 'board', default_constraint_value = ':green')
[constraint_value(name = it, constraint_setting = ':board') for it in ['blue', 'green']]
alias(name = 'other', actual = ':blue')";
    let tests = "sh_test(name = 'direct', srcs = ['t.sh'], target_compatible_with = ['//c:blue'])
sh_library(name = 'library', target_compatible_with = ['//c:blue'])
sh_test(name = 'indirect', srcs = ['t.sh'], deps = [':library'])
sh_test(name = 'usual', srcs = ['t.sh'], target_compatible_with = ['//c:green'])
sh_test(name = 'some', srcs = ['t.sh'], target_compatible_with = select({'//c:green': [], '//conditions:default': ['//c:blue']}))";
    let skipped = ["no-platform //:direct", "no-platform //:indirect"];
    for (file, text, expected) in [
        ("p/BUILD", "platform(name = 'p')", &skipped[..]),
        (
            "p/BUILD",
            "platform(name = 'p', constraint_values = ['//c:other'])",
            &[],
        ),
        (
            "p/BUILD",
            "load('@far//:d.bzl', 'make')\nmake(name = 'p', has = ['//c:blue'])",
            &[],
        ),
        (
            "MODULE.bazel",
            "use_extension('@far//:e.bzl', 'e').host(has = '//c:blue')",
            &[],
        ),
    ] {
        let found = findings(&[("BUILD", tests), ("c/BUILD", constraints), (file, text)]);
        assert_eq!(found, expected, "{text}");
    }
}

#[test]
fn follows_suites_to_any_depth() {
    let build = "sh_test(name = 'full0', srcs = ['t.sh'], tags = ['manual'])
test_suite(name = 'hollow0')
[test_suite(name = 'full%d' % (i + 1), tests = ['full%d' % i]) for i in range(20000)]
test_suite(name = 'hollow1', tests = ['hollow0'])
test_suite(name = 'mixed', tests = ['hollow1', 'full20000'])";
    let mut found = findings(&[("BUILD", build)]);
    found.sort();
    assert_eq!(found, ["no-tests //:hollow0", "no-tests //:hollow1"]);
}

#[test]
fn a_constraint_reaches_a_test_through_an_output_or_an_alias() {
    let build = "constraint_setting(name = 'setting')
constraint_value(name = 'value', constraint_setting = ':setting')
alias(name = 'gpu', actual = ':value')
genrule(name = 'g', outs = ['o'], cmd = '', target_compatible_with = [':value'])
sh_test(name = 'by_output', srcs = ['t.sh'], data = ['o'])
sh_test(name = 'by_alias', srcs = ['t.sh'], target_compatible_with = [':gpu'])";
    let mut found = findings(&[("BUILD", build)]);
    found.sort();
    assert_eq!(
        found,
        ["no-platform //:by_alias", "no-platform //:by_output"]
    );
}

#[test]
fn a_coroutine_may_be_awaited_by_a_decorator_or_a_chosen_base() {
    let build = "py_test(name = 'a_test', srcs = ['a_test.py'])";
    for code in [
        "class T(unittest.TestCase):\n    @run_in_dispatcher(skip_slow=False)\n    async def test_a(self): pass\n",
        "if NEW:\n    Base = unittest.IsolatedAsyncioTestCase\nelse:\n    Base = unittest.TestCase\nclass T(Base):\n    async def test_a(self): pass\n",
    ] {
        let test = format!("import unittest\n{code}{MAIN}");
        assert_eq!(
            findings(&[("BUILD", build), ("a_test.py", &test)]),
            [""; 0],
            "{code}"
        );
    }
}

#[test]
fn a_second_test_file_runs_only_if_code_names_it() {
    let build = "py_library(name = 'suite', srcs = ['suite.py'])
py_test(name = 'a_test', srcs = ['a_test.py', 'b_test.py'], deps = [':suite'])";
    let by_unittest = format!("import unittest\n{PASSING}{MAIN}");
    let commented = format!("# We discover ab_test.\n{by_unittest}");
    let by_pytest = "import sys, pytest\ndef test_a(): pass\nsys.exit(pytest.main([__file__]))\n";
    let of_folder = by_pytest.replace("__file__", "os.path.dirname(__file__)");
    for (main, library, is_lost) in [
        (&*by_unittest, "from b_test import *", false),
        (&commented, "", true),
        (by_pytest, "", true),
        (&of_folder, "", false),
    ] {
        let found = findings(&[
            ("BUILD", build),
            ("suite.py", library),
            ("a_test.py", main),
            ("b_test.py", &by_unittest),
        ]);
        assert_eq!(
            found.contains(&"unused-file //:b_test.py".to_owned()),
            is_lost,
            "{main}"
        );
    }
}

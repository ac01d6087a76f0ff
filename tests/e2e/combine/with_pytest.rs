//! Members that were written for pytest, with its settings and plugins.

use super::{combined, combined_test, python, reported};
use crate::sandbox::{Run, Sandbox};

const HEAVY: &str = "import os\nwith open('imports', 'a') as log: log.write('x')\nMODE = os.environ.get('MODE')\nSTATE = []\n";

/// Two members of two tests, each of which asserts `check`.
fn suite(check: &str, files: &[(&str, &str)]) -> Sandbox {
    let text = format!(
        "import heavy\ndef test_1(request): assert {check}\ndef test_2(request): assert {check}\n"
    );
    combined(
        &[
            &[
                ("pkg/a_test.py", &*text),
                ("pkg/b_test.py", &text),
                ("heavy.py", HEAVY),
            ],
            files,
        ]
        .concat(),
        &[],
    )
}

#[track_caller]
fn assert_all_pass(sandbox: &Sandbox, arguments: &[&str]) {
    let run = Run::of(
        combined_test(sandbox)
            .args(arguments)
            .arg("--junitxml=report.xml"),
    );
    assert!(
        run.code == Some(0) && reported(sandbox).starts_with("4 0 0 0\n"),
        "{run}"
    );
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux shares imports")]
fn pytest_starts_once_and_each_member_has_its_own_session() {
    let conftest = "import pytest\nwith open('imports', 'a') as log: log.write('c')\n\
        def pytest_addoption(parser): parser.addoption('--size')\n\
        @pytest.fixture(scope='session', autouse=True)\n\
        def once():\n    import heavy\n    assert not heavy.STATE\n    heavy.STATE.append(1)\n";
    let files = [
        ("pkg/conftest.py", conftest),
        ("pytest.ini", "[pytest]\nfilterwarnings = error\n"),
    ];
    let sandbox = suite("request.config.getoption('size') == '3'", &files);
    assert_all_pass(&sandbox, &["--size", "3"]);
    assert_eq!(sandbox.read("imports"), "cx");
}

#[test]
fn what_pytest_runs_before_a_member_comes_before_its_imports() {
    let set_mode = "import os; os.environ['MODE'] = 'x'\n";
    for file in [
        ("pkg/conftest.py", set_mode),
        ("pkg/__init__.py", set_mode),
        (
            "pkg/conftest.py",
            &format!("def pytest_configure():\n    {set_mode}"),
        ),
        (
            "conftest.py",
            &format!("def pytest_sessionstart():\n    {set_mode}"),
        ),
        (
            "conftest.py",
            &format!("def pytest_configure():\n    {set_mode}def pytest_unconfigure(): pass"),
        ),
    ] {
        assert_all_pass(
            &suite("heavy.MODE == 'x'", &[file, ("pytest.ini", "")]),
            &[],
        );
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux shares imports")]
fn an_import_sees_what_a_plugin_has_prepared() {
    let conftest = "import settings\ndef pytest_configure(): settings.STRICT = True\n";
    let sandbox = suite(
        "heavy.STRICT and not heavy.HAS_SET_UP_LOGGING",
        &[("pkg/conftest.py", conftest)],
    );
    sandbox.write("settings.py", "STRICT = False");
    let heavy = "from settings import STRICT\nimport logging\nHAS_SET_UP_LOGGING = not logging.root.handlers\n";
    sandbox.write("heavy.py", format!("{HEAVY}{heavy}"));
    assert_all_pass(&sandbox, &[]);
    assert_eq!(sandbox.read("imports"), "x");
}

#[test]
fn what_a_conftest_takes_down_is_set_up_for_each_member() {
    let conftest = "import os\ndef pytest_sessionstart(): os.mkdir('up')\ndef pytest_sessionfinish(): os.rmdir('up')\n";
    assert_all_pass(
        &suite(
            "heavy.os.path.isdir('up')",
            &[("pkg/conftest.py", conftest)],
        ),
        &[],
    );
}

#[test]
fn pytest_on_the_combined_file_applies_each_members_conftest() {
    let conftest = "import pytest\n@pytest.fixture(autouse=True)\ndef refuse(): assert False\n";
    let run = Run::of(
        python(&suite("True", &[("pkg/conftest.py", conftest)])).args([
            "-m",
            "pytest",
            "combined_test.py",
        ]),
    );
    assert!(run.stdout.contains(" 4 failed in "), "{run}");
}

#[test]
fn a_main_block_gets_the_arguments_and_decides_the_verdict() {
    let text = "import pytest\ndef test_good(): pass\ndef test_bad(): assert False\n\
        if __name__ == '__main__': pytest.main([__file__])\n";
    let sandbox = combined(&[("pkg/a_test.py", text)], &[]);
    let run = Run::of(&mut combined_test(&sandbox));
    assert!(
        run.stderr
            .contains("and so passes, despite pkg.a_test.test_bad"),
        "{run}"
    );
    run.success();
    sandbox.write(
        "pkg/a_test.py",
        text.replace("pytest.main([__file__])", "exit(pytest.main([__file__]))"),
    );
    Run::of(&mut combined_test(&sandbox)).failure();
    Run::of(combined_test(&sandbox).args(["-k", "good"])).success();
}

#[test]
fn shards_agree_where_parameters_differ_between_runs() {
    let text = "import pytest, uuid\n@pytest.mark.parametrize('_, n', [(uuid.uuid4().hex, n) for n in range(12)])\n\
        def test_1(_, n): print(f'<T.test_{n:02}>')\n";
    let sandbox = combined(
        &[("pkg/a_test.py", text)],
        &["--member-shards", "//pkg:a_test.py", "3"],
    );
    let shard = |index| {
        Run::of(
            combined_test(&sandbox)
                .env("TEST_TOTAL_SHARDS", "3")
                .env("TEST_SHARD_INDEX", index)
                .arg("-s"),
        )
    };
    let mut seen = ["0", "1", "2"]
        .map(|index| super::tests_run(&shard(index)))
        .concat();
    seen.sort();
    assert_eq!(
        seen,
        (0..12)
            .map(|n| format!("T.test_{n:02}"))
            .collect::<Vec<_>>()
    );
}

#[test]
fn each_folder_has_its_own_conftest() {
    let sandbox = suite(
        "'pkg' in request.node.nodeid",
        &[("pkg/conftest.py", "import heavy\nheavy.STATE.append(1)")],
    );
    sandbox.write(
        "other/c_test.py",
        "import heavy\ndef test_1(): assert not heavy.STATE\n",
    );
    super::combine_safely(&sandbox, &[":a_test", "//other:c_test", ":b_test"]).success();
    Run::of(&mut combined_test(&sandbox)).success();
}

#[test]
fn a_warning_that_the_project_makes_an_error_stays_one() {
    let sandbox = suite(
        "True",
        &[("pytest.ini", "[pytest]\nfilterwarnings = error\n")],
    );
    sandbox.write(
        "heavy.py",
        "import warnings\nwarnings.warn('old', DeprecationWarning)\n",
    );
    Run::of(combined_test(&sandbox).arg("--junitxml=report.xml")).failure();
    assert_eq!(
        reported(&sandbox),
        "2 0 2 0\npkg a_test error\npkg b_test error\n"
    );
}

#[test]
fn a_broken_conftest_fails_each_member() {
    let log = Run::of(&mut combined_test(&suite(
        "True",
        &[("pkg/conftest.py", "import absent")],
    )))
    .failure();
    assert_eq!(
        log.matches("exited with status 4 before running any test")
            .count(),
        2,
        "{log}"
    );
}

#[test]
fn xdist_runs_what_a_shard_and_a_name_select() {
    let sandbox = suite(
        "hasattr(request.config, 'workerinput')",
        &[("pytest.ini", "[pytest]\naddopts = -n 2\n")],
    );
    let options = [":a_test", ":b_test", "--member-shards", ":b_test", "2"];
    super::combine_safely(&sandbox, &options).success();
    let shard = [
        ("TEST_TOTAL_SHARDS", "4"),
        ("TEST_SHARD_INDEX", "1"),
        ("XML_OUTPUT_FILE", "report.xml"),
    ];
    Run::of(combined_test(&sandbox).envs(shard)).success();
    assert_eq!(reported(&sandbox), "1 0 0 0\npkg.b_test test_1\n");
    Run::of(combined_test(&sandbox).args(["--junitxml=report.xml", "pkg/b_test.py::test_1"]))
        .success();
    assert_eq!(reported(&sandbox), "1 0 0 0\npkg.b_test test_1\n");
}

#[test]
fn a_name_on_the_command_line_is_looked_for_in_every_member() {
    let sandbox = suite("True", &[]);
    Run::of(combined_test(&sandbox).args(["--junitxml=report.xml", "-q", "test_2"])).success();
    assert_eq!(
        reported(&sandbox),
        "2 0 0 0\npkg.a_test test_2\npkg.b_test test_2\n"
    );
    assert!(
        Run::of(combined_test(&sandbox).arg("test_3"))
            .failure()
            .contains("test_3: no member has this test")
    );
}

#[test]
fn a_test_can_start_pytest_itself() {
    let nested = "__import__('subprocess').call([heavy.os.sys.executable, '-m', 'pytest', '-q', 'inner']) == 0";
    assert_all_pass(
        &suite(nested, &[("inner/test_it.py", "def test_it(): pass")]),
        &[],
    );
}

#[test]
fn pytest_on_the_combined_file_keeps_unittest_members_apart() {
    let text = "import heavy, unittest\nclass T(unittest.TestCase):\n\
        \x20   def test_1(self): self.assertFalse(heavy.STATE); heavy.STATE.append(1)\n\
        \x20   def test_2(self): self.skipTest('later')\n\
        if __name__ == '__main__': unittest.main()\n";
    let sandbox = suite("True", &[("pkg/c_test.py", text), ("pkg/d_test.py", text)]);
    let output =
        Run::of(python(&sandbox).args(["-m", "pytest", "-W", "error", "combined_test.py"]))
            .success();
    assert!(output.contains(" 6 passed, 2 skipped in "), "{output}");
}

#[test]
fn a_conftest_applies_to_test_cases_but_not_to_a_script() {
    let conftest = "import pytest\n@pytest.fixture(autouse=True)\ndef refuse(): assert False\n";
    let test_case = super::test_file("A", &["test_1"], "pass", "");
    let files = [
        ("pkg/a_test.py", test_case.as_str()),
        ("pkg/b_test.py", "assert 1 + 1 == 2\n"),
        ("pkg/conftest.py", conftest),
    ];
    let sandbox = combined(&files, &[]);
    Run::of(combined_test(&sandbox).arg("--junitxml=report.xml")).failure();
    assert_eq!(
        reported(&sandbox),
        "2 0 1 0\npkg.a_test.A test_1 error\npkg.b_test run\n"
    );
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux shares imports")]
fn a_plugins_thread_runs_in_each_member_and_does_not_end_the_sharing() {
    let conftest = "import queue, threading\n\
        def pytest_configure(config):\n\
        \x20   asked, told = config.queues = queue.Queue(), queue.Queue()\n\
        \x20   serve = lambda: [told.put(word) for word in iter(asked.get, None)]\n\
        \x20   threading.Thread(target=serve, daemon=True).start()\n";
    let check = "not request.config.queues[0].put(1) and request.config.queues[1].get(timeout=60)";
    let sandbox = suite(check, &[("pkg/conftest.py", conftest)]);
    assert_all_pass(&sandbox, &[]);
    assert_eq!(sandbox.read("imports"), "x");
}

#[test]
fn a_thread_starts_at_once_if_anything_waits_for_it() {
    for wait in ["ready.wait(0.2)", "time.sleep(0.2)"] {
        let conftest = format!(
            "import threading, time\ndef pytest_configure(config):\n    ready = threading.Event()\n\
            \x20   threading.Thread(target=ready.set).start()\n    {wait}\n    config.was_ready = ready.is_set()\n"
        );
        let sandbox = suite(
            "request.config.was_ready",
            &[("pkg/conftest.py", &conftest)],
        );
        let run = Run::of(&mut combined_test(&sandbox));
        assert!(
            run.code == Some(0) && !run.stderr.contains("runs again"),
            "{run}"
        );
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux shares imports")]
fn a_start_that_leaves_something_outside_the_process_is_not_shared() {
    let client = "import subprocess\ndef reset(): subprocess.run(['true'])\n";
    for (set_up, reason) in [
        ("import client; client.reset()", "it runs a program"),
        (
            "config.kept = tempfile.TemporaryFile()",
            "it leaves a file or socket open",
        ),
        (
            "config.kept = socket.socket(socket.AF_UNIX); config.kept.bind(''); threading.Thread(target=int).start()",
            "it leaves a file or socket open",
        ),
    ] {
        let conftest = format!(
            "import socket, sys, tempfile, threading\nsys.path.append('site-packages')\ndef pytest_configure(config):\n    {set_up}\n"
        );
        let files = [
            ("pkg/conftest.py", &*conftest),
            ("site-packages/client.py", client),
        ];
        let run = Run::of(&mut combined_test(&suite("True", &files)));
        assert!(run.code == Some(0) && run.stderr.contains(reason), "{run}");
    }
}

#[test]
fn a_pytest_that_is_given_no_file_does_not_find_the_other_members() {
    let text = "import sys, pytest\ndef test_1(): pass\nif __name__ == '__main__':\n    sys.exit(pytest.main(sys.argv[1:]))\n";
    let sandbox = combined(&[("pkg/a_test.py", text), ("pkg/b_test.py", text)], &[]);
    let run = Run::of(combined_test(&sandbox).arg("--junitxml=report.xml"));
    assert!(reported(&sandbox).starts_with("2 0 0 0\n"), "{run}");
}

#[test]
fn a_failing_test_runs_whatever_else_its_file_holds() {
    let fails = "def test_b(): assert False\n";
    for text in [
        format!("async def test_a(): await server.main()\n{fails}"),
        format!("import heavy\nheavy.main = list\nDATA = heavy.main()\n{fails}"),
        format!("import heavy\nheavy.main = list\nheavy.main()\n{fails}"),
        format!("import unittest\nclass A(unittest.TestCase):\n    def test_a(self): pass\n{fails}"),
        "from contract import *\nprint('ready')\n".to_owned(),
        "from absl import flags\nflags.DEFINE_bool('fast', True, '')\ndef test_b(): assert flags.FLAGS.fast\n".to_owned(),
    ] {
        let files = [("pkg/b_test.py", &*text), ("contract.py", fails), ("pytest.ini", "[pytest]")];
        let sandbox = suite("True", &[]);
        for (path, text) in files {
            sandbox.write(path, text);
        }
        let run = Run::of(&mut combined_test(&sandbox));
        assert!(run.stderr.contains("\nFAILED pkg.b_test.test_b"), "{text}\n{run}");
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux shares imports")]
fn a_launcher_runs_each_member_and_starts_pytest_once() {
    let launcher = "import sys, pytest\nif __name__ == '__main__':\n    sys.exit(pytest.main(['--tb=no', *sys.argv[1:]]))\n";
    let sandbox = suite(
        "request.config.option.tbstyle == 'no'",
        &[("tools/run.py", launcher)],
    );
    super::combine_safely(
        &sandbox,
        &[":a_test", ":b_test", "--launcher=//tools:run.py"],
    )
    .success();
    assert_all_pass(&sandbox, &[]);
    assert_eq!(sandbox.read("imports"), "x");
}

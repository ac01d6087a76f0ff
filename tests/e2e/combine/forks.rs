//! What a fork could change for a member, and how a failure in one is judged.

use super::members::{SHARING, assert_only_fails, imports, run, suite};
use super::{combined_test, members_started};
use crate::sandbox::{Run, Sandbox};

const USES_ODD: (&str, &str) = ("import heavy, odd", "True");

#[test]
fn a_member_that_fails_alone_is_not_saved_by_the_fork() {
    let at_exit = "import atexit, os\nOWNER = os.getpid()\nLEAKS = []\n\
        atexit.register(lambda: os.getpid() == OWNER and LEAKS and os._exit(3))";
    let at_shutdown = "import os\nclass Guard:\n    is_armed = False\n\
        \x20   def __del__(self, leave=os._exit):\n        self.is_armed and leave(3)\n\
        GUARD = Guard()\nGUARD.cycle = GUARD";
    let semaphore = "import multiprocessing\nGATE = multiprocessing.Semaphore(0)";
    for (odd, in_a, in_b) in [
        (
            "class Thing: pass\nKEPT = Thing()",
            "True",
            "odd.KEPT not in __import__('gc').get_objects()",
        ),
        (at_exit, "True", "not odd.LEAKS.append(1)"),
        (
            at_shutdown,
            "True",
            "not setattr(odd.GUARD, 'is_armed', True)",
        ),
        (
            semaphore,
            "not odd.GATE.release()",
            "odd.GATE.acquire(False)",
        ),
        (
            "import sys\nNAME = sys.argv[0]",
            "True",
            "'a_test' in odd.NAME",
        ),
        (
            "from __main__ import __file__ as NAME",
            "True",
            "'a_test' in odd.NAME",
        ),
    ] {
        let members = [(USES_ODD.0, in_a), (USES_ODD.0, in_b)];
        assert_only_fails(&suite(&members, &[("odd.py", odd)], &[]), "b");
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux shares imports")]
fn no_member_is_forked_from_a_python_that_starts_with_a_thread() {
    let agent = "import threading, time\nAGENT = threading.Thread(target=time.sleep, args=[60], daemon=True)\nAGENT.start()";
    let member = (
        "import heavy, sitecustomize",
        "sitecustomize.AGENT.is_alive()",
    );
    let run = run(&suite(
        &[member, member],
        &[("sitecustomize.py", agent)],
        &[],
    ));
    assert_eq!(imports(&run, 2), 2);
    assert!(
        run.stderr.contains("a thread runs from Python's start"),
        "{run}"
    );
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux shares imports")]
fn a_member_may_close_every_descriptor() {
    let closes = ("import heavy, os", "not os.closerange(3, 256)");
    assert_eq!(imports(&run(&suite(&[closes, SHARING], &[], &[])), 2), 1);
}

#[test]
fn a_member_does_not_find_what_the_runtime_imported() {
    let members = [
        SHARING,
        ("import heavy", "__import__('importlib').util"),
        SHARING,
    ];
    let sandbox = suite(&members, &[], &[]);
    let alone = Run::of(super::python(&sandbox).args(["-S", "pkg/b_test.py"]));
    let combined = Run::of(super::python(&sandbox).args(["-S", "combined_test.py"]));
    assert_eq!([alone.code, combined.code], [Some(1); 2], "{combined}");
}

/// Only a fork has a parent with the same command line.
const IS_FORK: &str =
    "open('/proc/self/cmdline').read() == open(f'/proc/{os.getppid()}/cmdline').read()";

fn with_check_in_b(check: &str) -> Sandbox {
    suite(&[SHARING, ("import heavy", check)], &[], &[])
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux shares imports")]
fn a_failure_that_only_the_fork_causes_is_not_the_verdict() {
    let run = run(&with_check_in_b(&format!("not {IS_FORK}")));
    assert!(
        run.stderr
            .contains("pkg/b_test.py fails only after shared imports"),
        "{run}"
    );
    run.success();
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux shares imports")]
fn a_real_failure_runs_once_more_and_is_reported_once() {
    let run = run(&with_check_in_b("False"));
    assert_eq!(
        members_started(&run),
        ["pkg/a_test.py", "pkg/b_test.py", "pkg/b_test.py"]
    );
    assert_eq!(run.failure().matches("FAILED pkg.b_test").count(), 1);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux shares imports")]
fn a_flaky_failure_stands() {
    let count = "(lambda log: (log.write('x'), log.tell(), log.close())[1])(open('runs', 'a'))";
    for passes in [format!("{count} > 1"), format!("{count} % 2 == 0")] {
        let log = run(&with_check_in_b(&passes)).failure();
        assert!(
            log.contains("pkg/b_test.py is flaky, so its failure stands"),
            "{log}"
        );
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux shares imports")]
fn verifying_fails_on_a_difference_and_only_then() {
    let verify =
        |check: &str| Run::of(combined_test(&with_check_in_b(check)).env("BZLGEN_VERIFY", "1"));
    let same = verify("True");
    assert!(
        same.stderr.contains("Verified: no difference. CPU time: "),
        "{same}"
    );
    same.success();
    for (check, difference) in [
        (IS_FORK.to_owned(), "combined: passed; alone: failure"),
        (
            format!("{IS_FORK} or self.skipTest('')"),
            "combined: passed; alone: skipped",
        ),
    ] {
        let log = verify(&check).failure();
        assert!(
            log.contains(&format!("pkg.b_test.B.B.test_1: {difference}")),
            "{log}"
        );
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux shares imports")]
fn each_fork_draws_its_own_random_numbers() {
    let draws = ("import heavy, random", "not print(f'[{random.random()}]')");
    let run = run(&suite(&[draws; 2], &[], &[]));
    assert_eq!(imports(&run, 2), 1);
    let numbers: Vec<_> = run
        .stdout
        .lines()
        .filter(|line| line.starts_with("[0."))
        .collect();
    assert!(numbers.len() == 2 && numbers[0] != numbers[1], "{run}");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux shares imports")]
fn each_member_has_its_own_home_and_outputs() {
    let check = "not os.mkdir(os.path.expanduser('~/.cache')) \
        and not os.mkdir(os.environ['TEST_UNDECLARED_OUTPUTS_DIR'] + '/result')";
    let sandbox = suite(&[("import heavy", check); 2], &[("tmp/kept", "")], &[]);
    let temporary = sandbox.root.join("tmp");
    let outputs = sandbox.root.join("outputs");
    let mut command = combined_test(&sandbox);
    command
        .env("TEST_TMPDIR", &temporary)
        .env("HOME", &temporary);
    assert_eq!(
        imports(
            &Run::of(command.env("TEST_UNDECLARED_OUTPUTS_DIR", &outputs)),
            2
        ),
        1
    );
    for member in ["pkg.a_test", "pkg.b_test"] {
        assert!(outputs.join(member).join("result").is_dir(), "{member}");
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux shares imports")]
fn members_keep_their_own_arguments_and_variables() {
    let options = [
        ["--member-arg", "//pkg:a_test.py", "-v"],
        ["--member-env", "//pkg:a_test.py", "OWN_WORD=it's \"é\""],
        ["--member-env", "//pkg:b_test.py", "OWN_WORD="],
    ];
    let members = [
        (
            "import heavy",
            "sys.argv[1:] == ['-v'] and os.environ['OWN_WORD'] == '''it's \"é\"'''",
        ),
        (
            "import heavy",
            "sys.argv[1:] == [] and os.environ['OWN_WORD'] == ''",
        ),
        ("import heavy", "'OWN_WORD' not in os.environ"),
    ];
    assert_eq!(
        imports(&run(&suite(&members, &[], options.as_flattened())), 3),
        1
    );
}

#[test]
fn a_variable_that_an_import_or_python_reads_is_set_in_time() {
    let odd = [
        ("odd.py", "import os\nWORD = os.getenv('OWN_WORD')"),
        ("extra/more.py", ""),
    ];
    for (setting, in_b) in [
        ("OWN_WORD=b", "odd.WORD == 'b'"),
        ("PYTHONOPTIMIZE=0", "os.environ['PYTHONOPTIMIZE']"),
        ("PYTHONDEVMODE=1", "sys.flags.dev_mode"),
        ("PYTHONPATH=extra", "__import__('more')"),
    ] {
        let plain = (USES_ODD.0, "odd.WORD is None and not sys.flags.dev_mode");
        let options = ["--member-env", "//pkg:b_test.py", setting];
        let run = run(&suite(&[plain, (USES_ODD.0, in_b), plain], &odd, &options));
        imports(&run, 3);
    }
}

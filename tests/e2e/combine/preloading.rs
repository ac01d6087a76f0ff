//! What is imported once, and what keeps that from changing a result.

use super::members::{HEAVY, SHARING, imports, member, run, suite};
use super::{combined, combined_test, python, tests_run};
use crate::sandbox::{Run, Sandbox};

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux shares imports")]
fn a_shared_import_is_made_once_and_its_state_is_each_members_own() {
    let sandbox = suite(&[SHARING; 3], &[], &[]);
    assert_eq!(imports(&run(&sandbox), 3), 1);
    assert_eq!(
        imports(
            &Run::of(combined_test(&sandbox).env("BZLGEN_FRESH", "1")),
            3
        ),
        3
    );
    assert_eq!(
        imports(
            &run(&suite(&[SHARING; 3], &[], &["--isolate=//pkg:b_test.py"])),
            3
        ),
        2
    );
}

#[test]
fn without_fork_every_member_starts_fresh() {
    let sandbox = suite(
        &[SHARING; 2],
        &[("sitecustomize.py", "import os\ndel os.fork\n")],
        &[],
    );
    assert_eq!(imports(&run(&sandbox), 2), 2);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux shares imports")]
fn a_member_never_sees_what_it_does_not_import() {
    let sandbox = suite(
        &[SHARING, ("", "'heavy' not in sys.modules"), SHARING],
        &[],
        &[],
    );
    assert_eq!(imports(&run(&sandbox), 3), 1);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux shares imports")]
fn each_member_is_main_with_its_own_arguments_and_path() {
    let check = "__name__ == '__main__' and sys.argv == [__file__, '-v'] and sys.path[0] == os.path.dirname(__file__)";
    let sandbox = suite(&[("import heavy", check); 2], &[], &[]);
    assert_eq!(imports(&Run::of(combined_test(&sandbox).arg("-v")), 2), 1);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux shares imports")]
fn a_change_before_the_import_takes_effect() {
    for top in [
        "import os\nos.environ['MODE'] = 'x'\nimport heavy",
        "import os\ndef prepare(): os.environ.update(MODE='x')\nREADY = prepare()\nimport heavy",
        "import mode\nimport heavy",
        "import mode, heavy\nassert mode",
        "from settings import mode\nimport heavy",
        "try:\n    import mode\nexcept ImportError:\n    pass\nimport heavy",
        "if True:\n    import mode\nimport heavy",
    ] {
        let set_mode = "import os\nos.environ['MODE'] = 'x'\n";
        let files = [("mode.py", set_mode), ("settings/mode.py", set_mode)];
        for options in [&[][..], &["--preload=heavy"]] {
            let sandbox = suite(
                &[SHARING, (top, "heavy.MODE == 'x'"), SHARING],
                &files,
                options,
            );
            assert_eq!(imports(&run(&sandbox), 3), 2, "{top}");
        }
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux shares imports")]
fn a_module_that_sets_up_the_process_keeps_its_place() {
    let (before, after) = (
        ("import mode, heavy", "mode and heavy.MODE == 'x'"),
        ("import heavy, mode", "mode and not heavy.MODE"),
    );
    let files = [("mode.py", "import os\nos.environ['MODE'] = 'x'\n")];
    assert_eq!(imports(&run(&suite(&[before; 3], &files, &[])), 3), 1);
    for members in [[before, after, before], [after, before, after]] {
        imports(&run(&suite(&members, &files, &[])), 3);
    }
}

#[test]
fn a_helper_at_hand_that_changes_a_library_keeps_its_place() {
    let plain = member("A", "import late", "late.SEEN == []");
    let patched = member("B", "import patch, late", "patch and late.SEEN == [1]");
    let files = [
        ("pkg/a_test.py", plain.as_str()),
        ("pkg/b_test.py", &patched),
        ("pkg/patch.py", "import heavy\nheavy.STATE = [1]\n"),
        ("late.py", "import heavy\nSEEN = list(heavy.STATE)\n"),
        ("heavy.py", HEAVY),
    ];
    imports(&run(&combined(&files, &[])), 2);
}

#[test]
fn nothing_overtakes_an_import_that_is_made_for_its_effect() {
    let members = [
        ("import late", "late.SEEN == []"),
        ("import patch, late", "late.SEEN == [1]"),
    ];
    let files = [
        ("patch.py", "import heavy\nheavy.STATE = [1]"),
        ("late.py", "import heavy\nSEEN = list(heavy.STATE)"),
    ];
    imports(&run(&suite(&members, &files, &[])), 2);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux shares imports")]
fn what_cannot_be_shared_is_imported_by_each_member() {
    let thread = "import threading, time\nIT = threading.Thread(target=time.sleep, args=[60], daemon=True)\nIT.start()";
    let native = "import ctypes\nC = ctypes.CDLL(None)\nC.pthread_create(ctypes.byref(ctypes.c_ulong()), None, C.pause, None)";
    let child = "import subprocess\nIT = subprocess.Popen(['true'])\nimport atexit\natexit.register(IT.wait)";
    for (text, check, reason) in [
        (thread, "odd.IT.is_alive()", "it leaves a thread running"),
        (
            native,
            "len(os.listdir('/proc/self/task')) == 2",
            "it leaves a thread running",
        ),
        (
            child,
            "os.waitpid(odd.IT.pid, 0)",
            "it leaves a process running",
        ),
        (
            "IT = open('heavy.py')",
            "odd.IT.read()",
            "it leaves a file or socket open",
        ),
    ] {
        let run = run(&suite(
            &[("import heavy, odd", check); 2],
            &[("odd.py", text)],
            &[],
        ));
        imports(&run, 2);
        assert!(
            run.stderr
                .contains(&format!("not preloading odd: {reason}")),
            "{run}"
        );
    }
}

#[test]
fn an_import_that_fails_or_crashes_costs_only_its_members() {
    for text in [
        "raise RuntimeError('broken')",
        "import os\nos._exit(1)",
        "import os\nos.kill(os.getpid(), 9)",
    ] {
        let broken = ("import heavy, odd", "True");
        let run = run(&suite(&[broken, broken, SHARING], &[("odd.py", text)], &[]));
        assert_eq!(tests_run(&run), ["C.test_1"], "{run}");
        assert_eq!(run.failure().matches("before running any test").count(), 2);
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux shares imports")]
fn an_absent_optional_module_does_not_end_the_preloading() {
    let top = "try:\n    import absent\nexcept ImportError:\n    absent = None\nimport heavy";
    assert_eq!(
        imports(&run(&suite(&[(top, "absent is None"); 2], &[], &[])), 2),
        1
    );
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux shares imports")]
fn temporary_folders_and_seeds_are_as_the_import_left_them() {
    let helper = "import os, random, tempfile\nrandom.seed(1)\nFOLDER = tempfile.TemporaryDirectory()\n\
        open(FOLDER.name + '/kept', 'w').close()\nTMP = os.environ['TEST_TMPDIR']\n";
    let check = "os.listdir(helper.FOLDER.name) == ['kept'] and not os.mkdir(helper.FOLDER.name + '/new') \
        and not os.mkdir(helper.TMP + '/new') and helper.TMP == os.environ['TEST_TMPDIR'] \
        and helper.random.random() == helper.random.Random(1).random()";
    let sandbox = suite(
        &[("import heavy, helper", check); 3],
        &[("helper.py", helper)],
        &[],
    );
    assert_eq!(
        imports(
            &Run::of(combined_test(&sandbox).env("TEST_TMPDIR", sandbox.root.join("tmp"))),
            3
        ),
        1
    );
}

#[test]
fn a_forked_member_ends_as_an_interpreter_would() {
    let top = "import heavy, atexit, ctypes, threading, time\n\
        atexit.register(print, '[exit]')\nLOG = open('log', 'a')\nLOG.write('x')\nctypes.CDLL(None).puts(b'[c]')\n\
        threading.Thread(target=lambda: time.sleep(0.2) or print('[thread]')).start()";
    let sandbox = suite(&[(top, "True"); 2], &[], &[]);
    let run = run(&sandbox);
    assert_eq!(
        ["[exit]", "[c]", "[thread]"].map(|mark| run.stdout.matches(mark).count()),
        [2; 3],
        "{run}"
    );
    assert_eq!(sandbox.read("log"), "xx");
}

#[test]
fn a_neighbour_wins_over_a_preloaded_module_of_its_name() {
    let files = [
        ("uses.py", "import heavy"),
        ("pkg/heavy.py", "IS_NEIGHBOUR = True"),
    ];
    imports(
        &run(&suite(
            &[("import uses", "uses.heavy.IS_NEIGHBOUR"); 2],
            &files,
            &[],
        )),
        2,
    );
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux shares imports")]
fn the_user_can_choose_what_to_preload() {
    let lazy = ("", "__import__('heavy')");
    assert_eq!(
        imports(&run(&suite(&[lazy; 3], &[], &["--preload=heavy"])), 3),
        1
    );
    assert_eq!(
        imports(&run(&suite(&[SHARING; 3], &[], &["--preload="])), 3),
        3
    );
    let run = run(&suite(&[SHARING; 2], &[], &["--preload=heavvy"]));
    assert!(
        run.stderr
            .contains("cannot preload heavvy: there is no such module"),
        "{run}"
    );
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux shares imports")]
fn a_member_may_be_edited_after_it_was_combined() {
    let sandbox = suite(&[SHARING; 3], &[], &[]);
    sandbox.write(
        "pkg/a_test.py",
        sandbox.read("pkg/a_test.py").replace('\n', "\r\n"),
    );
    sandbox.write(
        "pkg/b_test.py",
        member(
            "New",
            "import os\nos.environ['MODE'] = 'x'\nimport heavy",
            "heavy.MODE",
        ),
    );
    assert_eq!(imports(&run(&sandbox), 3), 2);
    imports(
        &Run::of(combined_test(&sandbox).env("TESTBRIDGE_TEST_ONLY", "New.test_1")),
        1,
    );
}

#[test]
fn a_file_that_is_piped_to_python_runs_its_fresh_members_too() {
    let sandbox = suite(&[SHARING; 2], &[], &["--isolate=//pkg:a_test.py"]);
    let file = std::fs::File::open(sandbox.root.join("combined_test.py")).unwrap();
    assert_eq!(
        imports(&Run::of(python(&sandbox).arg("-").stdin(file)), 2),
        2
    );
}

#[test]
fn combine_says_when_it_saves_nothing_and_that_is_never_an_error() {
    let sandbox = Sandbox::new(&[]);
    let mut transcript = String::new();
    for options in [
        &[":b_test"][..],
        &[],
        &[":b_test", "--isolate=:a_test"],
        &[":b_test", "--preload="],
    ] {
        let common = [
            "combine",
            "--package=",
            "--strict",
            "-o",
            "all.py",
            ":a_test",
        ];
        transcript += &sandbox.bzlgen(&[&common, options].concat()).to_string();
    }
    insta::assert_snapshot!(transcript);
}

//! Labels, sources and options, right and wrong.

use super::{PLAIN_MAIN, combine_safely, combined_test, test_file, tests_run};
use crate::sandbox::{BZLGEN, Run, Sandbox};

fn passing(class: &str) -> String {
    test_file(class, &["test_one"], "pass", PLAIN_MAIN)
}

fn two_members() -> Sandbox {
    Sandbox::new(&[
        ("pkg/a_test.py", &passing("A")),
        ("pkg/b_test.py", &passing("B")),
    ])
}

/// In star style, whose text shows what became of each label, unless the arguments name a style.
fn combine(sandbox: &Sandbox, arguments: &str) -> Run {
    let style = (!arguments.contains("--style")).then_some("--style=star");
    let words = ["combine"]
        .into_iter()
        .chain(style)
        .chain(arguments.split(' '));
    sandbox.bzlgen(&words.collect::<Vec<_>>())
}

#[test]
fn star_style_has_the_bytes_of_tensorflows_genrule() {
    let run = combine(&two_members(), "--package pkg :a_test_lib //pkg:b_test_lib");
    assert_eq!(run.stderr, "");
    assert_eq!(
        run.success(),
        "from tensorflow.python.platform import test\nfrom pkg.a_test import *\nfrom pkg.b_test import *\n\n\
         if __name__ == \"__main__\":\n  test.main()\n"
    );
}

#[test]
fn each_spelling_of_a_label_names_its_module() {
    let sandbox = Sandbox::new(&[("p/q/kept_lib.py", "")]);
    for (package, label, module) in [
        ("p.q", "a_test_lib", "p.q.a_test"),
        ("p/q", ":a_test", "p.q.a_test"),
        ("p.q", ":a_test.py", "p.q.a_test"),
        ("p.q", ":sub/a_test_lib", "p.q.sub.a_test"),
        ("p.q", ":kept_lib", "p.q.kept_lib"),
        ("p.q", "//r/a_test_lib", "r.a_test_lib.a_test"),
        ("p.q", "//:a_test_lib", "a_test"),
        ("p.q", "@other//r:a_test_lib", "r.a_test"),
        ("", ":a_test_lib", "a_test"),
    ] {
        let text = combine(&sandbox, &format!("--package={package} {label}")).success();
        assert_eq!(
            text.lines().nth(1).unwrap(),
            format!("from {module} import *"),
            "{label}"
        );
    }
}

#[test]
fn each_mistake_names_its_cause() {
    let sandbox = two_members();
    sandbox.write("pkg/broken_test.py", "def f(:\n");
    sandbox.write(
        "pkg/starry_test.py",
        "from math import *\nfrom pkg.generated import *\n",
    );
    let mut transcript = String::new();
    for arguments in [
        "--package pkg :a_test_lib :a_test_lib",
        "--package pkg :a_test_lib //pkg:a_test",
        "--package pkg pkg:a_test_lib",
        "--package pkg..x :a_test_lib",
        "--package None :a_test_lib",
        "--package my-pkg :a_test_lib --allow unread-source",
        "--package pkg :a_test_lib --runner os;x",
        "--package pkg :a_test_lib --allow main-set-up",
        "--package pkg :a_test_lib --isolate :a_test_lib",
        "--package pkg :a_test_lib --style safe --isolate :a_tset_lib",
        "--package pkg :a_test_lib --preload jax",
        "--package pkg :a_test_lib --style safe --preload jax/numpy",
        "--package pkg :a_test_lib --launcher :run.py",
        "--package pkg :a_test_lib --style safe --launcher :run.py --runner pytest",
        "--package pkg :a_test_lib --style safe --member-arg :b_test_lib -v",
        "--package pkg :a_test_lib --style safe --member-env :a_test_lib NAME",
        "--package pkg :a_test_lib --style safe --member-shards :a_test_lib 51",
        "--package pkg :a_test_lib :b_test_lib --style safe -o pkg/../pkg/b_test.py",
        "--package pkg :a_tests_lib --src pkg/a_test.py",
        "--package pkg :c_test_lib --src pkg/c_test.py",
        "--package pkg :c_test_lib :d_test_lib --strict",
        "--package pkg :broken_test_lib --strict",
        "--package pkg :starry_test_lib --strict",
    ] {
        transcript += &format!(
            "$ {arguments}\n{}\n",
            combine(&sandbox, arguments).failure()
        );
    }
    insta::assert_snapshot!(transcript);
}

#[test]
fn a_package_and_a_test_are_required() {
    for (arguments, missing) in [(":a_test_lib", "--package"), ("--package=pkg", "<TESTS>")] {
        let run = combine(&two_members(), arguments);
        assert_eq!(run.code, Some(2));
        assert!(run.stderr.contains(missing), "{run}");
    }
}

#[test]
fn allow_silences_a_check_and_an_error_leaves_the_old_file() {
    let sandbox = Sandbox::new(&[
        ("pkg/a_test.py", &passing("A")),
        ("pkg/b_test.py", &passing("A")),
        ("out.py", "old"),
    ]);
    let arguments = "--package pkg :a_test_lib :b_test_lib -o out.py";
    combine(&sandbox, arguments).failure();
    assert_eq!(sandbox.read("out.py"), "old");
    assert_eq!(
        combine(
            &sandbox,
            &format!("{arguments} --strict --allow shadowed-class")
        )
        .to_string(),
        "exit: 0\n"
    );
    assert!(sandbox.read("out.py").contains("pkg.b_test"));
}

#[test]
fn exec_paths_are_matched_to_members() {
    let generated = "bazel-out/k8-fastbuild/bin/src/pkg/a_test.py";
    let external = "external/other+/lib/b_test.py";
    let decoy = "src/pkg/sub/a_test.py";
    let sandbox = Sandbox::new(&[
        (generated, &passing("A")),
        (external, &passing("A")),
        (decoy, &passing("Other")),
    ]);
    for package in ["src.pkg", "pkg", "renamed"] {
        let sources = format!(
            "--allow unlisted-source --src {decoy} --src data.txt --src {generated} --src {external}"
        );
        let error = combine(
            &sandbox,
            &format!("--package {package} :a_test_lib @other+//lib:b_test_lib {sources}"),
        );
        let error = error.failure();
        assert!(
            error.starts_with("error[shadowed-class]") && error.contains(generated),
            "{error}"
        );
    }
}

#[test]
fn sources_are_found_from_inside_the_package() {
    let sandbox = two_members();
    let mut command = sandbox.command(BZLGEN);
    command.current_dir(sandbox.root.join("pkg")).args([
        "combine",
        "--package=pkg",
        "--style=star",
        "--strict",
        ":a_test_lib",
    ]);
    assert!(Run::of(&mut command).success().contains("pkg.a_test"));
}

#[test]
fn safe_style_runs_files_as_people_save_and_name_them() {
    let sandbox = Sandbox::new(&[]);
    let paths = [
        "v1.2/my \"é\" dir/a_test.py",
        "import/b-c_test.py",
        "c_test.py",
    ];
    sandbox.write(paths[0], passing("A"));
    sandbox.write(
        paths[1],
        format!("\u{feff}{}", passing("B").replace('\n', "\r\n")),
    );
    sandbox.write(
        paths[2],
        [b"# coding: latin-1\n# caf\xe9\n", passing("C").as_bytes()].concat(),
    );
    let mut arguments = vec![
        "combine",
        "--style=safe",
        "--strict",
        "-o",
        "combined_test.py",
    ];
    arguments.extend([
        "--package=v1.2.my \"é\" dir",
        ":a_test_lib",
        "//import:b-c_test_lib",
        "//:c_test.py",
    ]);
    arguments.extend(paths.iter().flat_map(|path| ["--src", path]));
    sandbox.bzlgen(&arguments).success();
    let run = Run::of(&mut combined_test(&sandbox));
    assert_eq!(tests_run(&run), ["A.test_one", "B.test_one", "C.test_one"]);
    run.success();
}

#[test]
fn safe_style_needs_only_the_labels_until_the_test_runs() {
    let sandbox = Sandbox::new(&[]);
    assert_eq!(
        combine_safely(&sandbox, &[":a_test_lib", ":b_test_lib"]).to_string(),
        "exit: 0\n"
    );
    assert!(
        Run::of(&mut combined_test(&sandbox))
            .failure()
            .contains("pkg/a_test.py is not on Python's path")
    );

    sandbox.write(
        "pkg/a_test.py",
        test_file("A", &["test_one"], "pass", "unittest.main()\n"),
    );
    sandbox.write("pkg/b_test.py", test_file("B", &["test_one"], "pass", ""));
    let run = Run::of(&mut combined_test(&sandbox));
    assert_eq!(tests_run(&run), ["A.test_one", "B.test_one"]);
    run.success();
}

#[test]
fn the_table_opens_the_safe_file() {
    let sandbox = two_members();
    combine_safely(
        &sandbox,
        &[
            ":a_test_lib",
            ":b_test_lib",
            "--isolate",
            "//pkg:b_test_lib",
        ],
    )
    .success();
    let text = sandbox.read("combined_test.py");
    insta::assert_snapshot!(text.split("# The rest").next().unwrap());
}

#[test]
fn warns_of_a_test_file_that_no_member_stands_for() {
    let test = "import unittest\nclass T(unittest.TestCase):\n    def test_it(self): pass\nif __name__ == '__main__':\n    unittest.main()\n";
    let sandbox = crate::sandbox::Sandbox::new(&[
        ("p/a_test.py", test),
        ("p/b_test.py", test),
        ("p/util.py", "X = 1\n"),
    ]);
    let sources = ["--src=p/a_test.py", "--src=p/b_test.py", "--src=p/util.py"];
    let run = sandbox.bzlgen(
        &[
            &["combine", "--package=p", "--style=safe", ":a_test_lib"],
            &sources[..],
        ]
        .concat(),
    );
    assert!(
        run.stderr
            .starts_with("warning[unlisted-source]: `p/b_test.py`")
            && !run.stderr.contains("util"),
        "{run}"
    );
}

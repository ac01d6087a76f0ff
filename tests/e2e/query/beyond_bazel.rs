//! What Bazel has no answer to: absent repositories, bzlgen's own formats and messages, and hostile
//! queries.

use crate::sandbox::{BZLGEN, Run, Sandbox};

const BUILD: &str = r#"
load("@absent//:defs.bzl", "far_test")

filegroup(name = "lib", srcs = ["lib.txt", "@absent//deep:thing"])
far_test(name = "far", srcs = ["a.txt"], embed = [":lib"], config = "far.cfg", mode = "fast", note = "//not a label")
"#;

pub(super) fn plain_clone() -> Sandbox {
    Sandbox::new(&[
        ("MODULE.bazel", "bazel_dep(name = 'absent')"),
        ("pkg/BUILD", BUILD),
        ("pkg/far.cfg", ""),
        (
            "user/BUILD",
            "filegroup(name = 'user', srcs = ['//pkg:far_helper', '//pkg:far'])",
        ),
    ])
}

pub(super) fn transcript(sandbox: &Sandbox, commands: &[&[&str]]) -> String {
    let step = |arguments: &&[&str]| {
        format!(
            "$ {}\n{}\n",
            arguments.join(" "),
            sandbox.bzlgen(&[&["query"], *arguments].concat())
        )
    };
    commands
        .iter()
        .map(step)
        .collect::<String>()
        .replace(sandbox.root.as_str(), "ROOT")
}

#[test]
fn works_in_a_plain_clone_and_says_where_it_stops() {
    insta::assert_snapshot!(transcript(
        &plain_clone(),
        &[
            &["deps(//user)", "--output=label_kind"],
            &["tests(rdeps(//..., @absent//deep:thing))"],
            &["kind('_test rule', //...) + @absent//...", "--strict"],
            &["loadfiles(//pkg:lib)"],
        ]
    ));
}

#[test]
fn prints_rules_as_expand_does() {
    let sandbox = Sandbox::copy_of("testdata/query/workspace");
    let [build, jsonl] = ["--output=build", "--output=jsonl"]
        .map(|format| ["deps(//app:shout.txt)", "--noimplicit_deps", format]);
    insta::assert_snapshot!(transcript(
        &sandbox,
        &[&build, &jsonl, &["deps(//more:computed, 1)"]]
    ));
}

#[test]
fn a_syntax_error_points_into_the_query() {
    let queries = [
        "rdpes(//a, //b)",
        "deps(//a",
        "rdeps(//a)",
        "//a unoin //b",
        "let tests = //a in $test",
        "kind('(', //a)",
        "//a ; //b",
    ];
    let commands = queries.map(|query| [query]);
    insta::assert_snapshot!(transcript(
        &plain_clone(),
        &commands.each_ref().map(|command| &command[..])
    ));
}

#[test]
fn a_long_query_is_answered_and_a_deep_or_huge_one_is_refused() {
    let sandbox = plain_clone();
    let ask = |text: String| {
        sandbox.write("query.txt", text);
        sandbox.bzlgen(&["query", "--query_file=query.txt"])
    };
    assert_eq!(
        ask("//pkg:lib + ".repeat(20_000) + "//pkg:lib").success(),
        "//pkg:lib\n"
    );
    assert_eq!(
        ask("deps(".repeat(499) + "//pkg:lib.txt" + &")".repeat(499)).success(),
        "//pkg:lib.txt\n"
    );
    let refusal = |text| {
        let run = ask(text);
        assert_eq!(run.code, Some(2));
        run.stderr
    };
    for open in ["(", "deps(", "let a = //a in "] {
        assert!(refusal(open.repeat(100_000)).contains("nested more than 500 levels deep"));
    }
    assert!(refusal(" ".repeat(17 << 20)).contains("the query is too long"));
}

#[test]
fn a_query_file_may_have_comments_and_windows_line_ends() {
    let sandbox = plain_clone();
    sandbox.write(
        "query.txt",
        "\u{feff}# It's this:\r\nfilter('#|lib', # here\r\n  //pkg:all)\r\n",
    );
    assert_eq!(
        sandbox
            .bzlgen(&["query", "--query_file", "query.txt"])
            .success(),
        "//pkg:lib\n"
    );
}

#[test]
fn patterns_and_paths_start_in_the_current_folder() {
    let sandbox = plain_clone();
    let mut command = sandbox.command(BZLGEN);
    command.current_dir(sandbox.root.join("pkg")).args([
        "query",
        "lib.txt",
        "+",
        ":lib",
        "--noshow_progress",
    ]);
    assert_eq!(
        Run::of(&mut command).success(),
        "//pkg:lib\n//pkg:lib.txt\n"
    );
}

#[test]
fn the_command_line_wins_over_bazelrc() {
    let sandbox = Sandbox::copy_of("testdata/query/workspace");
    sandbox.write(
        ".bazelrc",
        "query --noimplicit_deps --output=label_kind\nbuild --keep_going\n",
    );
    assert_eq!(
        sandbox.bzlgen(&["query", "deps(//more:usual)"]).success(),
        "filegroup rule //more:usual\n"
    );
    let overridden = sandbox.bzlgen(&[
        "query",
        "deps(//more:usual, 1)",
        "--implicit_deps",
        "--output=label",
    ]);
    assert_eq!(overridden.success(), "//more:near\n//more:usual\n");
}

#[test]
fn dependency_order_puts_users_first() {
    let sandbox = Sandbox::copy_of("testdata/query/workspace");
    let run = sandbox.bzlgen(&[
        "query",
        "deps(//core:current)",
        "--noimplicit_deps",
        "--order_output=deps",
    ]);
    assert_eq!(
        run.success(),
        "//core:current\n//core:core\n//core:core.txt\n"
    );
}

#[test]
fn a_chain_of_any_length_is_followed() {
    let build = "[filegroup(name = 't%d' % n, srcs = ['t%d' % (n + 1)]) for n in range(20000)]";
    let sandbox = Sandbox::new(&[("MODULE.bazel", ""), ("BUILD", build)]);
    let ranks = sandbox
        .bzlgen(&["query", "deps(//:t0)", "--output=maxrank"])
        .success();
    assert_eq!(ranks.lines().last(), Some("20000 //:t20000"));
}

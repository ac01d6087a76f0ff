//! What the reader makes of rc files.

use proptest::prelude::*;

use super::*;

/// Resolves `bazel test ARGUMENTS` against `files`, starting from `.bazelrc`.
fn resolve_files(files: &[(&str, &str)], arguments: &str) -> Result<Invocation> {
    let read = |path: &str| Some(files.iter().find(|(name, _)| *name == path)?.1.to_owned());
    let arguments: Vec<_> = arguments.split_whitespace().map(str::to_owned).collect();
    Bazelrc::read(&[".bazelrc"], "", "9.1", &read).resolve("test", &arguments, "linux")
}

fn resolve(text: &str, arguments: &str) -> Result<Invocation> {
    resolve_files(
        &[(".bazelrc", text), ("more.rc", "test --f=imported")],
        arguments,
    )
}

fn value(text: &str, arguments: &str) -> Option<String> {
    resolve(text, arguments).unwrap().last("f")?.value.clone()
}

fn error(text: &str, arguments: &str) -> String {
    resolve(text, arguments).err().unwrap().to_string()
}

#[test]
fn splits_words_as_bazel_does() {
    for (text, expected) in [
        ("test --f=a#b", Some("a")),
        ("test --f='a #b'", Some("a #b")),
        ("test --f 'a'\\\"", Some("a\"")),
        ("test --f='open \r\n", Some("open")),
        ("test \\\r\n\t--f=jo\\\nined\r\n", Some("joined")),
        ("# a comment goes on \\\ntest --f=a", None),
        ("\u{feff}test --f=a", None),
        ("query --f=a", None),
    ] {
        assert_eq!(value(text, "").as_deref(), expected, "{text:?}");
    }
}

#[test]
fn the_more_specific_and_the_later_wins() {
    for (text, arguments, expected) in [
        (
            "test --f=test\nbuild --f=build\ncommon --f=common",
            "",
            "test",
        ),
        ("common --f=common\nalways --f=always", "", "common"),
        ("test --f=file", "--f=typed", "typed"),
        ("build:x --f=config", "--f=typed --config=x", "config"),
        ("build:x --f=config", "--config x --f=typed", "typed"),
        ("test:x --f=test\nbuild:x --f=build", "--config=x", "test"),
        (
            "test:x --f=outer --config=y\nbuild:y --f=inner",
            "--config=x",
            "inner",
        ),
        (
            "build --config=x\ntest:x --f=config\ntest --f=test",
            "",
            "test",
        ),
        (
            "common --f=all --enable_platform_specific_config\nbuild:linux --f=linux\nbuild:macos --f=mac",
            "",
            "linux",
        ),
        (
            "common --enable_platform_specific_config --f=all\nbuild:linux --f=linux",
            "",
            "all",
        ),
        (
            "test --f=before\nimport %workspace%/more.rc\ntry-import absent.rc",
            "",
            "imported",
        ),
        ("try-import more.rc\ntest --f=after", "", "after"),
    ] {
        assert_eq!(
            value(text, arguments).as_deref(),
            Some(expected),
            "{text:?}"
        );
    }
}

#[test]
fn imports_by_version() {
    for (condition, holds) in [
        (">=8.0.0", true),
        ("<9", false),
        ("~9", true),
        ("~9.0", false),
        ("!=9.0.0", true),
    ] {
        let text = format!("try-import-if-bazel-version {condition} more.rc");
        assert_eq!(value(&text, "").is_some(), holds);
    }
}

#[test]
fn a_config_adds_patterns_after_those_typed() {
    let text = "test:x --platforms //p -c opt --keep_going //b -- -//c\ntest -- //first";
    assert_eq!(
        resolve(text, "--config=x -- //a").unwrap().patterns,
        ["//first", "//a", "//b", "-//c"]
    );
}

#[test]
fn reads_every_spelling_of_a_switch() {
    let state = |text| resolve(text, "").unwrap().switch("on");
    let states = [
        "common --on",
        "common --on --noon",
        "common --on=False",
        "common --noon\ntest --on=1",
        "",
    ]
    .map(state);
    assert_eq!(
        states,
        [Some(true), Some(false), Some(false), Some(true), None]
    );
}

#[test]
fn names_what_is_wrong() {
    insta::assert_snapshot!(error("test:a --config=b\r\ntest:b --config=a\r\n", "--config=a"), @r"
    error: config `a` expands to itself: a -> b -> a
     --> .bazelrc:2:8
      |
    2 | test:b --config=a
      |        ^^^^^^^^^^
    ");
    assert!(error("import %workspace%/.bazelrc", "").contains("`.bazelrc` imports itself"));
    assert!(error("import absent.rc", "").contains("cannot read the imported file `absent.rc`"));
    assert!(error("try-import two words", "").contains("takes one path"));
    assert!(error("try-import-if-bazel-version a.rc", "").contains("a condition and one path"));
    assert!(error("test:x --config y", "--config=x").contains("only `--config=NAME`"));
    let undefined = resolve("build:cuda -k\nquery:q -k", "--config=cude --config=q")
        .unwrap()
        .undefined_configs;
    assert!(undefined[0].to_string().contains("did you mean `cuda`?"));
    assert!(
        undefined[1]
            .message()
            .contains("for `bazel query`, not `bazel test`")
    );
}

#[test]
fn stops_an_expansion_that_doubles_at_each_step() {
    let lines: Vec<_> = (0..40)
        .map(|n| format!("test:c{n} --config=c{0} --config=c{0}", n + 1))
        .collect();
    assert!(
        error(&(lines.join("\n") + "\ntest:c40 -k"), "--config=c0").contains("expands too far")
    );
}

fn rc_text() -> impl Strategy<Value = String> {
    let pieces = "test|build:a|test:b|import|try-import|try-import-if-bazel-version|~9|>=|.bazelrc|more.rc|--config=a|\
                  --config=b|--config|--f=|--|-|é|#|'|\"|\\| | | |\t|\n|\n|\r\n|\\\n";
    prop::collection::vec(
        prop::sample::select(pieces.split('|').collect::<Vec<_>>()),
        0..40,
    )
    .prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(crate::seeded(1000))]

    #[test]
    fn any_text_reads_the_same_with_either_line_ending(text in rc_text()) {
        let outcome = |text: &str| match resolve(text, "--config=a") {
            Ok(all) => Ok((all.flags.into_iter().map(|flag| (flag.name, flag.value)).collect::<Vec<_>>(), all.patterns)),
            Err(error) => Err(error.to_string()),
        };
        let unix = text.replace("\r\n", "\n");
        prop_assert_eq!(outcome(&unix), outcome(&unix.replace('\n', "\r\n")));
    }

    #[test]
    fn a_quoted_value_comes_back_whole(text in "[a-z é#'\"\\\\=\t]{0,12}") {
        let escaped = text.replace('\\', "\\\\").replace('"', "\\\"");
        prop_assert_eq!(value(&format!("test --f=\"{escaped}\" # note\n"), ""), Some(text));
    }
}

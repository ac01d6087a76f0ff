//! `bzlgen init`.

use crate::sandbox::Sandbox;

const MACROS: &str = r#"load("@cfg//:c.bzl", "GPU", "LEVELS", "TABLE", "UNUSED", "VERSION", "only_on_gpu")
load("@tools//lib:defs.bzl", "foo_test", "if_gpu", "text")

def suite(name):
    tags = ["level" + level for level in LEVELS] + [TABLE["tag"]]  # é	and a tab
    if GPU:
        tags += only_on_gpu(name, strict = True)
    native.filegroup(name = name, srcs = if_gpu(["a"]), tags = tags + [text.join(name), text.SUFFIX])
    foo_test(name = name + "_test", tool = ":" + name, retries = 2, tags = ["v" + VERSION])
"#;

const REAL: &str = r#"GPU = True
LEVELS = ["a", 'b"\\']
TABLE = {"tag": None}
UNUSED = 1
VERSION = "1.é"
def only_on_gpu(name, strict): return []
"#;

fn workspace() -> Sandbox {
    Sandbox::new(&[
        ("WORKSPACE", ""),
        (".bazelignore", "base"),
        ("BUILD", "load(':m.bzl', 'suite')\nsuite(name = 'a')"),
        ("m.bzl", &MACROS.replace('\n', "\r\n")),
        (
            "m.test.bzl",
            "load(':m.bzl', 'suite')\ndef test_it(t):\n    suite('a')\n    t.snapshot()",
        ),
    ])
}

const FILES: [&str; 3] = ["bzlgen.toml", "stubs/cfg/c.bzl", "stubs/tools/lib/defs.bzl"];

fn files(sandbox: &Sandbox) -> String {
    FILES
        .map(|path| format!("=== {path}\n{}", sandbox.read(path)))
        .join("\n")
}

#[test]
fn writes_what_takes_no_effect_until_it_is_filled_in() {
    let sandbox = workspace();
    let before = sandbox.bzlgen(&["expand", "--caveats"]).success();
    let run = sandbox.bzlgen(&["init"]);
    insta::assert_snapshot!(format!("{run}\n{}", files(&sandbox)));
    assert_eq!(sandbox.bzlgen(&["expand", "--caveats"]).success(), before);

    let written = files(&sandbox);
    assert_eq!(sandbox.bzlgen(&["init"]).success(), "");
    assert_eq!(files(&sandbox), written);
}

/// Takes the `#` off what would define something.
fn uncommented(text: &str) -> String {
    let is_prose =
        |line: &str| line.contains(". ") || line.starts_with("#   m.bzl") || line.ends_with('.');
    let is_code = |line: &str| line.contains(['=', '(', ')', '}', '<']) && !is_prose(line);
    let line = |line| {
        if is_code(line) {
            line.trim_start_matches("# ")
        } else {
            line
        }
    };
    text.lines().map(|it| line(it).to_owned() + "\n").collect()
}

#[test]
fn one_round_of_edits_gives_a_passing_test() {
    let sandbox = workspace();
    sandbox.bzlgen(&["init"]).success();
    for path in FILES {
        sandbox.write(path, uncommented(&sandbox.read(path)));
    }
    let unfilled = sandbox.bzlgen(&["test", "-u"]).failure();
    assert!(unfilled.contains("bzlgen.toml"), "{unfilled}");
    for path in FILES {
        let mut text = sandbox.read(path);
        for (gap, value) in [
            ("<true or false>", "true"),
            ("<a string>", "'s'"),
            ("<a list>", "['1']"),
            ("<a list of labels>", "argument_1"),
            ("<a dict>", "{tag = 't'}"),
            ("<a value>", "'v'"),
        ] {
            text = text.replace(gap, value);
        }
        sandbox.write(
            path,
            text.replace(
                "strict = None, **_kwargs):\n    return 'v'",
                "strict = None):\n    return []",
            ),
        );
    }
    sandbox.bzlgen(&["test", "-u"]).success();
    sandbox.bzlgen(&["expand", "--strict"]).success();
}

#[test]
fn fills_in_the_constants_that_bazel_has_fetched() {
    let sandbox = workspace();
    sandbox.write("base/external/cfg/BUILD", "");
    sandbox.write("base/external/cfg/c.bzl", REAL);
    sandbox.write("base/external/@cfg.marker", "");
    sandbox.bzlgen(&["init", "--output-base=base"]).success();
    assert!(!files(&sandbox).contains("UNUSED"));
    for (name, value) in [
        ("GPU", "True"),
        ("LEVELS", r#"["a", "b\"\\"]"#),
        ("TABLE", r#"{"tag": None}"#),
        ("VERSION", "\"1.é\""),
    ] {
        let read = sandbox.bzlgen(&["call", "--strict", &format!("@cfg//:c.bzl%{name}")]);
        assert_eq!(read.success().trim(), value);
    }
}

#[test]
fn never_overwrites_and_prints_what_is_missing() {
    let sandbox = workspace();
    let settings = "[values]\n'@cfg//:c.bzl%GPU' = false\n";
    sandbox.write("bzlgen.toml", settings);
    sandbox.write("stubs/tools/lib/defs.bzl", "text = 'mine'");
    let missing = sandbox.bzlgen(&["init"]).success();
    assert_eq!(sandbox.read("bzlgen.toml"), settings);
    assert_eq!(sandbox.read("stubs/tools/lib/defs.bzl"), "text = 'mine'");
    assert!(
        missing.contains("%LEVELS") && !missing.contains("%GPU"),
        "{missing}"
    );
    assert!(
        missing.contains("# \"@tools//lib:defs.bzl\" = "),
        "{missing}"
    );
}

#[test]
fn what_breaks_a_package_comes_first() {
    let sandbox = workspace();
    sandbox.write(
        "p/BUILD",
        "load('@cfg//:c.bzl', 'NEEDED')\nfail() if not NEEDED else None",
    );
    let run = sandbox.bzlgen(&["init"]);
    assert!(
        run.stderr.contains("the most useful first: NEEDED"),
        "{run}"
    );
    assert_eq!(run.code, Some(0));
}

#[test]
fn writes_nothing_where_nothing_is_unknown() {
    let sandbox = Sandbox::new(&[("WORKSPACE", ""), ("BUILD", "filegroup(name = 'a')")]);
    sandbox.bzlgen(&["init"]).success();
    assert!(!sandbox.root.join("bzlgen.toml").exists());
}

#[test]
fn a_function_that_makes_a_rule_is_not_taken_for_one() {
    let sandbox = workspace();
    sandbox.write(
        "r.bzl",
        "load('@gone//:x.bzl', 'tests')\na_test = tests.make(1)",
    );
    sandbox.write("BUILD", "load(':r.bzl', 'a_test')\na_test(name = 'a')");
    sandbox.bzlgen(&["init"]).success();
    assert!(
        sandbox
            .read("stubs/gone/x.bzl")
            .contains("tests = struct(make = _tests_make)")
    );
}

#[test]
fn warns_of_a_pin_that_nothing_loads() {
    let sandbox = workspace();
    sandbox.write(
        "bzlgen.toml",
        "[values]\n'@cfg//:c.bzl%GPUS' = true\n'@cfg//:c.bzl%LEVELS' = []",
    );
    let run = sandbox.bzlgen(&["init"]);
    assert_eq!(
        run.stderr
            .matches("which nothing that was read loads")
            .count(),
        1
    );
    assert!(
        run.stderr.contains("did you mean `@cfg//:c.bzl%GPU`?"),
        "{run}"
    );
    assert!(run.stdout.contains("# Under your [values]"), "{run}");
}

const CALLS: &str = r#"load("@gone//:defs.bzl", "generate", "tools")

generate(
    name = "first",
    spec = "plain",
    nested = [(["-flag"], "in_tuple"), ["in_list"]],
    options = {"endings": [".js"], "in_key": "in_value"},
    chosen = select({"//conditions:default": "in_select"}),
    deps = [":twice", ":twice"],
    timeout = 5,
    _private = True,
)

generate("positional", name = "second", spec = ["listed"])

tools.bundle(name = "third", entry = "of_field")

[filegroup(name = "uses_" + it, srcs = [it]) for it in ["first", "second", "third", "later"]]
"#;

#[test]
fn a_stub_as_written_takes_every_call_and_keeps_what_it_uses() {
    let sandbox = Sandbox::new(&[
        ("MODULE.bazel", "bazel_dep(name = 'gone', version = '1')"),
        ("p/BUILD", CALLS),
    ]);
    sandbox.bzlgen(&["init"]).success();
    let later = "generate(name = 'later', never_seen = 'of_later')";
    sandbox.write("p/BUILD", format!("{CALLS}{later}"));
    let users = [
        ("plain", "first"),
        ("in_tuple", "first"),
        ("in_list", "first"),
        ("in_key", "first"),
        ("in_value", "first"),
        ("in_select", "first"),
        ("twice", "first"),
        ("listed", "second"),
        ("of_field", "third"),
        ("of_later", "later"),
    ];
    for (file, _) in users {
        sandbox.write(&format!("p/{file}"), "");
    }
    let targets = |flag| {
        let text = sandbox.bzlgen(&["expand", flag]).success();
        text.split_once("\n\n").unwrap().1.to_owned()
    };
    let without_stub = targets("--caveats");
    sandbox.bzlgen(&["expand", "--strict"]).failure();

    let stub = "stubs/gone/defs.bzl";
    let text = sandbox.read(stub).replace("# generate =", "generate =");
    sandbox.write(stub, text.replace("# tools =", "tools ="));
    assert_eq!(targets("--strict"), without_stub);
    for (file, call) in users {
        // A file that only a plain string names is no declared target, and is still found.
        sandbox.bzlgen(&["query", &format!("//p:{file}")]).success();
        let query = format!("rdeps(//p:all, //p:{file}) - //p:{file}");
        let found = sandbox.bzlgen(&["query", &query]).success();
        assert_eq!(found, format!("//p:{call}\n//p:uses_{call}\n"), "{file}");
        let affected = sandbox.bzlgen(&["affected", "--files", &format!("p/{file}")]);
        let affected = affected.success();
        let user = format!("//p:uses_{call}");
        assert!(
            affected.lines().any(|it| it == user || it == "//p:all"),
            "{file}"
        );
    }
}

#[test]
fn a_stubbed_rule_says_nothing_of_other_calls() {
    let load = "load('@gone//:x.bzl', 'make')";
    let sandbox = Sandbox::new(&[
        ("WORKSPACE", ""),
        ("bzlgen.toml", "[stubs]\n'@gone//:x.bzl' = 'stub.bzl'"),
        ("stub.bzl", "make = unexpanded_rule('@gone//:x.bzl%make')"),
    ]);
    for call in [
        "make('t')",
        "filegroup(name = 'u', srcs = make(name = 't'))",
    ] {
        sandbox.write("BUILD", format!("{load}\n{call}"));
        sandbox.bzlgen(&["expand"]).success();
        let error = sandbox.bzlgen(&["expand", "--strict"]).failure();
        assert!(error.contains("make"), "{error}");
    }
    sandbox.write("stub.bzl", "make = unexpanded_rule('make')");
    let error = sandbox.bzlgen(&["expand"]).failure();
    assert!(error.contains("a file and a name"), "{error}");
}

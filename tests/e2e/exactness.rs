//! What Bazel refuses is refused too. What it may read in another way is marked as approximate.

use crate::sandbox::Sandbox;

const LOADS: &str = "load(':defs.bzl', 'X')\nfilegroup(name = 't', tags = [str(X)])";

fn workspace(files: &[(&str, &str)]) -> Sandbox {
    let base = [(".bazelversion", "9.0.0"), ("MODULE.bazel", "")];
    Sandbox::new(&[&base, files].concat())
}

#[test]
fn a_corner_that_may_differ_marks_the_package() {
    for (code, cause) in [
        ("X = 5e-324", "float"),
        ("X = json.indent('[1 2]')", "malformed JSON"),
        ("def f(a: Unheard): pass\nX = 1", "a type annotation"),
        (
            "_a = aspect(lambda t, c: [], nonsense = 1)\nX = 1",
            "nonsense",
        ),
        (
            "_t = transition(implementation = lambda s, a: {})\nX = 1",
            "`inputs`",
        ),
    ] {
        let sandbox = workspace(&[("defs.bzl", code), ("BUILD", LOADS)]);
        let error = sandbox
            .bzlgen(&["expand", "--strict", "--caveats"])
            .failure();
        assert!(error.contains(cause), "{code}: {error}");
        assert!(error.contains("which Bazel may refuse"), "{code}: {error}");
    }
    let plain = "def f(a: int) -> str: pass\n_a = aspect(lambda t, c: [], doc = '')\nX = 0.5";
    let sandbox = workspace(&[("defs.bzl", plain), ("BUILD", LOADS)]);
    sandbox.bzlgen(&["expand", "--strict"]).success();
}

#[test]
fn a_scl_file_has_only_its_own_dialect() {
    let build = LOADS.replace(".bzl", ".scl");
    for (code, error) in [
        (
            "X = select({':a': 1})",
            "`select` is not defined in a .scl file",
        ),
        (
            "load(':other.scl', 'Y')\nX = Y",
            "labels that start with `//`",
        ),
        ("X = 'é'", "not ASCII"),
    ] {
        let sandbox = workspace(&[
            ("defs.scl", code),
            ("other.scl", "Y = 1"),
            ("BUILD", &build),
        ]);
        let found = sandbox.bzlgen(&["expand"]).failure();
        assert!(found.contains(error), "{code}: {found}");
    }
}

#[test]
fn a_lone_carriage_return_ends_a_line_of_bazelignore() {
    let build = "filegroup(name = 't')";
    let sandbox = workspace(&[
        (".bazelignore", "a\rb\r\n"),
        ("b/BUILD", build),
        ("c/BUILD", build),
    ]);
    assert_eq!(sandbox.bzlgen(&["query", "//..."]).success(), "//c:t\n");
}

#[test]
fn the_android_rules_of_bazel_7_have_outputs_that_depend_on_their_arguments() {
    let build = "android_library(name = 'bare')
android_library(name = 'lib', resource_files = [])
android_binary(name = 'app', manifest = 'm.xml', proguard_specs = select({':c': []}), proguard_generate_mapping = True)";
    let sandbox = Sandbox::new(&[("WORKSPACE", ""), ("BUILD", build)]);
    let query = "filter('srcjar|proguard', //:*)";
    assert_eq!(
        sandbox
            .bzlgen(&["query", "--bazel-version=7.7.1", query])
            .success(),
        "//:app_proguard.config\n//:app_proguard.jar\n//:app_proguard.map\n//:lib.srcjar\n"
    );
}

#[test]
fn an_implicit_output_may_not_lie_in_a_subpackage() {
    let sandbox = workspace(&[
        (
            "defs.bzl",
            "r = rule(lambda ctx: None, outputs = {'a': 'sub/%{name}.a'})",
        ),
        ("BUILD", "load(':defs.bzl', 'r')\nr(name = 't')"),
        ("sub/BUILD", ""),
    ]);
    let error = sandbox.bzlgen(&["expand", "//:all"]).failure();
    assert!(error.contains("//sub:t.a"), "{error}");
}

#[test]
fn the_repo_file_of_another_repository_gives_its_defaults_and_ignored_folders() {
    let module = "bazel_dep(name = 'lib')\nlocal_path_override(module_name = 'lib', path = 'lib')";
    let repo = "repo(default_visibility = ['//visibility:public'])\nignore_directories(['junk'])";
    let sandbox = workspace(&[
        ("MODULE.bazel", module),
        (".bazelignore", "lib"),
        ("BUILD", "filegroup(name = 't', srcs = ['@lib//:open'])"),
        ("lib/MODULE.bazel", "module(name = 'lib')"),
        ("lib/REPO.bazel", repo),
        ("lib/BUILD", "filegroup(name = 'open')"),
        ("lib/junk/BUILD", "not Starlark"),
    ]);
    sandbox.bzlgen(&["check", "--strict"]).success();
    let all = sandbox
        .bzlgen(&["query", "--strict", "@lib//..."])
        .success();
    assert_eq!(all, "@lib//:open\n");
    sandbox.write("lib/REPO.bazel", "repo(default_visiblity = [])");
    let error = sandbox.bzlgen(&["expand", "@lib//:all"]).failure();
    assert!(
        error.contains("did you mean `default_visibility`"),
        "{error}"
    );
}

#[test]
fn an_extension_must_declare_every_repository_that_is_imported_from_it() {
    let code = "def _make(ctx):
    ctx.file('BUILD')
    ctx.file('defs.bzl', 'X = 1')
make = repository_rule(_make)
ext = module_extension(lambda ctx: make(name = 'real'))";
    let sandbox = workspace(&[
        (
            "MODULE.bazel",
            "use_repo(use_extension('//:ext.bzl', 'ext'), 'real', 'raal')",
        ),
        ("ext.bzl", code),
        ("BUILD", &LOADS.replace("':defs", "'@real//:defs")),
    ]);
    let error = sandbox
        .bzlgen(&["expand", "--strict", "--caveats"])
        .failure();
    assert!(error.contains("`use_repo` names `raal`"), "{error}");
}

#[test]
fn queries_agree_with_bazel_on_ignored_folders_environments_and_flag_aliases() {
    let build = "package(default_compatible_with = ['//env'])\nfilegroup(name = 't')";
    let sandbox = workspace(&[
        ("REPO.bazel", "ignore_directories(['*'])"),
        (".bazelrc", "common --flag_alias=mode=//:mode"),
        ("BUILD", build),
        ("a/BUILD", build),
    ]);
    let run = sandbox.bzlgen(&["query", "deps(//...)", "--mode=fast"]);
    assert_eq!(run.success(), "//:t\n");
}

#[test]
fn an_implicit_output_needs_a_valid_name() {
    let sandbox = workspace(&[
        (
            "defs.bzl",
            "r = rule(lambda ctx: None, outputs = {'a': '%{dirname}/x'})",
        ),
        ("BUILD", "load(':defs.bzl', 'r')\nr(name = 'd/t')"),
    ]);
    let error = sandbox.bzlgen(&["expand"]).failure();
    assert!(error.contains("the output `d//x`"), "{error}");
}

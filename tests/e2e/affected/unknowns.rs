//! What cannot be seen for want of a repository, or of a package that loads.

use insta::assert_snapshot;

use super::{assert_edits, workspace};

const MODULE: (&str, &str) = ("MODULE.bazel", "bazel_dep(name = 'far')");

#[test]
fn an_unexpanded_call_may_use_its_arguments_and_be_a_test() {
    let build = "load('@far//:defs.bzl', 'if_gpu', 'proto', 'tool')
proto(name = 'api', spec = 'api.txt', folder = 'includes', extra = {'k': ['//lib:f']})
tool(name = 'main', package_name = 'includes')
filegroup(name = 'maybe', srcs = if_gpu(['gpu.cc', '//lib:g']))";
    let checkout = workspace(
        &[
            MODULE,
            ("p/BUILD", build),
            ("p/api.txt", ""),
            ("p/includes/a", ""),
            ("lib/BUILD", "exports_files(['f', 'g'])"),
        ],
        &[
            ("api", "//p:api_generated"),
            ("main", "//p:main"),
            ("maybe", "//p:maybe"),
        ],
    );
    assert_edits(
        &checkout,
        &[
            ("echo x > p/api.txt", "//p:all api"),
            ("rm p/api.txt", "//p:all api"),
            ("echo x > p/includes/a", "//p:all api main"),
            ("touch lib/f", "//p:all api"),
            ("touch p/main.py", "//p:all api main"),
            ("sed -i /^proto/d p/BUILD", "api"),
            ("touch p/README.md", ""),
            // No target explains the label `api_generated`, so it depends on its whole package.
            ("touch p/gpu.cc", "api maybe"),
            ("touch lib/g", "api maybe"),
            ("sed -i s/gpu.cc/cuda.cc/ p/BUILD", "api maybe"),
        ],
    );
    checkout.shell("touch lib/f");
    assert_eq!(
        checkout.bzlgen("affected -- //p/... -//p:maybe").success(),
        "//p:all\n-//p:maybe\n"
    );
    assert_eq!(
        checkout
            .bzlgen("affected --tests -- //p:api_test //t:main")
            .success(),
        "//p:api_test\n"
    );
}

const MACROS: &str = r#"
load("//t:check.bzl", "check_test")
load("@far//:config.bzl", "FEW_SHARDS", "has_gpu", "link_all")

def sharded(name, data):
    shards = 4
    if FEW_SHARDS:
        shards = 1
        data = data + ["//lib:few"]
    check_test(name = name, data = data, shard_count = shards)

def _on_gpu(name, is_wanted, data):
    if not is_wanted:
        return
    check_test(name = name + "_gpu", data = data + ["driver"], args = ["--gpu"])

def backends(name, gpu_data):
    check_test(name = name)
    _on_gpu(name, has_gpu(), gpu_data)

def linked():
    link_all("packages.json")
"#;

#[test]
fn the_branch_that_a_guess_passed_over_counts() {
    let checkout = workspace(
        &[
            MODULE,
            ("lib/BUILD", "exports_files(['f', 'few'])"),
            ("lib/m.bzl", MACROS),
            (
                "a/BUILD",
                "load('//lib:m.bzl', 'sharded')\nsharded('one', ['one.py'])\nsharded('two', ['two.py'])",
            ),
            (
                "b/BUILD",
                "load('//lib:m.bzl', 'backends')\nDATA = ['//lib:f']\nbackends('b', DATA)",
            ),
            ("c/BUILD", "load('//lib:m.bzl', 'linked')\nlinked()"),
            ("a/two.py", ""),
        ],
        &[],
    );
    assert_edits(
        &checkout,
        &[
            ("touch a/one.py a/README", "//a:one"),
            ("touch lib/few", "//a:one //a:two"),
            (
                "sed -i 's/shards = 1/shards = 2/' lib/m.bzl",
                "//a:one //a:two",
            ),
            ("sed -i '/if FEW_SHARDS/,+2d' lib/m.bzl", "//a:one //a:two"),
            ("sed -i '1i # A remark.' lib/m.bzl a/BUILD b/BUILD", ""),
            ("touch lib/f", "//b:all //b:b"),
            ("sed -i s/lib:f/lib:g/ b/BUILD", "//b:all //b:b"),
            ("sed -i s/--gpu/--cuda/ lib/m.bzl", "//b:all //b:b"),
            ("touch b/driver", "//b:all //b:b"),
            ("touch c/packages.json", "//c:all"),
        ],
    );
}

#[test]
fn a_package_that_is_affected_whole_counts_though_no_target_of_it_is_seen() {
    let checkout = workspace(
        &[
            MODULE,
            ("lib/BUILD", ""),
            ("lib/m.bzl", MACROS),
            ("c/BUILD", "load('//lib:m.bzl', 'linked')\nlinked()"),
        ],
        &[],
    );
    assert_eq!(
        checkout
            .bzlgen("affected --tests --files c/BUILD")
            .success(),
        "//c:all\n"
    );
    assert_edits(
        &checkout,
        &[(
            "sed -i \"s/'far'/&, version = '2'/\" MODULE.bazel",
            "//c:all",
        )],
    );
}

#[test]
fn a_branch_in_an_scl_file_counts_too() {
    let code = "def pick(few):\n    if few:\n        return ['//lib:few']\n    return []\n";
    let build = "load('@far//:config.bzl', 'FEW')\nload('//lib:pick.scl', 'pick')
load('//t:check.bzl', 'check_test')\ncheck_test(name = 'p', data = pick(FEW))";
    let files = [
        MODULE,
        ("lib/BUILD", "exports_files(['few'])"),
        ("lib/pick.scl", code),
        ("p/BUILD", build),
    ];
    assert_edits(&workspace(&files, &[]), &[("touch lib/few", "//p:p")]);
}

#[test]
fn a_name_that_holds_an_unknown_is_never_printed() {
    let build = "load('@far//:v.bzl', 'V')\nload('//t:check.bzl', 'check_test')
check_test(name = 'py%s' % V, data = ['f'])
check_test(name = 'locked', data = ['//lib:lock_%s.txt' % V])";
    assert_edits(
        &workspace(
            &[MODULE, ("p/BUILD", build), ("p/f", ""), ("lib/BUILD", "")],
            &[],
        ),
        &[
            ("echo x > p/f", "//p:all"),
            ("touch lib/lock_3.txt", "//p:locked"),
            ("touch lib/other.txt", ""),
        ],
    );
}

#[test]
fn a_package_that_fails_is_affected_whole_with_its_users() {
    let checkout = workspace(
        &[("p/BUILD", "filegroup(name = 'p')"), ("q/BUILD", "")],
        &[("user", "//p")],
    );
    checkout.shell("echo 'fail(\"broken\")' > p/BUILD");
    assert_snapshot!(checkout.bzlgen("affected --tests"));
    assert_eq!(checkout.bzlgen("affected -- //q/...").success(), "");
    checkout.commit();
    assert_eq!(checkout.bzlgen("affected").success(), "");
    checkout.shell("git checkout HEAD~ -- p");
    assert_eq!(checkout.bzlgen("affected").success(), "//p:p\n//t:user\n");
}

#[test]
fn the_users_of_what_a_removed_statement_may_have_declared_are_affected() {
    let build = "load('//lib:m.bzl', 'linked')\nlinked()\nexports_files(['kept'])";
    let files = [
        MODULE,
        ("lib/BUILD", ""),
        ("lib/m.bzl", MACROS),
        ("c/BUILD", build),
        ("c/kept", ""),
    ];
    let checkout = workspace(&files, &[("hidden", "//c:left_pad"), ("file", "//c:kept")]);
    assert_edits(&checkout, &[("sed -i /^linked/d c/BUILD", "hidden")]);
}

#[test]
fn a_label_whose_package_is_computed_may_name_any_target_there() {
    let build = "load('@far//:v.bzl', 'V')\nload('//t:check.bzl', 'check_test')
check_test(name = 'p', data = ['//lib/py%s:lock' % V])";
    let files = [
        MODULE,
        ("p/BUILD", build),
        ("lib/py3/BUILD", "alias(name = 'lock', actual = '//data:a')"),
        ("lib/go/BUILD", "alias(name = 'lock', actual = '//data:b')"),
        ("data/BUILD", "exports_files(['a', 'b'])"),
    ];
    let checkout = workspace(&files, &[]);
    assert_edits(
        &checkout,
        &[("touch data/a", "//p:p"), ("touch data/b", "")],
    );
    checkout.shell("touch data/a");
    assert_eq!(checkout.bzlgen("affected -- //p").success(), "//p:p\n");
}

const HIDING: &str = r#"
load("//t:check.bzl", "check_test")
load("@far//:config.bzl", "HAS_GPU")

def on_gpu(name, board):
    if not HAS_GPU:
        return
    files = [name.upper() + ".py", "GUIDE.md", "//%s:firmware" % board, "//chips:" + name]
    if native.glob(["*.cu"], exclude = [name + "*.rst"]):
        check_test(name = name, data = files + native.glob(["*.cu"], exclude = ["*.md"]))

def add_driver(data):
    if HAS_GPU:
        data.append("//boards:driver")
"#;

#[test]
fn a_hidden_target_may_use_any_file_of_its_package_and_a_label_that_is_filled_in() {
    let lists = "load('//lib:m.bzl', 'add_driver')\nload('//t:check.bzl', 'check_test')
DATA = []\nadd_driver(DATA)\ncheck_test(name = 'test', data = DATA)";
    let checkout = workspace(
        &[
            MODULE,
            ("lib/BUILD", ""),
            ("lib/m.bzl", HIDING),
            (
                "p/BUILD",
                "load('//lib:m.bzl', 'on_gpu')\non_gpu('a', 'boards')\nfilegroup(name = 'f', srcs = ['A.py'])",
            ),
            ("p/A.py", ""),
            ("q/BUILD", lists),
            ("boards/BUILD", "exports_files(['driver', 'firmware'])"),
            ("chips/BUILD", ""),
            ("chips/old/BUILD", "filegroup(name = 'f', srcs = ['a'])"),
        ],
        &[],
    );
    assert_edits(
        &checkout,
        &[
            ("echo x > p/A.py", "//p:all"),
            ("touch p/GUIDE.md", "//p:all"),
            ("touch p/OTHER.md p/OTHER.rst", ""),
            ("touch boards/firmware", "//p:all"),
            ("touch boards/driver", "//q:test"),
            ("touch chips/a", "//p:all"),
            ("touch chips/old/a", ""),
        ],
    );
}

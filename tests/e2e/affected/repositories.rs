//! Changes to external repositories, none of which is fetched.

use super::{assert_edits, workspace};

const EXTENSION: &str = r#"
def _repo(ctx):
    ctx.download("https://example.com/made", "made")
    ctx.template("BUILD", Label("//third_party:made.BUILD"))
    ctx.read(Label("//third_party/templates:%s.tpl" % "one"))
    ctx.read(ctx.workspace_root.get_child("VERSION"))

made = repository_rule(_repo, attrs = {"word": attr.string()})
extension = module_extension(lambda ctx: made(name = "made"))

def unrelated():
    return 1
"#;
/// A file that some target uses reaches a rule that did not run only if the rule names it.
const EVERY_FILE: &str = "filegroup(name = 'files', srcs = glob(['**']))";
const MODULE: &str = r#"
bazel_dep(name = "far", version = "1.0")
single_version_override(module_name = "far", patches = ["//third_party:far.patch"])
bazel_dep(name = "near")
local_path_override(module_name = "near", path = "near")
use_repo(use_extension("//third_party:made.bzl", "extension"), "made")
bazel_dep(name = "rules_python", version = "2.0")
pip = use_extension("@rules_python//python/extensions:pip.bzl", "pip")
pip.parse(hub_name = "pypi", requirements_lock = "//third_party:requirements.txt")
use_repo(pip, "pypi")
http_archive = use_repo_rule("@bazel_tools//tools/build_defs/repo:http.bzl", "http_archive")
http_archive(name = "zip", sha256 = "11", urls = ["https://example.com/zip"], build_file = "//third_party:zip.BUILD")
"#;

#[test]
fn a_module_or_an_extension_reaches_the_users_of_its_repositories() {
    let lock = r#"{"registryFileHashes": {"far": "aa"}, "moduleExtensions": {"//third_party:made.bzl%extension": {"general": "bb"}}}"#;
    let checkout = workspace(
        &[
            ("MODULE.bazel", MODULE),
            ("MODULE.bazel.lock", lock),
            (
                "third_party/BUILD",
                &format!("filegroup(name = 'shim', srcs = ['shim.h'])\n{EVERY_FILE}"),
            ),
            ("third_party/made.bzl", EXTENSION),
            (
                "third_party/zip.BUILD",
                "filegroup(name = 'zip', srcs = ['@@//third_party:shim'])",
            ),
            ("near/MODULE.bazel", "module(name = 'near')"),
            (
                "near/BUILD",
                "exports_files(['f'])\nalias(name = 'h', actual = 'g')",
            ),
            ("VERSION", ""),
            (
                "macro/BUILD",
                "load('@far//:defs.bzl', 'unused')\nfilegroup(name = 'macro', visibility = ['//visibility:public'])",
            ),
        ],
        &[
            ("far", "@far"),
            ("macro", "//macro"),
            ("made", "@made"),
            ("near", "@near//:f"),
            ("pypi", "@pypi//numpy"),
            ("zip", "@zip"),
        ],
    );
    assert_edits(
        &checkout,
        &[
            ("echo '# A remark.' >> MODULE.bazel", ""),
            ("touch near/f", "near"),
            ("touch near/g", ""),
            ("sed -i s/1.0/1.1/ MODULE.bazel", "far macro made pypi zip"),
            ("touch third_party/far.patch", "far macro made pypi zip"),
            (
                "sed -i s/aa/cc/ MODULE.bazel.lock",
                "far macro made pypi zip",
            ),
            ("sed -i s/bb/cc/ MODULE.bazel.lock", "made"),
            ("sed -i 's/return 1/return 2/' third_party/made.bzl", ""),
            ("sed -i s/one/two/ third_party/made.bzl", "made"),
            ("touch third_party/made.BUILD", "made"),
            (
                "mkdir third_party/templates; touch third_party/templates/one.tpl",
                "made",
            ),
            ("echo 2 > VERSION", "made pypi"),
            ("touch third_party/requirements.txt", "made pypi"),
            ("sed -i s/hub_name/name/ MODULE.bazel", "made pypi"),
            ("sed -i s/11/22/ MODULE.bazel", "made zip"),
            ("echo >> third_party/zip.BUILD", "made zip"),
            ("touch third_party/shim.h", "made zip"),
            ("sed -i 's/use_repo(pip, .*//' MODULE.bazel", "pypi"),
        ],
    );
}

#[test]
fn an_override_of_a_released_module_may_be_used_by_the_others() {
    let module = "bazel_dep(name = 'far', version = '1')\nbazel_dep(name = 'base', version = '2.1')
local_path_override(module_name = 'base', path = 'base')";
    let files = [
        ("MODULE.bazel", module),
        ("base/MODULE.bazel", "module(name = 'base')"),
        ("base/BUILD", "filegroup(name = 'base', srcs = ['f'])"),
    ];
    assert_edits(
        &workspace(&files, &[("far", "@far")]),
        &[("touch base/f", "far"), ("touch base/README", "")],
    );
}

#[test]
fn the_calls_of_a_workspace_file_are_compared() {
    let deps = r#"
load("@bazel_tools//tools/build_defs/repo:http.bzl", "http_archive", "http_file")

def deps():
    http_archive(name = "whole", sha256 = "11", urls = ["https://example.com/whole"], patches = ["//:whole.patch"])
    http_file(name = "blob", sha256 = "22", urls = ["https://example.com/blob"])
    native.new_local_repository(name = "folder", path = "data", build_file_content = "")
"#;
    let workspace_file = "load('//:deps.bzl', 'deps')\ndeps()\n";
    let checkout = workspace(
        &[
            (".bazelversion", "7.7.1"),
            (".bazelrc", "common --noenable_bzlmod"),
            ("WORKSPACE", workspace_file),
            ("BUILD", ""),
            ("deps.bzl", deps),
        ],
        &[
            ("blob", "@blob//file"),
            ("folder", "@folder"),
            ("stranger", "@stranger"),
            ("whole", "@whole"),
        ],
    );
    assert_edits(
        &checkout,
        &[
            (
                "sed -i 's/deps/repositories/g; s/repositories.bzl/deps.bzl/' deps.bzl WORKSPACE",
                "",
            ),
            ("touch whole.patch", "stranger whole"),
            ("sed -i s/22/33/ deps.bzl", "blob stranger whole"),
            ("mkdir data; touch data/f", "folder stranger whole"),
        ],
    );
    checkout.shell("echo \"load('@folder//:more.bzl', 'more'); more(lock = '//:more.lock')\" | sed 's/; /\\n/' >> WORKSPACE");
    checkout.commit();
    assert_edits(
        &checkout,
        &[
            ("touch more.lock", "blob folder stranger whole"),
            ("mkdir -p data; touch data/more.bzl", "*"),
            (
                "mkdir -p data; echo 'def more(lock): pass' > data/more.bzl",
                "blob folder stranger whole",
            ),
        ],
    );
}

#[test]
fn a_repository_may_name_its_inputs_in_many_ways() {
    let code = r#"
load("@bazel_tools//tools/build_defs/repo:local.bzl", "local_repository")

def _repo(ctx):
    ctx.execute(["true"])
    ctx.template("BUILD", Label("BUILD.tpl"))
    ctx.read(ctx.workspace_root.get_child("conf", "v.txt"))

made = repository_rule(_repo, attrs = {"_t": attr.label(default = "x.tpl")})
extension = module_extension(lambda ctx: [made(name = "made"), local_repository(name = "e", path = "vendored/e")])
"#;
    let module = r#"
use_repo(use_extension("//p:made.bzl", "extension"), "made")
bazel_dep(name = "gazelle", version = "0.40")
go_deps = use_extension("@gazelle//:extensions.bzl", "go_deps")
go_deps.from_file(go_work = "//:go.work")
use_repo(go_deps, "golib")
use_repo_rule("//p:made.bzl", "made")(name = "built", build_file = "built.BUILD")
"#;
    let checkout = workspace(
        &[
            ("MODULE.bazel", module),
            ("BUILD", EVERY_FILE),
            ("built.BUILD", "load('@@//lib:m.bzl', 'm')"),
            (
                "lib/m.bzl",
                "def m():\n    native.alias(name = 'built', actual = Label('//lib:f'))",
            ),
            ("lib/BUILD", EVERY_FILE),
            ("p/BUILD", EVERY_FILE),
            ("p/made.bzl", code),
            ("p/BUILD.tpl", ""),
            ("conf/v.txt", ""),
            ("vendored/e/f", ""),
        ],
        &[("built", "@built"), ("go", "@golib"), ("made", "@made")],
    );
    assert_edits(
        &checkout,
        &[
            ("echo x > p/BUILD.tpl", "built made"),
            ("touch p/x.tpl", "built made"),
            ("echo x > conf/v.txt", "built made"),
            ("echo x > vendored/e/f", "built made"),
            ("touch lib/f", "built made"),
            ("mkdir svc; touch svc/go.mod", "built go made"),
            ("touch conf/other.txt", "built made"),
            ("touch other.txt", ""),
        ],
    );
}

#[test]
fn a_workspace_file_has_a_name_and_binds_labels() {
    let files = [
        (".bazelversion", "7.7.1"),
        (".bazelrc", "common --noenable_bzlmod"),
        (
            "WORKSPACE",
            "workspace(name = 'ours')\nbind(name = 'x', actual = '//lib:f')",
        ),
        ("lib/BUILD", ""),
    ];
    assert_edits(
        &workspace(&files, &[("bound", "//external:x")]),
        &[
            ("touch lib/f", "bound"),
            ("sed -i s/lib:f/lib:g/ WORKSPACE", "bound"),
            ("sed -i s/ours/other/ WORKSPACE", "*"),
        ],
    );
}

#[test]
fn a_file_belongs_to_each_local_module_around_it() {
    let module = "[bazel_dep(name = it) for it in ['outer', 'inner', 'twin']]
local_path_override(module_name = 'outer', path = './lib/')
local_path_override(module_name = 'inner', path = 'lib/inner')
local_path_override(module_name = 'twin', path = 'lib2')";
    let build = "filegroup(name = 'files', srcs = glob(['**/*.c']))";
    let files = [
        ("MODULE.bazel", module),
        ("lib/MODULE.bazel", "module(name = 'outer')"),
        ("lib/BUILD", build),
        ("lib/a.c", ""),
        ("lib/inner/MODULE.bazel", "module(name = 'inner')"),
        ("lib/inner/BUILD", build),
        ("lib/inner/a.c", ""),
        ("lib2/MODULE.bazel", "module(name = 'twin')"),
        ("lib2/BUILD", build),
        ("lib2/a.c", ""),
    ];
    let tests = [
        ("inner", "@inner//:files"),
        ("nested", "@outer//inner:files"),
        ("outer", "@outer//:files"),
        ("twin", "@twin//:files"),
    ];
    assert_edits(
        &workspace(&files, &tests),
        &[
            ("echo 1 > lib/a.c", "outer"),
            ("echo 1 > lib2/a.c", "twin"),
            ("echo 1 > lib/inner/a.c", "inner nested"),
            ("rm lib/inner/BUILD", "inner nested outer"),
        ],
    );
}

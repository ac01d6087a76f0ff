//! Repositories that rules make: those whose rules run in memory, and those whose rules cannot.

use super::{assert_edits, workspace};

const RULES: &str = r#"
def _made(ctx):
    version = ctx.workspace_root.get_child("VER" + "SION")
    ctx.file("version", ctx.read(version) if version.exists else "dev")
    ctx.file("constant", ctx.attr.word)
    ctx.symlink(ctx.path(Label("//schemas:BUILD")).dirname.get_child("v1"), "schemas")
    ctx.file("BUILD", """
load("%s", "stamp")
exports_files(["constant", "version"])
stamp()
filegroup(name = "schemas_v1", srcs = glob(["schemas/*"]))
filegroup(name = "ours", srcs = ["@@//lib:" + "ours"])
""" % Label("//lib:stamp.bzl"))

made = repository_rule(_made, attrs = {"word": attr.string(), "unread": attr.string()})

def _probed(ctx):
    ctx.execute(["probe", ctx.workspace_root.get_child("docs", "NAMED.md")])

probed = repository_rule(_probed)
"#;
const LIB: &str = "filegroup(name = 'ours', srcs = ['ours.txt'])";
const STAMP: &str = "def stamp():\n    native.filegroup(name = 'stamp', tags = ['one'])\n";

#[test]
fn a_repository_is_compared_by_what_its_rule_made() {
    let module = "use_repo_rule('//:rules.bzl', 'made')(name = 'made', word = 'old', unread = 'a')";
    let checkout = workspace(
        &[
            ("MODULE.bazel", module),
            ("BUILD", ""),
            ("rules.bzl", RULES),
            ("VERSION", "1"),
            ("lib/BUILD", LIB),
            ("lib/stamp.bzl", STAMP),
            ("schemas/BUILD", ""),
            ("schemas/v1/a", ""),
        ],
        &[
            ("constant", "@made//:constant"),
            ("ours", "@made//:ours"),
            ("schemas", "@made//:schemas_v1"),
            ("stamp", "@made//:stamp"),
            ("version", "@made//:version"),
        ],
    );
    assert_edits(
        &checkout,
        &[
            ("echo 2 > VERSION", "version"),
            ("rm VERSION", "version"),
            ("sed -i s/old/new/ MODULE.bazel", "constant"),
            ("sed -i \"s/'a'/'b'/\" MODULE.bazel", ""),
            ("sed -i s/dev/none/ rules.bzl", ""),
            ("echo x > schemas/v1/a", "schemas"),
            ("touch schemas/v1/b", "schemas"),
            ("touch schemas/v2 unused", ""),
            ("sed -i s/one/two/ lib/stamp.bzl", "stamp"),
            ("touch lib/ours.txt", "ours"),
            (
                "echo \"module(name = 'app')\" | cat - MODULE.bazel > m; mv m MODULE.bazel",
                "*",
            ),
        ],
    );
}

#[test]
fn a_rule_that_cannot_run_may_have_read_any_file_that_no_target_uses() {
    let checkout = workspace(
        &[
            (
                "MODULE.bazel",
                "use_repo_rule('//:rules.bzl', 'probed')(name = 'probed')",
            ),
            ("BUILD", ""),
            ("rules.bzl", RULES),
            ("lib/BUILD", LIB),
            ("lib/ours.txt", ""),
            ("docs/index.md", ""),
            ("bzlgen.toml", "[affected]\nnothing = ['scripts']"),
        ],
        &[("probed", "@probed")],
    );
    assert_edits(
        &checkout,
        &[
            ("touch settings.cfg", "probed"),
            ("echo x > lib/ours.txt", ""),
            ("touch LICENSE docs/logo.png; echo x > docs/index.md", ""),
            (
                "mkdir -p .github/workflows scripts; touch .github/workflows/ci.yml scripts/a",
                "",
            ),
            ("touch docs/NAMED.md", "probed"),
            ("sed -i 's/\"probe\"/\"other\"/' rules.bzl", "probed"),
            ("sed -i s/dev/none/ rules.bzl", ""),
        ],
    );
    checkout.shell("touch settings.cfg; echo x > lib/ours.txt");
    let run = checkout.bzlgen("affected --tests -- //t:all");
    let note = "note: no target uses settings.cfg, so the users of @probed count";
    assert!(
        run.stderr.contains(note) && run.stderr.contains("`nothing`"),
        "{run}"
    );
}

#[test]
fn a_build_file_for_an_archive_may_spell_a_label_in_any_way() {
    let module = "http_archive = use_repo_rule('@bazel_tools//tools/build_defs/repo:http.bzl', 'http_archive')
[http_archive(name = it, urls = ['https://example.com/' + it], build_file = '//:%s.BUILD' % it) for it in ['any', 'png', 'solo']]
http_archive(name = 'zlib', urls = ['https://example.com/zlib-1'], build_file_content = '')";
    let checkout = workspace(
        &[
            ("MODULE.bazel", module),
            ("BUILD", ""),
            ("any.BUILD", "alias(name = 'any', actual = '@%s' % 'zlib')"),
            ("png.BUILD", "alias(name = 'png', actual = '@zlib')"),
            ("solo.BUILD", "filegroup(name = 'solo')"),
        ],
        &[
            ("any", "@any"),
            ("deep", "@solo//deep"),
            ("png", "@png"),
            ("solo", "@solo"),
        ],
    );
    assert_edits(
        &checkout,
        &[
            ("sed -i s/zlib-1/zlib-2/ MODULE.bazel", "any deep png"),
            ("touch unused", ""),
        ],
    );
}

#[test]
fn a_visibility_in_a_tag_is_no_dependency() {
    let module = "bazel_dep(name = 'far')\nlock = use_extension('@far//:e.bzl', 'lock')
lock.read(visibility = ['//lib:__subpackages__'])\nuse_repo(lock, 'third')";
    let lib = "load('@far//:defs.bzl', 'library')\nlibrary(name = 'lib', srcs = ['a'])";
    let files = [("MODULE.bazel", module), ("lib/BUILD", lib)];
    assert_edits(
        &workspace(&files, &[("third", "@third")]),
        &[("touch lib/a", "//lib:all")],
    );
}

#[test]
fn starlark_that_nothing_loads_may_be_a_template_of_a_rule_that_did_not_run() {
    let module = "use_repo_rule('//:rules.bzl', 'probed')(name = 'probed')";
    let checkout = workspace(
        &[
            ("MODULE.bazel", module),
            ("BUILD", ""),
            ("rules.bzl", RULES),
            (".bazelignore", "templates"),
            ("templates/BUILD", LIB),
            ("templates/defs.bzl", ""),
            ("lib/BUILD", LIB),
        ],
        &[("probed", "@probed//:any")],
    );
    assert_edits(
        &checkout,
        &[
            ("echo 'X = 1' > templates/defs.bzl", "probed"),
            ("echo >> templates/BUILD", "probed"),
            ("echo >> lib/BUILD", ""),
        ],
    );
}

#[test]
fn an_absent_module_may_miss_the_tags_of_an_extension_that_is_no_longer_used() {
    let module = "bazel_dep(name = 'far', version = '1')
use_extension('@far//:extensions.bzl', 'tools').toolchain(version = '2')\n";
    let checkout = workspace(&[("MODULE.bazel", module)], &[("user", "@far//:any")]);
    assert_edits(
        &checkout,
        &[("sed -i /use_extension/d MODULE.bazel", "user")],
    );
}

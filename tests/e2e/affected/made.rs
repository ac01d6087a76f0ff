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
    ctx.execute(["probe", ctx.workspace_root.get_child("docs/NAMED.md")])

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

#[test]
fn a_repository_is_affected_if_its_code_no_longer_loads_or_a_file_gets_another_mode() {
    let code = "load('//helpers:defs.bzl', 'unused')
def _made(ctx):
    ctx.file('BUILD', \"exports_files(['run.sh', 'other'])\")
    ctx.file('run.sh', executable = True)
    ctx.file('other')
made = repository_rule(_made)";
    let checkout = workspace(
        &[
            (
                "MODULE.bazel",
                "use_repo_rule('//:made.bzl', 'made')(name = 'made')",
            ),
            ("BUILD", ""),
            ("made.bzl", code),
            ("helpers/BUILD", ""),
            ("helpers/defs.bzl", "unused = 1"),
        ],
        &[("other", "@made//:other"), ("runs", "@made//:run.sh")],
    );
    assert_edits(
        &checkout,
        &[
            ("sed -i s/True/False/ made.bzl", "runs"),
            ("sed -i s/1/2/ helpers/defs.bzl", ""),
            ("sed -i s/unused/renamed/ helpers/defs.bzl", "other runs"),
            ("rm helpers/BUILD", "other runs"),
        ],
    );
}

#[test]
fn a_set_up_at_which_bazel_stops_affects_everything() {
    let module =
        "bazel_dep(name = 'near')\nlocal_path_override(module_name = 'near', path = 'near')";
    let checkout = workspace(
        &[
            (".bazelversion", "7.7.1"),
            ("MODULE.bazel", module),
            ("near/MODULE.bazel", "module(name = 'near')"),
            ("WORKSPACE", "load('//:deps.bzl', 'deps')\ndeps()\n"),
            ("BUILD", ""),
            ("deps.bzl", "def deps():\n    pass\n"),
        ],
        &[],
    );
    assert_edits(
        &checkout,
        &[
            ("sed -i s/deps/renamed/ deps.bzl", "*"),
            ("echo 'oops(' >> WORKSPACE", "*"),
            ("rm near/MODULE.bazel", "*"),
            ("echo '# A comment.' >> WORKSPACE", ""),
        ],
    );
}

#[test]
fn a_label_among_the_words_of_a_tag_is_used_by_the_extensions_repositories() {
    let module = "bazel_dep(name = 'gazelle', version = '1')
go_deps = use_extension('@gazelle//:extensions.bzl', 'go_deps')
go_deps.gazelle_override(directives = ['gazelle:resolve go example.invalid/api @@//api'])
use_repo(go_deps, 'left')";
    let api = ("api/BUILD", "filegroup(name = 'api', srcs = ['a.go'])");
    let checkout = workspace(&[("MODULE.bazel", module), api], &[("user", "@left")]);
    assert_edits(&checkout, &[("touch api/a.go", "user")]);
}

const UNRUN: &str = r#"
def _loading(ctx):
    ctx.execute(["probe", "sub/BUILD"])
    ctx.file("BUILD", "load('%s', 'stamp')" % Label("//lib:outer.bzl"))

def _templated(ctx):
    ctx.execute(["probe"])
    ctx.file("BUILD", "alias(name = 'a', actual = '%{workspace}//lib:ours')")

def _open(ctx):
    ctx.execute(["probe"])
    ctx.file("BUILD", "alias(name = 'a', actual = '@app//%s')" % ctx.attr.name)

def _walking(ctx):
    ctx.execute(["probe", ctx.workspace_root.get_child("schemas")])

def _listing(ctx):
    ctx.execute(["probe", Label("//lib:pages.lst")])

loading = repository_rule(_loading)
templated = repository_rule(_templated)
open = repository_rule(_open)
walking = repository_rule(_walking)
listing = repository_rule(_listing)
"#;

#[test]
fn a_rule_that_cannot_run_may_name_the_workspaces_files_indirectly() {
    let names = ["listing", "loading", "open", "templated", "walking"];
    let calls = names.map(|it| format!("use_repo_rule('//:rules.bzl', '{it}')(name = '{it}')\n"));
    let labels = names.map(|it| format!("@{it}//:file"));
    let tests: Vec<_> = names
        .into_iter()
        .zip(labels.iter().map(String::as_str))
        .collect();
    let files = [
        (
            "MODULE.bazel",
            &*format!("module(name = 'app')\n{}", calls.concat()),
        ),
        ("BUILD", ""),
        ("rules.bzl", UNRUN),
        ("lib/BUILD", LIB),
        ("lib/ours.txt", ""),
        (
            "lib/outer.bzl",
            "load(':stamp.bzl', inner = 'stamp')\nstamp = inner",
        ),
        ("lib/stamp.bzl", STAMP),
        ("lib/pages.lst", "docs/listed.md\n"),
        ("docs/listed.md", ""),
        (
            "schemas/BUILD",
            "load('//lib:outer.bzl', 'stamp')\nexports_files(['v1'])",
        ),
        ("schemas/v1", ""),
    ];
    let checkout = workspace(&files, &tests);
    for (script, test, is_listed) in [
        ("sed -i s/one/two/ lib/stamp.bzl", "loading", true),
        ("echo '# A remark.' >> lib/BUILD", "loading", false),
        ("echo x > lib/ours.txt", "templated", true),
        ("echo x > schemas/v1", "open", true),
        ("echo x > schemas/v1", "walking", true),
        ("echo x > docs/listed.md", "listing", true),
        ("touch docs/other.md", "listing", false),
    ] {
        // An absent repository may use any other, so each rule is tried alone.
        let others = format!("sed -i '1!{{/{test}/!d}}' MODULE.bazel");
        checkout.shell(&others);
        checkout.commit();
        checkout.shell(script);
        let listed = checkout.bzlgen(&format!("affected --tests -- //t:{test}"));
        assert_eq!(!listed.success().is_empty(), is_listed, "{script}: {test}");
        checkout.shell("git reset -q --hard HEAD~ && git clean -fdq");
    }
}

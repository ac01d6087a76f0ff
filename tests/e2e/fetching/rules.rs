//! What a repository rule or an extension may do under each command.

use super::{Project, assert_has};
use crate::sandbox::Run;

#[test]
fn a_rule_that_only_reads_the_workspace_runs_in_memory() {
    let project = Project::with_rule("define(ctx, ctx.read(Label('//:name.txt')))");
    project.write("name.txt", "first");
    assert_eq!(project.names(), "first");
    project.write("name.txt", "second");
    assert_eq!(project.names(), "second");
    assert_eq!(
        project.checkout.0.store.path().read_dir().unwrap().count(),
        0
    );
}

#[test]
fn a_rule_that_asks_for_more_is_absent_with_the_reason() {
    for (body, reason) in [
        ("ctx.getenv('HOME')", "it reads the variable `HOME`"),
        ("getattr(ctx.os, 'environ', {})", "it reads the environment"),
        ("ctx.which('sh')", "it reads the environment"),
        (
            "ctx.path('/nowhere').exists",
            "it reads `/nowhere`, outside the workspace",
        ),
        (
            "ctx.download('SERVER/f', 'f', allow_fail = True)",
            "it downloads",
        ),
        ("ctx.execute(['true'])", "it runs the program `true`"),
        (
            "ctx.read(Label('@dep//:defs.bzl'))",
            "is needed to make itself",
        ),
        ("fail('no luck')", "no luck"),
    ] {
        let project = Project::with_rule(&format!("define(ctx, 'made')\n{body}"));
        assert_has(&project.caveats(), reason);
        assert_eq!(project.server.take_requests(), [""; 0]);
    }
}

#[test]
fn a_program_runs_only_when_that_is_allowed() {
    let project = Project::with_rule(
        "define(ctx, ctx.execute(['sh', '-c', 'touch $0/ran; printf $N', ctx.workspace_root], environment = {'N': 'made'}).stdout)",
    );
    let fetch = project.fetch("");
    assert_has(&fetch.stderr, "@dep: it runs the program `sh`");
    fetch.success();
    assert!(!project.checkout.0.root.join("ran").exists());
    project.fetch("--run-programs").success();
    assert_eq!(project.names(), "made");
}

#[test]
fn git_asks_no_server_while_downloads_are_off() {
    let project =
        Project::with_rule("fail(ctx.execute(['git', 'ls-remote', 'SERVER/repo.git']).stderr)");
    assert_has(
        &project
            .fetch("--run-programs --repository_disable_download")
            .failure(),
        "not allowed",
    );
    assert_eq!(project.server.take_requests(), [""; 0]);
    project.fetch("--run-programs").failure();
    assert!(project.server.was_asked_for("repo.git"));
}

#[test]
fn a_stored_result_is_dropped_when_anything_that_it_read_changes() {
    let project = Project::with_rule(
        "root = ctx.workspace_root\n\
         names = [it.basename for it in root.get_child('folder').readdir()]\n\
         define(ctx, '-'.join(names + [ctx.read(Label('//:text')), str(root.get_child('flag').exists), ctx.getenv('WORD', 'unset')]))",
    );
    project.write("folder/a", "");
    project.write("text", "one");
    assert_eq!(project.fetched_names(), "a-one-False-unset");
    for (path, text, names) in [
        ("folder/b", "", "a-b-one-False-unset"),
        ("text", "two", "a-b-two-False-unset"),
        ("flag", "", "a-b-two-True-unset"),
    ] {
        project.write(path, text);
        project.caveats();
        assert_eq!(project.fetched_names(), names);
    }
    Run::of(project.command("query --strict //:all").env("WORD", "set")).query_failure();
    project.checkout.edit("rule.bzl", "'unset'", "'none'");
    project.caveats();
    project.add_flag("--repo_env=WORD=flagged");
    assert_eq!(project.fetched_names(), "a-b-two-True-flagged");
}

#[test]
fn a_stored_result_is_dropped_when_a_computed_label_means_another_repository() {
    let project =
        Project::with_rule("ctx.getenv('WORD')\ndefine(ctx, Label('@' + 'picked').repo_name)");
    let module = project.checkout.0.read("MODULE.bazel");
    for name in ["one", "two"] {
        project.write(
            "MODULE.bazel",
            &format!("{module}\nuse_repo(use_extension('//:e.bzl', 'e'), picked = '{name}')"),
        );
        project.caveats();
        assert_eq!(project.fetched_names(), format!("+e+{name}"));
    }
}

#[test]
fn a_result_that_depends_on_the_place_of_a_checkout_is_not_shared() {
    for value in [
        "ctx.workspace_root.basename",
        "str(ctx.workspace_root).split('/')[-1]",
        "ctx.read(ctx.workspace_root.get_child('../name'))",
        "ctx.workspace_root.get_child('link').realpath.basename",
        "ctx.execute(['cat', ctx.workspace_root.get_child('link/name')]).stdout",
    ] {
        let project = Project::with_rule(&format!("define(ctx, {value})"));
        for name in ["first", "second"] {
            let copy = format!("{}/{name}/{name}", project.home.root);
            project.checkout.shell(&format!("mkdir -p {copy}/{name}; cp -R . {copy}; cd {copy}; ln -s {name} link; printf {name} | tee ../name link/name"));
            let query = Run::of(&mut project.fetch_command(&format!(
                "query --fetch --run-programs --strict --workspace {copy} //:all"
            )));
            assert_eq!(query.success(), format!("//:{name}\n"), "{value}");
        }
    }
}

#[test]
fn each_fetch_repeats_a_download_that_has_no_checksum() {
    let project = Project::new("use_repo_rule('//:rule.bzl', 'make')(name = 'dep')");
    project.set_rule(&format!(
        "ctx.download('file://{}/name', 'name')\ndefine(ctx, ctx.read('name'))",
        project.home.root
    ));
    for name in ["old", "new"] {
        project.home.write("name", name);
        assert_eq!(project.fetched_names(), name);
    }
}

#[test]
fn a_patch_to_a_linked_file_leaves_the_original_alone() {
    let project = Project::with_rule(
        "ctx.file('BUILD')\nctx.symlink(Label('//:linked.bzl'), 'defs.bzl')\nctx.patch(Label('//:p'), 1)",
    );
    project.write("linked.bzl", "NAME = 'old'\n");
    project.write("p", &super::registry::renaming_patch("old", "new"));
    assert_eq!(project.names(), "new");
    assert_eq!(project.fetched_names(), "new");
    assert_eq!(project.checkout.0.read("linked.bzl"), "NAME = 'old'\n");
}

#[test]
fn fetch_also_serves_the_commands_that_take_the_flags_of_bazel_test() {
    let project = Project::with_rule("define(ctx, ctx.os.environ.get('WORD', 'unset'))");
    project
        .checkout
        .shell("echo build --repo_env=WORD=built --noincompatible_disallow_empty_glob >> .bazelrc");
    assert_eq!(project.fetched_names(), "unset");
    project.run("check --strict //:built").success();
}

#[test]
fn a_link_to_the_workspace_follows_the_checkout_and_the_revision() {
    let project = Project::with_rule(
        "ctx.getenv('WORD')\nctx.file('BUILD')\nctx.symlink(Label('//:linked.bzl'), 'defs.bzl')",
    );
    project.write("linked.bzl", "NAME = 'old'");
    project.checkout.commit();
    assert_eq!(project.fetched_names(), "old");
    project.write("linked.bzl", "NAME = 'new'");
    assert_eq!(
        project
            .run("diff --fetch --strict --output=label")
            .success(),
        "//:new\n//:old\n"
    );
}

#[test]
fn a_program_does_not_stand_for_a_revision_that_is_not_on_disk() {
    for reaching in [
        "ctx.watch_tree(data)\nfile = '%s/name' % data",
        "ctx.symlink(data, 'link')\nfile = 'link/name'",
        "file = data.get_child('name')",
    ] {
        let project = Project::with_rule(&format!(
            "data = ctx.workspace_root.get_child('data')\n{reaching}\ndefine(ctx, ctx.execute(['cat', file]).stdout)"
        ));
        project.write("data/name", "old");
        project.checkout.commit();
        project.write("data/name", "new");
        let diff = Run::of(&mut project.fetch_command("diff --fetch --run-programs --strict"));
        assert_has(
            &diff.failure(),
            "is on disk only as it is at another revision",
        );
        assert_eq!(project.names(), "new");
        project.write("data/name", "old");
        project.caveats();
    }
}

#[test]
fn a_change_to_what_a_rule_read_reaches_diff_and_affected() {
    let project =
        Project::with_rule("define(ctx, ctx.read(ctx.workspace_root.get_child('da' + 'ta')))");
    project.write(
        "BUILD",
        "load('@dep//:defs.bzl', 'NAME')\nfilegroup(name = 't', tags = [NAME])",
    );
    project.write("apart/BUILD", "filegroup(name = 'u')");
    project.write("data", "old");
    project.checkout.commit();
    project.write("data", "new");
    assert_eq!(
        project.run("diff --strict --output=label").success(),
        "//:t\n"
    );
    assert_eq!(project.run("affected").success(), "//:t\n");
    assert_eq!(project.run("affected --files data").success(), "//:t\n");
}

#[test]
fn a_rule_that_links_to_a_folder_makes_a_repository_that_is_compared_target_by_target() {
    let project =
        Project::new("use_repo_rule('//:link.bzl', 'link')(name = 'dep', path = 'inner')");
    let rule = "link = repository_rule(lambda ctx: ctx.symlink(ctx.workspace_root.get_child(ctx.attr.path), '.'), attrs = {'path': attr.string()})";
    project.write("link.bzl", rule);
    project.write(
        "BUILD",
        "[filegroup(name = it, srcs = ['@dep//:' + it]) for it in ['a', 'b']]",
    );
    project.write(".bazelignore", "inner");
    for (file, text) in [
        ("REPO.bazel", ""),
        ("BUILD", "exports_files(['a', 'b'])"),
        ("a", ""),
        ("b", ""),
    ] {
        project.write(&format!("inner/{file}"), text);
    }
    project.checkout.commit();
    project.write("inner/a", "edited");
    project.write("link.bzl", &format!("# A comment.\n{rule}"));
    assert_eq!(project.run("affected").success(), "//:a\n");
}

const EXTENSION: &str = "
def _repo(ctx):
    ctx.file('BUILD')
    ctx.file('defs.bzl', 'NAME = %r' % ctx.attr.text)

repo = repository_rule(_repo, attrs = {'text': attr.string()})

def _words(ctx):
    repo(name = 'dep', text = '-'.join([tag.text for module in ctx.modules for tag in module.tags.word]))

words = module_extension(_words, tag_classes = {'word': tag_class({'text': attr.string()})})
";

#[test]
fn an_extension_is_exact_only_with_the_tags_of_every_module() {
    let uses = |host: &str, text: &str| {
        format!(
            "words = use_extension('{host}//:words.bzl', 'words')\nwords.word(text = '{text}')\nuse_repo(words, 'dep')\n"
        )
    };
    let project = Project::new(&format!(
        "module(name = 'app')\nbazel_dep(name = 'other', version = '1')\n{}",
        uses("", "ours")
    ));
    project.write("words.bzl", EXTENSION);
    project.registry.add(
        "other@1",
        &format!(
            "bazel_dep(name = 'app', version = '1')\n{}",
            uses("@app", "theirs")
        ),
        &[],
    );
    assert_has(&project.caveats(), "without the tags of absent modules");
    assert_eq!(project.fetched_names(), "ours-theirs");
    project.checkout.edit("MODULE.bazel", "'ours'", "'mine'");
    assert_eq!(project.names(), "mine-theirs");
}

#[test]
fn a_workspace_file_runs_its_rules_in_order() {
    let project = Project::new("");
    project.checkout.shell("rm MODULE.bazel .bazelversion");
    project.write("words.bzl", EXTENSION);
    project.write(
        "WORKSPACE",
        "load('//:words.bzl', 'repo')\nrepo(name = 'first', text = 'lost')\nrepo(name = 'first', text = 'a')\n\
         load('@first//:defs.bzl', 'NAME')\nrepo(name = 'first', text = 'late')\nrepo(name = 'dep', text = NAME + 'b')\n",
    );
    assert_eq!(project.names(), "ab");

    let start = "load('//:words.bzl', 'repo')\nrepo(name = 'first', text = 'a')\n";
    let end = "repo(name = 'dep', text = existing_rule('first')['text'])";
    project.write("WORKSPACE", &format!("{start}{end}"));
    assert_eq!(project.names(), "a");
    project.write("WORKSPACE", &format!("{start}fail()\n{end}"));
    assert_has(
        &project.caveats(),
        "after line 3 of WORKSPACE, which failed",
    );
}

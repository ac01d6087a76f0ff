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
    Run::of(project.command("query --strict //:all").env("WORD", "set")).failure();
    project.checkout.edit("rule.bzl", "'unset'", "'none'");
    project.caveats();
    project.add_flag("--repo_env=WORD=flagged");
    assert_eq!(project.fetched_names(), "a-b-two-True-flagged");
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
}

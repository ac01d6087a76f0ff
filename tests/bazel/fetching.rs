//! `bzlgen fetch` selects the modules that Bazel does, and its rules make the same files.

use std::env;

use camino::Utf8PathBuf;
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::Value;

use crate::fixture::{Bazel, Mode};
use crate::registry::{Registry, archive, integrity, renaming_patch, sha256};
use crate::sandbox::{Sandbox, project};

const GRAPHS: u8 = 25;
const NAMES: [&str; 5] = ["a", "b", "c", "d", "e"];
const VERSIONS: [&str; 4] = ["1.0", "1.2-rc1", "1.10", "2.0"];

/// An extension that lists the modules which use it, in order, each with what its labels mean.
const CENSUS: &str = r#"
def _repo(ctx):
    ctx.file("BUILD")
    ctx.file("list.bzl", "LINES = %r" % ctx.attr.lines)

repo = repository_rule(_repo, attrs = {"lines": attr.string_list()})

def _census(ctx):
    repo(name = "list", lines = [
        " ".join([module.name, module.version] + [label.repo_name for tag in module.tags.sees for label in tag.labels])
        for module in ctx.modules
    ])

census = module_extension(_census, tag_classes = {"sees": tag_class({"labels": attr.label_list()})})
"#;

const LISTING: &str = r#"
load("@list//:list.bzl", "LINES")

[filegroup(name = "%d %s" % (index, line.replace("/", "|").replace(":", ";"))) for index, line in enumerate(LINES)]
"#;

/// A rule and an extension that try each member of their contexts.
const TOUR: &str = r#"
def _repo(ctx):
    ctx.file("BUILD")
    ctx.file("sub/é.txt", "é", legacy_utf8 = False)
    ctx.file("old.txt", "é")
    ctx.template("made.txt", ctx.attr.template, {"{A}": "{B}", "{B}": "b"})
    ctx.symlink(ctx.attr.template, "link.txt")
    ctx.symlink("sub", "folder")
    ctx.extract(Label("//:dep.tar.gz"), "unpacked", "top")
    ctx.file("gone")
    here = ctx.path(".")
    ran = ctx.execute(["sh", "-c", "cat made.txt; echo $X >&2; exit 3"], environment = {"X": "x"})
    facts = [
        ctx.name, ctx.attr.name, ctx.original_name, ctx.attr.number, ctx.attr.table, ctx.attr.sibling, ctx.attr._own, ctx.attr.unset,
        ctx.read("made.txt"), ctx.read("link.txt"), ctx.read("folder/é.txt"), len(ctx.read("old.txt")), ctx.read("unpacked/defs.bzl").strip(),
        ctx.delete("gone"), ctx.delete("gone"), sorted([it.basename for it in here.readdir()]), here.basename,
        here.get_child("folder").is_dir, here.get_child("lost").exists, ctx.path("folder").realpath.basename,
        ctx.path(ctx.attr.template).dirname == ctx.workspace_root, ctx.path(ctx.attr.sibling or "x").exists,
        ran.return_code, ran.stdout, ran.stderr.strip(), ctx.which("no-such-program"), ctx.getenv("NO_SUCH_VARIABLE", "none"),
        ctx.os.name, ctx.os.arch, type(ctx), type(here), type(ctx.os), type(ran), type(ctx.attr),
    ] + ctx.attr.lines
    ctx.file("list.bzl", "LINES = %r" % [str(fact) for fact in facts], legacy_utf8 = False)

repo = repository_rule(_repo, attrs = {
    "lines": attr.string_list(),
    "number": attr.int(default = 4),
    "sibling": attr.label(),
    "table": attr.label_keyed_string_dict(),
    "template": attr.label(default = "//:template.txt"),
    "unset": attr.label(),
    "_own": attr.label(default = ":BUILD"),
})

def _tour(ctx):
    ctx.file("scratch", "text")
    module = ctx.modules[0]
    lines = [(tag.text, ctx.is_dev_dependency(tag)) for tag in module.tags.say]
    lines += [ctx.read("scratch"), module.is_root, ctx.root_module_has_non_dev_dependency, type(ctx), type(module), native.existing_rule("list")]
    repo(name = "list", sibling = "@first//:list.bzl", number = None, table = {":x": "y", Label("@first_by_main//:z"): ""}, lines = [str(it) for it in lines])
    repo(name = "first")
    return ctx.extension_metadata(reproducible = True)

tour = module_extension(_tour, tag_classes = {"say": tag_class({"text": attr.string(default = "nothing")})})
"#;

const LINKS: &str = r#"
def _links(ctx):
    ctx.file("BUILD", "filegroup(name = 'files', srcs = glob(['**'], exclude_directories = 0))")
    ctx.file("real/own")
    ctx.symlink(Label("//:template.txt"), "real/outer")
    ctx.symlink("real/own", "real/inner")
    ctx.symlink("real", "alias")
    ctx.extract(Label("//:dep.tar.gz"))
    ctx.file("empty/gone")
    ctx.delete("empty/gone")

links = repository_rule(_links)
"#;

const PATCHING: &str = r#"
def _patching(ctx):
    lines = []
    for patch in ctx.attr.patches:
        ctx.delete("g")
        ctx.file("f", "1\n2\n3\n4\n5\n6\n7\n")
        ctx.file("patch", patch)
        ctx.patch("patch", 1)
        lines.append(" ".join([name + ctx.read(name).replace("\n", "") for name in ["f", "g"] if ctx.path(name).exists]))
    ctx.file("BUILD")
    ctx.file("list.bzl", "LINES = %r" % lines)

patching = repository_rule(_patching, attrs = {"patches": attr.string_list()})
"#;

const TOUR_MODULE: &str = r#"
tour = use_extension("//:tour.bzl", "tour")
dev = use_extension("//:tour.bzl", "tour", dev_dependency = True)
tour.say(text = "one")
include("//:more.MODULE.bazel")
dev.say()
tour.say(text = "three")
use_repo(tour, "list", first_by_main = "first")
"#;

/// One workspace, which both tools read with the same flags.
struct Pair {
    bazel: Bazel,
    registry: Registry,
    binary: Utf8PathBuf,
}

impl Pair {
    fn new(mode: Mode, version: &str) -> Self {
        let bazel = Bazel::plain(
            mode,
            Sandbox::new(&[("MODULE.bazel", ""), (".bazelversion", version)]),
        );
        bazel.run(&["info", "release"]).success();
        let cache =
            env::var("XDG_CACHE_HOME").unwrap_or_else(|_| env::var("HOME").unwrap() + "/.cache");
        let home = Utf8PathBuf::from(cache).join("offline-bazel").join(version);
        let script = sha256(std::fs::read(project().join("tools/offline-bazel")).unwrap());
        let offline_flags =
            std::fs::read_to_string(home.join(format!("modules-{}/bazelrc", &script[..12])))
                .unwrap();
        let registry = Registry::on_disk();
        let own_flags = format!(
            "common --registry={} --distdir={}/archives\n",
            registry.url, registry.files.root
        );
        bazel.sandbox.write(".bazelrc", offline_flags + &own_flags);
        Self {
            bazel,
            registry,
            binary: home.join("conda/bin/bazel-real"),
        }
    }

    /// Checks that both tools list the same targets, or that both fail. Returns the targets.
    #[track_caller]
    fn agree(&self, module: &str) -> Option<String> {
        let sandbox = &self.bazel.sandbox;
        sandbox.write("MODULE.bazel", module);
        // Bazel's own copies are kept out of sight.
        let nowhere = format!("--output-base={}", self.registry.files.root);
        let fetch = sandbox.bzlgen(&[
            "fetch",
            "--run-programs",
            "--bazel",
            self.binary.as_str(),
            &nowhere,
            "//:all",
        ]);
        let theirs = self.bazel.run(&["query", "//:all"]);
        assert_eq!(
            fetch.code == Some(0),
            theirs.code == Some(0),
            "{module}\n{fetch}\n{theirs}"
        );
        let theirs = (theirs.code == Some(0)).then_some(theirs.stdout)?;
        assert_eq!(
            sandbox
                .bzlgen(&["query", "--strict", &nowhere, "//:all"])
                .success(),
            theirs,
            "{module}"
        );
        Some(theirs)
    }

    /// Checks the main repository's names against those of `bazel mod`.
    fn agree_on_names(&self) {
        let mapping: Value =
            serde_json::from_str(&self.bazel.run(&["mod", "dump_repo_mapping", ""]).success())
                .unwrap();
        let mapping = mapping.as_object().unwrap();
        let names = Vec::from_iter(
            mapping
                .keys()
                .filter(|it| NAMES.contains(&it.trim_end_matches(|it: char| it.is_ascii_digit()))),
        );
        let sandbox = &self.bazel.sandbox;
        sandbox.write(
            "names/names.bzl",
            format!("NAMES = [name + '=' + Label('@' + name).repo_name for name in {names:?}]"),
        );
        sandbox.write(
            "names/BUILD",
            "load(':names.bzl', 'NAMES')\n[filegroup(name = name) for name in NAMES]",
        );
        let found = sandbox
            .bzlgen(&["query", "--strict", "//names:all"])
            .success();
        for name in names {
            assert!(
                found.contains(&format!(":{name}={}\n", mapping[name].as_str().unwrap())),
                "{name}\n{found}"
            );
        }
    }
}

/// The dependencies of one module of a random graph, with a tag that shows where they lead.
fn random_deps(random: &mut TestRng, graph: u8, own: &str) -> String {
    let mut text = "bazel_dep(name = 'census', version = '1')\ncensus = use_extension('@census//:census.bzl', 'census')\n".to_owned();
    for name in NAMES.into_iter().filter(|it| *it != own) {
        let version =
            VERSIONS[random.next_u32() as usize % if graph.is_multiple_of(2) { 3 } else { 4 }];
        let (extra, is_seen) = match random.next_u32() % 14 {
            0 => (", dev_dependency = True", own.is_empty()),
            1 => (", repo_name = None", false),
            2..4 => (", max_compatibility_level = 2", true),
            4..6 => ("", true),
            _ => continue,
        };
        text += &format!("bazel_dep(name = '{name}{graph}', version = '{version}'{extra})\n");
        if is_seen {
            text += &format!("census.sees(labels = ['@{name}{graph}//:x'])\n");
        }
    }
    text
}

fn agree_on_random_graphs(pair: &Pair) {
    pair.registry.add("census@1", "", &[("census.bzl", CENSUS)]);
    pair.bazel.sandbox.write("BUILD", LISTING);
    let mut outcomes = Vec::new();
    for graph in 0..GRAPHS {
        let random = &mut TestRng::from_seed(RngAlgorithm::ChaCha, &[graph; 32]);
        for (name, version) in NAMES
            .into_iter()
            .flat_map(|name| VERSIONS.map(|version| (name, version)))
        {
            let level = if version == "2.0" { 2 } else { 1 };
            pair.registry.add_at_level(
                &format!("{name}{graph}@{version}"),
                level,
                &random_deps(random, graph, name),
                &[],
            );
        }
        let overriding = match graph % 5 {
            0 => format!("single_version_override(module_name = 'a{graph}', version = '1.0')"),
            1 | 2 => format!(
                "multiple_version_override(module_name = 'b{graph}', versions = ['1.0', '1.10'])"
            ),
            _ => String::new(),
        };
        let outcome = pair.agree(&format!(
            "{}use_repo(census, 'list')\n{overriding}\n",
            random_deps(random, graph, "")
        ));
        if outcome.is_some() {
            pair.agree_on_names();
        }
        outcomes.push(outcome);
    }
    assert!(
        outcomes
            .iter()
            .flatten()
            .filter(|it| it.lines().count() > 3)
            .count()
            > 5,
        "{outcomes:?}"
    );
}

fn agree_on_overrides(pair: &Pair) {
    let Pair {
        registry, bazel, ..
    } = pair;
    let sandbox = &bazel.sandbox;
    registry.add("patched@1", "", &[]);
    registry.attach("patched@1", "overlay", "defs.bzl", "NAME = 'overlaid'\n");
    registry.attach(
        "patched@1",
        "patches",
        "p.patch",
        &renaming_patch("overlaid", "patched"),
    );
    // With downloads off, Bazel takes even a registry's files only from the distdir.
    for file in ["overlay/defs.bzl", "patches/p.patch"] {
        let name = file.rsplit('/').next().unwrap();
        registry.files.write(
            &format!("archives/{name}"),
            registry.files.read(&format!("modules/patched/1/{file}")),
        );
    }
    sandbox.write("own.patch", renaming_patch("patched", "patched twice"));
    let bytes = archive(&[
        ("top/BUILD", ""),
        ("top/defs.bzl", "NAME = 'patched'\n"),
        ("top/MODULE.bazel", "module(name = 'archived')"),
    ]);
    registry.files.write("archives/other.tar.gz", &bytes);
    let checkout = crate::checkout::Checkout::new(&[
        ("BUILD", ""),
        ("defs.bzl", "NAME = 'cloned'"),
        ("MODULE.bazel", "module(name = 'cloned')"),
    ]);
    sandbox.write("bare/defs.bzl", "NAME = 'bare'");
    let loads = ["patched", "archived", "cloned", "bare"]
        .map(|it| format!("load('@{it}//:defs.bzl', {it} = 'NAME')\n"));
    sandbox.write(
        "BUILD",
        loads.concat() + "filegroup(name = ', '.join([patched, archived, cloned, bare]))",
    );
    let found = pair.agree(&format!(
        "bazel_dep(name = 'patched', version = '1')\nbazel_dep(name = 'archived')\nbazel_dep(name = 'cloned')\n\
         single_version_override(module_name = 'patched', patches = ['//:own.patch'], patch_strip = 1)\n\
         archive_override(module_name = 'archived', urls = ['{}/archives/other.tar.gz'], integrity = '{}', strip_prefix = 'top', patches = ['//:own.patch'], patch_strip = 1)\n\
         git_override(module_name = 'cloned', remote = 'file://{}', commit = '{}')\n\
         use_repo_rule('@bazel_tools//tools/build_defs/repo:local.bzl', 'new_local_repository')(name = 'bare', path = 'bare', build_file_content = '')\n",
        registry.url, integrity(&bytes), checkout.0.root, checkout.git("rev-parse HEAD").trim(),
    ));
    assert_eq!(
        found.unwrap(),
        "//:patched twice, patched twice, cloned, bare\n"
    );
}

fn agree_on_contexts(pair: &Pair) {
    let sandbox = &pair.bazel.sandbox;
    sandbox.write("BUILD", LISTING);
    sandbox.write("tour.bzl", TOUR);
    sandbox.write(
        "more.MODULE.bazel",
        "use_extension('//:tour.bzl', 'tour').say(text = 'included')",
    );
    sandbox.write("template.txt", "{A} and {B}");
    sandbox.write(
        "dep.tar.gz",
        archive(&[("top/defs.bzl", "unpacked\n"), ("top/link", "-> defs.bzl")]),
    );
    assert!(pair.agree(TOUR_MODULE).unwrap().lines().count() > 40);

    // A glob shows each file that a repository has, whether it is in memory or in the store.
    sandbox.write("links.bzl", LINKS);
    sandbox.write(
        "MODULE.bazel",
        "use_repo_rule('//:links.bzl', 'links')(name = 'links')",
    );
    let query = "labels(srcs, @links//:all)";
    let files = pair.bazel.run(&["query", query]).success();
    let nowhere = format!("--output-base={}", pair.registry.files.root);
    for flags in [&[][..], &["--fetch"]] {
        assert_eq!(
            sandbox
                .bzlgen(&[&["query", "--strict", &nowhere, query], flags].concat())
                .success(),
            files
        );
    }
}

/// Each patch is applied to a file of the numbers from 1 to 7, one on each line.
fn agree_on_patches(pair: &Pair) {
    let names = "--- a/f\n+++ b/f\n";
    let first = "@@ -1,2 +1,2 @@\n-1\n+X\n 2\n";
    let patches = [
        format!("{names}@@ -2,0 +3 @@\n+X\n@@ -4 +4,0 @@\n-4\n"),
        format!("{names}@@ -5,2 +5,2 @@\n-5\n+Y\n 6\n{first}"),
        format!("{names}@@ -1,2 +1,4 @@\n 1\n+A\n+B\n 2\n@@ -2,2 +4,2 @@\n 2\n-3\n+C\n"),
        format!("A message.\n---\n{names}{first}-- \n2.40\n"),
        format!(
            "diff --git a/bin b/bin\nindex 1..2\nBinary files a/bin and b/bin differ\ndiff --git a/f b/f\n{names}{first}"
        ),
        format!("diff --git a/f b/g\nrename from f\nrename to g\n--- a/f\n+++ b/g\n{first}"),
        "diff --git a/f b/g\nsimilarity index 100%\ncopy from f\ncopy to g\n".to_owned(),
        "--- /dev/null\n+++ b/f\n@@ -0,0 +1,1 @@\n+new\n".to_owned(),
    ];
    let sandbox = &pair.bazel.sandbox;
    sandbox.write("BUILD", LISTING);
    sandbox.write("patches.bzl", PATCHING);
    let found = pair.agree(&format!(
        "use_repo_rule('//:patches.bzl', 'patching')(name = 'list', patches = {patches:?})"
    ));
    assert_eq!(found.unwrap().lines().count(), patches.len());
}

fn agrees_with_bazel(mode: Mode, version: &str) {
    let pair = Pair::new(mode, version);
    agree_on_contexts(&pair);
    agree_on_patches(&pair);
    agree_on_overrides(&pair);
    agree_on_random_graphs(&pair);
}

#[test]
fn agrees_with_bazel_7() {
    agrees_with_bazel(Mode::Bzlmod7, "7.7.1");
}

#[test]
fn agrees_with_bazel_8() {
    agrees_with_bazel(Mode::Bzlmod8, "8.7.0");
}

#[test]
fn agrees_with_bazel_9() {
    agrees_with_bazel(Mode::Bzlmod9, "9.0.0");
}

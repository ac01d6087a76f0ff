//! The flags that a build ends up with under the workspace's rc files, and the surprises among
//! them.

use std::collections::BTreeSet;

use super::builds::Build;
use super::survey::Survey;
use super::variables::fill;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::paths::Slashed;
use crate::workspace::bazelrc::{Bazelrc, Flag, Invocation, Sources};
use crate::workspace::{Root, Workspace};

const FILTERS: [&str; 5] = [
    "build_tag_filters",
    "test_tag_filters",
    "test_size_filters",
    "test_timeout_filters",
    "test_lang_filters",
];

/// Reads the rc files of a build. Its startup options may add files or turn .bazelrc off, so these
/// are not always `Workspace::rc`.
pub(super) fn rc_files(build: &Build, workspace: &Workspace) -> Result<Bazelrc> {
    let options = &workspace.options;
    // A build starts at the root, and the files that the user names start from the user's folder.
    let here = workspace.root.child(&workspace.folder);
    let mut startup_flags = Vec::new();
    for flag in &options.startup_flags {
        startup_flags.push(match flag.strip_prefix("--bazelrc=") {
            Some(file) => format!("--bazelrc={}", here.child(file)),
            None => flag.clone(),
        });
    }
    let own = Bazelrc::default().resolve("startup", &build.startup_flags, "")?;
    for switch in [
        "system_rc",
        "workspace_rc",
        "home_rc",
        "ignore_all_rc_files",
    ] {
        startup_flags.extend(
            own.switch(switch)
                .map(|is_on| format!("--{switch}={is_on}")),
        );
    }
    for file in own.all("bazelrc").filter_map(|it| it.value.as_deref()) {
        startup_flags.push(format!("--bazelrc={}", fill(file)?));
    }
    let sources = Sources {
        root: &Root {
            path: workspace.root.clone(),
            folder: String::new(),
        },
        tree: &*workspace.main.tree,
        machine: &options.machine,
        startup_flags: &startup_flags,
    };
    let in_build = |error: Diagnostic| error.context(format_args!("build `{}`", build.name));
    sources.read(workspace.version).map_err(in_build)
}

/// What Bazel would make of the build's main command on this machine.
pub(super) fn invocation(build: &Build, rc: &Bazelrc) -> Result<Invocation> {
    rc.resolve(&build.subcommand, &build.arguments(), std::env::consts::OS)
}

/// Finds filters that do not take effect, and configs that Bazel would refuse.
pub(crate) fn check(survey: &Survey, workspace: &Workspace) -> Vec<Diagnostic> {
    let builds = &survey.builds;
    let has_several_repos = builds.has_several_repos();
    let mut findings = Vec::new();
    for build in survey.all() {
        let rc = rc_files(build, workspace);
        let found = match rc.and_then(|rc| surprises(build, &rc, has_several_repos)) {
            Ok(found) => found,
            // A plain step may use an rc file that an earlier one writes.
            Err(_) if build.is_plain() => continue,
            Err(error) => vec![error],
        };
        for mut finding in found {
            if finding.location().is_none() {
                finding = finding.at(builds.place_of(build));
            }
            let is_known = |known: &Diagnostic| {
                *known == finding
                    || (build.is_plain()
                        && (known.location(), known.check())
                            == (finding.location(), finding.check()))
            };
            if !findings.iter().any(is_known) {
                findings.push(finding);
            }
        }
    }
    findings
}

/// The items of a flag whose value is a comma-separated list.
fn items(flag: &Flag) -> impl Iterator<Item = &str> {
    flag.value.iter().flat_map(|value| value.split(','))
}

/// Warns of filters that a later one cancels. Bazel keeps only the last filter of each kind.
fn cancelled_filters(build: &Build, invocation: &Invocation) -> Vec<Diagnostic> {
    let mut findings = Vec::new();
    for name in FILTERS {
        let Some(winner) = invocation.last(name).filter(|_| !build.is_partial()) else {
            continue;
        };
        let kept: Vec<_> = items(winner).filter(|it| !it.is_empty()).collect();
        // An empty filter, or the opposite of a word, is meant to undo the earlier word.
        let is_cancelled = |word: &&str| {
            let is_same = |it: &&str| it.trim_start_matches('-') == word.trim_start_matches('-');
            !word.is_empty() && !kept.is_empty() && !kept.iter().any(is_same)
        };
        // A config that overrides a build's own list is reported by `surprises`.
        let is_declared = |flag: &Flag| {
            !build.is_plain()
                && flag.config.is_none()
                && !flag.is_from_a_file()
                && winner.config.is_some()
        };
        for earlier in invocation.all(name).filter(|flag| !is_declared(flag)) {
            let cancelled: Vec<_> = items(earlier).filter(is_cancelled).collect();
            if !cancelled.is_empty() {
                let cancelled = cancelled.join(",");
                let kept = kept.join(",");
                let warning = Diagnostic::warning(format!(
                    "in build `{}`, `--{name}={kept}` cancels the earlier `{cancelled}`",
                    build.name
                ))
                .help(format!(
                    "Bazel keeps only the last; if both are meant, write `--{name}={cancelled},{kept}`"
                ));
                findings.push(winner.blame(warning.found_by("filters-overridden")));
            }
        }
    }
    findings
}

fn surprises(build: &Build, rc: &Bazelrc, has_several_repos: bool) -> Result<Vec<Diagnostic>> {
    let name = &build.name;
    let main = invocation(build, rc)?;
    let mut findings = cancelled_filters(build, &main);
    if build.is_plain() {
        return Ok(findings);
    }
    for (flag, declared) in [
        ("build_tag_filters", &build.build_tag_filters),
        ("test_tag_filters", &build.test_tag_filters),
    ] {
        let Some(winner) = main.last(flag) else {
            continue;
        };
        let tags: BTreeSet<_> = items(winner).collect();
        let standing = main.all(flag).take_while(|it| it.is_from_a_file()).last();
        if let Some(config) = &winner.config {
            if !declared.is_empty() && tags != declared.iter().map(String::as_str).collect() {
                let warning = Diagnostic::warning(format!(
                    "`--config={config}` overrides the `{flag}` of build `{name}`"
                ))
                .note(format!(
                    "the last `--{flag}` wins, so `{}` has no effect",
                    declared.join(",")
                ));
                findings.push(winner.blame(warning.found_by("filters-overridden")));
            }
        } else if let Some(standing) =
            standing.filter(|flag| flag.value.as_deref().is_some_and(|tags| !tags.is_empty()))
            && winner.value.as_deref() == Some("")
        {
            let warning = Diagnostic::warning(format!(
                "build `{name}` has no `{flag}`, which clears those of the rc file"
            ))
            .help("list the tags in the build, or move the flag into one of its configs");
            findings.push(standing.blame(warning.found_by("filters-overridden")));
        }
    }
    // With several repositories, or no rc file here, a build's configs may well be defined in
    // another checkout.
    let undefined = if !main.undefined_configs.is_empty() && (has_several_repos || rc.is_empty()) {
        Vec::new()
    } else if main.undefined_configs.is_empty() && build.prefetch {
        let prefetch = rc.resolve("build", &build.arguments(), std::env::consts::OS)?;
        let help = "the prefetch is a `bazel build`: define the config for `build` too, or set `prefetch = False`";
        let warnings = prefetch.undefined_configs.into_iter();
        warnings.map(|it| it.into_error().help(help)).collect()
    } else {
        main.undefined_configs
    };
    for error in undefined {
        let error = error.context(format_args!("build `{name}`"));
        findings.push(error.found_by("undefined-config"));
    }
    Ok(findings)
}

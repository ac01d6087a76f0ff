//! A package's plan as BUILD text.

use std::collections::BTreeSet;

use super::grouping::Group;
use super::targets::{LIBRARY_RULE, TEST_MACRO, targets};
use crate::base::diagnostic::{count, some_of};
use crate::model::render::Format;
use crate::model::{Package, Rule};
use crate::workspace::Workspace;

const MOST_IMPORTS_SHOWN: usize = 4;
const COMMENT_WIDTH: usize = 100;

/// A name that the new targets need, and the `load` that binds it.
pub(super) struct Load {
    pub(super) name: &'static str,
    pub(super) file: String,
    pub(super) text: String,
}

/// The text to add to the BUILD file of `package`.
pub(crate) fn plan_text(workspace: &Workspace, package: &Package, groups: &[Group]) -> String {
    let mut text = format!("# Add to {}:\n", package.build_file);
    for load in loads(workspace, package, groups) {
        text += &load.text;
    }
    for group in groups {
        text += &format!("\n{}{}", comment(group), targets_text(package, group));
    }
    text
}

pub(super) fn loads(workspace: &Workspace, package: &Package, groups: &[Group]) -> Vec<Load> {
    let file_in = |module: &str, path: &str| {
        let dependency = workspace.module.deps.iter().find(|it| it.module == module);
        format!("@{}{path}", dependency.map_or(module, |it| &it.apparent))
    };
    let file = file_in("bzlgen", "//bzl:defs.bzl");
    let mut loads = vec![Load {
        name: TEST_MACRO,
        text: format!("load(\"{file}\", \"{TEST_MACRO}\")\n"),
        file,
    }];
    if groups.iter().any(|it| targets(&package.id, it).len() > 1) {
        let file = file_in("rules_python", "//python:py_library.bzl");
        loads.push(Load {
            name: LIBRARY_RULE,
            text: format!("load(\"{file}\", {LIBRARY_RULE} = \"py_library\")\n"),
            file,
        });
    }
    loads
}

pub(super) fn targets_text(package: &Package, group: &Group) -> String {
    let rules: Vec<Rule> = targets(&package.id, group);
    let texts: Vec<String> = (rules.iter())
        .map(|rule| package.render_rule(rule, Format::BuildFile))
        .collect();
    texts.join("\n")
}

fn comment(group: &Group) -> String {
    let mut text = format!("# {}\n", group.summary());
    for caution in group.cautions() {
        text += &format!("# {caution}\n");
    }
    let mut line = "# Remove these, or tag them \"manual\":".to_owned();
    for name in group.members.iter().map(|member| member.test.label.name()) {
        if line.len() + name.len() + 2 > COMMENT_WIDTH {
            text += &std::mem::replace(&mut line, "\n#  ".to_owned());
        }
        line += &format!(" :{name}");
    }
    text + &line + "\n"
}

impl Group {
    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    /// Describes the group's size, and the imports that it saves.
    pub(crate) fn summary(&self) -> String {
        let shards = self.size.shards;
        let imports: Vec<String> = (self.imports.iter().take(MOST_IMPORTS_SHOWN))
            .map(|it| format!("{} {} -> {shards}", it.package, it.before))
            .collect();
        let durations = || self.members.iter().map(|member| member.duration);
        let time = if durations().all(|it| it.is_measured) {
            let seconds: u64 = durations().map(|it| u64::from(it.expected_in_all())).sum();
            format!(", {seconds} s in all")
        } else {
            String::new()
        };
        format!(
            "{} in {}{time}. Imports: {}.",
            count(self.members.len(), "test"),
            count(shards as usize, "shard"),
            imports.join(", ")
        )
    }

    /// Sentences about what may still differ once the tests are combined.
    pub(crate) fn cautions(&self) -> Vec<String> {
        let mut cautions = Vec::new();
        let idle = self.members.iter().filter(|member| member.runs_nothing);
        let idle: Vec<&str> = idle.map(|member| member.file.name()).collect();
        if !idle.is_empty() {
            let files = some_of(idle);
            cautions.push(format!(
                "No runner starts in {files}, so those tests will run for the first time."
            ));
        }
        if self.members.iter().any(|member| member.has_globbed_files) {
            cautions.push(
                "Some of these files come from a glob(); write that in their place.".to_owned(),
            );
        }
        let opaque = || self.members.iter().map(|member| member.visible.opaque());
        let is_common = |it: &_| opaque().all(|own| own.contains(it));
        let lent: BTreeSet<_> = opaque().flatten().filter(|it| !is_common(it)).collect();
        if !lent.is_empty() {
            let dependencies = some_of(lent).replace(char::is_control, " ");
            cautions.push(format!(
                "Some members gain dependencies that were not read: {dependencies}."
            ));
        }
        cautions
    }
}

//! Gathers what XML and protocol buffers say of each target.

use std::collections::BTreeSet;
use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::attributes::{Schema, of_aspects};
use super::{ShownAspects, Style};
use crate::base::diagnostic::Frame;
use crate::base::label::Label;
use crate::fetch::sha256;
use crate::graph::deps::{aspect_applications, declared_aspects};
use crate::graph::query::attribute_text::{lengthen_generator_location, visibility_of};
use crate::graph::query::nodes::{Home, Node, Nodes};
use crate::model::render::query::{BuildFile, Description, Details, Place, RuleDetails};
use crate::model::{
    Aspect, AttrValue, Builtins, Origin, Package, PackageGroup, PackageSpec, Rule, RuleClass,
    Target, Via,
};
use crate::workspace::Workspace;

pub(super) struct Describer<'a> {
    nodes: &'a Nodes<'a>,
    style: &'a Style,
    /// The schema of each class, by the class's address.
    schemas: FxHashMap<usize, Schema>,
    /// The hash of each .bzl file that defines a class, with all that the file loads.
    hashes: FxHashMap<&'a Label, String>,
}

impl<'a> Describer<'a> {
    /// Works out once what `targets` share.
    pub(super) fn new(nodes: &'a Nodes<'a>, targets: &[&'a Node], style: &'a Style) -> Self {
        let builtins = Builtins::of(nodes.graph.workspace.version);
        let mut schemas = FxHashMap::default();
        let mut hashes = FxHashMap::default();
        let mut digests = FxHashMap::default();
        for (_, rule) in targets.iter().filter_map(|node| node.rule()) {
            let class = &rule.class;
            (schemas.entry(address(class))).or_insert_with(|| Schema::of(class, builtins));
            if let Origin::File(file) | Origin::Absent(file) = &class.origin {
                (hashes.entry(file)).or_insert_with(|| code_hash(nodes, file, &mut digests));
            }
        }
        Self {
            nodes,
            style,
            schemas,
            hashes,
        }
    }

    pub(super) fn describe<'n>(&'n self, node: &'n Node) -> Description<'n> {
        let workspace = self.nodes.graph.workspace;
        let location = match &node.home {
            Home::Package(_) => Some(place(node, workspace, self.style)),
            Home::LoadedBy(package) => Some(Place {
                file: file_name(&package.build_label(), workspace, self.style),
                position: None,
            }),
            Home::Unknown => None,
        };
        let details = match node.target() {
            Some((package, Target::Rule(rule))) => Details::Rule(self.rule(package, rule)),
            Some((_, Target::Generated(rule))) => Details::Generated { rule: &rule.label },
            Some((_, Target::Group(group))) => Details::PackageGroup {
                packages: members(group, self.style.groups_have_slashes),
                includes: &group.includes,
            },
            Some((_, Target::EnvironmentGroup(group))) => Details::EnvironmentGroup(group),
            Some((package, source @ Target::Source(_))) => Details::Source {
                visibility: visibility_of(package, source),
                // Bazel says no more of a BUILD.bazel than of any other file.
                build_file: (node.label.name() == "BUILD").then(|| BuildFile {
                    loads: (self.nodes).loaded(&package.reads.loads, &mut FxHashSet::default()),
                    features: features(package),
                }),
            },
            None => Details::Source {
                visibility: Vec::new(),
                build_file: None,
            },
        };
        Description {
            label: &node.label,
            location,
            details,
        }
    }

    fn rule<'n>(&'n self, package: &'n Package, rule: &'n Rule) -> RuleDetails<'n> {
        let schema = &self.schemas[&address(&rule.class)];
        let implementation_hash = match &rule.class.origin {
            Origin::File(file) | Origin::Absent(file) => Some(self.hashes[file].as_str()),
            Origin::Native => schema.recorded_hash.as_deref(),
        };
        let has_stack = self.style.proto.has_stacks;
        let mut of_aspects = of_aspects(&self.aspects(rule), self.nodes.kinds);
        if self.style.aspects != ShownAspects::None {
            of_aspects.extend(schema.of_native_aspects(self.nodes.kinds));
        }
        let workspace = self.nodes.graph.workspace;
        let mut attributes = schema.attributes(package, rule);
        for it in &mut attributes {
            lengthen_generator_location(&it.name, &mut it.value, package, workspace);
        }
        let repo = workspace.repo(package.id.repo);
        let root = repo.filter(|_| has_stack).map(|it| it.display(""));
        RuleDetails {
            kind: rule.kind(),
            attributes,
            of_aspects,
            inputs: self.inputs(package, rule),
            outputs: outputs(package, rule),
            features: features(package),
            implementation_hash,
            stack: root.map_or_else(Vec::new, |root| stack(&rule.stack, &root)),
        }
    }

    /// A rule's inputs are its edges, apart from visibility, toolchain types and aspects.
    fn inputs(&self, package: &Package, rule: &Rule) -> Vec<Label> {
        let graph = self.nodes.graph;
        let mut inputs = Vec::new();
        graph.each_dependency(package, rule, |it| {
            if it.via != Via::ToolchainType && graph.query_counts(&it, self.nodes.kinds) {
                inputs.push(it.label.into_owned());
            }
        });
        inputs.sort_unstable();
        inputs.dedup();
        inputs
    }

    fn aspects<'n>(&self, rule: &'n Rule) -> Vec<&'n Aspect> {
        let kinds = self.nodes.kinds;
        let applies = |(dependency, aspect): &(Label, &Aspect)| {
            let package = self.nodes.graph.package(&dependency.package_id()).ok();
            let rule = package.as_ref().and_then(|it| it.rule(dependency.name()));
            rule.is_some_and(|it| aspect.applies_to(&it.class))
        };
        match self.style.aspects {
            ShownAspects::None => Vec::new(),
            ShownAspects::Declared => declared_aspects(rule, kinds).map(|(_, it)| it).collect(),
            ShownAspects::Applied => {
                let applied = aspect_applications(rule, kinds).into_iter().filter(applies);
                applied.map(|(_, aspect)| aspect).collect()
            }
        }
    }
}

fn address(class: &Arc<RuleClass>) -> usize {
    Arc::as_ptr(class).addr()
}

/// A hash of the names and texts of a .bzl file and of all that it loads. `digests` keeps that of
/// each file alone.
fn code_hash(nodes: &Nodes, file: &Label, digests: &mut FxHashMap<Label, String>) -> String {
    let digest_of = |file: &Label| {
        let text = nodes.graph.workspace.read(file).unwrap_or_default();
        format!("{} {}\n", file.canonical_text(), sha256(&text))
    };
    let mut hash = String::new();
    for file in nodes.loaded(std::slice::from_ref(file), &mut FxHashSet::default()) {
        hash.push_str(digests.entry(file).or_insert_with_key(digest_of));
    }
    sha256(hash)
}

/// Where a target is declared, or for a source file its own first line.
pub(super) fn place(node: &Node, workspace: &Workspace, style: &Style) -> Place {
    let (file, site) = match node.target() {
        Some((package, Target::Rule(rule) | Target::Generated(rule))) => {
            (package.build_label(), &rule.site)
        }
        Some((package, Target::Group(group))) => (package.build_label(), &group.site),
        Some((package, Target::EnvironmentGroup(group))) => (package.build_label(), &group.site),
        Some((_, Target::Source(_))) | None => (node.label.clone(), &None),
    };
    Place {
        file: file_name(&file, workspace, style),
        position: Some(site.as_ref().map_or((1, 1), |it| (it.line, it.column))),
    }
}

fn file_name(file: &Label, workspace: &Workspace, style: &Style) -> String {
    if style.has_relative_locations {
        return file.path();
    }
    let absent = || format!("@{}//{}", file.repo().plain(), file.path());
    workspace.full_path(file).unwrap_or_else(absent)
}

/// The files that a rule generates. Bazel lists those that no attribute names first.
fn outputs(package: &Package, rule: &Rule) -> Vec<Label> {
    let named = rule
        .class
        .attrs
        .iter()
        .filter(|(_, it)| it.kind.is_output());
    let named: Vec<Label> = named.flat_map(|(name, _)| rule.labels(name)).collect();
    let implicit = rule.outputs.iter().skip(named.len());
    let implicit = implicit.map(|name| package.id.label(name));
    implicit.chain(named).collect()
}

/// The features that a package turns on, and then those that it turns off.
fn features(package: &Package) -> Vec<String> {
    let mut names = BTreeSet::new();
    let settings = package.defaults.settings.iter();
    for (_, value) in settings.filter(|(name, _)| *name == "features") {
        value.each_leaf(&mut |leaf: &AttrValue| names.extend(leaf.as_text()));
    }
    let is_on =
        |name: &&&str| !name.starts_with('-') && !names.contains(format!("-{name}").as_str());
    let on = names.iter().filter(is_on);
    let off = names.iter().filter(|name| name.starts_with('-'));
    on.chain(off).map(|name| (*name).to_owned()).collect()
}

/// The entries of a group's `packages`, in Bazel's order.
fn members(group: &PackageGroup, has_slashes: bool) -> Vec<String> {
    let included = group.packages.iter().map(|spec| ("", spec));
    let excluded = group.excluded.iter().map(|spec| ("-", spec));
    let mut entries: Vec<_> = included.chain(excluded).collect();
    entries.sort_by_key(|(sign, spec)| match spec {
        PackageSpec::Only(_) => (false, *sign, false),
        PackageSpec::Below(_) => (false, *sign, true),
        PackageSpec::Public => (true, "", false),
        PackageSpec::Private => (true, "", true),
    });
    let text = |(sign, spec): (&str, &PackageSpec)| {
        let text = match spec {
            // The older spelling has no word for every package.
            PackageSpec::Public if !has_slashes => "//...".to_owned(),
            _ => spec.to_string(),
        };
        match text.strip_prefix("//") {
            Some(bare) if !has_slashes && bare != "..." => format!("{sign}{bare}"),
            _ => format!("{sign}{text}"),
        }
    };
    let unique: IndexSet<_> = entries.into_iter().map(text).collect();
    unique.into_iter().collect()
}

/// Each call, with the function that makes it. A file of the rule's repository is named from its
/// `root`.
fn stack(frames: &[Frame], root: &str) -> Vec<String> {
    let callees = frames.iter().map(|frame| &*frame.function);
    let callers = ["<toplevel>"].into_iter().chain(callees);
    let text = |(frame, caller): (&Frame, &str)| {
        let (line, column) = frame.parenthesis;
        let file = frame.file.strip_prefix(root).unwrap_or(&frame.file);
        format!("{file}:{line}:{column}: {caller}")
    };
    frames.iter().zip(callers).map(text).collect()
}

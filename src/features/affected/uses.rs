//! Links the targets of one package to what they use, or may use if that cannot be known.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::labels::named_beside;
use super::mentions::{Place, after_hole};
use super::node::Node;
use super::reverse_deps::Links;
use super::toolchains;
use crate::base::label::Label;
use crate::base::tree::Kind;
use crate::graph::Graph;
use crate::graph::code::Definition;
use crate::graph::code::guesses::Guess;
use crate::model::{
    Assumption, Declaration, Grant, Origin, Package, Rule, Use, Via, mentions_unknown,
};

/// The prefixes of the native rules that need a toolchain. bzlgen lacks the toolchain types of some.
const LANGUAGES: [&str; 8] = [
    "aar_", "android_", "cc_", "java_", "objc_", "proto_", "py_", "sh_",
];
/// Attributes whose strings name no dependency in any rule set.
const PLAIN_TEXT: [&str; 7] = [
    "licenses",
    "name",
    "package_name",
    "size",
    "tags",
    "timeout",
    "visibility",
];

/// What the targets of one package depend on.
pub(super) fn links(graph: &Graph, package: &Package, guesses: &[Guess]) -> Links {
    let Some(repo) = graph.workspace.repo(package.id.repo) else {
        return Links::default();
    };
    let place = Place {
        package: &package.id.path,
        ..Place::root(graph.workspace, &repo)
    };
    Reader {
        graph,
        package,
        place,
        mentions: RefCell::default(),
    }
    .links(guesses)
}

/// The package groups that any visibility in the package names.
pub(super) fn granted_groups(package: &Package) -> BTreeSet<Label> {
    let mut labels = package.defaults.visibility.clone();
    for rule in &package.rules {
        labels.extend(rule.attr("visibility").iter().flat_map(|it| it.labels()));
    }
    for declaration in package.others.values() {
        if let Declaration::File(Some(visibility)) = declaration {
            labels.extend_from_slice(visibility);
        }
    }
    let is_group = |label: &Label| matches!(Grant::of(label), Grant::Group(_));
    labels.into_iter().filter(is_group).collect()
}

struct Reader<'a> {
    graph: &'a Graph<'a>,
    package: &'a Package,
    place: Place<'a>,
    /// A package calls the same few macros again and again.
    mentions: RefCell<FxHashMap<Definition, Mentions>>,
}

/// What the strings in the code behind one loaded name may mean in a package.
#[derive(Default)]
struct Mentions {
    globs: Vec<Node>,
    /// The targets and paths that a string names by itself.
    named: Vec<Node>,
    /// The strings without a leading hole. Each may be the end of a target's name.
    words: FxHashSet<String>,
    /// What follows the hole in each string such as `"//%s:data"`.
    after_package: Vec<String>,
}

impl Reader<'_> {
    fn links(&self, guesses: &[Guess]) -> Links {
        let package = self.package;
        let mut links = Links::default();
        let loads = package.reads.loads.iter().cloned().map(Node::Loads);
        let settings = package.defaults.settings.iter();
        let settings = settings.filter(|(name, _)| name.starts_with("default_"));
        let environments = settings.flat_map(|(_, it)| it.labels()).map(Node::Target);
        links.link(loads.chain(environments), Node::package(&package.id));
        for rule in &package.rules {
            self.add_rule(rule, &mut links);
        }
        for (name, declaration) in &package.others {
            if let Declaration::Group(group) = declaration {
                let includes = group.includes.iter().cloned().map(Node::Target);
                links.link(includes, Node::Target(package.id.label(name)));
            }
        }
        self.add_guesses(guesses, &mut links);
        // A guess that the index cannot follow to a statement may bear on any.
        let is_diffuse = |it: &Assumption| match it {
            Assumption::Unknown(Use::Branch, _) => guesses.is_empty(),
            _ => it.is_unknown_or_guess() && it.unknown().is_none(),
        };
        if package.assumptions.iter().any(is_diffuse) {
            let rules = package.rules.iter().map(Node::rule);
            links.link(
                rules.chain([Node::package(&package.id)]),
                Node::unseen(&package.id),
            );
        }
        links
    }

    fn unused_file(&self) -> Node {
        Node::UnusedFileIn(self.package.id.label("all"))
    }

    fn add_rule(&self, rule: &Rule, links: &mut Links) {
        let own = Node::rule(rule);
        let mut labels = Vec::new();
        let mut used = Vec::new();
        // A string may also be a path or the start of a label, which only this module follows.
        let read_text = |text| {
            used.extend(self.named_by(text));
            None
        };
        self.package.each_dependency(rule, read_text, |it| {
            labels.extend((it.via != Via::NameOnly).then(|| it.label.into_owned()));
        });
        labels.extend_from_slice(&rule.class.indirect.labels);
        labels.retain(|it| !toolchains::is_bazels_own(it));
        used.extend(labels.into_iter().map(|label| self.node(label)));
        if rule.kind() == "toolchain" {
            self.add_toolchain(rule, links);
        }
        if matches!(rule.class.origin, Origin::File(_)) || rule.kind() == "platform" {
            self.add_labels_in_strings(rule, &mut used);
        }
        match &rule.class.origin {
            Origin::File(file) => {
                used.push(Node::Code(file.clone(), rule.kind().into()));
                if rule.class.indirect.is_computed {
                    used.push(Node::Computed(file.clone(), rule.kind().into()));
                    let words = rule.attrs.iter().filter_map(|(_, value)| value.as_text());
                    used.extend(words.filter_map(|it| named_beside(self.graph, file, it)));
                }
            }
            Origin::Absent(file) => {
                used.extend([Node::Repo(file.repo()), self.unused_file()]);
                // Many macros take `NAME.py` or the like when they are given no sources.
                if rule.attr("srcs").is_none() {
                    used.extend(self.place.glob(&format!("{}.*", rule.label.name())));
                }
            }
            Origin::Native if rule.kind() == "toolchain_type" => {
                used.push(Node::UnseenToolchains);
                let is_shared = self.graph.workspace.is_known_to_modules(rule.label.repo());
                used.extend(is_shared.then_some(Node::ToolchainsOfModules));
            }
            Origin::Native => {
                let needs_toolchain = LANGUAGES.iter().any(|start| rule.kind().starts_with(start));
                used.extend(needs_toolchain.then_some(Node::ExternalTypes));
            }
        }
        for output in &rule.outputs {
            links.link([own.clone()], Node::Target(self.package.id.label(output)));
        }
        links.link(used, own);
    }

    fn add_toolchain(&self, rule: &Rule, links: &mut Links) {
        let workspace = self.graph.workspace;
        let is_local = self.place.repo.is_local();
        // A rule set registers a toolchain for every system, and fetching all would take hours.
        let is_left = |it: &Label| {
            let maker = || workspace.call_of(it.repo()).and_then(|call| call.file);
            !is_local
                && it.repo() != rule.label.repo()
                && workspace.downloader().is_ok()
                && workspace.local(it.repo()).is_none()
                && maker().is_none_or(|file| workspace.local(file.repo()).is_none())
        };
        let node = |it: Label| {
            if is_left(&it) {
                Node::Within(it.repo())
            } else {
                self.node(it)
            }
        };
        links.link(
            rule.labels("toolchain").into_iter().map(node),
            Node::rule(rule),
        );
        // A command line that bzlgen does not see may register any toolchain of the workspace.
        for user in toolchains::types_of(self.graph, rule)
            .into_iter()
            .filter(|_| is_local)
        {
            links.link([Node::rule(rule)], user);
        }
    }

    /// The node for a dependency. A label that holds an unknown counts as the prefix before that.
    fn node(&self, label: Label) -> Node {
        if self.package.is_exact() || !mentions_unknown(label.as_str()) {
            return Node::Target(label);
        }
        let text = format!("@@{}{}", label.repo().canonical(), label.within_repo());
        let whole_repo = Node::LabelPrefix(Label::new(label.repo(), "", ""));
        self.place.spelled(&text).unwrap_or(whole_repo)
    }

    /// Adds the labels in string attributes. A transition may turn such a string into a label, and
    /// a platform's `flags` may hold one.
    fn add_labels_in_strings(&self, rule: &Rule, used: &mut Vec<Node>) {
        for (name, value) in &rule.attrs {
            if PLAIN_TEXT.contains(&&**name) {
                continue;
            }
            value.each_leaf(&mut |leaf| {
                if let Some(text) = leaf.as_text().filter(|text| text.contains("//")) {
                    let named = text.split('=').filter_map(|it| self.place.spelled(it));
                    used.extend(named.filter(|it| *it != Node::rule(rule)));
                }
            });
        }
    }

    /// The target, file or folder that a string in the package may name.
    fn named_by(&self, text: &str) -> Option<Node> {
        if text.starts_with(['@', ':']) || text.starts_with("//") {
            return self.place.spelled(text);
        }
        if mentions_unknown(text) {
            return self.place.spelled(&format!(":{text}"));
        }
        let label = self.place.label(text)?;
        let starts = (1..=text.len()).filter_map(|end| text.get(..end));
        let is_made =
            || (starts.filter_map(|name| self.package.rule(name))).any(Rule::is_unexpanded);
        let is_file = || self.place.repo.tree.kind(&label.path()) == Some(Kind::File);
        if self.package.target(&label).is_some() || is_file() || is_made() {
            Some(Node::Target(label))
        } else {
            self.place.path(text)
        }
    }

    fn add_guesses(&self, guesses: &[Guess], links: &mut Links) {
        if guesses.is_empty() {
            return;
        }
        // A rule whose call has no known line may come from any statement.
        let mut by_line = BTreeMap::<Option<usize>, Vec<&Rule>>::new();
        for rule in &self.package.rules {
            let line = rule.site.as_ref().map(|site| site.line);
            by_line.entry(line).or_default().push(rule);
        }
        for guess in guesses {
            let inside = by_line.range(Some(*guess.lines.start())..=Some(*guess.lines.end()));
            let placed = inside.map(|(_, rules)| rules).chain(by_line.get(&None));
            let rules: Vec<_> = placed.flatten().copied().collect();
            self.add_guess(guess, &rules, links);
        }
    }

    /// The rules whose names start with a string of the statement, each after the rest of its name.
    fn rules_by_ending(&self, guess: &Guess) -> Vec<(&str, &Rule)> {
        let rules = &self.package.rules;
        let mut endings = Vec::new();
        let starts = guess.strings.iter().map(|it| it.trim_start_matches(':'));
        for start in starts.filter(|it| !it.is_empty()) {
            let later = &rules[rules.partition_point(|it| it.label.name() <= start)..];
            for rule in later {
                let Some(ending) = rule.label.name().strip_prefix(start) else {
                    break;
                };
                endings.push((ending, rule));
            }
        }
        endings
    }

    /// Reads the strings in the code behind a loaded name, as they would be meant in this package.
    fn mentions(&self, (file, name): &Definition) -> Mentions {
        let mut mentions = Mentions::default();
        let code = self.graph.code_behind(file, name);
        for text in code
            .strings()
            .map(|(_, text)| text)
            .collect::<IndexSet<_, FxBuildHasher>>()
        {
            mentions.globs.extend(self.place.glob(text));
            let word = text.trim_start_matches(':');
            let word = word.trim_start_matches("%s").trim_start_matches("{}");
            let label = self.package.id.label(word);
            if self.package.target(&label).is_some() {
                mentions.named.push(Node::Target(label));
            } else if word.contains('.') {
                mentions.named.extend(self.place.path(word));
            }
            mentions.words.insert(word.to_owned());
            let after_package = text.strip_prefix("//").and_then(after_hole);
            mentions
                .after_package
                .extend(after_package.map(str::to_owned));
        }
        mentions
    }

    /// What the strings in the code behind a statement may name from this package: a file, a
    /// pattern, a target, or the end of a target's name.
    fn named_by_macros(&self, guess: &Guess, used: &mut Vec<Node>) {
        let endings = self.rules_by_ending(guess);
        let mut known = self.mentions.borrow_mut();
        for definition in &guess.loaded {
            let mentions = known
                .entry(definition.clone())
                .or_insert_with(|| self.mentions(definition));
            if guess.hides_globs {
                used.extend_from_slice(&mentions.globs);
            }
            if !guess.uses_unknown {
                continue;
            }
            used.extend_from_slice(&mentions.named);
            let named = endings
                .iter()
                .filter(|(ending, _)| mentions.words.contains(*ending));
            used.extend(named.map(|(_, rule)| Node::rule(rule)));
            for rest in &mentions.after_package {
                used.extend(self.with_package_filled(rest, guess));
            }
        }
    }

    /// The targets that a string such as `"//%s:data"` names, if the hole is filled with the
    /// package's path or with a string of the statement. `rest` is what follows the hole.
    fn with_package_filled(&self, rest: &str, guess: &Guess) -> Vec<Node> {
        let paths = guess.strings.iter().map(String::as_str);
        let fill = |path| match self.place.spelled(&format!("//{path}{rest}"))? {
            Node::Target(label) if self.place.repo.is_package(label.package()) => Some(label),
            _ => None,
        };
        let labels = paths.chain([self.place.package]).filter_map(fill);
        labels.map(Node::Target).collect()
    }

    /// Links a statement to all that it may use, and to `rules`, the rules that it may have declared.
    fn add_guess(&self, guess: &Guess, rules: &[&Rule], links: &mut Links) {
        let own = Node::Statement(self.package.build_label(), *guess.lines.start());
        let made = rules.iter().map(|rule| Node::rule(rule));
        let granted = rules.iter().flat_map(|rule| rule.labels("visibility"));
        let ignored: FxHashSet<_> = granted.map(Node::Target).chain(made.clone()).collect();
        let globs = guess.strings.iter().filter_map(|it| self.place.glob(it));
        // An unknown function may search for a pattern that it is given.
        let mut used: Vec<_> = globs.filter(|_| guess.uses_unknown).collect();
        self.named_by_macros(guess, &mut used);
        for (file, name) in &guess.loaded {
            used.push(Node::Code(file.clone(), name.as_str().into()));
            used.extend(
                guess
                    .uses_unknown
                    .then(|| Node::Spelled(file.clone(), name.as_str().into())),
            );
        }
        if guess.uses_unknown {
            used.extend(guess.strings.iter().filter_map(|text| self.named_by(text)));
            used.push(self.unused_file());
        }
        // A word that names no file now is far more often a tag or a flag than a folder.
        used.retain(|it| {
            !ignored.contains(it) && (guess.hides_targets || !matches!(it, Node::Path(_)))
        });
        links.link(used, own.clone());
        for rule in made.clone() {
            links.link([own.clone()], rule);
        }
        if guess.hides_targets {
            let id = &self.package.id;
            links.link(made.chain([own, Node::package(id)]), Node::unseen(id));
        }
    }
}

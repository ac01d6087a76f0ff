//! The graph of reverse dependencies, and the search for all that a change reaches in it.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::base::label::{Label, PackageId};
use crate::base::repo_name::RepoName;
use crate::model::Rule;

/// Something that a change can reach.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Node {
    Target(Label),
    /// Any file or target whose path starts with this label's path, as for `"//a:lib_%s" % name`.
    LabelPrefix(Label),
    /// A file or folder, by its path on this machine and as messages show it.
    Path(Arc<str>, Arc<str>),
    /// Every file of this name, in any folder.
    AnyFile(&'static str),
    /// Every target of a package, by the label `all` in it.
    Package(Label),
    /// The targets of a package that a guess may have hidden.
    Unseen(Label),
    /// A statement that rests on a guess, by its BUILD file and line.
    Guess(Label, usize),
    /// Whatever a .bzl file loads from external repositories, directly or indirectly.
    Loads(Label),
    /// A global of a file, with all the code that it uses. An empty name stands for the whole file.
    Code(Label, Arc<str>),
    Repo(RepoName),
    /// A module extension, by its file and name.
    Extension(Label, Arc<str>),
    /// The repositories that bring their own BUILD files, which may use any other.
    Archives,
    /// Every external module. A new version of one can raise the version of any other.
    Modules,
    /// Every external repository.
    External,
    /// Toolchains of any type.
    Toolchains,
    Everything,
}

impl Node {
    pub(super) fn rule(rule: &Rule) -> Self {
        Self::Target(rule.label.clone())
    }

    pub(super) fn package(id: &PackageId) -> Self {
        Self::Package(id.label("all"))
    }

    pub(super) fn unseen(id: &PackageId) -> Self {
        Self::Unseen(id.label("all"))
    }
}

impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Target(label) => write!(f, "{label}"),
            Self::LabelPrefix(start) => {
                write!(f, "a computed name that starts with {}", start.path())
            }
            Self::Path(_, shown) => write!(f, "the path {shown}"),
            Self::AnyFile(name) => write!(f, "any file named {name}"),
            Self::Package(all) => write!(f, "every target of {}", all.package_id()),
            Self::Unseen(all) => {
                let id = all.package_id();
                write!(f, "the targets of {id} that a guess may hide")
            }
            Self::Guess(file, line) => write!(f, "line {line} of {file}, which rests on a guess"),
            Self::Loads(file) => write!(f, "what {file} loads"),
            Self::Code(file, name) if name.is_empty() => write!(f, "the code of {file}"),
            Self::Code(file, name) => write!(f, "the code of {file}%{name}"),
            Self::Repo(name) => write!(f, "the repository @{name}"),
            Self::Extension(file, name) => write!(f, "the extension {file}%{name}"),
            Self::Archives => {
                f.write_str("the fetched archives, whose BUILD files may use any repository")
            }
            Self::Modules => f.write_str("the external modules, which may use each other"),
            Self::External => f.write_str("every external repository"),
            Self::Toolchains => f.write_str("the registered toolchains"),
            Self::Everything => f.write_str("everything"),
        }
    }
}

/// A node that a change touches directly.
pub(super) struct Seed {
    pub(super) node: Node,
    /// The reason as a sentence, such as `a/BUILD is changed, and it is new`.
    pub(super) cause: String,
    /// Whether what depends on the node is affected too.
    pub(super) spreads: bool,
}

impl Seed {
    pub(super) fn new(node: Node, cause: impl fmt::Display) -> Self {
        Self {
            node,
            cause: cause.to_string(),
            spreads: true,
        }
    }
}

#[derive(Default)]
pub(super) struct ReverseDeps {
    nodes: IndexSet<Node, FxBuildHasher>,
    /// For each node, the indices of the nodes that use it directly.
    users: Vec<Vec<usize>>,
}

impl ReverseDeps {
    pub(super) fn add(&mut self, node: Node) -> usize {
        let (index, is_new) = self.nodes.insert_full(node);
        if is_new {
            self.users.push(Vec::new());
        }
        index
    }

    /// Records that a change to any of `used` reaches `user`.
    pub(super) fn link(&mut self, used: impl IntoIterator<Item = Node>, user: Node) {
        let user = self.add(user);
        for node in used {
            let node = self.add(node);
            self.users[node].push(user);
        }
    }

    /// Adds all nodes and links of another graph.
    pub(super) fn absorb(&mut self, part: Self) {
        let numbers: Vec<_> = part.nodes.into_iter().map(|node| self.add(node)).collect();
        for (number, users) in numbers.iter().zip(part.users) {
            self.users[*number].extend(users.into_iter().map(|user| numbers[user]));
        }
    }

    pub(super) fn nodes(&self) -> impl ExactSizeIterator<Item = &Node> {
        self.nodes.iter()
    }

    pub(super) fn users(&self, node: &Node) -> impl Iterator<Item = &Node> + use<'_> {
        let index = self.nodes.get_index_of(node);
        let users = index.into_iter().flat_map(|index| &self.users[index]);
        users.map(|user| &self.nodes[*user])
    }

    /// Finds all that the seeds reach. The search is breadth first, so each chain is a shortest one.
    pub(super) fn spread(mut self, seeds: Vec<Seed>) -> Spread {
        let starts: Vec<_> = seeds.iter().map(|it| self.add(it.node.clone())).collect();
        let mut steps = vec![None; self.nodes.len()];
        let mut pending = VecDeque::new();
        // Seeds that do not spread come last, so that they do not block the search.
        for spreads in [true, false] {
            for (seed, &start) in starts.iter().enumerate() {
                if seeds[seed].spreads == spreads && steps[start].is_none() {
                    steps[start] = Some(Step { seed, from: None });
                    pending.extend(spreads.then_some((start, seed)));
                }
            }
            while let Some((node, seed)) = pending.pop_front() {
                let from = Some(node);
                for &user in &self.users[node] {
                    if steps[user].is_none() {
                        steps[user] = Some(Step { seed, from });
                        pending.push_back((user, seed));
                    }
                }
            }
        }
        Spread {
            nodes: self.nodes,
            steps,
            seeds,
        }
    }
}

/// How a node was reached: from which seed, and through which node before it.
#[derive(Clone, Copy)]
struct Step {
    seed: usize,
    from: Option<usize>,
}

/// The nodes that a change reaches, and the way to each.
pub(super) struct Spread {
    nodes: IndexSet<Node, FxBuildHasher>,
    steps: Vec<Option<Step>>,
    seeds: Vec<Seed>,
}

impl Spread {
    /// The index of `node` if the change reaches it, or else that of `Everything` if it reaches that.
    fn reached(&self, node: &Node) -> Option<usize> {
        let nodes = [node, &Node::Everything].into_iter();
        let mut indices = nodes.filter_map(|node| self.nodes.get_index_of(node));
        indices.find(|index| self.steps[*index].is_some())
    }

    pub(super) fn knows(&self, node: &Node) -> bool {
        self.nodes.contains(node)
    }

    /// The change that reaches a node, if one does.
    pub(super) fn cause(&self, node: &Node) -> Option<&str> {
        Some(&self.seeds[self.steps[self.reached(node)?]?.seed].cause)
    }

    /// The path from a seed to `node`, which is empty if the change does not reach the node.
    pub(super) fn chain<'a>(&'a self, node: &'a Node) -> Vec<&'a Node> {
        let indices = std::iter::successors(self.reached(node), |index| self.steps[*index]?.from);
        let mut chain: Vec<_> = indices.map(|index| &self.nodes[index]).collect();
        chain.reverse();
        if chain.last().is_some_and(|last| *last != node) {
            chain.push(node);
        }
        chain
    }
}

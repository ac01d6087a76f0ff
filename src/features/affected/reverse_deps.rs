//! What can reach what, and how far a change spreads.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::base::label::{Label, PackageId};
use crate::base::repo_name::RepoName;

/// Something that a change can reach.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Node {
    Target(Label),
    /// Any file or target whose path starts as this label's does, for a name that is computed.
    LabelPrefix(Label),
    /// A file or folder, by its path on this machine and as messages show it.
    Path(Arc<str>, Arc<str>),
    /// Every file of this name, in any folder.
    AnyFile(&'static str),
    /// Every target of a package, by the label `all` in it.
    Package(Label),
    /// Those targets of a package that a guess may have hidden.
    Unseen(Label),
    /// A statement that rests on a guess, by its BUILD file and line.
    Guess(Label, usize),
    /// What a .bzl file gets from repositories that are not traced.
    Loads(Label),
    /// A global of a file, with all the code that it uses. An empty name stands for the whole file.
    Code(Label, Arc<str>),
    Repo(RepoName),
    /// A module extension, by its file and name.
    Extension(Label, Arc<str>),
    /// The repositories that bring their own BUILD files, which may use any other.
    Archives,
    /// Every module that is not traced. One new version can raise any other's.
    Modules,
    /// Every repository that is not traced.
    Outside,
    /// Toolchains of any type.
    Toolchains,
    Everything,
}

impl Node {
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
            Self::Unseen(all) => write!(
                f,
                "the targets of {} that a guess may hide",
                all.package_id()
            ),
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
            Self::Outside => f.write_str("every external repository"),
            Self::Toolchains => f.write_str("the registered toolchains"),
            Self::Everything => f.write_str("everything"),
        }
    }
}

/// Where a change enters the web.
pub(super) struct Seed {
    pub(super) node: Node,
    /// As a sentence, such as `a/BUILD is changed: its srcs differ`.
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
    /// For each node, those that it reaches in one step.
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
        let users = self
            .nodes
            .get_index_of(node)
            .into_iter()
            .flat_map(|index| &self.users[index]);
        users.map(|user| &self.nodes[*user])
    }

    /// Goes breadth first, so that each chain is a shortest one.
    pub(super) fn spread(mut self, seeds: Vec<Seed>) -> Spread {
        let starts: Vec<_> = seeds
            .iter()
            .map(|seed| self.add(seed.node.clone()))
            .collect();
        let (mut links, mut pending) = (vec![None; self.nodes.len()], VecDeque::new());
        for spreads in [true, false] {
            for (seed, &start) in starts.iter().enumerate() {
                if seeds[seed].spreads == spreads && links[start].is_none() {
                    links[start] = Some(Link { seed, from: None });
                    pending.extend(spreads.then_some(start));
                }
            }
            while let Some(node) = pending.pop_front() {
                for &user in &self.users[node] {
                    if links[user].is_none() {
                        links[user] = links[node].map(|it| Link {
                            from: Some(node),
                            ..it
                        });
                        pending.push_back(user);
                    }
                }
            }
        }
        let everything = self.nodes.get_index_of(&Node::Everything);
        Spread {
            everything: everything.filter(|index| links[*index].is_some()),
            causes: seeds.into_iter().map(|seed| seed.cause).collect(),
            reverse: self,
            links,
        }
    }
}

#[derive(Clone, Copy)]
struct Link {
    seed: usize,
    from: Option<usize>,
}

pub(super) struct Spread {
    reverse: ReverseDeps,
    links: Vec<Option<Link>>,
    causes: Vec<String>,
    everything: Option<usize>,
}

impl Spread {
    fn last_step(&self, node: &Node) -> Option<usize> {
        let own = self.reverse.nodes.get_index_of(node);
        own.filter(|index| self.links[*index].is_some())
            .or(self.everything)
    }

    pub(super) fn knows(&self, node: &Node) -> bool {
        self.reverse.nodes.contains(node)
    }

    /// The change that reaches a node, if one does.
    pub(super) fn cause(&self, node: &Node) -> Option<&str> {
        Some(&self.causes[self.links[self.last_step(node)?]?.seed])
    }

    /// From the first node that the change reaches to this one. Empty if it is not reached.
    pub(super) fn chain<'a>(&'a self, node: &'a Node) -> Vec<&'a Node> {
        let steps = std::iter::successors(self.last_step(node), |index| self.links[*index]?.from);
        let mut chain: Vec<_> = steps.map(|index| &self.reverse.nodes[index]).collect();
        chain.reverse();
        chain.extend(
            chain
                .last()
                .is_some_and(|last| *last != node)
                .then_some(node),
        );
        chain
    }
}

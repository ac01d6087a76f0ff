//! Files as they are in a git revision, and the working tree as git compares it with one.

mod attributes;
mod checkout;
mod index;
mod process;
mod remedies;
mod repository;
mod revision;
mod revision_tree;
mod sparse_tree;
mod status;
mod working_tree;

pub(crate) use checkout::Checkout;
pub(crate) use repository::Repository;
pub(crate) use revision::Revision;
pub(crate) use revision_tree::RevisionTree;
pub(crate) use sparse_tree::SparseTree;
pub(crate) use status::Status;
pub(crate) use working_tree::WorkingTree;

//! What the commands do, a module for each. docs/architecture.md says which build on others.

pub(crate) mod affected;
pub(crate) mod audit;
pub(crate) mod check;
pub(crate) mod ci;
pub(crate) mod combine;
pub(crate) mod diff;
pub(crate) mod fetch;
pub(crate) mod init;
pub(crate) mod lsp;
pub(crate) mod macro_test;
pub(crate) mod wrap;

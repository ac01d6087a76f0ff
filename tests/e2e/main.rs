//! Runs the `bzlgen` binary as users do.

#![expect(clippy::disallowed_methods, reason = "these tests run only on Unix")]

mod action;
mod affected;
mod agreement;
mod audit;
mod call;
mod certainty;
mod check;
mod checkout;
mod ci;
mod combine;
mod command_line;
mod diff;
mod exactness;
mod expand;
mod fetching;
mod findings;
mod git;
mod growth;
mod init;
mod layers;
mod limits;
mod loading;
mod lsp;
mod macro_test;
mod macros;
mod picking;
mod properties;
mod query;
mod readme;
mod released;
mod repositories;
mod sandbox;
mod setup;
mod systems;
mod wrapper;

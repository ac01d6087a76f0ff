//! Runs real Bazel 7, 8 and 9, through `tools/offline-bazel`: `cargo test --test bazel`.

#![expect(clippy::disallowed_methods, reason = "these tests run only on Unix")]

mod affected;
mod binary;
#[allow(
    dead_code,
    reason = "shared with the end-to-end tests, which use the rest"
)]
#[path = "../e2e/checkout.rs"]
mod checkout;
mod ci;
mod combining;
mod consumer;
mod diff;
mod fetching;
mod fixture;
#[allow(
    dead_code,
    reason = "shared with the end-to-end tests, which use the rest"
)]
#[path = "../e2e/action/job.rs"]
mod job;
mod loading;
mod macro_test;
mod members;
mod nginx;
mod plan;
mod python;
mod query;
#[path = "../e2e/fetching/registry.rs"]
mod registry;
mod release;
mod repositories;
#[allow(
    dead_code,
    reason = "shared with the end-to-end tests, which use the rest"
)]
#[path = "../e2e/sandbox.rs"]
mod sandbox;
mod shipping;
mod wrapping;

//! `bzlgen query`.

mod beyond_bazel;
mod flags;
mod formats;
mod recorded;

//! `bzlgen diff`.

mod checkout;
mod files;
mod grouping;
mod revisions;
mod targets;

const MODULE: (&str, &str) = ("MODULE.bazel", "");
const ONE: &str = "filegroup(name = 't', tags = ['one'])\n";

//! `bzlgen diff`.

mod files;
mod functions;
mod grouping;
mod indirect;
mod review;
mod revisions;
mod targets;

const MODULE: (&str, &str) = ("MODULE.bazel", "");
const ONE: &str = "filegroup(name = 't', tags = ['one'])\n";

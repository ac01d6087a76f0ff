//! What every layer needs: diagnostics, names, versions, limits, threads and files.

pub(crate) mod diagnostic;
pub(crate) mod embedded;
pub(crate) mod files;
pub(crate) mod label;
pub(crate) mod limits;
pub(crate) mod markdown;
pub(crate) mod near;
pub(crate) mod parallel;
pub(crate) mod paths;
pub(crate) mod pattern;
pub(crate) mod repo_name;
pub(crate) mod system;
pub(crate) mod tree;
pub(crate) mod version;
pub(crate) mod watch;

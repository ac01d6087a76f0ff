//! The files that the binary carries: `bzl/`, which is `@bzlgen`, and the equivalents of standard
//! rule sets.

use crate::base::tree::MemoryTree;

const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/embedded.rs"));

/// Lists the embedded files below `folder`, each as its path from there and its text.
pub(crate) fn files_in(folder: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
    FILES.iter().filter_map(move |(name, text)| {
        Some((name.strip_prefix(folder)?.strip_prefix('/')?, *text))
    })
}

/// The embedded files as the tree of the repository `@bzlgen`.
pub(crate) fn tree() -> MemoryTree {
    let files = FILES.iter();
    MemoryTree::new(files.map(|&(path, text)| (path.to_owned(), text.as_bytes().into())))
}

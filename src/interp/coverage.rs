//! Counts how often each statement of the workspace's .bzl files runs.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use indexmap::IndexMap;

use super::dialect::{FileKind, SourceFile};

/// A statement: its file, and the line and offset where it starts.
type Counter = (Arc<str>, usize, usize);

/// How often each statement has run. The interpreters of one run share the counts.
#[derive(Clone, Default)]
pub(crate) struct Coverage(Arc<Mutex<IndexMap<Counter, u64>>>);

impl Coverage {
    /// Returns a function from a statement's offset to its counter, if `file` is one to measure.
    pub(super) fn counter_for<'a>(
        &'a self,
        file: &'a SourceFile,
    ) -> Option<impl Fn(usize) -> usize + 'a> {
        let is_measured = file.kind == FileKind::Bzl
            && !file.name.starts_with('@')
            && !file.name.ends_with(".test.bzl");
        let line_ends: Vec<_> = memchr::memchr_iter(b'\n', &file.text).collect();
        is_measured.then_some(move |offset: usize| {
            let mut counters = self.0.lock().unwrap();
            let line = line_ends.partition_point(|end| *end < offset) + 1;
            let entry = counters.entry((file.name.clone(), line, offset));
            let index = entry.index();
            entry.or_default();
            index
        })
    }

    pub(super) fn hit(&self, counter: usize) {
        if let Some((_, hits)) = self.0.lock().unwrap().get_index_mut(counter) {
            *hits += 1;
        }
    }

    /// How often each line of each file has run. A line counts as its most-run statement does.
    pub(crate) fn lines(&self) -> BTreeMap<Arc<str>, BTreeMap<usize, u64>> {
        let mut files = BTreeMap::<_, BTreeMap<_, u64>>::new();
        for ((file, line, _), hits) in &*self.0.lock().unwrap() {
            let lines = files.entry(file.clone()).or_default();
            let most = lines.entry(*line).or_default();
            *most = (*most).max(*hits);
        }
        files
    }
}

//! Bazel's flags, as `tools/record-flags` recorded them: a line of those that take a value, a line
//! of the switches, and a line of those that `test` has and `build` lacks.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

const RECORDING: &str = include_str!("flags.txt");

/// Whether a flag takes the next word as its value, or `None` if no recorded Bazel has the flag.
pub(crate) fn takes_a_value(flag: &str) -> Option<bool> {
    static FLAGS: LazyLock<FxHashMap<&str, bool>> = LazyLock::new(|| {
        let lines = RECORDING.lines().take(2);
        (lines.filter_map(|line| line.split_once(' ')))
            .flat_map(|(kind, names)| names.split(' ').map(move |name| (name, kind == "valued")))
            .collect()
    });
    FLAGS.get(flag).copied()
}

pub(crate) fn is_only_for_tests(flag: &str) -> bool {
    let lines = RECORDING.lines().skip(2);
    let mut names = lines.flat_map(|line| line.split(' ').skip(1));
    names.any(|name| name == flag || flag.strip_prefix("no") == Some(name))
}

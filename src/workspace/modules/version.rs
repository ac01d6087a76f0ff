//! The versions of modules, in Bazel's order.

use std::cmp::Ordering;

/// Orders two versions such as `1.2.0-rc.1+build`. The empty one, of an override, is the highest.
pub(crate) fn compare(one: &str, other: &str) -> Ordering {
    rank(one).cmp(&rank(other))
}

/// A number comes before any word.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Identifier<'a> {
    Number(u64),
    Word(&'a str),
}

fn rank(version: &str) -> (bool, Vec<Identifier<'_>>, bool, Vec<Identifier<'_>>) {
    let version = without_build(version);
    let (release, prerelease) = version.split_once('-').unwrap_or((version, ""));
    (
        version.is_empty(),
        identifiers(release),
        prerelease.is_empty(),
        identifiers(prerelease),
    )
}

fn identifiers(text: &str) -> Vec<Identifier<'_>> {
    let identifier = |word| str::parse(word).map_or(Identifier::Word(word), Identifier::Number);
    text.split('.').map(identifier).collect()
}

/// What follows a `+` plays no part, not even in a registry's paths.
pub(super) fn without_build(version: &str) -> &str {
    version.split('+').next().unwrap_or(version)
}

/// Whether a release of Bazel meets one item of `bazel_compatibility`, such as `>=7.1.0` or `-8.0.0`.
pub(super) fn meets(release: &str, demand: &str) -> bool {
    let number = demand.trim_start_matches(['<', '>', '=', '-']);
    let release = release
        .split(|it: char| it != '.' && !it.is_ascii_digit())
        .next()
        .unwrap_or(release);
    let order = compare(release, number);
    match &demand[..demand.len() - number.len()] {
        ">" => order.is_gt(),
        ">=" => order.is_ge(),
        "<" => order.is_lt(),
        "<=" => order.is_le(),
        _ => order.is_ne(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_have_bazels_order() {
        let ascending = [
            "0.9",
            "1",
            "1.0-2",
            "1.0-10",
            "1.0-rc.1",
            "1.0",
            "1.0.0",
            "1.0.bcr.2",
            "1.0.bcr.10",
            "1.2",
            "1.10",
            "1.a",
            "",
        ];
        for pair in ascending.windows(2) {
            assert!(compare(pair[0], pair[1]).is_lt(), "{pair:?}");
        }
        assert!(compare("1.0+a", "1.0+b").is_eq());
    }

    #[test]
    fn a_release_candidate_counts_as_its_release() {
        assert!(meets("8.0.0rc2", ">=8.0.0") && meets("8.1.0", "-8.0.0"));
        assert!(!meets("8.0.0", "-8.0.0") && !meets("8.0.0", "<8.0.0"));
    }
}

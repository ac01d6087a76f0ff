//! Finds the name that another mistypes, among many names and at a cost that does not grow with
//! their number.

/// The search gives up after it has compared this many letters with the name.
const MOST_STEPS: usize = 1500;
/// Nobody types a longer name.
const LONGEST_NAME: usize = 255;

/// How many slips a name may have and still be recognised.
pub(crate) fn tolerance(name: &str) -> usize {
    (name.chars().count() / 3).clamp(1, 4)
}

/// The item that `name` most likely mistypes. `items` must be sorted by `name_of`.
pub(crate) fn nearest_in_sorted<'a, T>(
    name: &str,
    items: &'a [T],
    name_of: impl Fn(&T) -> &str,
    is_wanted: impl Fn(&T) -> bool,
) -> Option<&'a T> {
    if name.len() > LONGEST_NAME {
        return None;
    }
    let mut search = Search {
        name: name.to_ascii_lowercase().into_bytes(),
        name_of,
        is_wanted,
        prefix: Vec::new(),
        distances: (0..=name.len()).collect(),
        steps: 0,
    };
    (0..=tolerance(name)).find_map(|slips| search.within(slips, items))
}

/// Sorted names form a trie: those with one prefix lie together, and are ruled out together.
struct Search<N, W> {
    name: Vec<u8>,
    name_of: N,
    is_wanted: W,
    /// The prefix that the items being searched share, in lower case.
    prefix: Vec<u8>,
    /// The table of edit distances, with a row for each prefix of `prefix` and a column for each
    /// prefix of `name`.
    distances: Vec<usize>,
    steps: usize,
}

impl<N, W> Search<N, W> {
    /// The first of `items`, which all start with the prefix, that is at most `slips` away.
    fn within<'a, T>(&mut self, slips: usize, mut items: &'a [T]) -> Option<&'a T>
    where
        N: Fn(&T) -> &str,
        W: Fn(&T) -> bool,
    {
        let depth = self.prefix.len();
        while let Some(first) = items.first().filter(|_| self.steps < MOST_STEPS) {
            let letter_of = |item: &T| (self.name_of)(item).as_bytes().get(depth).copied();
            let letter = letter_of(first);
            let count = items.partition_point(|it| letter_of(it) == letter);
            let (alike, rest) = items.split_at(count.max(1));
            items = rest;
            let found = if let Some(letter) = letter {
                let least = self.push(letter.to_ascii_lowercase());
                let found = (least <= slips).then(|| self.within(slips, alike));
                self.pop();
                found.flatten()
            } else {
                let is_near = self.distances.last().is_some_and(|it| *it <= slips);
                (is_near && (self.is_wanted)(first)).then_some(first)
            };
            if found.is_some() {
                return found;
            }
        }
        None
    }

    /// Adds a letter to the prefix. Returns the least distance of any name that starts so.
    fn push(&mut self, letter: u8) -> usize {
        let width = self.name.len() + 1;
        let above = self.distances.len() - width;
        let mut least = self.prefix.len() + 1;
        self.distances.push(least);
        for (at, own) in self.name.iter().enumerate() {
            let replaced = self.distances[above + at] + usize::from(*own != letter);
            let added = self.distances[above + at + 1] + 1;
            let dropped = self.distances[above + width + at] + 1;
            let mut distance = replaced.min(added).min(dropped);
            if at > 0 && self.name[at - 1] == letter && self.prefix.last() == Some(own) {
                let swapped = self.distances[above - width + at - 1] + 1;
                distance = distance.min(swapped);
            }
            self.distances.push(distance);
            least = least.min(distance);
        }
        self.prefix.push(letter);
        self.steps += 1;
        least
    }

    fn pop(&mut self) {
        self.prefix.pop();
        let rows = self.prefix.len() + 1;
        self.distances.truncate(rows * (self.name.len() + 1));
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use proptest::prelude::*;

    use super::nearest_in_sorted;
    use crate::base::diagnostic::nearest;

    proptest! {
        #[test]
        fn agrees_with_trying_every_name(
            name in "[abA_]{0,9}",
            names in prop::collection::btree_set("[abA_]{0,9}", 0..40),
        ) {
            let names = Vec::from_iter(names);
            let found = nearest_in_sorted(&name, &names, |it| it, |_| true);
            prop_assert_eq!(found.cloned(), nearest(&name, &names));
        }
    }

    #[test]
    fn looks_at_few_of_many_names() {
        let names: Vec<_> = (0..100_000).map(|it| format!("target_{it:05}")).collect();
        let looks = Cell::new(0);
        let found = nearest_in_sorted(
            "atrget_77777",
            &names,
            |it| {
                looks.set(looks.get() + 1);
                it
            },
            |_| true,
        );
        assert_eq!(found.unwrap(), "target_77777");
        assert!(looks.get() < 5000, "{}", looks.get());
    }
}

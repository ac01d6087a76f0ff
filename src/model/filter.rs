//! The value of a flag such as `--test_tag_filters`.

/// Words that a target must have, and words that it must not.
#[derive(Default, PartialEq)]
pub(crate) struct Filter {
    pub(crate) wanted: Vec<String>,
    pub(crate) unwanted: Vec<String>,
}

impl Filter {
    pub(crate) fn new<'a>(words: impl IntoIterator<Item = &'a str>) -> Self {
        let mut filter = Self::default();
        for word in words {
            match word.strip_prefix('-') {
                Some(unwanted) => filter.unwanted.push(unwanted.to_owned()),
                None => filter.wanted.push(word.to_owned()),
            }
        }
        filter
    }

    /// Reads a filter of tags, in which `+x` means `x` and a bare `manual` is ignored.
    pub(crate) fn of_tags<'a>(words: impl IntoIterator<Item = &'a str>) -> Self {
        let mut filter = Self::new(words.into_iter().filter(|word| *word != "manual"));
        for wanted in filter.wanted.iter_mut().filter(|it| it.starts_with('+')) {
            wanted.remove(0);
        }
        filter
    }

    /// Returns the part of the filter that rejects a target with the words `has`, if any does. A
    /// target needs only one of the wanted words.
    pub(crate) fn rejects(&self, has: &[&str]) -> Option<String> {
        let is_present = |word: &String| has.contains(&word.as_str());
        if let Some(unwanted) = self.unwanted.iter().find(|word| is_present(word)) {
            return Some(format!("-{unwanted}"));
        }
        let is_wanted = self.wanted.is_empty() || self.wanted.iter().any(is_present);
        (!is_wanted).then(|| self.wanted.join(","))
    }
}

//! The words that differ between two texts.

use similar::{Algorithm, DiffTag, capture_diff_slices};

/// If more words than this lie between the first and the last difference, they count as one change.
const MOST_COMPARED: usize = 4000;
/// Changes with no more words than this between them read better as one.
const WIDEST_GAP: usize = 3;

/// The text that is removed at one place, and the text that is added there.
pub(super) type Replacement = [String; 2];

/// Splits a text into words. A run of letters, digits, `_` and `-` is one, and so is any other character.
fn words(text: &str) -> Vec<&str> {
    let is_in_word = |character: char| character.is_alphanumeric() || "_-".contains(character);
    let mut words = Vec::new();
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let run = rest.find(|it| !is_in_word(it)).unwrap_or(rest.len());
        let (word, after) = rest.split_at(run.max(first.len_utf8()));
        words.push(word);
        rest = after;
    }
    words
}

/// The words of both texts, without the start and the end that they share.
fn middles<'a>(old: &'a str, new: &'a str) -> [Vec<&'a str>; 2] {
    without_shared_ends(&words(old), &words(new)).map(<[_]>::to_vec)
}

pub(super) fn without_shared_ends<'a, T: PartialEq>(old: &'a [T], new: &'a [T]) -> [&'a [T]; 2] {
    let is_same = |(old, new): &(&T, &T)| old == new;
    let head = old.iter().zip(new).take_while(is_same).count();
    let from_the_end = old[head..].iter().rev().zip(new[head..].iter().rev());
    let tail = from_the_end.take_while(is_same).count();
    [old, new].map(|items| &items[head..items.len() - tail])
}

/// One replacement that spans from the first word that differs to the last.
pub(super) fn outer_replacement(old: &str, new: &str) -> Replacement {
    middles(old, new).map(|words| words.concat())
}

pub(super) fn replacements(old: &str, new: &str) -> Vec<Replacement> {
    let [old, new] = middles(old, new);
    if old.len() + new.len() > MOST_COMPARED {
        return vec![[old.concat(), new.concat()]];
    }
    let steps = capture_diff_slices(Algorithm::Myers, &old, &new);
    let runs =
        steps.split(|step| step.tag() == DiffTag::Equal && step.old_range().len() > WIDEST_GAP);
    let mut replacements = Vec::new();
    for run in runs {
        let [mut removed, mut added] = Replacement::default();
        for step in run {
            removed += &old[step.old_range()].concat();
            added += &new[step.new_range()].concat();
        }
        if removed != added {
            replacements.push([removed, added]);
        }
    }
    replacements
}

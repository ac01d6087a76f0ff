//! Words an edit more generally, so that several targets can share it. For example, `"a_test.py"`
//! in the target `a_test` may also read `"{name}.py"`.

use super::edits::{Edit, WITHIN_A_STRING};
use super::words::outer_replacement;
use crate::base::label::Label;

/// A word that occurs more often than this is replaced everywhere or nowhere.
const MOST_OCCURRENCES: usize = 3;

/// The wordings of an edit to the target `label`, the literal one first.
pub(super) fn wordings(edit: Edit, label: &Label) -> Vec<Edit> {
    let mut wordings = vec![edit];
    wordings.extend(changed_words(&wordings[0]));
    let package = label.package();
    let name = label.name();
    let mut generalise = |spellings: &[(&str, &str)]| {
        for index in 0..wordings.len() {
            for (word, marker) in spellings.iter().filter(|(word, _)| !word.is_empty()) {
                for wording in with_marker(&wordings[index], word, marker) {
                    if !wordings.contains(&wording) {
                        wordings.push(wording);
                    }
                }
            }
        }
    };
    generalise(&[
        (package, "{package}"),
        (&package.replace('/', "."), "{dotted.package}"),
        (&package.replace('/', "_"), "{flat_package}"),
    ]);
    generalise(&[(name, "{name}")]);
    // A macro's `name` is most often what is left of its target's without a suffix or a prefix.
    let cuts = name.match_indices(|character: char| character.is_ascii_punctuation());
    let parts = cuts.flat_map(|(at, _)| [&name[..at], &name[at + 1..]]);
    let mut parts: Vec<_> = parts.chain([name]).collect();
    parts.sort_by_key(|part| std::cmp::Reverse(part.len()));
    for index in 0..wordings.len() {
        let wording = &wordings[index];
        let occurs = |part: &&&str| texts(wording).any(|text| text.contains(**part));
        if let Some(part) = parts.iter().filter(|part| !part.is_empty()).find(occurs) {
            wordings.extend(with_marker(wording, part, "{part of name}"));
        }
    }
    wordings
}

fn texts(edit: &Edit) -> impl Iterator<Item = &String> {
    edit.removed.iter().chain(&edit.added)
}

/// The variants of `edit` in which `marker` replaces `word`: everywhere, wherever it is a whole word,
/// and at each single place.
fn with_marker(edit: &Edit, word: &str, marker: &str) -> Vec<Edit> {
    let counts = texts(edit).map(|text| text.matches(word).count());
    let occurrences = counts.max().unwrap_or(0);
    if occurrences == 0 {
        return Vec::new();
    }
    let replace = |is_chosen: &dyn Fn(&str, usize, usize) -> bool| {
        let sides = [&edit.removed, &edit.added].map(|text| {
            let text = text.as_ref()?;
            let mut out = String::new();
            let mut end = 0;
            for (number, (at, _)) in text.match_indices(word).enumerate() {
                if is_chosen(text, number, at) {
                    out.extend([&text[end..at], marker]);
                    end = at + word.len();
                }
            }
            Some(out + &text[end..])
        });
        Edit::new(&edit.place, sides)
    };
    let mut edits = vec![replace(&|_, _, _| true)];
    if occurrences > 1 {
        edits.push(replace(&|text, _, at| {
            !text[..at].ends_with(char::is_alphanumeric)
                && !text[at + word.len()..].starts_with(char::is_alphanumeric)
        }));
    }
    if (2..=MOST_OCCURRENCES).contains(&occurrences) {
        edits.extend((0..occurrences).map(|chosen| replace(&|_, number, _| number == chosen)));
    }
    edits
}

/// Shortens an edit of a string to the words that differ, by dropping the shared start and end.
fn changed_words(edit: &Edit) -> Option<Edit> {
    fn inside(text: Option<&str>) -> Option<&str> {
        text?.strip_prefix('"')?.strip_suffix('"')
    }
    let old = inside(edit.removed.as_deref())?;
    let new = inside(edit.added.as_deref())?;
    let replacement = outer_replacement(old, new);
    let is_shorter = replacement[0].len() < old.len() && !edit.place.ends_with(WITHIN_A_STRING);
    let sides = replacement.map(|rest| (!rest.is_empty()).then(|| format!("\"{rest}\"")));
    is_shorter.then(|| Edit::new(&format!("{}{WITHIN_A_STRING}", edit.place), sides))
}

//! The snapshot file that lies beside a test file, in the format that docs/test.md describes.

use std::collections::BTreeMap;
use std::fmt;

use indexmap::IndexMap;

use crate::base::diagnostic::{Diagnostic, Location, Result};
use crate::base::files::text_of;

const HEADER: &str = "# bzlgen snapshots, format ";
const FORMAT: &str = "1";
const INDENT: &str = "  ";
/// Starts a line that is written as a JSON string, because git or an editor might change it
/// otherwise.
const QUOTED: &str = "! ";

/// A case, and which of its snapshots is meant, from 1.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Key {
    pub(super) case: String,
    pub(super) number: usize,
}

pub(crate) type Snapshots = BTreeMap<Key, String>;

impl Key {
    fn parse(heading: &str) -> Option<Self> {
        let inside = heading.strip_prefix('[')?.strip_suffix(']')?;
        let (case, number) = inside.split_once(' ').unwrap_or((inside, "1"));
        Some(Self {
            case: case.to_owned(),
            number: number.parse().ok().filter(|number| *number > 0)?,
        })
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.number == 1 {
            write!(f, "[{}]", self.case)
        } else {
            write!(f, "[{} {}]", self.case, self.number)
        }
    }
}

pub(crate) fn write(snapshots: &Snapshots) -> String {
    let mut out = format!("{HEADER}{FORMAT}\n");
    for (key, text) in snapshots {
        out += &format!("\n{key}\n");
        let lines: Vec<_> = text.split('\n').collect();
        for (index, line) in lines.iter().enumerate() {
            let is_outer_blank = line.is_empty() && (index == 0 || index == lines.len() - 1);
            if is_outer_blank
                || line.ends_with(char::is_whitespace)
                || line.contains(char::is_control)
            {
                out += &format!("{QUOTED}{}", serde_json::Value::from(*line));
            } else if !line.is_empty() {
                out.extend([INDENT, line]);
            }
            out.push('\n');
        }
    }
    out
}

/// Reads `text`, the contents of the file `name`.
pub(crate) fn read(name: &str, text: &str) -> Result<Snapshots> {
    let text = &*text_of(text.as_bytes());
    let fault = |line: &str, problem: &str| {
        let start = line.as_ptr().addr() - text.as_ptr().addr();
        Diagnostic::error(problem).at(Location::new(name, text, start..start + line.len()))
    };
    let damage = |line, problem: &str| {
        fault(line, problem).help("mend the file, or delete it and update the snapshots")
    };
    let mut lines = text
        .lines()
        .map(str::trim_end)
        .skip_while(|it| it.is_empty());
    let header = lines.next().unwrap_or(text);
    match header.strip_prefix(HEADER) {
        Some(FORMAT) => {}
        Some(other) if other.parse::<u32>().is_ok() => {
            let problem = format!(
                "these snapshots are in format {other}, and this bzlgen reads format {FORMAT}"
            );
            return Err(fault(header, &problem).help("use a newer bzlgen"));
        }
        _ => {
            let problem = format!("a snapshot file must start with the line `{HEADER}{FORMAT}`");
            return Err(damage(header, &problem));
        }
    }
    let mut bodies = IndexMap::<Key, Vec<String>>::new();
    let mut blanks = 0;
    for line in lines {
        if line.is_empty() {
            blanks += 1;
            continue;
        }
        let blanks = std::mem::take(&mut blanks);
        if let Some(key) = Key::parse(line) {
            if bodies.insert(key, Vec::new()).is_some() {
                return Err(damage(line, "this snapshot is in the file twice"));
            }
            continue;
        }
        let quoted = || serde_json::from_str(line.strip_prefix(QUOTED)?).ok();
        let content = line.strip_prefix(INDENT).map(str::to_owned).or_else(quoted);
        let (Some(content), Some((_, body))) = (content, bodies.last_mut()) else {
            let problem = if line.starts_with("<<<<<<<") {
                "the snapshot file has a merge conflict"
            } else {
                "expected `[test_name]`, or an indented line below one"
            };
            return Err(damage(line, problem));
        };
        if !body.is_empty() {
            body.resize(body.len() + blanks, String::new());
        }
        body.push(content);
    }
    let snapshots = bodies.into_iter().map(|(key, body)| (key, body.join("\n")));
    Ok(snapshots.collect())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Text made of what the format gives a meaning to, and of anything else.
    const TEXT: &str =
        "(?s)(\n|\r|  | |\t|! |\"|\\\\|\\[test_a( 2)?\\]|<<<<<<<|\u{feff}|\u{a0}|\u{2028}|.){0,16}";

    fn snapshots() -> impl Strategy<Value = Snapshots> {
        let key = ("test_[a-c]{0,2}", 1..12_usize).prop_map(|(case, number)| Key { case, number });
        prop::collection::btree_map(key, TEXT, 0..4)
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn any_text_comes_back_however_the_file_is_saved(snapshots in snapshots()) {
            let text = write(&snapshots);
            let padded = text.replace('\n', " \n");
            for saved in [&text, &text.replace('\n', "\r\n"), &format!("\u{feff}{text}\n"), &padded, text.trim_end()] {
                prop_assert_eq!(&read("f", saved).unwrap(), &snapshots);
            }
        }

        #[test]
        fn a_damaged_file_is_refused_with_a_place_or_read_consistently(
            snapshots in snapshots(), damage in TEXT, at: prop::sample::Index,
        ) {
            let mut text = write(&snapshots);
            text.insert_str(text.floor_char_boundary(at.index(text.len() + 1)), &damage);
            match read("f", &text) {
                Ok(found) => prop_assert_eq!(read("f", &write(&found)).unwrap(), found),
                Err(error) => prop_assert!(error.location().is_some()),
            }
        }
    }
}

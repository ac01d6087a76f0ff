//! Splits rc files into words as Bazel's client does, and follows their imports.

use std::sync::Arc;

use super::{Bazelrc, File, Line, Word};
use crate::base::diagnostic::Result;
use crate::base::label::join;
use crate::base::version::Version;

/// The limit on imports. It also ends a cycle that spells a file differently each time, as with
/// `../`.
const MOST_IMPORTS: usize = 200;

impl Bazelrc {
    /// Reads those of `files` that exist. `read` is given a path that is absolute or starts from
    /// the workspace's root. A relative import starts from `folder`, where Bazel is started.
    /// `version` is Bazel's, such as `7.4`; a part that is left out counts as the newest.
    ///
    /// Reading goes on past a faulty line, so that all files are known. `resolve` reports the fault.
    pub(crate) fn read(
        files: &[&str],
        folder: &str,
        version: &str,
        read: &dyn Fn(&str) -> Option<String>,
    ) -> Self {
        let mut reader = Reader {
            read,
            folder,
            version,
            open: Vec::new(),
            rc: Self {
                files: files.iter().map(|name| (*name).to_owned()).collect(),
                ..Self::default()
            },
        };
        for name in files {
            if let Some(text) = read(name) {
                reader.file(name, text);
            }
        }
        reader.rc
    }
}

struct Reader<'a> {
    read: &'a dyn Fn(&str) -> Option<String>,
    folder: &'a str,
    version: &'a str,
    open: Vec<String>,
    rc: Bazelrc,
}

impl Reader<'_> {
    fn file(&mut self, name: &str, text: String) {
        self.open.push(name.to_owned());
        let name = name.to_owned();
        for words in split(&Arc::new(File { name, text })) {
            if let Some((first, rest)) = words.split_first()
                && let Err(fault) = self.line(first, rest)
            {
                self.rc.fault.get_or_insert(fault);
            }
        }
        self.open.pop();
    }

    fn line(&mut self, first: &Word, rest: &[Word]) -> Result<()> {
        match (first.text.as_str(), rest) {
            ("import", [path]) => self.import(path, true)?,
            ("try-import", [path]) => self.import(path, false)?,
            ("try-import-if-bazel-version", [condition, path]) => {
                if self.meets(condition)? {
                    self.import(path, false)?;
                }
            }
            (keyword @ ("import" | "try-import" | "try-import-if-bazel-version"), _) => {
                let wanted = match keyword {
                    "import" | "try-import" => "one path",
                    _ => "a condition and one path",
                };
                let error = first.error(format!("`{keyword}` takes {wanted}"));
                return Err(error.help("put a path with spaces in quotes"));
            }
            (heading, _) => self.rc.lines.push(Line {
                heading: heading.to_owned(),
                words: rest.to_vec(),
            }),
        }
        Ok(())
    }

    fn import(&mut self, path: &Word, is_required: bool) -> Result<()> {
        let name = &match path.text.strip_prefix("%workspace%/") {
            Some(inside) => inside.to_owned(),
            None if camino::Utf8Path::new(&path.text).has_root() => path.text.clone(),
            None => join(self.folder, &path.text),
        };
        if self.open.iter().any(|open| open == name) {
            let chain = self.open.join(" -> ");
            return Err(path.error(format!("`{name}` imports itself: {chain} -> {name}")));
        }
        if self.rc.files.len() >= MOST_IMPORTS {
            let message =
                format!("more than {MOST_IMPORTS} imports; do some files import each other?");
            return Err(path.error(message));
        }
        self.rc.files.push(name.to_owned());
        match (self.read)(name) {
            Some(text) => self.file(name, text),
            None if is_required => {
                return Err(path.error(format!("cannot read the imported file `{name}`")));
            }
            None => {}
        }
        Ok(())
    }

    /// Decides a condition such as `>=8.1.0` or `~9`.
    fn meets(&mut self, condition: &Word) -> Result<bool> {
        let numbers = |text: &str| -> Option<Vec<u32>> {
            let release = text.split('-').next()?;
            release.split('.').map(|it| it.parse().ok()).collect()
        };
        let invalid = || condition.error("expected a version condition such as `>=8.1.0`");
        let text = &condition.text;
        let (operator, wanted) = text.split_at(text.find(char::is_numeric).unwrap_or(0));
        let mut wanted = numbers(wanted).ok_or_else(invalid)?;
        let mut actual = numbers(self.version).unwrap_or_default();
        actual.resize(3, u32::MAX);
        let is_same_series = actual.starts_with(&wanted[..wanted.len().min(2)]);
        wanted.resize(3, 0);
        let compared = Version::new(wanted[0], wanted[1], wanted[2]);
        self.rc.compared_versions.push(compared);
        let order = actual.cmp(&wanted);
        Ok(match operator {
            "<" => order.is_lt(),
            "<=" => order.is_le(),
            ">" => order.is_gt(),
            ">=" => order.is_ge(),
            "==" => order.is_eq(),
            "!=" => order.is_ne(),
            "~" => is_same_series && order.is_ge(),
            _ => return Err(invalid()),
        })
    }
}

/// Splits a file into the words of each line. A backslash joins lines even in a comment, and a
/// quote need not be closed.
fn split(file: &Arc<File>) -> Vec<Vec<Word>> {
    let mut lines = vec![Vec::new()];
    let mut characters = file.text.char_indices();
    while let Some((at, character)) = characters.next() {
        let rest = characters.as_str();
        if character == '\\' && (rest.starts_with('\n') || rest.starts_with("\r\n")) {
            characters.find(|&(_, skipped)| skipped == '\n');
        } else if character == '\n' {
            lines.push(Vec::new());
        } else if let Some(line) = lines.last_mut() {
            line.push((at, character));
        }
    }
    lines.iter().map(|line| words(file, line)).collect()
}

fn words(file: &Arc<File>, line: &[(usize, char)]) -> Vec<Word> {
    let last = line.iter().rposition(|(_, it)| !it.is_ascii_whitespace());
    let length = last.map_or(0, |last| last + 1);
    let mut characters = line[..length].iter().copied().peekable();
    let mut words = Vec::new();
    while let Some(&(start, _)) = characters.peek() {
        let mut text = String::new();
        let mut end = start;
        let mut quote = None;
        while let Some((at, character)) = characters.next() {
            match (character, quote) {
                ('\\', _) => text.extend(characters.next().map(|(_, escaped)| escaped)),
                (_, Some(open)) if character == open => quote = None,
                ('\'' | '"', None) => quote = Some(character),
                ('#', None) => {
                    characters.by_ref().for_each(drop);
                    break;
                }
                (_, None) if character.is_ascii_whitespace() => break,
                _ => text.push(character),
            }
            end = at + character.len_utf8();
        }
        if !text.is_empty() {
            words.push(Word {
                text,
                source: Some((Arc::clone(file), start..end)),
            });
        }
    }
    words
}

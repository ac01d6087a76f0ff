//! Reading and atomically replacing the files of users.

use std::fs;
use std::io::{self, Write};

use camino::Utf8Path;

use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::paths::Slashed;
use crate::base::system;

pub(crate) fn read_text(path: &Utf8Path) -> Result<String> {
    let text = fs::read_to_string(path)
        .map_err(|error| Diagnostic::error(format!("cannot read `{path}`: {error}")))?;
    Ok(text_of(text.as_bytes()))
}

/// The text in a file's bytes, without the byte-order mark that some editors put first.
pub(crate) fn text_of(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)).into_owned()
}

/// Replaces a file atomically. A file that already has these contents is not touched.
pub(crate) fn replace(path: &Utf8Path, contents: &str) -> Result<()> {
    write_and_rename(path, contents).map_err(|error| cannot_write(path, &error))
}

/// Creates a file atomically, with its parent folders. It is an error if the file exists.
pub(crate) fn create(path: &Utf8Path, contents: &str) -> Result<()> {
    let write = || {
        let folder = path.parent().unwrap_or(path);
        fs::create_dir_all(folder)?;
        temporary_file(folder, contents)?.persist_noclobber(path)?;
        Ok(())
    };
    write().map_err(|error| cannot_write(path, &error))
}

pub(crate) fn cannot_write(path: &Utf8Path, error: &io::Error) -> Diagnostic {
    Diagnostic::error(format!("cannot write `{path}`: {}", error.kind()))
}

fn temporary_file(folder: &Utf8Path, contents: &str) -> io::Result<tempfile::NamedTempFile> {
    let mut builder = tempfile::Builder::new();
    system::give_usual_permissions(&mut builder);
    let mut file = builder.prefix(".bzlgen-").tempfile_in(folder)?;
    file.write_all(contents.as_bytes())?;
    Ok(file)
}

pub(crate) fn write_and_rename(path: &Utf8Path, contents: &str) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    // Renaming over a device such as /dev/stdout would remove it.
    if existing.as_ref().is_some_and(|file| !file.is_file()) {
        return fs::write(path, contents);
    }
    if fs::read(path).is_ok_and(|old| old == contents.as_bytes()) {
        return Ok(());
    }
    let target = path.real().unwrap_or_else(|_| path.to_owned());
    let file = temporary_file(target.parent().unwrap_or(&target), contents)?;
    if let Some(old) = existing {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.persist(&target)?;
    Ok(())
}

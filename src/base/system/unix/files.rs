//! Paths, modes, links and locks.

use std::ffi::OsStr;
use std::fs::{File, Metadata, Permissions};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use camino::{Utf8Path, Utf8PathBuf};

/// How git ends the lines of a text file, unless it is told otherwise.
pub(crate) const LINE_END: &str = "\n";

/// Spells a path with `/`, which it is already.
pub(crate) fn with_slashes(path: Utf8PathBuf) -> Utf8PathBuf {
    path
}

/// The path that git means by these bytes.
pub(crate) fn path_from_git(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

/// The bytes that git stores for a path.
pub(crate) fn path_for_git(path: &Path) -> Vec<u8> {
    path.as_os_str().as_bytes().to_vec()
}

/// Whether a file is marked as a program, or `None` on a system that has no such mark.
#[expect(clippy::unnecessary_wraps, reason = "Windows has no answer")]
pub(crate) fn executable_bit(about: &Metadata) -> Option<bool> {
    Some(about.permissions().mode() & 0o100 != 0)
}

/// Creates a file that must not exist yet.
pub(crate) fn create_new(path: &Utf8Path, is_executable: bool) -> io::Result<File> {
    let mode = if is_executable { 0o755 } else { 0o644 };
    (File::options().write(true).create_new(true).mode(mode)).open(path)
}

/// Makes a temporary file as readable as any other new file, since it is going to be kept.
pub(crate) fn give_usual_permissions(builder: &mut tempfile::Builder) {
    builder.permissions(Permissions::from_mode(0o666));
}

pub(crate) fn symlink(target: &Utf8Path, link: &Utf8Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

/// When a path, or what it links to, was last written, replaced or moved. Unlike the time of the
/// last write, no program can set this one back.
pub(crate) fn last_change(path: &Utf8Path) -> io::Result<SystemTime> {
    let changed = |about: Metadata| {
        let nanoseconds = about.ctime_nsec().try_into().unwrap_or(0);
        SystemTime::UNIX_EPOCH + Duration::new(about.ctime().unsigned_abs(), nanoseconds)
    };
    Ok(changed(path.symlink_metadata()?).max(changed(path.metadata()?)))
}

/// The file to lock in order to have a folder to oneself, which here is the folder itself.
pub(crate) fn open_to_lock(folder: &Utf8Path) -> io::Result<File> {
    File::open(folder)
}

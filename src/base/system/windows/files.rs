//! Paths, modes, links and locks.

use std::fs::{File, Metadata};
use std::os::windows::fs::{OpenOptionsExt, symlink_dir, symlink_file};
use std::os::windows::io::AsRawHandle;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{env, io};

use camino::{Utf8Path, Utf8PathBuf};
use windows_sys::Win32::Foundation::ERROR_PRIVILEGE_NOT_HELD;
use windows_sys::Win32::Storage::FileSystem::{
    FILE_BASIC_INFO, FILE_FLAG_BACKUP_SEMANTICS, FILE_FLAG_OPEN_REPARSE_POINT,
    FILE_READ_ATTRIBUTES, FileBasicInfo, GetFileInformationByHandleEx,
};

use crate::base::paths::{Slashed, as_text};

/// Windows counts time from 1601, in ticks of 100 ns.
const FROM_1601_TO_1970: Duration = Duration::from_hours(369 * 365 * 24 + 89 * 24);

pub(super) fn duration_of(ticks: u64) -> Duration {
    Duration::from_nanos_u128(u128::from(ticks) * 100)
}

/// How git ends the lines of a text file, unless it is told otherwise.
pub(crate) const LINE_END: &str = "\r\n";

/// Spells a path as Bazel does: `\\?\c:\a\b` becomes `C:/a/b`. The standard library puts the
/// prefix back where a path is too long without it.
#[expect(clippy::needless_pass_by_value, reason = "Unix returns the same path")]
pub(crate) fn with_slashes(path: Utf8PathBuf) -> Utf8PathBuf {
    let text = path.as_str().replace('\\', "/");
    let mut text = match (text.strip_prefix("//?/UNC/"), text.strip_prefix("//?/")) {
        (Some(share), _) => format!("//{share}"),
        (None, Some(from_drive)) => from_drive.to_owned(),
        (None, None) => text,
    };
    if text.get(1..3) == Some(":/") {
        text[..1].make_ascii_uppercase();
    }
    text.into()
}

/// The path that git means by these bytes, which on Windows are UTF-8.
pub(crate) fn path_from_git(bytes: &[u8]) -> PathBuf {
    String::from_utf8_lossy(bytes).into_owned().into()
}

/// The bytes that git stores for a path.
pub(crate) fn path_for_git(path: &Path) -> Vec<u8> {
    as_text(path).into_string().into_bytes()
}

/// Whether a file is marked as a program, or `None` on a system that has no such mark.
pub(crate) fn executable_bit(_: &Metadata) -> Option<bool> {
    None
}

/// Creates a file that must not exist yet.
pub(crate) fn create_new(path: &Utf8Path, _is_executable: bool) -> io::Result<File> {
    File::create_new(path)
}

/// A temporary file inherits its folder's permissions like any other, so this does nothing.
pub(crate) fn give_usual_permissions(_: &mut tempfile::Builder) {}

pub(crate) fn symlink(target: &Utf8Path, link: &Utf8Path) -> io::Result<()> {
    // Windows stores the target as it is given, and then cannot follow one with `/`.
    let stored = target.as_str().replace('/', "\\");
    let made = if link.folder().child(target).is_dir() {
        symlink_dir(stored, link)
    } else {
        symlink_file(stored, link)
    };
    made.map_err(|error| match error.raw_os_error().map(i32::cast_unsigned) {
        Some(ERROR_PRIVILEGE_NOT_HELD) => {
            io::Error::other("Windows allows symbolic links only in Developer Mode; turn that on")
        }
        _ => error,
    })
}

/// When a path, or what it links to, was last written, replaced or moved. Unlike the time of the
/// last write, copying or unpacking a file does not carry this one over.
pub(crate) fn last_change(path: &Utf8Path) -> io::Result<SystemTime> {
    let changed = |flags| {
        let file = File::options()
            .access_mode(FILE_READ_ATTRIBUTES)
            .custom_flags(FILE_FLAG_BACKUP_SEMANTICS | flags)
            .open(path)?;
        let mut about = FILE_BASIC_INFO::default();
        let size = u32::try_from(size_of_val(&about)).map_err(io::Error::other)?;
        let place = (&raw mut about).cast();
        // SAFETY: the handle is open, and the call writes no more than `size` bytes.
        if unsafe { GetFileInformationByHandleEx(file.as_raw_handle(), FileBasicInfo, place, size) }
            == 0
        {
            return Err(io::Error::last_os_error());
        }
        // A file system that keeps no such time, such as FAT, gives zero.
        let since_1601 = duration_of(about.ChangeTime.unsigned_abs());
        let since_1970 = since_1601.checked_sub(FROM_1601_TO_1970);
        Ok(SystemTime::UNIX_EPOCH + since_1970.ok_or(io::ErrorKind::Unsupported)?)
    };
    Ok(changed(FILE_FLAG_OPEN_REPARSE_POINT)?.max(changed(0)?))
}

/// The file to lock in order to have a folder to oneself. Windows locks no folders, so it is a
/// temporary file that is named after the folder.
pub(crate) fn open_to_lock(folder: &Utf8Path) -> io::Result<File> {
    let name = format!("bzlgen-{:x}.lock", md5::compute(folder.as_str()));
    File::create(env::temp_dir().join(name))
}

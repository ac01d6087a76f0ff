//! Unpacks the archives that Bazel does.

use std::io::{self, BufReader, Read, Seek};

use camino::{Utf8Path, Utf8PathBuf};
use rustc_hash::FxHashMap;
use tar::EntryType;

use super::Folder;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::limits::{Limits, exceeded};
use crate::base::paths::{Slashed, normalised};

const LONGEST_LINK: u64 = 4096;
/// A tar file's headers, such as long names, may take this much before each entry.
const MOST_HEADER_BYTES: u64 = 4 << 20;

#[derive(Clone, Copy)]
enum Container {
    Zip,
    Tar,
    Ar,
    /// The archive is one compressed file.
    None,
}

/// Each ending of a file's name, with the container and the compression. The first match counts.
const FORMATS: [(&str, Container, &str); 21] = [
    (".zip", Container::Zip, ""),
    (".jar", Container::Zip, ""),
    (".war", Container::Zip, ""),
    (".aar", Container::Zip, ""),
    (".nupkg", Container::Zip, ""),
    (".whl", Container::Zip, ""),
    (".tar", Container::Tar, ""),
    (".tar.gz", Container::Tar, "gz"),
    (".tgz", Container::Tar, "gz"),
    (".tar.xz", Container::Tar, "xz"),
    (".txz", Container::Tar, "xz"),
    (".tar.zst", Container::Tar, "zst"),
    (".tzst", Container::Tar, "zst"),
    (".tar.bz2", Container::Tar, "bz2"),
    (".tbz", Container::Tar, "bz2"),
    (".ar", Container::Ar, ""),
    (".deb", Container::Ar, ""),
    (".gz", Container::None, "gz"),
    (".xz", Container::None, "xz"),
    (".zst", Container::None, "zst"),
    (".bz2", Container::None, "bz2"),
];

/// Where and how to unpack one archive.
pub(crate) struct Unpacking<'a> {
    /// The archive's file name, whose ending gives the format.
    pub(crate) name: &'a str,
    pub(crate) destination: &'a Utf8Path,
    /// Only the entries below this folder are unpacked, and without it.
    pub(crate) strip_prefix: &'a str,
    /// This many further folders are taken off each entry, whatever their names.
    pub(crate) strip_components: usize,
    /// New names for some entries, which apply before the prefix is stripped.
    pub(crate) renames: FxHashMap<String, String>,
    pub(crate) limits: &'a Limits,
}

/// The name that says an archive's format: that in its address, with `kind` after it if one is given.
pub(crate) fn name_of(url: &str, kind: &str) -> String {
    let path = url.split(['?', '#']).next().unwrap_or(url);
    let name = path.rsplit('/').next().unwrap_or(path);
    if kind.is_empty() || name.ends_with(&format!(".{kind}")) {
        name.to_owned()
    } else {
        format!("{name}.{kind}")
    }
}

pub(crate) fn unpack(source: impl Read + Seek, how: &Unpacking, folder: &mut Folder) -> Result<()> {
    let name = how.name;
    let Some((ending, container, compression)) = FORMATS.iter().find(|it| name.ends_with(it.0))
    else {
        let error = Diagnostic::error(format!(
            "cannot unpack `{name}`: its name ends in no known format"
        ));
        return Err(error.help("name the format with `type`, such as \"tar.gz\" or \"zip\""));
    };
    let mut writer = Writer {
        how,
        folder,
        entries: 0,
        bytes: 0,
        first_folder: None,
        has_prefix: false,
    };
    let source = BufReader::with_capacity(1 << 16, source);
    let outcome = match container {
        Container::Zip => writer.zip(source),
        Container::Ar => writer.ar(source),
        Container::Tar => decompressed(source, compression).and_then(|it| writer.tar(it)),
        Container::None => {
            let name = name.trim_end_matches(ending);
            decompressed(source, compression).and_then(|it| writer.file(name, None, it, false))
        }
    };
    outcome
        .and_then(|()| writer.check_prefix())
        .map_err(|error| error.context(format_args!("cannot unpack `{name}`")))
}

fn decompressed<'a>(
    source: BufReader<impl Read + 'a>,
    compression: &str,
) -> Result<Box<dyn Read + 'a>> {
    Ok(match compression {
        "gz" => Box::new(flate2::bufread::MultiGzDecoder::new(source)),
        "xz" => Box::new(lzma_rust2::XzReader::new(source, true)),
        "bz2" => Box::new(bzip2::bufread::MultiBzDecoder::new(source)),
        "zst" => Box::new(ruzstd::decoding::StreamingDecoder::new(source).map_err(damaged)?),
        _ => Box::new(source),
    })
}

fn damaged(error: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(format!("the archive is damaged ({error})"))
}

struct Writer<'a> {
    how: &'a Unpacking<'a>,
    folder: &'a mut Folder,
    entries: u64,
    bytes: u64,
    /// The top folder of the first entry, which is the likely prefix if the given one is wrong.
    first_folder: Option<String>,
    has_prefix: bool,
}

impl Writer<'_> {
    fn zip(&mut self, source: impl Read + Seek) -> Result<()> {
        let mut archive = zip::ZipArchive::new(source).map_err(damaged)?;
        let bytes = archive
            .decompressed_size()
            .unwrap_or(0)
            .try_into()
            .unwrap_or(u64::MAX);
        self.check_limits(archive.len() as u64, bytes)?;
        for index in 0..archive.len() {
            let entry = archive.by_index(index).map_err(damaged)?;
            let name = entry.name().map_err(damaged)?.into_owned();
            if entry.is_dir() {
                self.folder(&name)?;
            } else if entry.is_symlink() {
                self.link(
                    &name,
                    &io::read_to_string(entry.take(LONGEST_LINK)).map_err(damaged)?,
                )?;
            } else {
                let is_executable = entry.unix_mode().is_none_or(|mode| mode & 0o100 != 0);
                self.file(&name, Some(entry.size()), entry, is_executable)?;
            }
        }
        Ok(())
    }

    fn tar(&mut self, source: impl Read) -> Result<()> {
        // The tar crate holds a long name in memory, so each entry gets only the bytes that it declares.
        let allowance = std::cell::Cell::new(MOST_HEADER_BYTES);
        let mut archive = tar::Archive::new(Rationed {
            source,
            allowance: &allowance,
        });
        for entry in archive.entries().map_err(damaged)? {
            let entry = entry.map_err(damaged)?;
            allowance.set(entry.size().saturating_add(MOST_HEADER_BYTES));
            let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
            let target =
                String::from_utf8_lossy(&entry.link_name_bytes().unwrap_or_default()).into_owned();
            match entry.header().entry_type() {
                EntryType::Directory => self.folder(&name)?,
                EntryType::Regular if name.ends_with('/') => self.folder(&name)?,
                EntryType::Symlink => self.link(&name, &target)?,
                EntryType::Link => self.copy(&name, &target)?,
                EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
                    let is_executable = entry.header().mode().is_ok_and(|mode| mode & 0o100 != 0);
                    self.file(&name, Some(entry.size()), entry, is_executable)?;
                }
                _ => self.count(entry.size())?,
            }
        }
        Ok(())
    }

    fn ar(&mut self, source: impl Read) -> Result<()> {
        let mut archive = ar::Archive::new(source);
        while let Some(entry) = archive.next_entry() {
            let entry = entry.map_err(damaged)?;
            let name = String::from_utf8_lossy(entry.header().identifier()).into_owned();
            self.file(&name, Some(entry.header().size()), entry, false)?;
        }
        Ok(())
    }

    fn check_limits(&self, entries: u64, bytes: u64) -> Result<()> {
        let Limits {
            archive_entries,
            archive_mib,
            ..
        } = *self.how.limits;
        if entries > archive_entries {
            return Err(exceeded(
                "it has too many entries",
                "archive_entries",
                archive_entries,
            ));
        }
        if bytes > archive_mib.saturating_mul(1 << 20) {
            return Err(exceeded(
                "its files are too large",
                "archive_mib",
                archive_mib,
            ));
        }
        Ok(())
    }

    /// Counts one more entry against the limits.
    fn count(&mut self, bytes: u64) -> Result<()> {
        self.entries += 1;
        self.bytes = self.bytes.saturating_add(bytes);
        self.check_limits(self.entries, self.bytes)
    }

    /// Where an entry goes, unless it lies outside the prefix.
    fn place(&mut self, name: &str) -> Result<Option<Utf8PathBuf>> {
        let renamed = self.how.renames.get(name).map_or(name, String::as_str);
        let path = normalised(renamed.trim_start_matches('/'));
        if path.starts_with("..") {
            return Err(Diagnostic::error(format!(
                "the entry `{name}` lies outside the archive's folder"
            )));
        }
        if self.first_folder.is_none() {
            self.first_folder = path.iter().next().map(str::to_owned);
        }
        let inside = path.strip_prefix(normalised(self.how.strip_prefix)).ok();
        self.has_prefix |= inside.is_some();
        let inside = inside.map(|it| {
            it.iter()
                .skip(self.how.strip_components)
                .collect::<Utf8PathBuf>()
        });
        Ok(inside
            .filter(|it| *it != "")
            .map(|it| self.how.destination.child(it)))
    }

    fn folder(&mut self, name: &str) -> Result<()> {
        self.count(0)?;
        match self.place(name)? {
            Some(path) => self.folder.make_folder(&path).map(drop),
            None => Ok(()),
        }
    }

    /// Writes a file of the size that the archive declares, if it declares one.
    fn file(
        &mut self,
        name: &str,
        size: Option<u64>,
        contents: impl Read,
        is_executable: bool,
    ) -> Result<()> {
        self.count(size.unwrap_or(0))?;
        let Some(path) = self.place(name)? else {
            return Ok(());
        };
        let most = size
            .unwrap_or(self.how.limits.archive_mib.saturating_mul(1 << 20))
            .saturating_add(1);
        let mut contents = contents.take(most);
        self.folder.write(&path, &mut contents, is_executable)?;
        let written = most - contents.limit();
        match size {
            Some(size) if size != written => {
                Err(damaged(format_args!("`{name}` has the wrong size")))
            }
            _ => self.check_limits(0, written),
        }
    }

    fn link(&mut self, name: &str, target: &str) -> Result<()> {
        self.count(0)?;
        let Some(path) = self.place(name)? else {
            return Ok(());
        };
        // A link to an entry outside the prefix would lead nowhere.
        let in_archive = normalised(Utf8Path::new(name).folder().child(target));
        if in_archive.is_relative()
            && !in_archive.starts_with("..")
            && !in_archive.starts_with(normalised(self.how.strip_prefix))
        {
            return Ok(());
        }
        // As in Bazel, an absolute target starts at the folder that the archive is unpacked into.
        let target = match target.strip_prefix('/') {
            Some(rest) => self.how.destination.child(rest),
            None => target.into(),
        };
        let parent = self.folder.follow(path.parent().unwrap_or(&path))?;
        if !normalised(parent.child(&target)).starts_with(&self.folder.root) {
            return Err(Diagnostic::error(format!(
                "the link `{name}` leads outside the repository"
            )));
        }
        self.folder.link(&path, &target).map(drop)
    }

    /// A hard link becomes a copy, so that a patch to one name leaves the other alone.
    fn copy(&mut self, name: &str, original: &str) -> Result<()> {
        if self.place(name)?.is_none() {
            return self.count(0);
        }
        let outside = || Diagnostic::error(format!("the link `{name}` leads outside the prefix"));
        let original = self.place(original)?.ok_or_else(outside)?;
        let bytes = self.folder.read(&original)?;
        let is_executable = self.folder.is_executable(&original);
        self.file(name, Some(bytes.len() as u64), &bytes[..], is_executable)
    }

    fn check_prefix(&self) -> Result<()> {
        let prefix = self.how.strip_prefix;
        if self.has_prefix || prefix.is_empty() {
            return Ok(());
        }
        let error = Diagnostic::error(format!(
            "it has no folder `{prefix}`, which `strip_prefix` names"
        ));
        Err(match &self.first_folder {
            Some(folder) => error.note(format!("its first entry is in `{folder}`")),
            None => error,
        })
    }
}

/// A reader that fails once it has given as many bytes as it is allowed.
struct Rationed<'a, R> {
    source: R,
    allowance: &'a std::cell::Cell<u64>,
}

impl<R: Read> Read for Rationed<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.source.read(buffer)?;
        let left = self.allowance.get().checked_sub(length as u64);
        self.allowance
            .set(left.ok_or_else(|| io::Error::other("a header is too long"))?);
        Ok(length)
    }
}

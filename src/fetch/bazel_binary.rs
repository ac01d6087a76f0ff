//! Takes `@bazel_tools` from a Bazel binary, which is also a zip file. The binary is never run.

use std::env::{self, consts};
use std::fs::{self, File};
use std::io::{self, BufReader};

use camino::{Utf8Path, Utf8PathBuf};
use zip::ZipArchive;

use super::{Checksum, Downloader, Folder, Request, Store};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::files::read_text;
use crate::base::paths::{Slashed, from_variable};
use crate::base::system;
use crate::base::version::Version;

const RELEASES: &str = "https://github.com/bazelbuild/bazel/releases/download";
const TOOLS: &str = "embedded_tools/";

/// The files of `@bazel_tools` in the store.
#[derive(Clone)]
pub(crate) struct BazelTools {
    pub(crate) folder: Utf8PathBuf,
    /// The release as `native.bazel_version` gives it.
    pub(crate) release: String,
    /// Whether the user chose the release, and it is no default.
    pub(crate) is_chosen: bool,
}

impl BazelTools {
    /// The key of the tools of a version. One that names no release, such as `8.x`, stands for
    /// whichever binary `--bazel` named, and that holds for one workspace alone.
    fn key(version: Option<Version>, chosen_for: Option<&Utf8Path>) -> String {
        let is_exact = version.is_some_and(Version::is_exact);
        let version = version.unwrap_or(Version::DEFAULT).to_string();
        Store::key(&("bazel_tools", version, chosen_for.filter(|_| !is_exact)))
    }

    fn under(store: &Store, key: &str, is_chosen: bool) -> Option<Self> {
        let (release, folder) = store.results(key).next()?;
        Some(Self {
            folder: folder.child("bazel_tools"),
            release,
            is_chosen,
        })
    }

    /// The tools that an earlier `fetch` stored for the workspace at `root`.
    pub(crate) fn stored(store: &Store, wanted: Option<Version>, root: &Utf8Path) -> Option<Self> {
        Self::under(store, &Self::key(wanted, Some(root)), true)
            .or_else(|| Self::under(store, &Self::key(wanted, None), false))
    }

    /// Stores the tools of the `named` binary, or else those of the version that is `wanted`.
    pub(crate) fn fetch(
        downloader: &Downloader,
        named: Option<&Utf8Path>,
        wanted: Option<Version>,
        root: &Utf8Path,
    ) -> Result<Self> {
        let binary = match (named, Self::stored(&downloader.store, wanted, root)) {
            (Some(binary), _) => binary.to_owned(),
            (None, Some(stored)) => return Ok(stored),
            (None, None) => {
                let wanted = wanted.unwrap_or(Version::DEFAULT);
                of_bazelisk(wanted).map_or_else(|| download(downloader, wanted), Ok)?
            }
        };
        let key = &Self::key(wanted, named.map(|_| root));
        let is_chosen = named.is_some();
        let unreadable = |error: &dyn std::fmt::Display| {
            Diagnostic::error(format!("cannot take @bazel_tools from `{binary}`: {error}")).help(
                "`--bazel` takes Bazel's own binary, and not Bazelisk or a script that starts one",
            )
        };
        let file = File::open(&binary).map_err(|error| unreadable(&error))?;
        let mut archive =
            ZipArchive::new(BufReader::new(file)).map_err(|error| unreadable(&error))?;
        let label = archive
            .by_name("build-label.txt")
            .map_err(|error| unreadable(&error))?;
        let release = io::read_to_string(label)
            .map_err(|error| unreadable(&error))?
            .trim()
            .to_owned();
        let version: Version = release.parse().map_err(|error| unreadable(&error))?;
        if let Some(wanted) = wanted.filter(|wanted| !wanted.admits(version)) {
            let error = Diagnostic::error(format!(
                "`{binary}` is Bazel {version}, and the workspace uses {wanted}"
            ));
            return Err(error.help(format!(
                "name another binary, or pass `--bazel-version {version}`"
            )));
        }
        let draft = downloader.store.begin(key)?;
        if let Some(stored) =
            Self::under(&downloader.store, key, is_chosen).filter(|it| it.release == release)
        {
            return Ok(stored);
        }
        let mut folder = Folder::on_disk(draft.folder.child("bazel_tools"))?;
        copy_tools(&mut archive, &mut folder).map_err(|error| error.context(&binary))?;
        draft.commit(&release)?;
        Ok(Self {
            folder: folder.root,
            release,
            is_chosen,
        })
    }
}

fn copy_tools(archive: &mut ZipArchive<BufReader<File>>, folder: &mut Folder) -> Result<()> {
    for index in 0..archive.len() {
        let entry = archive
            .by_index(index)
            .map_err(|error| Diagnostic::error(error.to_string()))?;
        let name = entry.name().unwrap_or_default().into_owned();
        // The embedded JDK is most of the binary, and no package loads from it.
        if let Some(path) = name
            .strip_prefix(TOOLS)
            .filter(|it| !it.starts_with("jdk/") && entry.is_file())
        {
            folder.write(&folder.root.child(path), entry, true)?;
        }
    }
    Ok(())
}

/// How the name of a release's binary ends on this machine, apart from `.exe`.
fn platform() -> String {
    let system = if consts::OS == "macos" {
        "darwin"
    } else {
        consts::OS
    };
    let machine = if consts::ARCH == "aarch64" {
        "arm64"
    } else {
        consts::ARCH
    };
    format!("-{system}-{machine}")
}

/// The newest fitting binary that Bazelisk has downloaded.
fn of_bazelisk(wanted: Version) -> Option<Utf8PathBuf> {
    let in_caches = || Some(system::user_caches()?.child("bazelisk"));
    let home = from_variable("BAZELISK_HOME").or_else(in_caches)?;
    let downloads = home.child("downloads");
    let mut found = Vec::new();
    // Older versions keep a folder for each release, and newer ones a file that names its checksum.
    for listing in ["bazelbuild", "metadata/bazelbuild"] {
        for entry in downloads.child(listing).children() {
            let name = entry.file_name()?.trim_end_matches(consts::EXE_SUFFIX);
            let release = name
                .strip_prefix("bazel-")
                .and_then(|it| it.strip_suffix(&platform()));
            let version = release
                .and_then(|it| it.parse().ok())
                .filter(|it| wanted.admits(*it));
            let folder = match fs::read_to_string(&entry) {
                Ok(checksum) => downloads.child("sha256").child(checksum.trim()),
                Err(_) => entry,
            };
            let binary = folder.child(format!("bin/bazel{}", consts::EXE_SUFFIX));
            found.extend(version.map(|version| (version, binary)));
        }
    }
    found.retain(|(_, binary)| binary.is_file());
    Some(found.into_iter().max()?.1)
}

fn download(downloader: &Downloader, wanted: Version) -> Result<Utf8PathBuf> {
    let release = wanted.known_release();
    let base = env::var("BAZELISK_BASE_URL").unwrap_or_else(|_| RELEASES.to_owned());
    let url = format!(
        "{base}/{release}/bazel-{release}{}{}",
        platform(),
        consts::EXE_SUFFIX
    );
    let get = |url: String, checksum| {
        downloader.get(&Request {
            urls: vec![url],
            checksum,
            ..Request::default()
        })
    };
    let binary = get(format!("{url}.sha256"), None).and_then(|listing| {
        let text = read_text(&listing.path)?;
        let checksum = Checksum::from_sha256(text.split_whitespace().next().unwrap_or(""))?;
        get(url, Some(checksum))
    });
    let explain = |error: Diagnostic| {
        let error = error.context(format_args!("@bazel_tools comes from Bazel {release}"));
        error.help("name a Bazel binary on this machine with `--bazel`")
    };
    Ok(binary.map_err(explain)?.path)
}

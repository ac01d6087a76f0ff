//! Makes the repository of a module from what its registry says.

use camino::{Utf8Path, Utf8PathBuf};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::registry::local_path;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::label::Label;
use crate::base::paths::{Slashed, normalised};
use crate::fetch::archive::{Unpacking, name_of, unpack};
use crate::fetch::{Checksum, Download, Folder, Request, Store, patch};
use crate::workspace::making::Job;
use crate::workspace::{Override, RegistryOverride, RepoSpec, Workspace};

/// Where one version of a module comes from.
#[derive(Serialize, Deserialize)]
pub(crate) struct Source {
    pub(super) registry: String,
    /// The address of the version's folder in the registry.
    pub(super) folder: String,
    /// The contents of `source.json`, and of the registry's `bazel_registry.json`.
    pub(super) description: Value,
    pub(super) settings: Value,
    /// The registry's `MODULE.bazel`, which replaces the archive's.
    pub(super) module_file: String,
}

/// The `patches` of a `single_version_override`, each as its label and its contents.
type Patches = Vec<(String, Vec<u8>)>;

fn strings(value: &Value) -> impl Iterator<Item = &str> {
    value
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str)
}

impl Source {
    fn text(&self, field: &str) -> &str {
        self.description[field].as_str().unwrap_or("")
    }

    /// The module's folder, if the registry names one on this machine.
    pub(crate) fn local_folder(&self) -> Option<Utf8PathBuf> {
        let path = Some(self.text("path")).filter(|_| self.text("type") == "local_path")?;
        let base = self.settings["module_base_path"].as_str().unwrap_or("");
        Some(normalised(
            local_path(&self.registry)
                .unwrap_or_default()
                .child(base)
                .child(path),
        ))
    }

    /// The call that checks the module out, if the registry names a git repository.
    pub(crate) fn git_spec(&self) -> Option<RepoSpec> {
        let fields = [
            "remote",
            "commit",
            "tag",
            "shallow_since",
            "init_submodules",
            "verbose",
            "strip_prefix",
        ];
        let mut arguments = self
            .description
            .as_object()
            .filter(|_| self.text("type") == "git_repository")?
            .clone();
        arguments.retain(|name, _| fields.contains(&name.as_str()));
        Some(RepoSpec::of_bazel("git.bzl", "git_repository", arguments))
    }

    /// The addresses of the archive, with those of the mirrors first.
    fn urls(&self, mirrors: &[String]) -> Vec<String> {
        let url = self.text("url");
        let without_scheme = url.split_once("://").map_or(url, |(_, rest)| rest);
        let mirrors = mirrors
            .iter()
            .map(String::as_str)
            .chain(strings(&self.settings["mirrors"]));
        let mirrored =
            mirrors.map(|mirror| format!("{}/{without_scheme}", mirror.trim_end_matches('/')));
        let own = [url]
            .into_iter()
            .chain(strings(&self.description["mirror_urls"]));
        mirrored.chain(own.map(str::to_owned)).collect()
    }

    /// The files of the table `field`, which lie in the registry's folder of that name.
    fn files(&self, field: &str, workspace: &Workspace) -> Result<Vec<(&str, Download)>> {
        let listed: Vec<_> = self.description[field]
            .as_object()
            .into_iter()
            .flatten()
            .collect();
        let downloads = workspace.threads.map(&listed, |&(name, integrity)| {
            let request = Request {
                urls: vec![format!("{}/{field}/{name}", self.folder)],
                checksum: Some(Checksum::from_integrity(integrity.as_str().unwrap_or(""))?),
                is_of_registry: true,
                ..Request::default()
            };
            Ok((name.as_str(), workspace.downloader()?.get(&request)?))
        });
        downloads?.into_iter().collect()
    }
}

impl Workspace {
    fn registry_override(&self, module: &str) -> RegistryOverride {
        match self.module.overrides.get(module) {
            Some(Override::Registry(it)) => it.clone(),
            _ => RegistryOverride::default(),
        }
    }

    pub(super) fn root_patches(&self, module: &str) -> Result<Patches> {
        let read = |text: String| {
            let label = self.label_seen_from(&self.main, &text)?;
            Ok((text, self.find_repo(label.repo())?.read(&label.path())?))
        };
        self.registry_override(module)
            .patches
            .into_iter()
            .map(read)
            .collect()
    }

    /// The workspace's files that patch a module.
    pub(crate) fn root_patch_labels(&self, module: &str) -> Vec<Label> {
        let patches = self.registry_override(module).patches;
        let label = |text: &String| self.label_seen_from(&self.main, text).ok();
        patches.iter().filter_map(label).collect()
    }

    /// A registry's `MODULE.bazel` after the main module's patches, which may change its dependencies.
    pub(super) fn patched_module_file(&self, module: &str, text: &[u8]) -> Result<Vec<u8>> {
        let mut folder =
            Folder::in_memory("/module".into(), self.settings.limits.memory_mib as u64);
        let file = Utf8Path::new("/module/MODULE.bazel");
        folder.write(file, text, false)?;
        let strip = self.registry_override(module).patch_strip;
        for (name, bytes) in self.root_patches(module)? {
            patch::apply_to_one(&name, &bytes, strip, &mut folder, file)?;
        }
        folder.read(file)
    }

    /// A digest of all that decides the files of a module. Where they are downloaded from does not.
    pub(in crate::workspace) fn key_of_module(
        &self,
        module: &str,
        source: &Source,
    ) -> Result<String> {
        let RegistryOverride {
            patch_strip,
            patch_cmds,
            ..
        } = self.registry_override(module);
        let patches = (self.root_patches(module)?, patch_strip, patch_cmds);
        Ok(Store::key(&(
            "module",
            &source.description,
            &source.module_file,
            patches,
        )))
    }

    pub(in crate::workspace) fn unpack_module(&self, source: &Source, job: &mut Job) -> Result<()> {
        if !["", "archive"].contains(&source.text("type")) {
            return Err(Diagnostic::error(format!(
                "{}/source.json has the unknown type `{}`",
                source.folder,
                source.text("type")
            )));
        }
        let request = Request {
            urls: source.urls(&self.network.mirrors),
            checksum: Some(
                Checksum::from_integrity(source.text("integrity"))
                    .map_err(|it| it.context(format_args!("{}/source.json", source.folder)))?,
            ),
            ..Request::default()
        };
        let archive = self.downloader()?.get(&request)?;
        let how = Unpacking {
            name: &name_of(source.text("url"), source.text("archive_type")),
            destination: &job.folder.root.clone(),
            strip_prefix: source.text("strip_prefix"),
            strip_components: 0,
            renames: FxHashMap::default(),
            limits: &self.settings.limits,
        };
        unpack(archive.open()?, &how, &mut job.folder)
    }

    /// Applies the registry's overlay and patches, and then those of the main module.
    pub(in crate::workspace) fn patch_module(
        &self,
        module: &str,
        source: &Source,
        job: &mut Job,
    ) -> Result<()> {
        let root = job.folder.root.clone();
        for (name, file) in source.files("overlay", self)? {
            job.folder.write(&root.child(name), file.open()?, true)?;
        }
        // Some modules of the central registry give this number as a string.
        let strip = source.description["patch_strip"]
            .to_string()
            .trim_matches('"')
            .parse()
            .unwrap_or(0);
        for (name, file) in source.files("patches", self)? {
            patch::apply(name, &file.bytes()?, strip, &mut job.folder)?;
        }
        job.folder.write(
            &root.child("MODULE.bazel"),
            source.module_file.as_bytes(),
            false,
        )?;
        let own = self.registry_override(module);
        for (name, bytes) in self.root_patches(module)? {
            patch::apply(&name, &bytes, own.patch_strip, &mut job.folder)?;
        }
        own.patch_cmds
            .iter()
            .try_for_each(|command| job.run_shell(self, command))
    }
}

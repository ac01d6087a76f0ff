//! A registry of modules in a folder, and the archives that it names.

use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::sandbox::Sandbox;

pub fn integrity(bytes: impl AsRef<[u8]>) -> String {
    format!("sha256-{}", BASE64_STANDARD.encode(Sha256::digest(bytes)))
}

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    let digits = Sha256::digest(bytes)
        .into_iter()
        .map(|byte| format!("{byte:02x}"));
    digits.collect::<Vec<_>>().concat()
}

/// A gzipped tar file. Contents of the form `-> TARGET` make a link. The names are not checked.
pub fn archive(files: &[(&str, &str)]) -> Vec<u8> {
    let mut tar = tar::Builder::new(Vec::new());
    for (name, contents) in files {
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_mode(0o644);
        let target = contents.strip_prefix("-> ");
        if let Some(target) = target {
            header.set_entry_type(tar::EntryType::Symlink);
            header.set_link_name(target).unwrap();
        }
        let contents = if target.is_some() { "" } else { contents };
        header.set_size(contents.len() as u64);
        header.set_cksum();
        tar.append(&header, contents.as_bytes()).unwrap();
    }
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(&tar.into_inner().unwrap()).unwrap();
    gzip.finish().unwrap()
}

pub struct Registry {
    pub files: Sandbox,
    /// The address under which the folder is reached.
    pub url: String,
}

impl Registry {
    pub fn on_disk() -> Self {
        let files = Sandbox::new(&[("bazel_registry.json", "{}")]);
        let url = format!("file://{}", files.root);
        Self { files, url }
    }

    /// Publishes `NAME@VERSION`, whose `MODULE.bazel` ends with `declarations`. Its `defs.bzl` has
    /// that text as `NAME`, unless `files` has another.
    pub fn add(&self, module: &str, declarations: &str, files: &[(&str, &str)]) {
        self.add_at_level(module, 0, declarations, files);
    }

    pub fn add_at_level(
        &self,
        module: &str,
        level: u32,
        declarations: &str,
        files: &[(&str, &str)],
    ) {
        let (name, version) = module.split_once('@').unwrap();
        let folder = format!("modules/{name}/{version}");
        let text = format!(
            "module(name = '{name}', version = '{version}', compatibility_level = {level})\n{declarations}\n"
        );
        self.files.write(&format!("{folder}/MODULE.bazel"), &text);
        let defs = format!("NAME = '{name}-{version}'\n");
        let bytes = archive(
            &[
                &[("BUILD", ""), ("defs.bzl", &defs), ("MODULE.bazel", &text)],
                files,
            ]
            .concat(),
        );
        let path = format!("archives/{name}-{version}.tar.gz");
        self.files.write(&path, &bytes);
        let source = json!({"url": format!("{}/{path}", self.url), "integrity": integrity(&bytes)});
        self.files
            .write(&format!("{folder}/source.json"), source.to_string());
    }

    /// Adds a file to the `patches` or the `overlay` of a module.
    pub fn attach(&self, module: &str, table: &str, name: &str, text: &str) {
        let folder = format!("modules/{}", module.replace('@', "/"));
        self.files.write(&format!("{folder}/{table}/{name}"), text);
        let path = format!("{folder}/source.json");
        let mut source: Value = serde_json::from_str(&self.files.read(&path)).unwrap();
        source[table][name] = integrity(text).into();
        source["patch_strip"] = 1.into();
        self.files.write(&path, source.to_string());
    }
}

/// A patch that changes the only line of `defs.bzl`.
pub fn renaming_patch(old: &str, new: &str) -> String {
    format!("--- a/defs.bzl\n+++ b/defs.bzl\n@@ -1 +1 @@\n-NAME = '{old}'\n+NAME = '{new}'\n")
}

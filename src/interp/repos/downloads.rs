//! The methods of `repository_ctx` and `module_ctx` that download and unpack.

use std::io::Cursor;

use camino::Utf8PathBuf;
use rustc_hash::FxHashMap;
use serde_json::Value as Json;

use super::path::{path_of, watches};
use super::{plain, with_job};
use crate::base::diagnostic::Kind;
use crate::base::watch::Watch;
use crate::fetch::archive::{Unpacking, name_of, unpack};
use crate::fetch::{Checksum, Download, Request, basic_authorization, sha256};
use crate::interp::builtins::Functions;
use crate::interp::text::decode;
use crate::interp::values::prelude::*;
use crate::interp::values::{Argument, Call, Method, Object, string};

pub(super) const FUNCTIONS: Functions = &[
    ("download", download),
    ("download_and_extract", download_and_extract),
    ("extract", extract),
];

/// The arguments that say what to download.
struct Wanted<'v, 'a> {
    url: Argument<'v, 'a>,
    sha256: Argument<'v, 'a>,
    integrity: Argument<'v, 'a>,
    canonical_id: Argument<'v, 'a>,
    auth: Argument<'v, 'a>,
    headers: Argument<'v, 'a>,
    allow_fail: Argument<'v, 'a>,
}

fn table(argument: Argument) -> Outcome<serde_json::Map<String, Json>> {
    match argument.some().map(|it| plain(it.value())) {
        None => Ok(serde_json::Map::new()),
        Some(Some(Json::Object(table))) => Ok(table),
        Some(_) => Err(argument.mismatch("a dict")),
    }
}

/// The header `Authorization` for one entry of `auth`.
fn authorization(entry: &Json) -> Option<String> {
    let field = |name| entry[name].as_str();
    match field("type")? {
        "basic" => Some(basic_authorization(field("login")?, field("password")?)),
        _ => Some(
            field("pattern")?
                .replace("<login>", field("login").unwrap_or(""))
                .replace("<password>", field("password").unwrap_or("")),
        ),
    }
}

impl Wanted<'_, '_> {
    fn request(&self) -> Outcome<Request> {
        let mut urls = match self.url.value().unpack_str() {
            Some(url) => vec![decode(url).into_owned()],
            None => self.url.strings()?,
        };
        let checksum = match (self.sha256.str_or("")?, self.integrity.str_or("")?) {
            ("", "") => None,
            (sha256, "") => Some(Checksum::from_sha256(sha256)?),
            ("", integrity) => Some(Checksum::from_integrity(integrity)?),
            _ => bail!("a download takes `sha256` or `integrity`, and not both"),
        };
        if checksum.is_none() && !urls.is_empty() {
            urls.retain(|url| !url.starts_with("http://"));
            if urls.is_empty() {
                bail!("a download without a checksum needs an address with https");
            }
        }
        let mut headers = Vec::new();
        for (name, values) in table(self.headers)? {
            let values = values.as_array().cloned().unwrap_or_else(|| vec![values]);
            headers.extend(
                values
                    .iter()
                    .filter_map(|it| Some((name.clone(), it.as_str()?.to_owned()))),
            );
        }
        let authorizations = table(self.auth)?
            .into_iter()
            .filter_map(|(url, entry)| Some((url, authorization(&entry)?)));
        let canonical_id = decode(self.canonical_id.str_or("")?).into_owned();
        Ok(Request {
            urls,
            checksum,
            canonical_id,
            headers,
            authorizations: authorizations.collect(),
            is_of_registry: false,
        })
    }

    /// Downloads the file, hands it to `keep`, and returns what the rule is told.
    fn get<'v>(
        &self,
        eval: &Evaluator<'v, '_, '_>,
        keep: impl FnOnce(&Download, &Request) -> Outcome<()>,
    ) -> Outcome<Value<'v>> {
        let workspace = context(eval).workspace();
        let downloader = workspace.downloader()?;
        let request = self.request()?;
        let heap = eval.heap();
        let _watch = Watch::start("a download".into(), workspace.settings.limits.unhurried());
        let outcome = downloader.get(&request);
        context(eval).task()?.job.is_volatile |= request.checksum.is_none() || outcome.is_err();
        let result = Object::new("struct").with("success", Value::new_bool(outcome.is_ok()));
        let file = match outcome {
            // Bazel would have tried, so the rule must not go on as if that had failed.
            Err(error)
                if downloader.is_disabled
                    || error.kind() == Kind::Limit
                    || !self.allow_fail.bool_or(false)? =>
            {
                return Err(error.into());
            }
            Err(_) => return Ok(heap.alloc(result)),
            Ok(file) => file,
        };
        keep(&file, &request)?;
        let hexadecimal = if file.checksum.is_sha256() {
            file.checksum.hexadecimal()
        } else {
            sha256(file.bytes()?)
        };
        Ok(heap.alloc(
            result
                .with("sha256", string(heap, &hexadecimal))
                .with("integrity", string(heap, &file.checksum.to_string())),
        ))
    }
}

fn download<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let [
        url,
        output,
        sha256,
        is_executable,
        allow_fail,
        canonical_id,
        auth,
        headers,
        integrity,
        block,
    ] = call.bind([
        "url",
        "output?",
        "sha256?",
        "executable?",
        "allow_fail?",
        "canonical_id?",
        "auth?",
        "headers?",
        "=integrity?",
        "=block?",
    ])?;
    let output = output_path(output, eval)?;
    let is_executable = is_executable.bool_or(false)?;
    let wanted = Wanted {
        url,
        sha256,
        integrity,
        canonical_id,
        auth,
        headers,
        allow_fail,
    };
    let result = wanted.get(eval, |file, _| {
        with_job(eval, |job, _| {
            job.folder.write(&output, file.open()?, is_executable)
        })
    })?;
    if block.bool_or(true)? {
        return Ok(result);
    }
    let wait = Method::bound(result, "wait", |call, _| Ok(call.this), call.heap);
    Ok(call
        .heap
        .alloc(Object::new("PendingDownload").with("wait", wait)))
}

fn output_path(output: Argument, eval: &Evaluator) -> Outcome<Utf8PathBuf> {
    match output.given {
        Some(path) => path_of(path, eval),
        None => with_job(eval, |job, _| Ok(job.folder.root.clone())),
    }
}

/// Bazel 8 renamed `stripPrefix`, and takes both names.
fn prefix<'v>(new: Argument<'v, '_>, old: Argument<'v, '_>) -> Outcome<String> {
    Ok(decode(new.str_or(old.str_or("")?)?).into_owned())
}

fn renames(argument: Argument) -> Outcome<FxHashMap<String, String>> {
    Ok(table(argument)?
        .into_iter()
        .filter_map(|(old, new)| Some((old, new.as_str()?.to_owned())))
        .collect())
}

fn download_and_extract<'v>(
    call: &Call<'v, '_>,
    eval: &mut Evaluator<'v, '_, '_>,
) -> Outcome<Value<'v>> {
    let [
        url,
        output,
        sha256,
        kind,
        strip_prefix,
        allow_fail,
        canonical_id,
        auth,
        headers,
        integrity,
        rename_files,
        old_prefix,
        components,
    ] = call.bind([
        "url",
        "output?",
        "sha256?",
        "type?",
        "strip_prefix?",
        "allow_fail?",
        "canonical_id?",
        "auth?",
        "headers?",
        "=integrity?",
        "=rename_files?",
        "=stripPrefix?",
        "=strip_components?",
    ])?;
    let destination = &output_path(output, eval)?;
    let wanted = Wanted {
        url,
        sha256,
        integrity,
        canonical_id,
        auth,
        headers,
        allow_fail,
    };
    wanted.get(eval, |file, request| {
        let how = Unpacking {
            name: &name_of(
                request.urls.first().map_or("", String::as_str),
                kind.str_or("")?,
            ),
            destination,
            strip_prefix: &prefix(strip_prefix, old_prefix)?,
            strip_components: components.int_or(0)?.try_into().unwrap_or(0),
            renames: renames(rename_files)?,
            limits: context(eval).limits(),
        };
        with_job(eval, |job, _| unpack(file.open()?, &how, &mut job.folder))
    })
}

fn extract<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let [
        archive,
        output,
        strip_prefix,
        rename_files,
        watch,
        old_prefix,
        kind,
        components,
    ] = call.bind([
        "archive",
        "output?",
        "strip_prefix?",
        "=rename_files?",
        "=watch_archive?",
        "=stripPrefix?",
        "=type?",
        "=strip_components?",
    ])?;
    let archive = path_of(archive.value(), eval)?;
    let watches = watches(watch)?;
    let limits = context(eval).limits();
    let how = Unpacking {
        name: &name_of(archive.as_str(), kind.str_or("")?),
        destination: &output_path(output, eval)?,
        strip_prefix: &prefix(strip_prefix, old_prefix)?,
        strip_components: components.int_or(0)?.try_into().unwrap_or(0),
        renames: renames(rename_files)?,
        limits,
    };
    let _watch = Watch::start(how.name.into(), limits.unhurried());
    with_job(eval, |job, workspace| {
        unpack(
            Cursor::new(job.read(workspace, &archive, watches)?),
            &how,
            &mut job.folder,
        )
    })?;
    Ok(Value::new_none())
}

//! One download over HTTP, with redirects, proxies, time-outs and retries.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::sync::Arc;
use std::time::Duration;
use std::{env, thread};

use ureq::http::Uri;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Proxy};
use url::Url;

use super::credentials::without_user;

const MOST_REDIRECTS: usize = 40;
/// A server that sends nothing for this long has stalled.
const PATIENCE: Duration = Duration::from_secs(15);
const FIRST_PAUSE: Duration = Duration::from_millis(200);

pub(super) type Headers = Vec<(String, String)>;

pub(crate) struct Http {
    agent: Agent,
    attempts: u32,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Fault {
    #[error("there is no such file")]
    NotFound,
    /// Another attempt may succeed.
    #[error("{0}")]
    Transient(String),
    #[error("{0}")]
    Lasting(String),
    #[error("the file is too large")]
    TooLarge,
    #[error("cannot write to the store: {}", .0.kind())]
    Disk(#[from] io::Error),
}

impl Http {
    /// The arguments are Bazel's `--http_timeout_scaling` and `--http_connector_attempts`.
    #[expect(
        deprecated,
        reason = "the other provider needs CMake, and checksums already guard the downloads"
    )]
    pub(crate) fn new(timeout_scaling: Option<f64>, attempts: Option<u32>) -> Self {
        let seconds = PATIENCE.as_secs_f64() * timeout_scaling.unwrap_or(1.0);
        let patience = Some(Duration::try_from_secs_f64(seconds).unwrap_or(PATIENCE));
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .user_agent(concat!("bzlgen/", env!("CARGO_PKG_VERSION")))
            .http_status_as_error(false)
            // Redirects are followed here, so as to know which headers go to which host.
            .max_redirects(0)
            .timeout_resolve(patience)
            .timeout_connect(patience)
            .timeout_per_read(patience)
            .timeout_per_write(patience);
        Self {
            agent: config.build().into(),
            attempts: attempts.unwrap_or(4).max(1),
        }
    }

    /// Replaces the contents of `file` with those at `url`, which may be `most_bytes` long.
    pub(super) fn get(
        &self,
        url: &Url,
        headers: &Headers,
        file: &mut File,
        most_bytes: u64,
    ) -> Result<(), Fault> {
        let mut pause = FIRST_PAUSE;
        for _ in 1..self.attempts {
            match self.attempt(url, headers, file, most_bytes) {
                Err(Fault::Transient(_)) => thread::sleep(pause),
                outcome => return outcome,
            }
            pause = PATIENCE.min(pause * 2);
        }
        self.attempt(url, headers, file, most_bytes)
    }

    fn attempt(
        &self,
        first: &Url,
        headers: &Headers,
        file: &mut File,
        most_bytes: u64,
    ) -> Result<(), Fault> {
        let mut url = without_user(first);
        let mut headers = &headers[..];
        for _ in 0..MOST_REDIRECTS {
            let request = self
                .agent
                .get(url.as_str())
                .config()
                .proxy(proxy_for(&url)?);
            let mut request = request.build();
            for (name, value) in headers {
                request = request.header(name, value);
            }
            let response = request.call().map_err(fault_of)?;
            let status = response.status();
            let refusal = format!("the server answers {status}");
            match status.as_u16() {
                200 if response.body().content_length() > Some(most_bytes) => {
                    return Err(Fault::TooLarge);
                }
                200 => return save(response.into_body().into_reader(), file, most_bytes),
                301..=303 | 307 | 308 => {}
                404 | 410 => return Err(Fault::NotFound),
                408 | 429 | 500.. => return Err(Fault::Transient(refusal)),
                _ => return Err(Fault::Lasting(refusal)),
            }
            let location = response.headers().get("location");
            let next = location.and_then(|it| url.join(it.to_str().ok()?).ok());
            let next = next.ok_or(Fault::Lasting(format!("{refusal}, and names no address")))?;
            if url.scheme() == "https" && next.scheme() != "https" {
                return Err(Fault::Lasting(
                    "the server redirects to an address without TLS".into(),
                ));
            }
            // Any header may hold a secret, so none goes on to another server.
            if (next.host(), next.port()) != (url.host(), url.port()) {
                headers = &[];
            }
            url = without_user(&next);
        }
        Err(Fault::Lasting("the server redirects without end".into()))
    }
}

/// Replaces the contents of `file` with what `source` gives.
pub(super) fn save(source: impl Read, file: &mut File, most_bytes: u64) -> Result<(), Fault> {
    file.set_len(0)?;
    file.rewind()?;
    let mut source = source.take(most_bytes.saturating_add(1));
    let mut buffer = vec![0; 1 << 16];
    let cut = |error| Fault::Transient(format!("the download broke off ({error})"));
    while let length @ 1.. = source.read(&mut buffer).map_err(cut)? {
        file.write_all(&buffer[..length])?;
    }
    if source.limit() == 0 {
        return Err(Fault::TooLarge);
    }
    Ok(())
}

/// As in Bazel, each scheme has its own variable.
fn proxy_for(url: &Url) -> Result<Option<Proxy>, Fault> {
    let name = format!("{}_proxy", url.scheme());
    let Ok(address) = env::var(&name).or_else(|_| env::var(name.to_uppercase())) else {
        return Ok(None);
    };
    let uri: Uri = url.as_str().parse().unwrap_or_default();
    if address.is_empty() || Proxy::try_from_env().is_some_and(|it| it.is_no_proxy(&uri)) {
        return Ok(None);
    }
    let invalid = |_| Fault::Lasting(format!("the variable `{name}` holds no valid address"));
    Proxy::new(&address).map(Some).map_err(invalid)
}

fn fault_of(error: ureq::Error) -> Fault {
    match error {
        ureq::Error::Timeout(_) => Fault::Transient("the server does not answer in time".into()),
        // That is how a certificate is refused.
        ureq::Error::Io(error) if error.kind() == io::ErrorKind::InvalidData => {
            Fault::Lasting(error.to_string())
        }
        ureq::Error::Io(error) => Fault::Transient(error.to_string()),
        ureq::Error::ConnectionFailed | ureq::Error::Protocol(_) => {
            Fault::Transient(error.to_string())
        }
        other => Fault::Lasting(other.to_string()),
    }
}

//! The passwords for servers, and keeping them out of what is printed.

use std::env;
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use fancy_regex::Regex;
use netrc::Netrc;
use url::Url;

/// The user's `.netrc`, and the passwords that were written into the addresses of registries.
#[derive(Clone, Default)]
pub(crate) struct Credentials {
    /// Each address has a user name or a password in it.
    addresses: Vec<Url>,
}

static NETRC: LazyLock<Netrc> = LazyLock::new(|| {
    let in_home = || Some(env::home_dir()?.join(".netrc"));
    let file = env::var_os("NETRC").map(Into::into).or_else(in_home);
    // Bazel also goes on without a file that it cannot read, and the server then says what is missing.
    file.and_then(|it| Netrc::from_file(&it).ok())
        .unwrap_or_default()
});

impl Credentials {
    /// Takes the user name and password out of an address, so that they are neither shown nor stored.
    pub(crate) fn take_from(&mut self, address: &str) -> String {
        match Url::parse(address) {
            Ok(url) if !url.username().is_empty() => {
                let bare = without_user(&url).into();
                self.addresses.push(url);
                bare
            }
            _ => address.to_owned(),
        }
    }

    /// The value of the header `Authorization` for an address, if there are credentials for it.
    pub(super) fn authorization(&self, url: &Url) -> Option<String> {
        let mut addresses = [url].into_iter().chain(&self.addresses);
        if let Some(own) =
            addresses.find(|it| it.origin() == url.origin() && !it.username().is_empty())
        {
            let decoded = |text| percent_encoding::percent_decode_str(text).decode_utf8_lossy();
            return Some(basic_authorization(
                &decoded(own.username()),
                &decoded(own.password().unwrap_or("")),
            ));
        }
        let hosts = &NETRC.hosts;
        let entry = hosts
            .get(url.host_str()?)
            .or_else(|| hosts.get("default"))?;
        Some(basic_authorization(&entry.login, &entry.password))
    }
}

pub(crate) fn basic_authorization(login: &str, password: &str) -> String {
    format!(
        "Basic {}",
        BASE64_STANDARD.encode(format!("{login}:{password}"))
    )
}

pub(super) fn without_user(url: &Url) -> Url {
    let mut bare = url.clone();
    // These fail only for an address without a host, which has no user either.
    let _ = bare.set_username("");
    let _ = bare.set_password(None);
    bare
}

/// Hides the passwords of `.netrc` in a text, and the user and the query of each address in it.
pub(crate) fn without_passwords(text: &str) -> String {
    static SECRET_PARTS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        let patterns = [
            r#"(://)[^/\s"'`]+(?=@)"#,
            r#"(://[^\s"'`?]+\?)[^\s"'`]*[^\s"'`:]"#,
        ];
        patterns.map(|it| Regex::new(it).expect("the pattern is a constant"))
    });
    let mut text = text.to_owned();
    for part in &*SECRET_PARTS {
        text = part.replace_all(&text, "$1***").into_owned();
    }
    let mut passwords: Vec<_> = NETRC.hosts.values().map(|it| &it.password).collect();
    passwords.sort_by_key(|it| std::cmp::Reverse(it.len()));
    // Hiding a password as short as `x` would garble every message.
    for password in passwords.into_iter().filter(|it| it.len() > 3) {
        text = text.replace(password, "***");
    }
    text
}

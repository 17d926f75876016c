//! What every HTTP client of this program shares.

use std::env;
use std::time::Duration;

use anyhow::Result;
use reqwest::{ClientBuilder, StatusCode, redirect};
use url::Url;

use crate::error::ErrorKind;
use crate::secrets;

pub const PRODUCT: &str = concat!(env!("CARGO_PKG_NAME"), "/", env!("CARGO_PKG_VERSION"));

/// For each scheme, reqwest takes its proxy from the first of these variables that is set.
const PROXY_VARIABLES: [[&str; 4]; 2] =
    [["HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"], ["HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy"]];

/// Makes every TLS client use aws-lc, which can verify ECDSA P-521, the algorithm of Wikimedia's internal CA.
pub fn install_cryptography() {
    rustls::crypto::aws_lc_rs::default_provider().install_default().expect("no other provider is installed");
}

/// Hides the proxies' passwords, and refuses a proxy that reqwest would ignore without a word.
pub fn check_proxies() -> Result<()> {
    for names in PROXY_VARIABLES {
        let Some((name, text)) = names.iter().find_map(|name| Some((name, env::var(name).ok()?))) else { continue };
        let text = if text.contains("://") { text } else { format!("http://{text}") };
        let url = Url::parse(&text).ok().filter(|url| {
            matches!(url.scheme(), "http" | "https" | "socks4" | "socks4a" | "socks5" | "socks5h")
                && url.has_host()
                && text.bytes().all(|byte| byte.is_ascii_graphic())
        });
        let url = url.ok_or_else(|| {
            ErrorKind::Configuration.because(format!(
                "{name} must be a URL that starts with http://, https://, socks5:// or socks5h://, \
                 with any password percent-encoded"
            ))
        })?;
        secrets::hide_in(&url);
    }
    Ok(())
}

/// A client that follows no redirect by itself. Without `tls` it loads no certificates, and so needs none.
pub fn client(tls: bool, adjust: impl FnOnce(ClientBuilder) -> ClientBuilder) -> Result<reqwest::Client> {
    check_proxies()?;
    let builder = reqwest::Client::builder()
        .user_agent(PRODUCT)
        .redirect(redirect::Policy::none())
        .connect_timeout(Duration::from_secs(10))
        .timeout(Duration::from_secs(30));
    adjust(if tls { builder } else { builder.tls_certs_only([]) }).build().map_err(|error| {
        ErrorKind::Configuration.wrap(anyhow::Error::new(error).context("cannot set up HTTPS; check SSL_CERT_FILE"))
    })
}

/// A server's address, as given to `setting`. The error does not quote it, since it may hold a password.
pub fn address(setting: &str, text: &str) -> Result<Url> {
    let url = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or_else(|| {
        ErrorKind::Configuration.because(format!("{setting} must be a URL that starts with http:// or https://"))
    })?;
    secrets::hide_in(&url);
    Ok(url)
}

/// Whether the same request may succeed later.
pub fn is_transient(status: StatusCode) -> bool {
    matches!(status.as_u16(), 408 | 429 | 500..)
}

/// `path`, which is already encoded, below the path of `base`.
pub fn below(base: &Url, path: &str) -> Url {
    let mut url = base.clone();
    url.set_path(&format!("{}{path}", base.path().trim_end_matches('/')));
    url
}

//! How to connect to PostgreSQL, from its URL and libpq's variables.

use std::env;

use anyhow::Result;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rustls::RootCertStore;
use sqlx::ConnectOptions;
use sqlx::postgres::{PgConnectOptions, PgSslMode};
use url::Url;

use crate::error::ErrorKind;

/// Those that sqlx honours. It would ignore any other, and log its value.
const PARAMETERS: [&str; 17] = [
    "application_name",
    "dbname",
    "host",
    "hostaddr",
    "options",
    "password",
    "port",
    "ssl-ca",
    "ssl-cert",
    "ssl-key",
    "ssl-mode",
    "ssl-root-cert",
    "sslcert",
    "sslkey",
    "sslmode",
    "sslrootcert",
    "user",
];

pub fn options(url: &Url) -> Result<PgConnectOptions> {
    if let Some((name, _)) = url.query_pairs().find(|(name, _)| !PARAMETERS.contains(&name.as_ref())) {
        return Err(ErrorKind::Configuration.because(format!("the catalog's URL has `{name}`, which is not supported")));
    }
    let options = PgConnectOptions::from_url(url)
        .map_err(|error| ErrorKind::Configuration.wrap(error).context("the catalog's URL is wrong"))?
        // PgBouncer refuses this start-up parameter by default.
        .extra_float_digits(None);

    let in_url = url.query_pairs().find(|(name, _)| matches!(&**name, "sslrootcert" | "ssl-root-cert" | "ssl-ca"));
    let authority = in_url.map(|(_, file)| file.into_owned()).or_else(|| env::var("PGSSLROOTCERT").ok());
    let verifies = matches!(options.get_ssl_mode(), PgSslMode::VerifyCa | PgSslMode::VerifyFull);
    // These two rules are libpq's. sqlx would connect without checking the certificate.
    Ok(match authority.as_deref() {
        Some("system") => options.ssl_mode(PgSslMode::VerifyFull).ssl_root_cert_from_pem(system_authorities()),
        Some(_) if matches!(options.get_ssl_mode(), PgSslMode::Require) => options.ssl_mode(PgSslMode::VerifyCa),
        None if verifies => options.ssl_root_cert_from_pem(system_authorities()),
        _ => options,
    })
}

/// The system's bundle, or `SSL_CERT_FILE`, as PEM. This can go when sqlx reads it with aws-lc-rs, as it does with ring.
fn system_authorities() -> Vec<u8> {
    let certificates = rustls_native_certs::load_native_certs().certs.into_iter();
    // One that rustls cannot use would fail every connection.
    let usable = certificates.filter(|certificate| RootCertStore::empty().add(certificate.clone()).is_ok());
    let pem = |der| format!("-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----\n", STANDARD.encode(der));
    usable.map(pem).collect::<String>().into_bytes()
}

//! Who we are to Kerberos, and what its failures mean for a run.

use std::env;
use std::fs::File;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Context as _, Result};

use super::gssapi::{self, Context, Credential};
use super::{HadoopConfig, within};
use crate::error::ErrorKind;

/// Where tickets from a keytab are kept. The image has no place to write, and a user's own cache is left alone.
pub const KEYTAB_CACHE: &str = "MEMORY:dyk-archive";

/// The library gives a dead KDC a second before it tries the next one.
const LOGIN_LIMIT: Duration = Duration::from_secs(15);

/// Codes from krb5.h after which a retry can help: the KDC is unreachable, cannot be resolved, or is unavailable.
const KDC_DOWN: [i32; 3] = [-1_765_328_228, -1_765_328_164, -1_765_328_355];

/// A client that has a valid ticket.
#[derive(Clone)]
pub struct Login {
    pub principal: String,
    /// `None` when the ticket is in the credential cache.
    pub keytab: Option<String>,
}

impl Login {
    /// Logs in with the keytab if one is named, and otherwise checks the credential cache. It blocks.
    pub fn new(config: &HadoopConfig) -> Result<Self> {
        let from_environment = || env::var("KRB5_CLIENT_KTNAME").ok().filter(|path| !path.is_empty());
        let keytab = config.get("kerberos.keytab").map(str::to_owned).or_else(from_environment);
        // The library would only say that it found no cache.
        if let Some(file) = keytab.as_deref().map(|name| name.strip_prefix("FILE:").unwrap_or(name)) {
            File::open(file)
                .map_err(|error| ErrorKind::Configuration.because(format!("cannot read the keytab {file}: {error}")))?;
        }
        let wanted = config.get("kerberos.principal").map(str::to_owned);
        let login = move || {
            let (_, principal) = credential(wanted.as_deref(), keytab.as_deref())?;
            Ok(Self { principal, keytab })
        };
        within(LOGIN_LIMIT, "the KDC", login).context("cannot log in to Kerberos")
    }

    /// The name that Hadoop's default rule makes of the principal.
    pub fn user(&self) -> &str {
        self.principal.split(['/', '@']).next().unwrap_or_default()
    }

    /// Starts a session. The ticket is read anew each time, so a cache that is renewed from outside keeps working.
    pub fn session(&self, server: &str) -> Result<Context> {
        let (credential, _) = credential(Some(&self.principal), self.keytab.as_deref())?;
        Context::new(credential, server).map_err(classify)
    }
}

fn credential(principal: Option<&str>, keytab: Option<&str>) -> Result<(Credential, String)> {
    // A login empties the cache before it fills it, which a second login must not see.
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock();
    let store = keytab.map_or(vec![], |keytab| vec![("client_keytab", keytab), ("ccache", KEYTAB_CACHE)]);
    let inquired = Credential::acquire(principal, &store).and_then(|found| Ok((found.inquire()?, found)));
    let found = match inquired {
        Ok(((name, 0), _)) => Err(ErrorKind::Refused.because(format!("the ticket of {name} has expired"))),
        Ok(((name, _), credential)) => Ok((credential, name)),
        Err(error) => Err(classify(error)),
    };
    found.with_context(|| match keytab {
        Some(keytab) => format!("no ticket from the keytab {keytab}"),
        None => "no valid ticket in the credential cache (run kinit, or set KRB5CCNAME or KRB5_CLIENT_KTNAME)".into(),
    })
}

/// Only a KDC that is down is worth a retry: a bad ticket, key or name would fail again.
pub fn classify(error: gssapi::Error) -> anyhow::Error {
    let kind = if KDC_DOWN.contains(&error.minor.cast_signed()) { ErrorKind::Transient } else { ErrorKind::Refused };
    kind.wrap(error)
}

/// Puts a server's host name in the place of `_HOST`, as Hadoop does.
pub fn server_principal(pattern: &str, host: &str) -> String {
    match pattern.split_once("/_HOST") {
        Some((service, realm)) if realm.is_empty() || realm.starts_with('@') => {
            format!("{service}/{}{realm}", host.trim_end_matches('.').to_lowercase())
        }
        _ => pattern.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_host_placeholder_is_replaced() {
        assert_eq!(server_principal("hive/_HOST@LAKE.TEST", "Meta.Example."), "hive/meta.example@LAKE.TEST");
        assert_eq!(server_principal("hive/_HOST", "meta"), "hive/meta");
        assert_eq!(server_principal("hive/_HOSTS@LAKE.TEST", "meta"), "hive/_HOSTS@LAKE.TEST");
    }
}

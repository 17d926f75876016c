//! `--property`: reads the keys and values, hides the secrets among them, and refuses a key that nothing would use.

use anyhow::Result;
use itertools::Itertools;

use super::flags;
use crate::error::ErrorKind;
use crate::lake::{CatalogUri, Properties};
use crate::{hadoop, secrets};

/// Each text has one `KEY=VALUE` a line. Of two values for one key, the later wins.
pub fn parse(texts: &[String]) -> Result<Properties> {
    let lines = texts.iter().flat_map(|text| text.trim_start_matches('\u{feff}').split(['\n', '\r']));
    lines.map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#')).map(property).collect()
}

/// The error does not quote the line, which may hold a secret.
fn property(line: &str) -> Result<(String, String)> {
    let is_key = |key: &str| !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || "._-".contains(c));
    let (key, value) = line
        .split_once('=')
        .filter(|(key, _)| is_key(key.trim()))
        .ok_or_else(|| ErrorKind::Configuration.because("--property must be KEY=VALUE, with one property a line"))?;
    // Iceberg's keys are all in lower case. Hadoop's have capitals, as in `fs.defaultFS`.
    let key = hadoop::known_key(key.trim()).unwrap_or_else(|| key.trim().to_lowercase());
    let value = value.trim();
    secrets::hide_if_secret(&key, value);
    if key == "kerberos.keytab" && !value.is_empty() {
        let path = flags::path(value).map_err(|cause| ErrorKind::Configuration.because(format!("{key}: {cause}")))?;
        return Ok((key, path.display().to_string()));
    }
    Ok((key, value.to_owned()))
}

/// A key of any storage passes, since only the table says which storage it is on.
pub fn refuse_unused(properties: &Properties, catalog: &CatalogUri) -> Result<()> {
    let is_rest = matches!(catalog, CatalogUri::Rest(_));
    let is_used = |key: &str| is_for_storage(key) || hadoop::known_key(key).is_some() || (is_rest && is_for_rest(key));
    let Some(key) = properties.keys().filter(|key| !is_used(key)).sorted().next() else { return Ok(()) };
    let cause = if is_for_rest(key) {
        "only a REST catalog uses it, and --catalog is not one"
    } else {
        "this program does not know that property"
    };
    Err(ErrorKind::Configuration.because(format!("--property {key} would have no effect: {cause}")))
}

/// The storage itself refuses the S3 keys that it does not support, before it touches a file.
fn is_for_storage(key: &str) -> bool {
    ["s3.", "client.", "fs.s3a."].iter().any(|prefix| key.starts_with(prefix)) || key == "storage.retry-timeout-ms"
}

fn is_for_rest(key: &str) -> bool {
    const KEYS: [&str; 8] =
        ["audience", "credential", "oauth2-server-uri", "prefix", "resource", "scope", "token", "warehouse"];
    KEYS.contains(&key) || key.starts_with("header.")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_keeps_its_case_only_where_that_matters() {
        for (typed, key) in [
            ("S3.Endpoint", "s3.endpoint"),
            ("fs.defaultFS", "fs.defaultFS"),
            ("FS.DEFAULTFS", "fs.defaultFS"),
            ("DFS.Replication", "dfs.replication"),
            ("Dfs.HA.namenodes.Analytics", "dfs.ha.namenodes.Analytics"),
        ] {
            assert_eq!(parse(&[format!("{typed}=Value")]).unwrap(), Properties::from([(key.into(), "Value".into())]));
        }
    }

    #[test]
    fn properties_are_the_same_however_their_file_was_saved() {
        let clean = parse(&["scope=a=b\nprefix=c".into()]).unwrap();
        for saved in ["\u{feff}scope=a=b\r\nprefix=c\r\n", "scope=a=b\rprefix=c", "# why\n scope = a=b \n\nprefix=c"] {
            assert_eq!(parse(&[saved.into()]).unwrap(), clean, "{saved:?}");
        }
    }
}

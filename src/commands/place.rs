//! Where the table is: what `--table`, `--catalog` and `--warehouse` mean together, and which mixes would lose data.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::Result;
use url::Url;

use super::interrupt;
use crate::error::ErrorKind;
use crate::lake::{CatalogUri, Location, Properties, Settings, TableName};
use crate::{http, secrets, table};

pub fn lake_settings(
    table: TableName,
    catalog: Option<&str>,
    catalog_name: &str,
    warehouse: Option<&str>,
    properties: Properties,
) -> Result<Settings> {
    let given = catalog.map(catalog_uri).transpose()?;
    let warehouse = match (&given, warehouse) {
        (Some(CatalogUri::Hive(_) | CatalogUri::Rest(_)), None) => None,
        (Some(CatalogUri::Hive(_) | CatalogUri::Rest(_)), Some(path)) if scheme(path).is_none() => {
            return Err(ErrorKind::Configuration.because(format!(
                "--warehouse {path} is a bare path, which other users of this catalog could not find; \
                     give a URI (hdfs://, s3://, file://), or leave it out for the catalog's own"
            )));
        }
        (_, warehouse) => Some(warehouse_uri(warehouse.unwrap_or("warehouse"))?),
    };
    let catalog = match (given, warehouse.as_deref().map(Location::of)) {
        (Some(catalog), _) => catalog,
        (None, Some(location)) if location.is_local() => {
            CatalogUri::Sqlite(Path::new(location.path).join("catalog.db"))
        }
        (None, _) => {
            return Err(ErrorKind::Configuration.because(
                "the embedded SQLite catalog cannot live on remote storage; give --catalog, such as sqlite:catalog.db",
            ));
        }
    };
    Ok(Settings {
        table,
        catalog,
        catalog_name: catalog_name.trim().into(),
        warehouse,
        properties,
        blueprint: table::blueprint()?,
        in_container: env::var("DYK_IN_CONTAINER").is_ok_and(|value| value == "true"),
        stop: interrupt::token(),
    })
}

/// The scheme, in lower case, and what follows its colon.
fn scheme(text: &str) -> Option<(String, &str)> {
    let (scheme, rest) = text.trim().split_once(':')?;
    let is_uri = rest.starts_with('/') || scheme.eq_ignore_ascii_case("sqlite");
    (is_uri && !scheme.contains('/')).then(|| (scheme.to_lowercase(), rest))
}

fn catalog_uri(text: &str) -> Result<CatalogUri> {
    match scheme(text).as_ref().map(|(scheme, rest)| (scheme.as_str(), *rest)) {
        Some(("sqlite", path)) if !path.contains(":memory:") => {
            Ok(CatalogUri::Sqlite(absolute(path.strip_prefix("//").unwrap_or(path))?))
        }
        Some(("postgres" | "postgresql", _)) => {
            let url = Url::parse(text.trim())
                .map_err(|error| ErrorKind::Configuration.because(format!("--catalog: {error}")))?;
            secrets::hide_in(&url);
            url.query_pairs().filter(|(name, _)| name == "password").for_each(|(_, password)| secrets::hide(&password));
            Ok(CatalogUri::Postgres(url))
        }
        Some(("thrift", _)) => Ok(CatalogUri::Hive(text.trim().to_lowercase())),
        Some(("http" | "https", _)) => Ok(CatalogUri::Rest(http::address("--catalog", text)?)),
        _ => Err(ErrorKind::Configuration
            .because("--catalog must be sqlite:FILE, or start with postgres://, thrift://, http:// or https://")),
    }
}

fn warehouse_uri(text: &str) -> Result<String> {
    let refuse = |cause| ErrorKind::Configuration.because(format!("--warehouse {cause}"));
    let uri = match scheme(text) {
        None => format!("file://{}", absolute(text.trim())?.display()),
        Some((scheme, _)) if scheme == "file" => {
            let path = Url::parse(text.trim()).ok().and_then(|url| url.to_file_path().ok());
            format!(
                "file://{}",
                path.ok_or_else(|| refuse("must have three slashes for a local folder: file:///data"))?.display()
            )
        }
        Some((_, rest)) if rest.contains('@') => {
            return Err(refuse("cannot hold credentials, which would end up in the table"));
        }
        Some((scheme, rest)) if matches!(scheme.as_str(), "hdfs" | "viewfs" | "s3" | "s3a" | "s3n") => {
            format!("{scheme}:{rest}")
        }
        Some(_) => return Err(refuse("must be a path, or start with file://, hdfs:// or s3://")),
    };
    if uri.contains(['?', '#']) || text.contains(['?', '#']) {
        return Err(refuse("cannot have ? or # in its path, since other engines would cut the path there"));
    }
    Ok(uri.trim_end_matches('/').to_owned())
}

/// The shell leaves `~` alone after `=` and in a variable. `..` is resolved, since the path goes into the table.
fn absolute(text: &str) -> Result<PathBuf> {
    let path = match (text.strip_prefix("~/"), env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => std::path::absolute(text)
            .map_err(|error| ErrorKind::Configuration.because(format!("{text:?} is not a path: {error}")))?,
    };
    let resolved = path
        .ancestors()
        .filter(|above| above.ends_with(".."))
        .find_map(|above| Some(above.canonicalize().ok()?.join(path.strip_prefix(above).ok()?)));
    Ok(resolved.unwrap_or(path).components().collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_warehouse_is_the_same_however_it_is_typed() {
        for typed in ["/a b/c", "/a b//c/", " /a b/./c", "/usr/../a b/c", "file:///a%20b/c/", "FILE:/a b/c"] {
            assert_eq!(warehouse_uri(typed).unwrap(), "file:///a b/c", "{typed}");
        }
    }

    #[test]
    fn a_mix_that_could_not_work_is_a_usage_error() {
        for (catalog, warehouse) in
            [(None, "s3://lake"), (Some("thrift://hms:9083"), "/data"), (Some("mysql://db"), "/data")]
        {
            let settings =
                lake_settings("a.b".parse().unwrap(), catalog, "default", Some(warehouse), Properties::new());
            assert_eq!(settings.err().and_then(|error| ErrorKind::of(&error)), Some(ErrorKind::Configuration));
        }
    }
}

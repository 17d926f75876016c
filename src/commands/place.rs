//! Where the table is: what `--table`, `--catalog` and `--warehouse` mean together, and which mixes would lose data.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::Result;
use url::Url;

use super::{flags, interrupt, properties};
use crate::error::ErrorKind;
use crate::lake::{CatalogUri, Location, Properties, Settings, TableName};
use crate::{http, secrets, table};

pub const DEFAULT_CATALOG_NAME: &str = "default";

pub fn lake_settings(
    table: TableName,
    catalog: Option<&str>,
    catalog_name: &str,
    warehouse: Option<&str>,
    mut properties: Properties,
) -> Result<Settings> {
    let catalog = catalog.map(catalog_uri).transpose()?;
    let is_rest = matches!(catalog, Some(CatalogUri::Rest(_)));
    let has_own_warehouse = is_rest || matches!(catalog, Some(CatalogUri::Hive(_)));
    if has_own_warehouse && catalog_name.trim() != DEFAULT_CATALOG_NAME {
        return Err(wrong("--catalog-name would have no effect: only a SQLite or PostgreSQL catalog uses it"));
    }
    let warehouse = match warehouse {
        None if has_own_warehouse => None,
        None => Some(warehouse_uri("warehouse")?),
        Some(name) if is_rest && is_name(name) => {
            if properties.insert("warehouse".into(), name.into()).is_some_and(|other| other != name) {
                return Err(wrong("--warehouse and --property warehouse name different warehouses; give only one"));
            }
            None
        }
        Some(path) if has_own_warehouse && scheme(path).is_none() => {
            return Err(wrong(format!(
                "--warehouse {path} is a bare path, which other users of this catalog could not find; \
                 give a URI (hdfs://, s3://, file://), or leave it out for the catalog's own"
            )));
        }
        Some(text) => Some(warehouse_uri(text)?),
    };
    let catalog = catalog.map_or_else(|| embedded_catalog(warehouse.as_deref()), Ok)?;
    properties::refuse_unused(&properties, &catalog)?;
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

fn wrong(message: impl Into<String>) -> anyhow::Error {
    ErrorKind::Configuration.because(message)
}

/// Polaris, Lakekeeper and other REST catalogs know a warehouse by a name.
fn is_name(warehouse: &str) -> bool {
    scheme(warehouse).is_none() && !warehouse.starts_with(['/', '.', '~'])
}

fn embedded_catalog(warehouse: Option<&str>) -> Result<CatalogUri> {
    let folder = warehouse.map(Location::of).filter(Location::is_local).ok_or_else(|| {
        wrong("the embedded SQLite catalog cannot live on remote storage; give --catalog, such as sqlite:catalog.db")
    })?;
    Ok(CatalogUri::Sqlite(Path::new(folder.path).join("catalog.db")))
}

/// The scheme, in lower case, and what follows its colon.
fn scheme(text: &str) -> Option<(String, &str)> {
    let (scheme, rest) = text.trim().split_once(':')?;
    let is_uri = rest.starts_with('/') || scheme.eq_ignore_ascii_case("sqlite");
    (is_uri && !scheme.contains('/')).then(|| (scheme.to_lowercase(), rest))
}

fn catalog_uri(text: &str) -> Result<CatalogUri> {
    let (scheme, rest) = scheme(text).unwrap_or_default();
    // PyIceberg's URIs may name a Python driver, as in `postgresql+psycopg2://`.
    match scheme.as_str() {
        "sqlite" | "sqlite+pysqlite" if !rest.contains(":memory:") => Ok(CatalogUri::Sqlite(sqlite_file(rest)?)),
        "postgres" | "postgresql" | "postgresql+psycopg" | "postgresql+psycopg2" => {
            let scheme = scheme.split('+').next().unwrap_or_default();
            let url = Url::parse(&format!("{scheme}:{rest}")).map_err(|error| wrong(format!("--catalog: {error}")))?;
            secrets::hide_in(&url);
            Ok(CatalogUri::Postgres(url))
        }
        "thrift" if rest.contains('@') => Err(wrong("--catalog: a thrift:// address takes no user or password")),
        "thrift" => Ok(CatalogUri::Hive(text.trim().to_lowercase())),
        "http" | "https" => Ok(CatalogUri::Rest(http::address("--catalog", text)?)),
        _ => Err(wrong("--catalog must be sqlite:FILE, or start with postgres://, thrift://, http:// or https://")),
    }
}

/// The file that follows `sqlite:`.
///
/// After exactly three slashes PyIceberg reads a relative path, and most other programs read an absolute one.
/// PyIceberg's reading is taken only where the files on disk leave no doubt.
fn sqlite_file(text: &str) -> Result<PathBuf> {
    if text.contains('?') {
        return Err(wrong("--catalog: sqlite:FILE takes no options after a ?"));
    }
    let Some(path) = text.strip_prefix("///").filter(|path| !path.starts_with('/')) else {
        return absolute("--catalog", text.strip_prefix("//").unwrap_or(text));
    };
    let from_here = absolute("--catalog", path)?;
    let from_root = absolute("--catalog", &format!("/{path}"))?;
    if from_here == from_root || (from_here.exists() && !from_root.exists()) {
        return Ok(from_here);
    }
    Err(wrong(format!(
        "--catalog sqlite:{text} is ambiguous: write sqlite:{path} for {}, which PyIceberg would open, \
         or sqlite:/{path} for {}",
        from_here.display(),
        from_root.display()
    )))
}

fn warehouse_uri(text: &str) -> Result<String> {
    let refuse = |cause| wrong(format!("--warehouse {cause}"));
    let uri = match scheme(text) {
        None => format!("file://{}", absolute("--warehouse", text)?.display()),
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

/// `..` is resolved too, since the path goes into the table.
fn absolute(flag: &str, text: &str) -> Result<PathBuf> {
    let path = flags::path(text).map_err(|cause| wrong(format!("{flag}: {cause}")))?;
    let path = std::path::absolute(path).map_err(|error| wrong(format!("{flag}: {text:?} is not a path: {error}")))?;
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

    fn settings(catalog: Option<&str>, warehouse: &str) -> Result<Settings> {
        lake_settings("a.b".parse().unwrap(), catalog, DEFAULT_CATALOG_NAME, Some(warehouse), Properties::new())
    }

    #[test]
    fn a_rest_catalog_is_asked_for_a_warehouse_by_its_name() {
        let settings = settings(Some("https://catalog.example.org"), "Lake").unwrap();
        assert_eq!(settings.properties["warehouse"], "Lake");
        assert_eq!(settings.warehouse, None);
    }

    #[test]
    fn the_python_driver_in_pyicebergs_uri_is_dropped() {
        let catalog = catalog_uri("postgresql+psycopg2://db.example.org/lake").unwrap();
        assert_eq!(catalog.to_string(), "postgresql://db.example.org/lake");
    }

    #[test]
    fn a_mix_that_could_not_work_is_a_usage_error() {
        for (catalog, warehouse) in [
            (None, "s3://lake"),
            (Some("thrift://hms:9083"), "/data"),
            (Some("thrift://hms:9083"), "lake"),
            (Some("https://catalog.example.org"), "./data"),
            (Some("mysql://db"), "/data"),
        ] {
            let error = settings(catalog, warehouse).err().unwrap();
            assert_eq!(ErrorKind::of(&error), Some(ErrorKind::Configuration), "{warehouse}");
        }
    }
}

//! SQLite and PostgreSQL, in the tables that PyIceberg's `SqlCatalog` and Java's `JdbcCatalog` use.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use async_trait::async_trait;
use iceberg::spec::TableMetadata;
use sqlx::any::{AnyArguments, install_default_drivers};
use sqlx::query::Query;
use sqlx::{Any, AnyConnection, Connection, Executor, Row};
use url::Url;

use super::Swap;
use super::pointer::Pointer;
use crate::error::{ErrorKind, classify_io};
use crate::lake::storage::Location;
use crate::lake::{Settings, TableName};

const TIMEOUT: Duration = Duration::from_secs(20);

const CREATE_TABLES: &str = "
    CREATE TABLE IF NOT EXISTS iceberg_tables (
        catalog_name VARCHAR(255) NOT NULL, table_namespace VARCHAR(255) NOT NULL, table_name VARCHAR(255) NOT NULL,
        metadata_location VARCHAR(1000), previous_metadata_location VARCHAR(1000), iceberg_type VARCHAR(5) DEFAULT 'TABLE',
        PRIMARY KEY (catalog_name, table_namespace, table_name));
    CREATE TABLE IF NOT EXISTS iceberg_namespace_properties (
        catalog_name VARCHAR(255) NOT NULL, namespace VARCHAR(255) NOT NULL,
        property_key VARCHAR(255) NOT NULL, property_value VARCHAR(1000),
        PRIMARY KEY (catalog_name, namespace, property_key))";
// In all that follow, $1 to $3 are the catalog's name, the namespace and the table's name.
const SELECT: &str =
    "SELECT metadata_location FROM iceberg_tables WHERE catalog_name = $1 AND table_namespace = $2 AND table_name = $3";
const INSERT_NAMESPACE: &str = "
    INSERT INTO iceberg_namespace_properties (catalog_name, namespace, property_key, property_value)
    VALUES ($1, $2, 'exists', 'true') ON CONFLICT DO NOTHING";
const INSERT: &str = "
    INSERT INTO iceberg_tables (catalog_name, table_namespace, table_name, metadata_location)
    VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING";
const UPDATE: &str = "
    UPDATE iceberg_tables SET metadata_location = $5, previous_metadata_location = $4
    WHERE catalog_name = $1 AND table_namespace = $2 AND table_name = $3 AND metadata_location = $4";

pub enum Database {
    Sqlite(PathBuf),
    Postgres(Url),
}

pub struct Sql {
    database: Database,
    described: String,
    catalog_name: String,
    table: TableName,
}

impl Sql {
    pub fn new(database: Database, settings: &Settings) -> Self {
        install_default_drivers();
        let described = format!("the catalog {}", settings.catalog);
        Self { database, described, catalog_name: settings.catalog_name.clone(), table: settings.table.clone() }
    }

    /// A connection for each step: they are few and far between, and none can have gone stale.
    async fn connect(&self, create: bool) -> Result<AnyConnection> {
        let url = match &self.database {
            Database::Postgres(url) => url.to_string(),
            Database::Sqlite(path) => {
                if let Some(folder) = path.parent().filter(|_| create) {
                    std::fs::create_dir_all(folder).map_err(classify_io).context(self.described.clone())?;
                }
                let file = Url::from_file_path(path).ok().context("the catalog's path is not absolute")?;
                format!("sqlite://{}?mode={}", file.path(), if create { "rwc" } else { "rw" })
            }
        };
        let connect = async {
            let mut connection = AnyConnection::connect(&url).await?;
            if matches!(self.database, Database::Sqlite(_)) {
                // Otherwise a power cut can undo a commit, after `expire` has deleted what the earlier state needs.
                connection.execute("PRAGMA synchronous = EXTRA").await?;
            }
            Ok(connection)
        };
        timed(connect).await.map_err(|error| {
            // SQLite says "unable to open" for a missing right and a full disk alike. The system says which.
            let Database::Sqlite(path) = &self.database else { return self.judge(error) };
            let opened = std::fs::File::options().read(true).append(create).create(create).open(path);
            opened.err().map_or_else(|| self.judge(error), |cause| classify_io(cause).context(self.described.clone()))
        })
    }

    /// Looking must not create the file.
    fn is_absent(&self) -> bool {
        matches!(&self.database, Database::Sqlite(path) if path.try_exists().is_ok_and(|exists| !exists))
    }

    /// Metadata holds absolute paths, so a command on a copied warehouse would change the original's files.
    fn check_not_a_copy(&self, metadata_file: String) -> Result<String> {
        let Database::Sqlite(database) = &self.database else { return Ok(metadata_file) };
        let (warehouse, file) = (database.parent().unwrap_or(database), Path::new(Location::of(&metadata_file).path));
        let folder = warehouse.join(&self.table.namespace).join(&self.table.name).join("metadata");
        match folder.join(file.file_name().unwrap_or_default()).canonicalize() {
            Ok(here) if file.canonicalize().ok().as_ref() != Some(&here) => Err(ErrorKind::Refused.because(format!(
                "{} was copied or moved, and its table still points at {metadata_file}; \
                 a table works only at the path where it was written",
                warehouse.display(),
            ))),
            _ => Ok(metadata_file),
        }
    }

    fn about_table(&self, statement: &'static str) -> Query<'_, Any, AnyArguments<'_>> {
        sqlx::query(statement).bind(&self.catalog_name).bind(&self.table.namespace).bind(&self.table.name)
    }

    fn judge(&self, error: sqlx::Error) -> anyhow::Error {
        match trouble(&error) {
            Some(Trouble::Refused) => ErrorKind::Refused.because(format!("{} refused: {error}", self.described)),
            _ if matches!(error, sqlx::Error::Configuration(_)) => {
                ErrorKind::Configuration.because(format!("{}: {error}", self.described))
            }
            _ => ErrorKind::Transient.wrap(error).context(format!("{} failed", self.described)),
        }
    }

    fn outcome(&self, rows_changed: sqlx::Result<u64>) -> Result<Swap> {
        match rows_changed {
            Ok(0) => Ok(Swap::Conflict),
            Ok(_) => Ok(Swap::Done),
            Err(error) => match trouble(&error) {
                Some(Trouble::Busy) => Ok(Swap::Conflict),
                Some(Trouble::Refused | Trouble::NoTables) => Err(self.judge(error)),
                None => Ok(Swap::Unknown(self.judge(error))),
            },
        }
    }
}

#[async_trait]
impl Pointer for Sql {
    async fn current(&self) -> Result<Option<String>> {
        if self.is_absent() {
            return Ok(None);
        }
        let mut connection = self.connect(false).await?;
        let row = timed(self.about_table(SELECT).fetch_optional(&mut connection)).await;
        close(connection).await;
        match row {
            Ok(row) => row.map(|row| self.check_not_a_copy(row.try_get(0)?)).transpose(),
            Err(error) if trouble(&error) == Some(Trouble::NoTables) => Ok(None),
            Err(error) => Err(self.judge(error)),
        }
    }

    async fn namespace_location(&self, warehouse: Option<&str>) -> Result<String> {
        Ok(format!("{}/{}", warehouse.context("a SQL catalog has no warehouse of its own")?, self.table.namespace))
    }

    async fn create(&self, file: &str, _: &TableMetadata) -> Result<Swap> {
        let mut connection = self.connect(true).await?;
        let inserted = timed(async {
            // Only where needed, since even `IF NOT EXISTS` takes the right to create.
            let has_tables = self.about_table(SELECT).fetch_optional(&mut connection).await.is_ok();
            let mut transaction = connection.begin().await?;
            if !has_tables {
                transaction.execute(CREATE_TABLES).await?;
            }
            transaction
                .execute(sqlx::query(INSERT_NAMESPACE).bind(&self.catalog_name).bind(&self.table.namespace))
                .await?;
            let inserted = transaction.execute(self.about_table(INSERT).bind(file)).await?;
            transaction.commit().await.map(|()| inserted.rows_affected())
        });
        let inserted = inserted.await;
        close(connection).await;
        self.outcome(inserted)
    }

    async fn swap(&self, from: &str, to: &str, _: &TableMetadata) -> Result<Swap> {
        let mut connection = self.connect(false).await?;
        let updated = timed(connection.execute(self.about_table(UPDATE).bind(from).bind(to))).await;
        close(connection).await;
        self.outcome(updated.map(|done| done.rows_affected()))
    }

    async fn check_write(&self) -> Result<()> {
        if self.is_absent() {
            return Ok(());
        }
        let mut connection = self.connect(false).await?;
        // No entry points at the empty location, so this changes nothing, but it takes the same right.
        let updated = timed(connection.execute(self.about_table(UPDATE).bind("").bind(""))).await;
        close(connection).await;
        match updated {
            Err(error) if !matches!(trouble(&error), Some(Trouble::NoTables | Trouble::Busy)) => Err(self.judge(error)),
            _ => Ok(()),
        }
    }
}

async fn timed<T>(step: impl Future<Output = sqlx::Result<T>>) -> sqlx::Result<T> {
    tokio::time::timeout(TIMEOUT, step)
        .await
        .unwrap_or_else(|_| Err(sqlx::Error::Io(std::io::ErrorKind::TimedOut.into())))
}

/// Only so that the server logs no broken connection.
async fn close(connection: AnyConnection) {
    let _ = tokio::time::timeout(Duration::from_secs(1), connection.close()).await;
}

/// The errors that are known to have changed nothing.
#[derive(PartialEq)]
enum Trouble {
    NoTables,
    /// Another writer holds the lock, or is creating the same tables.
    Busy,
    Refused,
}

fn trouble(error: &sqlx::Error) -> Option<Trouble> {
    let error = error.as_database_error()?;
    let code = error.code()?;
    if error.try_downcast_ref::<sqlx::sqlite::SqliteError>().is_some() {
        return match code.parse::<i32>().ok()? & 0xff {
            1 if error.message().starts_with("no such table") => Some(Trouble::NoTables),
            5 | 6 => Some(Trouble::Busy),
            // No permission, read-only, not a database.
            3 | 8 | 26 => Some(Trouble::Refused),
            _ => None,
        };
    }
    match &*code {
        "42P01" => Some(Trouble::NoTables),
        // Serialisation failure, deadlock, and three ways to lose a race to create a table.
        "40001" | "40P01" | "23505" | "42P07" | "42710" => Some(Trouble::Busy),
        // Unknown role, wrong password, no right, no such database, read-only.
        "28000" | "28P01" | "42501" | "3D000" | "25006" => Some(Trouble::Refused),
        _ => None,
    }
}

//! SQLite and PostgreSQL, in the tables that PyIceberg's `SqlCatalog` and Java's `JdbcCatalog` use.

mod database;
mod postgres;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use async_trait::async_trait;
use iceberg::spec::TableMetadata;
use tokio::time::Instant;

pub use self::database::Database;
use self::database::{Cause, Rows, SqlError, Statement};
use super::Swap;
use super::pointer::Pointer;
use crate::error::ErrorKind;
use crate::lake::storage::Location;
use crate::lake::{Settings, TableName};

/// Writers hold the lock for milliseconds, so one that is held this long is some other program's.
const LOCKED_FOR: Duration = Duration::from_secs(30);
const LOCKED: &str = "is locked by another program, such as an open Spark session or SQL shell";

const CREATE_TABLES: [&str; 2] = [
    "CREATE TABLE IF NOT EXISTS iceberg_tables (
        catalog_name VARCHAR(255) NOT NULL, table_namespace VARCHAR(255) NOT NULL, table_name VARCHAR(255) NOT NULL,
        metadata_location VARCHAR(1000), previous_metadata_location VARCHAR(1000), iceberg_type VARCHAR(5) DEFAULT 'TABLE',
        PRIMARY KEY (catalog_name, table_namespace, table_name))",
    "CREATE TABLE IF NOT EXISTS iceberg_namespace_properties (
        catalog_name VARCHAR(255) NOT NULL, namespace VARCHAR(255) NOT NULL,
        property_key VARCHAR(255) NOT NULL, property_value VARCHAR(1000),
        PRIMARY KEY (catalog_name, namespace, property_key))",
];
// In all that follow, $1 to $3 are the catalog's name, the namespace and the table's name.
const SELECT: &str =
    "SELECT metadata_location FROM iceberg_tables WHERE catalog_name = $1 AND table_namespace = $2 AND table_name = $3";
const SELECT_OTHERS: &str = "
    SELECT metadata_location FROM iceberg_tables
    WHERE NOT (catalog_name = $1 AND table_namespace = $2 AND table_name = $3) AND metadata_location IS NOT NULL";
const INSERT_NAMESPACE: &str = "
    INSERT INTO iceberg_namespace_properties (catalog_name, namespace, property_key, property_value)
    VALUES ($1, $2, 'exists', 'true') ON CONFLICT DO NOTHING";
const INSERT: &str = "
    INSERT INTO iceberg_tables (catalog_name, table_namespace, table_name, metadata_location)
    VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING";
const UPDATE: &str = "
    UPDATE iceberg_tables SET metadata_location = $5, previous_metadata_location = $4
    WHERE catalog_name = $1 AND table_namespace = $2 AND table_name = $3 AND metadata_location = $4";

pub struct Sql {
    database: Database,
    described: String,
    catalog_name: String,
    table: TableName,
    /// The folders in which a copy of the table would lie, had the SQLite file been copied with it.
    local_warehouses: Vec<PathBuf>,
}

impl Sql {
    pub fn new(database: Database, settings: &Settings) -> Self {
        let given = settings.warehouse.as_deref().map(Location::of).filter(Location::is_local);
        let local_warehouses = match &database {
            Database::Sqlite(path) => path
                .parent()
                .into_iter()
                .chain(given.map(|folder| Path::new(folder.path)))
                .map(Path::to_owned)
                .collect(),
            Database::Postgres(_) => vec![],
        };
        Self {
            database,
            described: format!("the catalog {}", settings.catalog),
            catalog_name: settings.catalog_name.clone(),
            table: settings.table.clone(),
            local_warehouses,
        }
    }

    fn about_table<'a>(&'a self, sql: &'static str, more: &[&'a str]) -> Statement<'a> {
        let key = [self.catalog_name.as_str(), &self.table.namespace, &self.table.name];
        Statement { sql, values: [&key, more].concat() }
    }

    /// Waits for a while if the database is locked, and says so.
    async fn run(&self, statements: &[Statement<'_>]) -> Result<Rows, SqlError> {
        let start = Instant::now();
        loop {
            match self.database.run(statements).await {
                // The database has waited for some seconds itself.
                Err(error) if error.cause == Cause::Locked && start.elapsed() < LOCKED_FOR => {
                    tracing::warn!("{} {LOCKED}; waiting", self.described);
                    tokio::time::sleep(Duration::from_secs(1)).await;
                }
                outcome => return outcome,
            }
        }
    }

    /// `None` if the catalog's own tables do not exist yet.
    async fn run_if_set_up(&self, statement: Statement<'_>) -> Result<Option<Rows>> {
        match self.run(&[statement]).await {
            Ok(rows) => Ok(Some(rows)),
            Err(error) if error.cause == Cause::NoTables => Ok(None),
            Err(error) => Err(self.explain(error)),
        }
    }

    async fn change(&self, statements: &[Statement<'_>]) -> Result<Swap> {
        match self.run(statements).await {
            Ok(Rows { changed: 0, .. }) => Ok(Swap::Conflict),
            Ok(_) => Ok(Swap::Done),
            Err(error) => match error.cause {
                Cause::LostRace => Ok(Swap::Conflict),
                Cause::Broken => Ok(Swap::Unknown(self.explain(error))),
                _ => Err(self.explain(error)),
            },
        }
    }

    fn explain(&self, error: SqlError) -> anyhow::Error {
        let (kind, what) = match error.cause {
            Cause::Refused | Cause::NoTables => (ErrorKind::Refused, "refused"),
            Cause::Locked => (ErrorKind::Conflict, LOCKED),
            Cause::LostRace | Cause::Unreachable | Cause::Broken => (ErrorKind::Transient, "failed"),
        };
        kind.wrap(error.source).context(format!("{} {what}", self.described))
    }

    /// Metadata holds absolute paths, so a command on a copied warehouse would change the original's files.
    fn check_not_a_copy(&self, metadata_file: String) -> Result<String> {
        let file = Path::new(Location::of(&metadata_file).path);
        let holds_a_copy = |warehouse: &&PathBuf| {
            let folder = warehouse.join(&self.table.namespace).join(&self.table.name).join("metadata");
            let here = folder.join(file.file_name().unwrap_or_default()).canonicalize();
            here.is_ok_and(|here| file.canonicalize().ok() != Some(here))
        };
        match self.local_warehouses.iter().find(holds_a_copy) {
            Some(warehouse) => Err(ErrorKind::Refused.because(format!(
                "{} was copied or moved, and its table still points at {metadata_file}; \
                 a table works only at the path where it was written",
                warehouse.display(),
            ))),
            None => Ok(metadata_file),
        }
    }
}

#[async_trait]
impl Pointer for Sql {
    async fn current(&self) -> Result<Option<String>> {
        let rows = self.run_if_set_up(self.about_table(SELECT, &[])).await?.unwrap_or_default();
        rows.texts.into_iter().next().map(|file| self.check_not_a_copy(file)).transpose()
    }

    async fn namespace_location(&self, warehouse: Option<&str>) -> Result<String> {
        Ok(format!("{}/{}", warehouse.context("a SQL catalog has no warehouse of its own")?, self.table.namespace))
    }

    async fn create(&self, file: &str, _: &TableMetadata) -> Result<Swap> {
        self.database.create_file().context(self.described.clone())?;
        let mut statements = vec![];
        // Only where needed, since even `IF NOT EXISTS` takes the right to create.
        if self.run_if_set_up(self.about_table(SELECT, &[])).await?.is_none() {
            statements.extend(CREATE_TABLES.map(|sql| Statement { sql, values: vec![] }));
        }
        statements.push(Statement { sql: INSERT_NAMESPACE, values: vec![&self.catalog_name, &self.table.namespace] });
        statements.push(self.about_table(INSERT, &[file]));
        self.change(&statements).await
    }

    async fn swap(&self, from: &str, to: &str, _: &TableMetadata) -> Result<Swap> {
        self.change(&[self.about_table(UPDATE, &[from, to])]).await
    }

    async fn others(&self) -> Result<Vec<String>> {
        Ok(self.run_if_set_up(self.about_table(SELECT_OTHERS, &[])).await?.unwrap_or_default().texts)
    }

    async fn check_write(&self) -> Result<()> {
        // No entry points at the empty location, so this changes nothing, but it takes the same right.
        self.run_if_set_up(self.about_table(UPDATE, &["", ""])).await.map(drop)
    }
}

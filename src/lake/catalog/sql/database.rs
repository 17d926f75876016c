//! Runs statements on SQLite or PostgreSQL, and tells what a failure means.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use anyhow::Result;
use futures::TryStreamExt;
use sqlx::postgres::{PgConnectOptions, PgConnection};
use sqlx::sqlite::{SqliteConnectOptions, SqliteError, SqliteSynchronous};
use sqlx::{ColumnIndex, ConnectOptions, Connection, Decode, Either, Encode, Executor, IntoArguments, Row, Type};
use tokio::time::timeout;
use url::Url;

use super::postgres;
use crate::error::{ErrorKind, classify_io};

const TIMEOUT: Duration = Duration::from_secs(20);
const PING_TIMEOUT: Duration = Duration::from_secs(1);
/// A writer that vanishes in the middle must not hold the table's row for ever.
const BEGIN_POSTGRES: &str =
    "BEGIN; SET LOCAL lock_timeout = '5s'; SET LOCAL idle_in_transaction_session_timeout = '20s'";
/// Takes the write lock first. SQLite does not wait for it in a transaction that has already read.
const BEGIN_SQLITE_WRITE: &str = "BEGIN IMMEDIATE";

pub enum Database {
    Sqlite(PathBuf),
    Postgres(Box<Postgres>),
}

pub struct Postgres {
    options: PgConnectOptions,
    /// From the last transaction. A new connection costs the server a process, and both sides a slow password hash.
    idle: Mutex<Option<PgConnection>>,
}

impl Postgres {
    fn idle(&self) -> MutexGuard<'_, Option<PgConnection>> {
        self.idle.lock().expect("no panic under the lock")
    }

    /// sqlx's pool would retry a refused connection, and then report only that its time ran out.
    async fn connection(&self) -> sqlx::Result<PgConnection> {
        let idle = self.idle().take();
        if let Some(mut connection) = idle
            && matches!(timeout(PING_TIMEOUT, connection.ping()).await, Ok(Ok(())))
        {
            return Ok(connection);
        }
        timed(self.options.connect()).await
    }
}

pub struct Statement<'a> {
    pub sql: &'static str,
    pub values: Vec<&'a str>,
}

/// The result of a transaction's last statement.
#[derive(Default)]
pub struct Rows {
    pub changed: u64,
    /// The first column.
    pub texts: Vec<String>,
}

pub struct SqlError {
    pub cause: Cause,
    pub source: anyhow::Error,
}

/// All but the last are known to have changed nothing.
#[derive(Clone, Copy, PartialEq)]
pub enum Cause {
    NoTables,
    Locked,
    /// Another transaction did the same at the same time.
    LostRace,
    Refused,
    Unreachable,
    Broken,
}

impl Database {
    pub fn postgres(url: &Url) -> Result<Self> {
        Ok(Self::Postgres(Box::new(Postgres { options: postgres::options(url)?, idle: Mutex::default() })))
    }

    /// Nothing else makes SQLite's file, so that looking leaves no trace.
    pub fn create_file(&self) -> Result<()> {
        let Self::Sqlite(path) = self else { return Ok(()) };
        path.parent().map_or(Ok(()), fs::create_dir_all).map_err(classify_io)?;
        match File::create_new(path) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(classify_io(error)),
            _ => Ok(()),
        }
    }

    /// One transaction.
    pub async fn run(&self, statements: &[Statement<'_>]) -> Result<Rows, SqlError> {
        match self {
            Self::Postgres(server) => {
                let connection = server.connection().await.map_err(|error| SqlError::of(error, Cause::Unreachable))?;
                let (rows, connection) =
                    transact::<sqlx::Postgres>(connection, BEGIN_POSTGRES, statements, |done| done.rows_affected())
                        .await?;
                *server.idle() = Some(connection);
                Ok(rows)
            }
            Self::Sqlite(path) => {
                // With less than `Extra`, a power cut can undo a commit after `expire` has deleted the earlier state.
                let options = SqliteConnectOptions::new().filename(path).synchronous(SqliteSynchronous::Extra);
                let connection = timed(options.connect()).await.map_err(|error| SqlError::opening(path, error))?;
                let only_reads = statements.iter().all(|statement| statement.sql.trim_start().starts_with("SELECT"));
                let begin = if only_reads { "BEGIN" } else { BEGIN_SQLITE_WRITE };
                let (rows, connection) =
                    transact::<sqlx::Sqlite>(connection, begin, statements, |done| done.rows_affected()).await?;
                let _ = timeout(PING_TIMEOUT, connection.close()).await;
                Ok(rows)
            }
        }
    }
}

/// No statement is kept prepared or leaves its transaction, since PgBouncer hands each transaction another session.
/// The connection is given back unless the transaction failed.
async fn transact<DB: sqlx::Database + sqlx::database::HasStatementCache>(
    mut connection: DB::Connection,
    begin: &'static str,
    statements: &[Statement<'_>],
    count_changed: fn(&DB::QueryResult) -> u64,
) -> Result<(Rows, DB::Connection), SqlError>
where
    for<'c> &'c mut DB::Connection: Executor<'c, Database = DB>,
    for<'q> DB::Arguments<'q>: IntoArguments<'q, DB>,
    for<'v> String: Type<DB> + Encode<'v, DB> + Decode<'v, DB>,
    usize: ColumnIndex<DB::Row>,
{
    let transaction = async {
        let mut transaction = connection.begin_with(begin).await?;
        let mut rows = Rows::default();
        for Statement { sql, values } in statements {
            let query = values.iter().fold(sqlx::query(sql), |query, value| query.bind(value.to_string()));
            let mut results = transaction.fetch_many(query.persistent(false));
            rows = Rows::default();
            while let Some(result) = results.try_next().await? {
                match result {
                    Either::Left(done) => rows.changed += count_changed(&done),
                    Either::Right(row) => rows.texts.push(row.try_get(0)?),
                }
            }
        }
        transaction.commit().await.map(|()| rows)
    };
    let error = match timed(transaction).await {
        Ok(rows) => return Ok((rows, connection)),
        Err(error) => error,
    };
    // The ping sends the rollback, without which PgBouncer would close its own connection.
    let close = async {
        connection.ping().await?;
        connection.close().await
    };
    let _ = timeout(PING_TIMEOUT, close).await;
    Err(SqlError::of(error, Cause::Broken))
}

async fn timed<T>(step: impl Future<Output = sqlx::Result<T>>) -> sqlx::Result<T> {
    timeout(TIMEOUT, step).await.unwrap_or_else(|_| Err(sqlx::Error::Io(io::ErrorKind::TimedOut.into())))
}

impl SqlError {
    fn of(error: sqlx::Error, otherwise: Cause) -> Self {
        Self { cause: known_cause(&error).unwrap_or(otherwise), source: error.into() }
    }

    /// SQLite says "unable to open" for a missing file, a missing right and a failing disk alike. The system says which.
    fn opening(path: &Path, error: sqlx::Error) -> Self {
        match File::open(path) {
            Ok(_) => Self::of(error, Cause::Unreachable),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                Self { cause: Cause::NoTables, source: error.into() }
            }
            Err(error) => {
                let source = classify_io(error);
                let is_refusal = ErrorKind::of(&source) == Some(ErrorKind::Refused);
                Self { cause: if is_refusal { Cause::Refused } else { Cause::Unreachable }, source }
            }
        }
    }
}

fn known_cause(error: &sqlx::Error) -> Option<Cause> {
    let error = match error {
        sqlx::Error::Database(error) => error,
        sqlx::Error::Tls(_) | sqlx::Error::Configuration(_) => return Some(Cause::Refused),
        sqlx::Error::Io(error) if error.get_ref()?.is::<rustls::Error>() => return Some(Cause::Refused),
        _ => return None,
    };
    let code = error.code()?;
    if error.try_downcast_ref::<SqliteError>().is_some() {
        return match code.parse::<i32>().ok()? & 0xff {
            1 if error.message().starts_with("no such table") => Some(Cause::NoTables),
            5 | 6 => Some(Cause::Locked),
            // No permission, read-only, damaged, not a database.
            3 | 8 | 11 | 26 => Some(Cause::Refused),
            _ => None,
        };
    }
    let says = |texts: &[&str]| texts.iter().any(|text| error.message().contains(text));
    match &*code {
        "42P01" => Some(Cause::NoTables),
        "55P03" => Some(Cause::Locked),
        // Serialisation failure, deadlock, and three ways to lose a race to create a table.
        "40001" | "40P01" | "23505" | "42P07" | "42710" => Some(Cause::LostRace),
        // Unknown role, wrong password, no right, no such database, read-only.
        "28000" | "28P01" | "42501" | "3D000" | "25006" => Some(Cause::Refused),
        // PgBouncer has this one code for all its errors.
        "08P01" if says(&["authentication failed", "no such", "does not exist", "not allowed"]) => Some(Cause::Refused),
        _ => None,
    }
}

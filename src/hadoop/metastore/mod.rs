//! The metastore's calls, made on whichever of its servers answers. Field numbers are those of hive_metastore.thrift.

mod connection;
pub mod fields;
mod sasl;

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result};

use self::connection::{Answer, Connection, Identity, Server};
use self::fields::Struct;
use self::sasl::Levels;
use crate::error::{ErrorKind, is_transient};
use crate::hadoop::HadoopConfig;
use crate::hadoop::kerberos::Login;
use crate::table_name::TableName;

/// A call is tried again for this long, which bridges a restart, and until each server has had its turn.
const RETRY_FOR: Duration = Duration::from_secs(12);
/// No attempt starts after this, however many servers are left.
const RETRY_LIMIT: Duration = Duration::from_secs(35);
const RETRY_PAUSE: Duration = Duration::from_secs(1);

/// Ways of talking to a metastore that this client lacks.
const UNSUPPORTED: [(&str, &str); 4] = [
    ("hive.metastore.use.SSL", "true"),
    ("hive.metastore.thrift.framed.transport.enabled", "true"),
    ("hive.metastore.thrift.compact.protocol.enabled", "true"),
    ("hive.metastore.client.transport.mode", "http"),
];

/// Why a change failed.
pub enum Failure {
    /// It could not be sent in time, and so was not sent.
    Withheld,
    /// The metastore has finished with the request, though it may have applied it before it failed.
    Answered(anyhow::Error),
    /// It may still be working on it.
    Lost(anyhow::Error),
}

/// One metastore, behind one or more servers. All its calls block.
pub struct Metastore {
    servers: Vec<Server>,
    identity: Identity,
    pool: Mutex<Pool>,
}

#[derive(Default)]
struct Pool {
    /// The server in use, to which all the idle connections lead.
    server: usize,
    idle: Vec<Connection>,
}

impl Metastore {
    /// `thrift://` alone stands for the servers of `hive-site.xml`.
    pub fn new(uris: &str, config: &HadoopConfig) -> Result<Self> {
        let servers =
            Server::parse_all(config.get("hive.metastore.uris").filter(|_| uris == "thrift://").unwrap_or(uris))?;
        if let Some((key, value)) = UNSUPPORTED.into_iter().find(|(key, value)| config.is(key, value)) {
            return Err(ErrorKind::Configuration
                .because(format!("{key}={value} is not supported, only binary Thrift with or without SASL")));
        }
        let identity = if config.is("hive.metastore.sasl.enabled", "true") {
            let server_principal = config.get("hive.metastore.kerberos.principal").unwrap_or("hive/_HOST").to_owned();
            Identity::Kerberos { levels: Levels::accepted(config)?, login: Login::new(config)?, server_principal }
        } else {
            // The name by which HDFS knows us too.
            let claimed = hadoop_native::security::user::User::get_user_info(None, false);
            Identity::Claimed { user: claimed.effective_user.unwrap_or_default() }
        };
        Ok(Self { servers, identity, pool: Mutex::default() })
    }

    pub fn user(&self) -> &str {
        match &self.identity {
            Identity::Claimed { user } => user,
            Identity::Kerberos { login, .. } => login.user(),
        }
    }

    pub fn database_location(&self, name: &str) -> Result<Option<String>> {
        let database = self.ask("get_database", Struct::of(1, name), Some(1))?;
        database.map(|found| found.text(3).map(str::to_owned).context("the database has no location")).transpose()
    }

    /// One that is there already counts as created. Without a location, the metastore chooses.
    pub fn create_database(&self, name: &str, location: Option<&str>) -> Result<()> {
        const OWNED_BY_A_USER: i32 = 1;
        let database = Struct::of(1, name).with(4, BTreeMap::new()).with(6, self.user()).with(7, OWNED_BY_A_USER);
        let database = location.into_iter().fold(database, |database, location| database.with(3, location));
        match self.ask("create_database", Struct::of(1, database), Some(1)) {
            // The loser of a close race gets the error of the metastore's own database.
            Err(error) if !is_transient(&error) || self.database_location(name)?.is_none() => Err(error),
            _ => Ok(()),
        }
    }

    pub fn table(&self, table: &TableName) -> Result<Option<Struct>> {
        // Hive 2.3 to 4 have this call, whereas Hive 4.0.1 dropped `get_table`.
        let result = self.ask("get_table_req", Struct::of(1, names(table)), Some(2))?;
        result.map(|result| result.child(1).cloned().context("the metastore sent no table")).transpose()
    }

    pub fn create_table(&self, entry: Struct, send_by: Instant) -> Result<(), Failure> {
        self.change("create_table", Struct::of(1, entry), send_by)
    }

    pub fn alter_table(&self, table: &TableName, entry: Struct, send_by: Instant) -> Result<(), Failure> {
        // Otherwise the metastore lists the table's folder, and replaces our totals with what it finds.
        let context = Struct::of(1, BTreeMap::from([("DO_NOT_UPDATE_STATS".to_owned(), "true".to_owned())]));
        self.change("alter_table_with_environment_context", names(table).with(3, entry).with(4, context), send_by)
    }

    /// Joins the queue for the table's exclusive lock. If an answer is lost, `agent` may be in the queue twice.
    pub fn lock(&self, table: &TableName, agent: &str) -> Result<Lock> {
        const EXCLUSIVE: i32 = 3;
        const WHOLE_TABLE: i32 = 2;
        let component = Struct::of(1, EXCLUSIVE).with(2, WHOLE_TABLE).with(3, &*table.namespace).with(4, &*table.name);
        let request = Struct::of(1, vec![component]).with(3, self.user()).with(4, &*host_name()).with(5, agent);
        let response = self.ask("lock", Struct::of(1, request), None)?;
        response.as_ref().and_then(Lock::read).context("the metastore sent no lock")
    }

    /// `None` if the lock is gone. A waiting lock is only ever granted during this call.
    pub fn check_lock(&self, id: i64) -> Result<Option<Lock>> {
        Ok(self.ask("check_lock", Struct::of(1, Struct::of(1, id)), Some(3))?.as_ref().and_then(Lock::read))
    }

    /// Whether the lock is still there.
    pub fn heartbeat(&self, id: i64) -> Result<bool> {
        Ok(self.ask("heartbeat", Struct::of(1, Struct::of(1, id).with(2, 0_i64)), Some(1))?.is_some())
    }

    pub fn unlock(&self, id: i64) -> Result<()> {
        self.ask("unlock", Struct::of(1, Struct::of(1, id)), Some(1)).map(drop)
    }

    /// All the locks on a table, held or waiting.
    pub fn locks(&self, table: &TableName) -> Result<Vec<Queued>> {
        let response = self.ask("show_locks", Struct::of(1, names(table)), None)?.unwrap_or_default();
        Ok(response.children(1).into_iter().filter_map(Queued::read).collect())
    }

    /// Makes a call that does no harm when repeated. The exception declared at place `absent` gives `None`.
    fn ask(&self, method: &str, arguments: Struct, absent: Option<i16>) -> Result<Option<Struct>> {
        let (started, mut attempts) = (Instant::now(), 0);
        loop {
            let error = match self.attempt(|connection| connection.call(method, arguments.clone())) {
                Ok(Answer::Returned(result)) => return Ok(Some(result)),
                Ok(Answer::Threw { place, .. }) if place.is_some() && place == absent => return Ok(None),
                Ok(Answer::Threw { message, .. }) => return Err(judge(method, &message)),
                Err(error) => error,
            };
            attempts += 1;
            let (spent, all_tried) = (started.elapsed(), attempts >= self.servers.len());
            if spent > RETRY_LIMIT || all_tried && (spent > RETRY_FOR || !is_transient(&error)) {
                return Err(error);
            }
            if attempts <= self.servers.len() {
                tracing::warn!("{error:#}; trying again");
            } else if attempts % self.servers.len() == 0 {
                thread::sleep(RETRY_PAUSE.mul_f64(0.5 + fastrand::f64()));
            }
        }
    }

    /// Makes a call at most once.
    fn change(&self, method: &str, arguments: Struct, send_by: Instant) -> Result<(), Failure> {
        let call = |connection: &mut Connection| {
            (Instant::now() < send_by).then(|| connection.call(method, arguments)).transpose()
        };
        match self.attempt(call).map_err(Failure::Lost)? {
            None => Err(Failure::Withheld),
            Some(Answer::Returned(_)) => Ok(()),
            Some(Answer::Threw { message, .. }) => Err(Failure::Answered(judge(method, &message))),
        }
    }

    /// A failure moves all further calls to the next server.
    fn attempt<T>(&self, call: impl FnOnce(&mut Connection) -> Result<T>) -> Result<T> {
        let (server, idle) = {
            let mut pool = self.pool();
            (pool.server, pool.idle.pop())
        };
        let connection = idle.map_or_else(|| Connection::open(&self.servers[server], &self.identity), Ok);
        let outcome = connection.and_then(|mut connection| Ok((call(&mut connection)?, connection)));
        let mut pool = self.pool();
        match outcome {
            Ok((answer, connection)) => {
                if pool.server == server {
                    pool.idle.push(connection);
                }
                Ok(answer)
            }
            Err(error) => {
                if pool.server == server {
                    *pool = Pool { server: (server + 1) % self.servers.len(), idle: Vec::new() };
                }
                Err(error.context(format!("the metastore at {}", self.servers[server])))
            }
        }
    }

    fn pool(&self) -> MutexGuard<'_, Pool> {
        self.pool.lock().expect("no panic while it is held")
    }
}

/// A place in the queue for a table.
#[derive(Clone, Copy)]
pub struct Lock {
    pub id: i64,
    pub held: bool,
}

const ACQUIRED: i64 = 1;

impl Lock {
    fn read(response: &Struct) -> Option<Self> {
        Some(Self { id: response.integer(1)?, held: response.integer(2)? == ACQUIRED })
    }
}

/// Anybody's lock, as `SHOW LOCKS` has it.
#[derive(Clone, Default)]
pub struct Queued {
    pub id: i64,
    /// On the clock of the metastore's database.
    pub last_heartbeat: i64,
    pub agent: String,
    /// `user@host`.
    pub owner: String,
}

impl Queued {
    fn read(element: &Struct) -> Option<Self> {
        let text = |id| element.text(id).unwrap_or_default();
        let (agent, owner) = (text(13).to_owned(), format!("{}@{}", text(10), text(11)));
        Some(Self { id: element.integer(1)?, last_heartbeat: element.integer(8)?, agent, owner })
    }
}

fn names(table: &TableName) -> Struct {
    Struct::of(1, &*table.namespace).with(2, &*table.name)
}

fn host_name() -> String {
    let name = std::fs::read_to_string("/proc/sys/kernel/hostname").or_else(|_| env::var("HOSTNAME"));
    name.map_or_else(|_| "unknown".to_owned(), |name| name.trim().to_owned())
}

/// Nearly every failure is a `MetaException`, so only its words tell a refusal from trouble that may pass.
fn judge(method: &str, message: &str) -> anyhow::Error {
    const LASTING: [&str; 9] = [
        "accesscontrolexception",
        "authorizationexception",
        "permission denied",
        "not permitted",
        "not allowed",
        "privilege",
        "invalid method name",
        "no filesystem for scheme",
        "not a valid",
    ];
    let lower = message.to_lowercase();
    let kind =
        if LASTING.iter().any(|words| lower.contains(words)) { ErrorKind::Refused } else { ErrorKind::Transient };
    kind.because(format!("the metastore failed {method}: {message}"))
}

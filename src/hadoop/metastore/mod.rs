//! A client of the Hive Metastore, which makes each call on whichever of its servers answers.
//!
//! - `tables` and `locks` are the calls, and `idl` has the numbers of their fields.
//! - `connection` is one socket, `sasl` its Kerberos, and `fields` the encoding.

mod connection;
mod fields;
mod idl;
mod locks;
mod sasl;
mod tables;

use std::sync::{Mutex, MutexGuard};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

use self::connection::{Connection, Identity, Server, ThriftReply};
use self::fields::Struct;
pub use self::locks::QueuedLock;
use self::sasl::Levels;
pub use self::tables::{Column, Condition, Format, NewTable, Parameters, TableEntry};
use crate::error::{ErrorKind, describe, is_transient};
use crate::hadoop::HadoopConfig;
use crate::hadoop::kerberos::Login;

/// For a call that can be repeated.
const CALL_LIMIT: Duration = Duration::from_secs(20);
/// For a change, which the server goes on with even if its client leaves. The key and the default are Java's.
const CHANGE_LIMIT_KEY: &str = "hive.metastore.client.socket.timeout";
const CHANGE_LIMIT: Duration = Duration::from_secs(600);

/// A call is retried for this long, which bridges a restart, and until each server has had its turn.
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

/// Why a change did not succeed.
pub enum ChangeError {
    /// There was no connection in time, so the metastore never saw it.
    NotSent(anyhow::Error),
    /// The metastore has finished with it, though it may have applied it before it failed.
    Rejected(anyhow::Error),
    /// The connection broke. The metastore may or may not have the request.
    Disconnected(anyhow::Error),
    /// The connection stayed open and silent. The metastore is probably still working on it.
    TimedOut(anyhow::Error),
}

impl ChangeError {
    pub fn into_source(self) -> anyhow::Error {
        let (Self::NotSent(error) | Self::Rejected(error) | Self::Disconnected(error) | Self::TimedOut(error)) = self;
        error
    }
}

/// One metastore, behind one or more servers. All its calls block.
pub struct Metastore {
    servers: Vec<Server>,
    identity: Identity,
    change_limit: Duration,
    pool: Mutex<Pool>,
}

#[derive(Default)]
struct Pool {
    /// The index of the server in use, to which all the idle connections lead.
    server: usize,
    idle: Vec<Connection>,
}

impl Metastore {
    /// `thrift://` alone stands for the servers of `hive-site.xml`.
    pub fn new(uris: &str, config: &HadoopConfig) -> Result<Self> {
        let uris = config.get("hive.metastore.uris").filter(|_| uris == "thrift://").unwrap_or(uris);
        let servers = Server::parse_all(uris)?;
        if let Some((key, value)) = UNSUPPORTED.into_iter().find(|(key, value)| config.is(key, value)) {
            return Err(ErrorKind::Configuration
                .because(format!("{key}={value} is not supported, only binary Thrift with or without SASL")));
        }
        // To Java, zero means no limit.
        let change_limit = config.duration(CHANGE_LIMIT_KEY)?.filter(|limit| !limit.is_zero()).unwrap_or(CHANGE_LIMIT);
        let identity = if config.is("hive.metastore.sasl.enabled", "true") {
            let server_principal = config.get("hive.metastore.kerberos.principal").unwrap_or("hive/_HOST").to_owned();
            Identity::Kerberos { levels: Levels::accepted(config)?, login: Login::new(config)?, server_principal }
        } else {
            // The name by which HDFS knows us too.
            let claimed = hadoop_native::security::user::User::get_user_info(None, false);
            Identity::Claimed { user: claimed.effective_user.unwrap_or_default() }
        };
        Ok(Self { servers, identity, change_limit, pool: Mutex::default() })
    }

    pub fn user(&self) -> &str {
        match &self.identity {
            Identity::Claimed { user } => user,
            Identity::Kerberos { login, .. } => login.user(),
        }
    }

    /// Makes a call that does no harm when repeated. The exception declared at place `absent` gives `None`.
    fn ask(&self, method: &str, arguments: Struct, absent: Option<i16>) -> Result<Option<Struct>> {
        let started = Instant::now();
        let mut attempts = 0;
        loop {
            let error = match self.attempt(|connection| connection.call(method, arguments.clone(), CALL_LIMIT)) {
                Ok(ThriftReply::Returned(result)) => return Ok(Some(result)),
                Ok(ThriftReply::Threw { place, .. }) if place.is_some() && place == absent => return Ok(None),
                Ok(ThriftReply::Threw { message, .. }) => return Err(classify_exception(method, &message)),
                Err(error) => error,
            };
            attempts += 1;
            let all_tried = attempts >= self.servers.len();
            let is_hopeless = started.elapsed() > RETRY_FOR || !is_transient(&error);
            if started.elapsed() > RETRY_LIMIT || (all_tried && is_hopeless) {
                return Err(error);
            }
            if attempts <= self.servers.len() {
                tracing::warn!("{}; retrying", describe(&error));
            } else if attempts % self.servers.len() == 0 {
                thread::sleep(RETRY_PAUSE.mul_f64(0.5 + fastrand::f64()));
            }
        }
    }

    /// Makes a call at most once, and not after `send_by`.
    fn change(&self, method: &str, arguments: Struct, send_by: Option<Instant>) -> Result<(), ChangeError> {
        let mut sent = None;
        let reply = self.attempt(|connection| {
            if send_by.is_some_and(|deadline| Instant::now() >= deadline) {
                return Err(ErrorKind::Transient.because("it could not be reached while the lock was sure to hold"));
            }
            sent = Some(Instant::now());
            connection.call(method, arguments, self.change_limit)
        });
        match (reply, sent) {
            (Ok(ThriftReply::Returned(_)), _) => Ok(()),
            (Ok(ThriftReply::Threw { message, .. }), _) => {
                Err(ChangeError::Rejected(classify_exception(method, &message)))
            }
            (Err(error), None) => Err(ChangeError::NotSent(error)),
            (Err(error), Some(sent)) if sent.elapsed() >= self.change_limit => Err(ChangeError::TimedOut(error)),
            (Err(error), Some(_)) => Err(ChangeError::Disconnected(error)),
        }
    }

    /// Runs `call` on a connection of the pool. A failure moves all further calls to the next server.
    fn attempt(&self, call: impl FnOnce(&mut Connection) -> Result<ThriftReply>) -> Result<ThriftReply> {
        let mut pool = self.pool();
        let server = pool.server;
        let idle = pool.idle.pop();
        drop(pool);

        let connection = idle.map_or_else(|| Connection::open(&self.servers[server], &self.identity), Ok);
        let outcome = connection.and_then(|mut connection| Ok((call(&mut connection)?, connection)));

        let mut pool = self.pool();
        let is_still_in_use = pool.server == server;
        match outcome {
            Ok((reply, connection)) => {
                if is_still_in_use {
                    pool.idle.push(connection);
                }
                Ok(reply)
            }
            Err(error) => {
                if is_still_in_use {
                    *pool = Pool { server: (server + 1) % self.servers.len(), idle: Vec::new() };
                }
                // A failure of the socket or a garbled message has no kind yet. A new connection may do better.
                let error = if ErrorKind::of(&error).is_none() { ErrorKind::Transient.wrap(error) } else { error };
                Err(error.context(format!("the metastore at {}", self.servers[server])))
            }
        }
    }

    fn pool(&self) -> MutexGuard<'_, Pool> {
        self.pool.lock().expect("no panic under the lock")
    }
}

fn malformed(what: &str) -> anyhow::Error {
    ErrorKind::Refused.because(format!("the metastore sent {what}"))
}

/// Nearly every failure is a `MetaException`, so only its words tell a permanent one from a transient one.
fn classify_exception(method: &str, message: &str) -> anyhow::Error {
    const PERMANENT: [&str; 9] = [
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
    let is_permanent = PERMANENT.iter().any(|words| lower.contains(words));
    let kind = if is_permanent { ErrorKind::Refused } else { ErrorKind::Transient };
    kind.because(format!("the metastore failed {method}: {message}"))
}

//! The metastore's calls for locks.

use std::{env, fs};

use anyhow::Result;

use super::fields::Struct;
use super::idl::{
    ARGUMENT, lock_component, lock_id_request, lock_request, lock_response, show_locks_element, show_locks_response,
    throws,
};
use super::tables::request_for;
use super::{Metastore, malformed};
use crate::table_name::TableName;

/// Our place in the queue for a table.
#[derive(Clone, Copy)]
pub struct Lock {
    pub id: i64,
    pub held: bool,
}

/// Anybody's lock, as `SHOW LOCKS` has it.
#[derive(Clone, Default)]
pub struct QueuedLock {
    pub id: i64,
    /// On the clock of the metastore's database.
    pub last_heartbeat: i64,
    pub agent: String,
    /// `user@host`.
    pub owner: String,
}

impl Metastore {
    /// Joins the queue for the table's exclusive lock. If an answer is lost, `agent` may be in the queue twice.
    pub fn lock(&self, table: &TableName, agent: &str) -> Result<Lock> {
        let component = Struct::of(lock_component::TYPE, lock_component::TYPE_EXCLUSIVE)
            .with(lock_component::LEVEL, lock_component::LEVEL_TABLE)
            .with(lock_component::DATABASE, &*table.namespace)
            .with(lock_component::TABLE, &*table.name);
        let request = Struct::of(lock_request::COMPONENTS, vec![component])
            .with(lock_request::USER, self.user())
            .with(lock_request::HOST, &*host_name())
            .with(lock_request::AGENT, agent);
        let response = self.ask("lock", Struct::of(ARGUMENT, request), None)?;
        response.as_ref().and_then(Lock::read).ok_or_else(|| malformed("no lock"))
    }

    /// `None` if the lock is gone. A waiting lock is only ever granted during this call.
    pub fn check_lock(&self, id: i64) -> Result<Option<Lock>> {
        let arguments = Struct::of(ARGUMENT, Struct::of(lock_id_request::LOCK_ID, id));
        Ok(self.ask("check_lock", arguments, Some(throws::CHECK_LOCK_NO_SUCH_LOCK))?.as_ref().and_then(Lock::read))
    }

    /// Whether the lock is still there.
    pub fn heartbeat(&self, id: i64) -> Result<bool> {
        let request = Struct::of(lock_id_request::LOCK_ID, id).with(lock_id_request::TRANSACTION_ID, 0_i64);
        Ok(self.ask("heartbeat", Struct::of(ARGUMENT, request), Some(throws::HEARTBEAT_NO_SUCH_LOCK))?.is_some())
    }

    pub fn unlock(&self, id: i64) -> Result<()> {
        let arguments = Struct::of(ARGUMENT, Struct::of(lock_id_request::LOCK_ID, id));
        self.ask("unlock", arguments, Some(throws::UNLOCK_NO_SUCH_LOCK)).map(drop)
    }

    /// All the locks on a table, held or waiting.
    pub fn locks(&self, table: &TableName) -> Result<Vec<QueuedLock>> {
        let response = self.ask("show_locks", Struct::of(ARGUMENT, request_for(table)), None)?.unwrap_or_default();
        Ok(response.children(show_locks_response::LOCKS).into_iter().filter_map(QueuedLock::read).collect())
    }
}

impl Lock {
    fn read(response: &Struct) -> Option<Self> {
        Some(Self {
            id: response.integer(lock_response::LOCK_ID)?,
            held: response.integer(lock_response::STATE)? == lock_response::STATE_ACQUIRED,
        })
    }
}

impl QueuedLock {
    fn read(element: &Struct) -> Option<Self> {
        let text = |field| element.text(field).unwrap_or_default();
        Some(Self {
            id: element.integer(show_locks_element::LOCK_ID)?,
            last_heartbeat: element.integer(show_locks_element::LAST_HEARTBEAT)?,
            agent: text(show_locks_element::AGENT).to_owned(),
            owner: format!("{}@{}", text(show_locks_element::USER), text(show_locks_element::HOST)),
        })
    }
}

fn host_name() -> String {
    let name = fs::read_to_string("/proc/sys/kernel/hostname").or_else(|_| env::var("HOSTNAME"));
    name.map_or_else(|_| "unknown".to_owned(), |name| name.trim().to_owned())
}

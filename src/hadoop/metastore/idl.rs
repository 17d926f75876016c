//! The field numbers and enum values of Hive's hive_metastore.thrift that this client uses: one module for each type.

/// The only argument of most methods.
pub const ARGUMENT: i16 = 1;
/// In a reply. The exceptions that a method declares follow it.
pub const RESULT: i16 = 0;

/// The places of exceptions among those that each method declares.
pub mod throws {
    pub const GET_DATABASE_NO_SUCH_OBJECT: i16 = 1;
    pub const CREATE_DATABASE_ALREADY_EXISTS: i16 = 1;
    pub const GET_TABLE_NO_SUCH_OBJECT: i16 = 2;
    pub const CHECK_LOCK_NO_SUCH_LOCK: i16 = 3;
    pub const HEARTBEAT_NO_SUCH_LOCK: i16 = 1;
    pub const UNLOCK_NO_SUCH_LOCK: i16 = 1;
}

pub mod exception {
    pub const MESSAGE: i16 = 1;
}

pub mod set_ugi {
    pub const USER: i16 = 1;
    pub const GROUPS: i16 = 2;
}

pub mod database {
    pub const NAME: i16 = 1;
    pub const LOCATION: i16 = 3;
    pub const PARAMETERS: i16 = 4;
    pub const OWNER: i16 = 6;
    pub const OWNER_TYPE: i16 = 7;
    pub const OWNER_TYPE_USER: i32 = 1;
}

/// How `GetTableRequest`, `ShowLocksRequest` and the arguments of an alter all begin.
pub mod table_request {
    pub const DATABASE: i16 = 1;
    pub const TABLE: i16 = 2;
}

pub mod get_table_result {
    pub const TABLE: i16 = 1;
}

pub mod alter_table {
    pub const NEW_TABLE: i16 = 3;
    pub const CONTEXT: i16 = 4;
}

pub mod environment_context {
    pub const PROPERTIES: i16 = 1;
}

pub mod table {
    pub const NAME: i16 = 1;
    pub const DATABASE: i16 = 2;
    pub const OWNER: i16 = 3;
    pub const CREATE_TIME: i16 = 4;
    pub const LAST_ACCESS_TIME: i16 = 5;
    pub const RETENTION: i16 = 6;
    pub const STORAGE: i16 = 7;
    pub const PARTITION_KEYS: i16 = 8;
    pub const PARAMETERS: i16 = 9;
    pub const TYPE: i16 = 12;
}

pub mod storage_descriptor {
    pub const COLUMNS: i16 = 1;
    pub const LOCATION: i16 = 2;
    pub const INPUT_FORMAT: i16 = 3;
    pub const OUTPUT_FORMAT: i16 = 4;
    pub const SERDE: i16 = 7;
}

pub mod serde_info {
    pub const LIBRARY: i16 = 2;
    pub const PARAMETERS: i16 = 3;
}

pub mod field_schema {
    pub const NAME: i16 = 1;
    pub const TYPE: i16 = 2;
    pub const COMMENT: i16 = 3;
}

pub mod lock_component {
    pub const TYPE: i16 = 1;
    pub const LEVEL: i16 = 2;
    pub const DATABASE: i16 = 3;
    pub const TABLE: i16 = 4;
    pub const TYPE_EXCLUSIVE: i32 = 3;
    pub const LEVEL_TABLE: i32 = 2;
}

pub mod lock_request {
    pub const COMPONENTS: i16 = 1;
    pub const USER: i16 = 3;
    pub const HOST: i16 = 4;
    pub const AGENT: i16 = 5;
}

pub mod lock_response {
    pub const LOCK_ID: i16 = 1;
    pub const STATE: i16 = 2;
    pub const STATE_ACQUIRED: i64 = 1;
}

/// `CheckLockRequest`, `UnlockRequest` and `HeartbeatRequest`.
pub mod lock_id_request {
    pub const LOCK_ID: i16 = 1;
    /// Only in a heartbeat.
    pub const TRANSACTION_ID: i16 = 2;
}

pub mod show_locks_response {
    pub const LOCKS: i16 = 1;
}

pub mod show_locks_element {
    pub const LOCK_ID: i16 = 1;
    pub const LAST_HEARTBEAT: i16 = 8;
    pub const USER: i16 = 10;
    pub const HOST: i16 = 11;
    pub const AGENT: i16 = 13;
}

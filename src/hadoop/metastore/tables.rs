//! The metastore's calls for databases and tables.

use std::collections::BTreeMap;
use std::time::Instant;

use anyhow::Result;

use super::fields::Struct;
use super::idl::{
    ARGUMENT, alter_table, database, environment_context, field_schema, get_table_result, serde_info,
    storage_descriptor, table, table_request, throws,
};
use super::{ChangeError, Metastore, malformed};
use crate::error::is_transient;
use crate::table_name::TableName;

pub type Parameters = BTreeMap<String, String>;

/// What a metastore says when the condition of an alter does not hold.
const CONDITION_FAILED: &str = "The table has been modified";
/// What it says to a change of the partition keys, which it looks at after the condition.
const PARTITION_KEYS_ARE_FIXED: &str = "partition keys can not be changed";

/// A table's entry, with all that this program does not know of it.
#[derive(Clone)]
pub struct TableEntry(Struct);

/// What a new external table's entry is made of.
pub struct NewTable<'a> {
    pub name: &'a TableName,
    pub owner: &'a str,
    /// In seconds since 1970.
    pub created: i32,
    pub location: &'a str,
    pub columns: Vec<Column>,
    pub format: &'a Format,
    pub parameters: Parameters,
}

pub struct Column {
    pub name: String,
    pub hive_type: &'static str,
    pub comment: String,
}

/// The Java classes with which Hive reads and writes a table.
pub struct Format {
    pub input: &'static str,
    pub output: &'static str,
    pub serde: &'static str,
}

/// The value that one of the table's parameters must have for an alter to be applied.
#[derive(Clone, Copy)]
pub struct Condition<'a> {
    pub key: &'a str,
    pub value: &'a str,
}

impl TableEntry {
    pub fn external(new: NewTable) -> Self {
        let serde = Struct::of(serde_info::LIBRARY, new.format.serde).with(serde_info::PARAMETERS, Parameters::new());
        let storage = Struct::of(storage_descriptor::COLUMNS, Vec::from_iter(new.columns.iter().map(Column::fields)))
            .with(storage_descriptor::LOCATION, new.location)
            .with(storage_descriptor::INPUT_FORMAT, new.format.input)
            .with(storage_descriptor::OUTPUT_FORMAT, new.format.output)
            .with(storage_descriptor::SERDE, serde);
        let fields = Struct::of(table::NAME, &*new.name.name)
            .with(table::DATABASE, &*new.name.namespace)
            .with(table::OWNER, new.owner)
            .with(table::CREATE_TIME, new.created)
            .with(table::LAST_ACCESS_TIME, new.created)
            .with(table::RETENTION, i32::MAX)
            .with(table::STORAGE, storage)
            .with(table::PARTITION_KEYS, Vec::new())
            .with(table::PARAMETERS, new.parameters)
            .with(table::TYPE, "EXTERNAL_TABLE");
        Self(fields)
    }

    pub fn parameters(&self) -> Parameters {
        self.0.texts(table::PARAMETERS)
    }

    pub fn with_parameters(self, parameters: Parameters) -> Self {
        Self(self.0.with(table::PARAMETERS, parameters))
    }

    fn with_one_more_partition_key(self) -> Self {
        let mut keys: Vec<Struct> = self.0.children(table::PARTITION_KEYS).into_iter().cloned().collect();
        keys.push(Column { name: "never_added".into(), hive_type: "string", comment: String::new() }.fields());
        Self(self.0.with(table::PARTITION_KEYS, keys))
    }
}

impl Column {
    fn fields(&self) -> Struct {
        Struct::of(field_schema::NAME, &*self.name)
            .with(field_schema::TYPE, self.hive_type)
            .with(field_schema::COMMENT, &*self.comment)
    }
}

impl Metastore {
    pub fn database_location(&self, name: &str) -> Result<Option<String>> {
        let found = self.ask("get_database", Struct::of(ARGUMENT, name), Some(throws::GET_DATABASE_NO_SUCH_OBJECT))?;
        let Some(found) = found else { return Ok(None) };
        let location = found.text(database::LOCATION).ok_or_else(|| malformed("a database with no location"))?;
        Ok(Some(location.to_owned()))
    }

    /// One that is there already counts as created. Without a location, the metastore chooses.
    pub fn create_database(&self, name: &str, location: Option<&str>) -> Result<()> {
        let mut fields = Struct::of(database::NAME, name)
            .with(database::PARAMETERS, Parameters::new())
            .with(database::OWNER, self.user())
            .with(database::OWNER_TYPE, database::OWNER_TYPE_USER);
        if let Some(location) = location {
            fields = fields.with(database::LOCATION, location);
        }
        match self.ask("create_database", Struct::of(ARGUMENT, fields), Some(throws::CREATE_DATABASE_ALREADY_EXISTS)) {
            // The loser of a close race gets the error of the metastore's own database.
            Err(error) if is_transient(&error) && self.database_location(name)?.is_some() => Ok(()),
            outcome => outcome.map(drop),
        }
    }

    pub fn table(&self, name: &TableName) -> Result<Option<TableEntry>> {
        // Hive 2.3 to 4 have this call, whereas Hive 4.0.1 dropped `get_table`.
        let arguments = Struct::of(ARGUMENT, request_for(name));
        let Some(result) = self.ask("get_table_req", arguments, Some(throws::GET_TABLE_NO_SUCH_OBJECT))? else {
            return Ok(None);
        };
        let fields = result.child(get_table_result::TABLE).ok_or_else(|| malformed("no table"))?;
        Ok(Some(TableEntry(fields.clone())))
    }

    pub fn create_table(&self, entry: TableEntry, send_by: Option<Instant>) -> Result<(), ChangeError> {
        self.change("create_table", Struct::of(ARGUMENT, entry.0), send_by)
    }

    /// A metastore without HIVE-26882 ignores the condition.
    pub fn alter_table(
        &self,
        name: &TableName,
        entry: TableEntry,
        condition: Condition,
        send_by: Option<Instant>,
    ) -> Result<(), ChangeError> {
        let properties = [
            // Otherwise the metastore lists the table's folder, and replaces our totals with what it finds.
            ("DO_NOT_UPDATE_STATS", "true"),
            ("expected_parameter_key", condition.key),
            ("expected_parameter_value", condition.value),
        ];
        let properties = Parameters::from(properties.map(|(key, value)| (key.to_owned(), value.to_owned())));
        let arguments = request_for(name)
            .with(alter_table::NEW_TABLE, entry.0)
            .with(alter_table::CONTEXT, Struct::of(environment_context::PROPERTIES, properties));
        self.change("alter_table_with_environment_context", arguments, send_by)
    }

    /// Whether this metastore checks the condition of an alter. `key` is one of the entry's parameters.
    ///
    /// No call tells that, and the fix was ported to several versions. So this sends an alter that every metastore
    /// rejects: for its false condition if it checks that, and otherwise for its new partition key.
    pub fn checks_conditions(&self, name: &TableName, entry: TableEntry, key: &str) -> Result<bool> {
        let condition = Condition { key, value: "a value that it never has" };
        let says = |error: &anyhow::Error, words| error.to_string().contains(words);
        match self.alter_table(name, entry.with_one_more_partition_key(), condition, None) {
            Err(ChangeError::Rejected(error)) if says(&error, CONDITION_FAILED) => Ok(true),
            Err(ChangeError::Rejected(error)) if says(&error, PARTITION_KEYS_ARE_FIXED) => Ok(false),
            Err(error) => Err(error.into_source()),
            Ok(()) => Err(malformed("no error for a change of the partition keys")),
        }
    }
}

pub(super) fn request_for(name: &TableName) -> Struct {
    Struct::of(table_request::DATABASE, &*name.namespace).with(table_request::TABLE, &*name.name)
}

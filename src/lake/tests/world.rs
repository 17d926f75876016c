//! A table in memory, with a catalog and a store that do what a script says.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard};

use anyhow::Result;
use async_trait::async_trait;
use bytes::Bytes;
use chrono::{DateTime, TimeDelta, Utc};
use iceberg::spec::{FormatVersion, SortOrder, TableMetadata, TableMetadataBuilder};
use iceberg::{TableRequirement, TableUpdate};

use super::put::blueprint;
use crate::error::ErrorKind;
use crate::lake::catalog::{Catalog, Current, Next, Swap, new_metadata_file};
use crate::lake::deletion::CATALOG_ENTRY;
use crate::lake::storage::{ListedFile, Storage, Store};
use crate::lake::{CatalogUri, Lake, Properties, Settings};

#[derive(Clone, Copy, Debug)]
pub enum Protocol {
    /// The writer stores the metadata file, and the catalog compares and swaps its name.
    Pointer,
    /// The catalog checks requirements, applies updates, and stores the metadata file.
    Rest,
}

/// What happens to one request to swap.
#[derive(Clone, Debug)]
pub struct SwapScript {
    pub rival_before: Option<Rival>,
    /// How often it arrives before the answer.
    pub arrivals: usize,
    pub arrives_late: bool,
    pub rival_after: Option<Rival>,
    pub reply: Reply,
}

#[derive(Clone, Copy, Debug)]
pub enum Reply {
    /// The catalog's own answer to the last arrival.
    Truth,
    Conflict,
    Refusal,
    Silence,
}

/// What another process does, with no faults of its own.
#[derive(Clone, Copy, Debug)]
pub enum Rival {
    Put(i32),
    PutAndExpire(i32),
    Expire,
    SetProperty,
    /// Not a process: the requests that were held up arrive.
    LateRequests,
}

#[derive(Clone, Debug, Default)]
pub struct Script {
    pub swaps: VecDeque<SwapScript>,
    /// For each load in turn, whether it fails.
    pub loads: VecDeque<bool>,
    /// For each call to the store in turn, whether it fails. A write that fails leaves half its file.
    pub store_calls: VecDeque<bool>,
}

#[derive(Clone)]
struct Request {
    from: String,
    file: Option<String>,
    metadata: TableMetadata,
    updates: Vec<TableUpdate>,
    requirements: Vec<TableRequirement>,
}

pub struct State {
    pub files: BTreeMap<String, (Bytes, DateTime<Utc>)>,
    pub current: Current,
    /// The summary of each snapshot that was ever committed, in order.
    pub committed: Vec<Properties>,
    pub script: Script,
    late: Vec<Request>,
}

#[derive(Clone)]
pub struct World {
    protocol: Protocol,
    state: Arc<Mutex<State>>,
    follows_script: bool,
}

impl World {
    pub fn new(protocol: Protocol) -> Result<Self> {
        let shape = blueprint()?;
        let properties = Properties::from([(CATALOG_ENTRY.into(), "hive a.b".into())]);
        let order = SortOrder::unsorted_order();
        let builder =
            TableMetadataBuilder::new(shape.schema, shape.spec, order, "/table".into(), FormatVersion::V2, properties)?;
        let metadata = builder.build()?.metadata;
        let (file, content) = new_metadata_file(None, &metadata)?;
        let state = State {
            files: [(file.clone(), (content, Utc::now()))].into(),
            current: Current { file, metadata: metadata.into(), storage_properties: None },
            committed: vec![],
            script: Script::default(),
            late: vec![],
        };
        Ok(Self { protocol, state: Arc::new(Mutex::new(state)), follows_script: false })
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// A process that meets no fault.
    pub fn lake(&self) -> Lake {
        Self { follows_script: false, ..self.clone() }.open()
    }

    pub fn scripted_lake(&self, script: Script) -> Lake {
        self.state().script = script;
        Self { follows_script: true, ..self.clone() }.open()
    }

    fn open(self) -> Lake {
        let settings = Settings {
            table: "a.b".parse().unwrap(),
            catalog: CatalogUri::Hive(String::new()),
            catalog_name: String::new(),
            warehouse: None,
            properties: Properties::new(),
            blueprint: blueprint().unwrap(),
            in_container: false,
            stop: Default::default(),
        };
        Lake::new(settings, Arc::new(self.clone()), Storage::on(Arc::new(self)))
    }

    pub fn deliver_late_requests(&self) {
        let late = std::mem::take(&mut self.state().late);
        for request in late {
            self.apply(&request);
        }
    }

    /// No request is on its way for that long.
    pub fn let_days_pass(&self) {
        self.deliver_late_requests();
        for (_, modified) in self.state().files.values_mut() {
            *modified -= TimeDelta::days(4);
        }
    }

    /// Atomic, as a real catalog is.
    fn apply(&self, request: &Request) -> Option<()> {
        let mut state = self.state();
        let before = state.current.clone();
        let (file, metadata) = match self.protocol {
            Protocol::Pointer => {
                (request.file.clone().filter(|_| request.from == before.file)?, request.metadata.clone())
            }
            Protocol::Rest => {
                request.requirements.iter().try_for_each(|required| required.check(Some(&before.metadata))).ok()?;
                let builder = (*before.metadata).clone().into_builder(Some(before.file.clone()));
                let builder = request.updates.iter().try_fold(builder, |builder, update| update.clone().apply(builder));
                let metadata = builder.ok()?.build().ok()?.metadata;
                let (file, content) = new_metadata_file(Some(&before.file), &metadata).unwrap();
                state.files.insert(file.clone(), (content, Utc::now()));
                (file, metadata)
            }
        };
        state.current = Current { file, metadata: metadata.into(), storage_properties: None };
        for update in &request.updates {
            if let TableUpdate::AddSnapshot { snapshot } = update {
                state.committed.push(snapshot.summary().additional_properties.clone());
            }
        }
        Some(())
    }

    fn next<T>(&self, part: fn(&mut Script) -> &mut VecDeque<T>) -> Option<T> {
        if self.follows_script { part(&mut self.state().script).pop_front() } else { None }
    }

    fn store_call(&self) -> Result<()> {
        fail_if(self.next(|script| &mut script.store_calls))
    }
}

fn fail_if(fails: Option<bool>) -> Result<()> {
    if fails == Some(true) { Err(ErrorKind::Transient.because("the script says so")) } else { Ok(()) }
}

#[async_trait]
impl Catalog for World {
    async fn load(&self) -> Result<Option<Current>> {
        fail_if(self.next(|script| &mut script.loads))?;
        Ok(Some(self.state().current.clone()))
    }

    fn metadata_file(&self, from: &Current, to: &TableMetadata) -> Result<Option<(String, Bytes)>> {
        matches!(self.protocol, Protocol::Pointer).then(|| new_metadata_file(Some(&from.file), to)).transpose()
    }

    async fn swap(&self, from: &Current, to: &Next) -> Result<Swap> {
        let request = Request {
            from: from.file.clone(),
            file: to.file.clone(),
            metadata: to.metadata.clone(),
            updates: to.updates.clone(),
            requirements: to.requirements.clone(),
        };
        let Some(script) = self.next(|script| &mut script.swaps) else {
            return Ok(self.apply(&request).map_or(Swap::Conflict, |()| Swap::Done));
        };
        super::in_another_process(self, script.rival_before);
        let outcomes: Vec<_> = (0..script.arrivals).map(|_| self.apply(&request)).collect();
        if script.arrives_late {
            self.state().late.push(request);
        }
        super::in_another_process(self, script.rival_after);
        Ok(match (script.reply, outcomes.last()) {
            (Reply::Truth, Some(Some(()))) => Swap::Done,
            (Reply::Truth, Some(None)) | (Reply::Conflict, _) => Swap::Conflict,
            (Reply::Refusal, _) => Swap::Refused(ErrorKind::Refused.because("the script refuses")),
            (Reply::Truth, None) | (Reply::Silence, _) => Swap::Unknown(ErrorKind::Transient.because("no answer")),
        })
    }

    async fn create(&self) -> Result<Swap> {
        Ok(Swap::Conflict)
    }

    async fn register(&self, _: &str, _: &TableMetadata) -> Result<Swap> {
        Ok(Swap::Conflict)
    }

    async fn future_folder(&self) -> Result<Option<String>> {
        Ok(None)
    }

    async fn check_write(&self) -> Result<()> {
        Ok(())
    }
}

#[async_trait]
impl Store for World {
    async fn size(&self, path: &str) -> Result<Option<u64>> {
        self.store_call()?;
        Ok(self.state().files.get(path).map(|(content, _)| content.len() as u64))
    }

    async fn read(&self, path: &str, range: Option<Range<u64>>) -> Result<Option<Bytes>> {
        assert_eq!(range, None, "metadata is read whole");
        self.store_call()?;
        Ok(self.state().files.get(path).map(|(content, _)| content.clone()))
    }

    async fn put(&self, path: &str, bytes: Bytes) -> Result<()> {
        let outcome = self.store_call();
        let written = if outcome.is_ok() { bytes } else { bytes.slice(..bytes.len() / 2) };
        self.state().files.insert(path.to_owned(), (written, Utc::now()));
        outcome
    }

    async fn delete(&self, path: &str) -> Result<()> {
        self.store_call()?;
        self.state().files.remove(path);
        Ok(())
    }

    async fn list(&self, folder: &str) -> Result<Vec<ListedFile>> {
        self.store_call()?;
        let state = self.state();
        let below = state.files.iter().filter(|(path, _)| path.starts_with(folder));
        Ok(below.map(|(path, (_, modified))| ListedFile { path: path.clone(), modified: *modified }).collect())
    }
}

//! Drops old snapshots, and only then the files that nothing needs, so that it can be killed at any point.

mod retention;

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use async_trait::async_trait;
use chrono::{DateTime, Utc};
use futures::{StreamExt, stream};
use iceberg::spec::MAIN_BRANCH;
use itertools::Itertools;
use serde::Serialize;
use tokio::sync::Mutex;

use self::retention::Retention;
use super::catalog::read_metadata;
use super::commit::{Change, Draft, Edit};
use super::deletion::{FileName, Inventory, Needed, Versions};
use super::history::references;
use super::manifests::READS_AT_ONCE;
use super::storage::ListedFile;
use super::{Lake, Table, retry};
use crate::error::{ErrorKind, describe};

/// No run lasts this long, so an unused file of this age is no running writer's.
const ORPHAN_AGE: Duration = Duration::from_secs(3 * 24 * 3600);
/// How far this machine's clock may be ahead of the storage's, before ages are counted by the storage's.
const CLOCK_TOLERANCE: Duration = Duration::from_secs(60);

#[derive(Default, Serialize)]
pub struct Expiry {
    pub snapshots: Vec<i64>,
    /// What only those snapshots used, and old metadata files.
    pub files: Vec<String>,
    /// What killed runs left behind.
    #[serde(rename = "leftovers")]
    pub orphans: Vec<String>,
    /// The tags and branches, other than `main`. Each keeps its snapshot, however old.
    pub references: Vec<String>,
    /// The metadata files of other tables that share this one's files. All that they need has stayed.
    pub shared_with: Vec<String>,
    /// The files that could not be deleted.
    pub failures: Vec<FailedDeletion>,
}

#[derive(Serialize)]
pub struct FailedDeletion {
    pub file: String,
    pub error: String,
    #[serde(skip)]
    pub kind: Option<ErrorKind>,
}

impl Lake {
    /// Without `older_than`, the table's own rules decide how long history is kept.
    pub async fn expire(&self, older_than: Option<Duration>, dry_run: bool) -> Result<Expiry> {
        let table = self.load().await?;
        check_gc_enabled(&table)?;
        let now = if dry_run { Utc::now() } else { retry(|| table.time_now()).await? };
        let change = DropSnapshots { older_than, now, plan: Arc::default() };
        let preview = if dry_run {
            Some(self.preview(table.clone(), &change).await?)
        } else {
            self.commit(change.clone()).await?;
            None
        };

        let mut expiry = retry(async || {
            // Listed before the table is loaded again, so that no file is newer than the state that judges it.
            let stored = table.stored_files().await?;
            let after = if let Some(preview) = &preview { preview.clone() } else { self.load().await? };
            self.find_unneeded(&after, &stored, &mut *change.plan.lock().await, now).await
        })
        .await?;
        if !dry_run {
            expiry.failures = self.delete_each(&mut expiry.files).await;
            expiry.failures.extend(self.delete_each(&mut expiry.orphans).await);
        }
        Ok(expiry)
    }

    async fn find_unneeded(
        &self,
        table: &Table,
        stored: &[ListedFile],
        plan: &mut ExpiryPlan,
        now: DateTime<Utc>,
    ) -> Result<Expiry> {
        let mut needed = Needed::default();
        needed.add_whole(table, &mut plan.inventory).await.map_err(refuse_if_damaged)?;
        let versions = Versions::read(table, stored.iter().map(|file| file.path.as_str())).await?;
        let shared_with = versions.of_other_tables(table, &self.entry, &self.catalog.other_tables().await?);
        for file in shared_with.iter().cloned().chain(versions.ahead_of(table)).unique() {
            // A commit that lost its race deletes its own file.
            let metadata =
                read_metadata(&table.storage, &file).await.map_err(|error| ErrorKind::Transient.wrap(error))?;
            needed.add_readable(&table.at(file, metadata.into())?, &mut plan.inventory).await?;
        }

        let mut seen = HashSet::new();
        let mut goes = |location: &&str| needed.allows_deleting(location) && seen.insert(FileName::of(location));
        let files = plan.files.iter().map(String::as_str).chain(versions.superseded());
        let files = files.filter(&mut goes).map(str::to_owned).collect();

        let uuid = table.metadata().uuid().to_string();
        let is_ours = |file: &&ListedFile| FileName::of(&file.path).contains(&uuid) || versions.contains(&file.path);
        let orphans = stored.iter().filter(|file| file.modified + ORPHAN_AGE < now).filter(is_ours);
        let orphans = orphans.map(|file| file.path.as_str()).filter(&mut goes).map(str::to_owned).collect();

        let dropped = plan.snapshots.iter().copied().filter(|&id| table.metadata().snapshot_by_id(id).is_none());
        let references =
            references(table.metadata())?.into_keys().filter(|name| name != MAIN_BRANCH).sorted().collect();
        Ok(Expiry { snapshots: dropped.unique().collect(), files, orphans, references, shared_with, failures: vec![] })
    }

    /// Goes on after a failure, and takes that file off the list.
    async fn delete_each(&self, files: &mut Vec<String>) -> Vec<FailedDeletion> {
        let delete = async |file: &String| {
            let error = self.storage().delete(file).await.err()?;
            Some(FailedDeletion { file: file.clone(), error: describe(&error), kind: ErrorKind::of(&error) })
        };
        let outcomes = stream::iter(&*files).map(delete).buffered(READS_AT_ONCE).collect::<Vec<_>>().await;
        let failures = outcomes.into_iter().flatten().collect_vec();
        let failed: HashSet<_> = failures.iter().map(|failure| &failure.file).collect();
        files.retain(|file| !failed.contains(file));
        failures
    }
}

#[derive(Clone)]
struct DropSnapshots {
    older_than: Option<Duration>,
    now: DateTime<Utc>,
    plan: Arc<Mutex<ExpiryPlan>>,
}

/// What any attempt meant to drop, since any of them may have been applied.
#[derive(Default)]
struct ExpiryPlan {
    snapshots: Vec<i64>,
    /// Every file of those snapshots. Others may use them too.
    files: BTreeSet<String>,
    inventory: Inventory,
}

#[async_trait]
impl Change for DropSnapshots {
    async fn stage(&self, draft: &Draft) -> Result<Option<Edit>> {
        let table = &draft.table;
        check_gc_enabled(table)?;
        let expired = Retention::of(table, self.older_than, self.now)?.expired(table.metadata())?;
        let (going, staying): (Vec<_>, Vec<_>) =
            table.metadata().snapshots().partition(|snapshot| expired.contains(&snapshot.snapshot_id()));

        // On a damaged table, an old snapshot may be the only way back.
        let mut plan = self.plan.lock().await;
        plan.inventory.check_whole(table, staying.into_iter()).await.map_err(refuse_if_damaged)?;
        let files = plan.inventory.files_of(table, going.into_iter()).await?;
        plan.files.extend(files);
        plan.snapshots.extend(&expired);
        Ok(Some(Edit { expired, ..Edit::default() }))
    }
}

fn check_gc_enabled(table: &Table) -> Result<()> {
    if table.properties().get("gc.enabled").is_some_and(|value| !value.trim().eq_ignore_ascii_case("true")) {
        let name = &table.name;
        return Err(ErrorKind::Refused
            .because(format!("{name} has gc.enabled = false, since other tables may share its files")));
    }
    Ok(())
}

fn refuse_if_damaged(error: anyhow::Error) -> anyhow::Error {
    match ErrorKind::of(&error) {
        Some(ErrorKind::Corrupt) => error.context("no file is deleted while a snapshot that would stay is damaged"),
        _ => error,
    }
}

impl Table {
    async fn stored_files(&self) -> Result<Vec<ListedFile>> {
        let (data, metadata) =
            tokio::try_join!(self.list(self.data_location("")?), self.list(self.metadata_location("")?))?;
        Ok(data.into_iter().chain(metadata).collect())
    }

    async fn list(&self, folder: String) -> Result<Vec<ListedFile>> {
        self.storage.list(folder.trim_end_matches('/')).await
    }

    /// The time, unless the storage says that it is earlier. To a clock that runs days ahead, everything looks old.
    async fn time_now(&self) -> Result<DateTime<Utc>> {
        let probe = self.new_manifest_location()?;
        self.storage.write(&probe, Default::default()).await?;
        let listed = self.list(self.metadata_location("")?).await;
        let name = FileName::of(&probe);
        self.storage.discard([probe]).await;
        let written = listed?.into_iter().find(|file| FileName::of(&file.path) == name);
        let written = written.context("the storage does not list a file that was just written")?;
        Ok(Utc::now().min(written.modified + CLOCK_TOLERANCE))
    }
}

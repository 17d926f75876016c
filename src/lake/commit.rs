//! The commit protocol, for every change and every catalog.
//!
//! Each attempt loads the table, has the [`Change`] stage itself on that state, and asks the catalog to swap.
//! An attempt whose outcome is unknown is looked up in the next state loaded, and its files are never deleted.

use std::time::{Duration, Instant};

use anyhow::Result;
use backon::{BackoffBuilder, ExponentialBuilder};
use iceberg::TableRequirement;
use iceberg::spec::{MAIN_BRANCH, TableMetadataBuildResult, TableMetadataBuilder};

use super::catalog::{Next, Swap};
use super::{Lake, Properties, Table};
use crate::error::{ErrorKind, describe, is_transient};

/// A conflict means that another writer got through, so it is worth outlasting any number of them.
const CONFLICTS_FOR: Duration = Duration::from_secs(10 * 60);
const FAILURES_FOR: Duration = Duration::from_secs(20);
const MOST_FAILURES: usize = 8;

pub trait Change {
    /// The table's next state, or `None` if `table` already shows the change.
    /// Each file that the attempt begins goes into `written`.
    async fn stage(&mut self, table: &Table, written: &mut Vec<String>) -> Result<Option<Next>>;

    /// Files that only this change refers to, whichever attempt commits it.
    fn files(&self) -> Vec<String> {
        vec![]
    }
}

impl Lake {
    #[tracing::instrument(name = "commit", skip_all, fields(attempts))]
    pub async fn commit(&self, change: &mut impl Change) -> Result<()> {
        let _turn = self.committing.lock().await;
        let mut in_doubt = false;
        match self.attempt_until_done(change, &mut in_doubt).await {
            Err(error) if in_doubt => {
                Err(error.context("the outcome of the commit is unknown; a rerun is safe either way"))
            }
            Err(error) => {
                self.storage.discard(change.files()).await;
                Err(error.context("nothing was committed"))
            }
            Ok(()) => Ok(()),
        }
    }

    async fn attempt_until_done(&self, change: &mut impl Change, in_doubt: &mut bool) -> Result<()> {
        let backoff =
            ExponentialBuilder::new().with_min_delay(Duration::from_millis(20)).with_max_delay(Duration::from_secs(1));
        let (start, mut failures) = (Instant::now(), vec![]);
        for (wait, attempts) in backoff.without_max_times().with_jitter().build().zip(1..) {
            tracing::Span::current().record("attempts", attempts);
            let began = Instant::now();
            let failure = match self.attempt(change).await {
                Ok(Swap::Done) => return Ok(()),
                Ok(Swap::Conflict) if start.elapsed() > CONFLICTS_FOR => break,
                Ok(Swap::Conflict) => None,
                Ok(Swap::Unknown(error)) => {
                    *in_doubt = true;
                    // The time runs from here, so that even after a long silence the outcome is looked up.
                    Some((error, None))
                }
                Err(error) if !is_transient(&error) => return Err(error),
                Err(error) => Some((error, Some(began))),
            };
            if let Some((error, since)) = failure {
                failures.push(since.unwrap_or_else(Instant::now));
                if failures.len() > MOST_FAILURES || failures[0].elapsed() > FAILURES_FOR {
                    return Err(error);
                }
                tracing::warn!("commit: {}; looking at the table again", describe(&error));
            }
            tokio::time::sleep(wait).await;
        }
        Err(ErrorKind::Conflict
            .because(format!("other writers kept the table busy for {} minutes", CONFLICTS_FOR.as_secs() / 60)))
    }

    async fn attempt(&self, change: &mut impl Change) -> Result<Swap> {
        let table = self.load().await?;
        let mut written = vec![];
        let swap = match change.stage(&table, &mut written).await {
            Ok(Some(next)) => self.catalog.swap(&table.current(), next).await,
            Ok(None) => Ok(Swap::Done),
            Err(error) => Err(error),
        };
        if matches!(swap, Ok(Swap::Conflict) | Err(_)) {
            self.storage.discard(written).await;
        }
        swap
    }

    /// Sets the properties that `update` makes of the current ones, and returns them all. It makes no snapshot.
    pub async fn update_properties(&self, update: impl Fn(&Properties) -> Vec<(String, String)>) -> Result<Properties> {
        let mut change = SetProperties { update, result: Properties::new() };
        self.commit(&mut change).await?;
        Ok(change.result)
    }
}

/// Another writer changed what the change was made from, so no further attempt can be right.
#[derive(Debug, thiserror::Error)]
#[error("{0} since this run read it; run it again")]
pub struct ConcurrentWrite(pub &'static str);

struct SetProperties<F> {
    update: F,
    result: Properties,
}

impl<F: Fn(&Properties) -> Vec<(String, String)>> Change for SetProperties<F> {
    async fn stage(&mut self, table: &Table, _: &mut Vec<String>) -> Result<Option<Next>> {
        let next = table.next(set_properties(table.builder(), table, (self.update)(table.properties()))?.build()?);
        self.result = next.metadata.properties().clone();
        Ok((!next.updates.is_empty()).then_some(next))
    }
}

/// Sets those that differ. An empty value removes its property.
pub fn set_properties(
    builder: TableMetadataBuilder,
    table: &Table,
    properties: Vec<(String, String)>,
) -> Result<TableMetadataBuilder> {
    let differs = |(key, value): &(String, String)| table.properties().get(key).map_or("", String::as_str) != value;
    let (removed, set): (Properties, Properties) =
        properties.into_iter().filter(differs).partition(|(_, value)| value.is_empty());
    Ok(builder.set_properties(set)?.remove_properties(&Vec::from_iter(removed.into_keys()))?)
}

impl Table {
    pub fn builder(&self) -> TableMetadataBuilder {
        self.metadata().clone().into_builder(self.state.metadata_location().map(str::to_owned))
    }

    /// A next state that may follow only this one.
    pub fn next(&self, built: TableMetadataBuildResult) -> Next {
        let metadata = self.metadata();
        let requirements = vec![
            TableRequirement::UuidMatch { uuid: metadata.uuid() },
            TableRequirement::RefSnapshotIdMatch { r#ref: MAIN_BRANCH.into(), snapshot_id: self.snapshot_id() },
            TableRequirement::CurrentSchemaIdMatch { current_schema_id: metadata.current_schema_id() },
            TableRequirement::DefaultSpecIdMatch { default_spec_id: metadata.default_partition_spec_id() },
        ];
        Next { metadata: built.metadata, updates: built.changes, requirements }
    }
}

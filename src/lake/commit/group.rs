//! The attempts that commit a group of changes. Each member ends on its own: one's conflict fails no other.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use backon::{BackoffBuilder, ExponentialBuilder};
use futures::future::join_all;
use futures::{StreamExt, stream};
use itertools::Itertools;
use tokio::sync::oneshot;
use tokio::time::Instant;
use tracing::{Instrument, Span};

use super::batch::{Admission, Batch};
use super::{Change, Committed, Draft};
use crate::error::{ErrorKind, describe, is_transient};
use crate::lake::catalog::{Next, Swap};
use crate::lake::deletion::{Attempts, Delivery};
use crate::lake::{Lake, Table};

/// A conflict means that another writer got through, so it is worth outlasting any number of them.
const CONFLICTS_FOR: Duration = Duration::from_secs(10 * 60);
const FAILURES_FOR: Duration = Duration::from_secs(20);
const MOST_FAILURES: usize = 8;
/// Enough for a manifest and a manifest list of each of some thirty changes.
const WRITES_AT_ONCE: usize = 64;

pub struct Member {
    change: Arc<dyn Change>,
    /// It also names the member in [`Attempts`].
    snapshot_id: i64,
    makes_snapshot: bool,
    span: Span,
    reply: oneshot::Sender<Result<Committed>>,
}

impl Member {
    pub fn new(change: Arc<dyn Change>, snapshot_id: i64, reply: oneshot::Sender<Result<Committed>>) -> Self {
        Self { change, snapshot_id, makes_snapshot: false, span: Span::current(), reply }
    }
}

pub struct Group<'a> {
    lake: &'a Lake,
    /// Those that have not ended yet.
    members: Vec<Member>,
    attempts: Attempts,
    /// The catalog's refusal of the last request, and the state on which that was based.
    refusal: Option<(anyhow::Error, Table)>,
}

/// How an attempt ended, unless it failed.
enum Round {
    /// Any members that are left can go on at once.
    Advanced,
    /// The catalog said no.
    Declined,
    Unanswered(anyhow::Error),
}

impl<'a> Group<'a> {
    pub fn new(lake: &'a Lake, members: Vec<Member>) -> Self {
        Self { lake, members, attempts: Attempts::default(), refusal: None }
    }

    /// Ends when every member has its reply.
    pub async fn commit(mut self) {
        if let Err(error) = self.attempt_until_done().await {
            let error = Arc::new(error);
            for id in self.members.iter().map(|member| member.snapshot_id).collect_vec() {
                self.fail(id, SharedError(error.clone()).into());
            }
        }
        self.lake.storage().discard(self.attempts.unneeded_files()).await;
    }

    async fn attempt_until_done(&mut self) -> Result<()> {
        let backoff =
            ExponentialBuilder::new().with_min_delay(Duration::from_millis(20)).with_max_delay(Duration::from_secs(1));
        let start = Instant::now();
        let mut failures = Failures::default();
        for (wait, attempts) in backoff.without_max_times().with_jitter().build().zip(1..) {
            for member in &self.members {
                member.span.record("attempts", attempts);
            }
            let began = Instant::now();
            match self.attempt().await {
                _ if self.members.is_empty() => return Ok(()),
                Ok(Round::Advanced) => continue,
                Ok(Round::Declined) if start.elapsed() > CONFLICTS_FOR => break,
                Ok(Round::Declined) => {}
                // The time runs from here, so that even after a long silence the outcome is looked up.
                Ok(Round::Unanswered(error)) => failures.bear(error, Instant::now())?,
                Err(error) if is_transient(&error) => failures.bear(error, began)?,
                Err(error) => return Err(error),
            }
            tokio::time::sleep(wait).await;
        }
        let minutes = CONFLICTS_FOR.as_secs() / 60;
        Err(ErrorKind::Conflict.because(format!("other writers kept the table busy for {minutes} minutes")))
    }

    async fn attempt(&mut self) -> Result<Round> {
        let table = self.lake.load().await?;
        self.attempts.observe(&table);
        let mut batch = self.lake.batch(&table);
        let (joined, transient_failure) = self.stage(&table, &mut batch).await;
        // A server may also refuse a commit because another came first. Then the table has moved on.
        if let Some((refusal, _)) = self.refusal.take().filter(|(_, base)| base.is_same_state(&table)) {
            return Err(refusal);
        }
        let round = if batch.is_empty() { Round::Advanced } else { self.send(&table, batch, joined).await? };
        match (round, transient_failure) {
            (Round::Advanced, Some(error)) => Err(error),
            (round, _) => Ok(round),
        }
    }

    /// Stages all members at once, and ends those that are done or cannot be.
    /// Returns those that joined the batch, and a failure of one that may do so later.
    async fn stage(&mut self, table: &Table, batch: &mut Batch<'_>) -> (Vec<i64>, Option<anyhow::Error>) {
        let stage = async |member: &Member| {
            let draft = Draft::new(table.clone(), member.snapshot_id);
            let edit = match table.metadata().snapshot_by_id(member.snapshot_id) {
                Some(_) => Ok(None),
                None => member.change.stage(&draft).instrument(member.span.clone()).await,
            };
            (draft, edit)
        };
        let mut joined = vec![];
        let mut transient_failure = None;
        for (draft, edit) in join_all(self.members.iter().map(stage)).await {
            let id = draft.snapshot_id;
            let admission = match edit {
                Ok(Some(edit)) => {
                    let member = self.position(id);
                    self.members[member].makes_snapshot |= edit.snapshot.is_some();
                    batch.add(&draft, edit).await
                }
                Ok(None) => Ok(Admission::Needless),
                Err(error) => Err(error),
            };
            match admission {
                Ok(Admission::Joined) => joined.push(id),
                Ok(Admission::Needless) => self.succeed(id, table),
                Ok(Admission::Deferred) => {}
                Err(error) if is_transient(&error) => transient_failure = Some(error),
                Err(error) => self.fail(id, error),
            }
        }
        (joined, transient_failure)
    }

    async fn send(&mut self, table: &Table, batch: Batch<'_>, joined: Vec<i64>) -> Result<Round> {
        let Batch { mut next, mut files, .. } = batch;
        let from = table.current();
        if let Some((location, content)) = self.lake.catalog.metadata_file(&from, &next.metadata)? {
            next.file = Some(location.clone());
            files.push((location, content));
        }
        let locations = files.iter().map(|(location, _)| location.clone()).collect();
        self.attempts.begin(table, &next, locations, joined.clone());

        let storage = &table.storage;
        let writes = stream::iter(files).map(async |(location, content)| storage.write(&location, content).await);
        // Every write ends before a failure is reported, so that no file appears after the clean-up.
        writes.buffer_unordered(WRITES_AT_ONCE).collect::<Vec<_>>().await.into_iter().collect::<Result<()>>()?;

        let (delivery, round) = match self.lake.catalog.swap(&from, &next).await? {
            Swap::Done => return self.conclude(table, next, joined),
            Swap::Conflict => (Delivery::Declined, Round::Declined),
            Swap::Refused(error) => {
                self.refusal = Some((error, table.clone()));
                (Delivery::Declined, Round::Declined)
            }
            Swap::Unguarded(error) => {
                self.attempts.end(Delivery::Accepted);
                let error = Arc::new(error);
                for member in self.members.extract_if(.., |member| joined.contains(&member.snapshot_id)) {
                    let _ = member.reply.send(Err(SharedError(error.clone()).into()));
                }
                return Ok(Round::Advanced);
            }
            Swap::Unknown(error) => (Delivery::Unanswered, Round::Unanswered(error)),
        };
        self.attempts.end(delivery);
        Ok(round)
    }

    fn conclude(&mut self, base: &Table, next: Next, joined: Vec<i64>) -> Result<Round> {
        self.attempts.end(Delivery::Accepted);
        let table = base.at(next.file.unwrap_or_default(), next.metadata.into())?;
        self.attempts.observe(&table);
        for id in joined {
            self.succeed(id, &table);
        }
        Ok(Round::Advanced)
    }

    fn succeed(&mut self, id: i64, table: &Table) {
        let member = self.members.remove(self.position(id));
        // The snapshot of an earlier attempt may have expired already.
        let snapshot_id = (member.makes_snapshot && self.attempts.may_have_committed(id)).then_some(id);
        let _ = member.reply.send(Ok(Committed { snapshot_id, properties: table.properties().clone() }));
    }

    fn fail(&mut self, id: i64, error: anyhow::Error) {
        let member = self.members.remove(self.position(id));
        let outcome = match self.attempts.may_have_committed(id) {
            true => "the outcome of the commit is unknown; a rerun is safe either way",
            false => "nothing was committed",
        };
        self.attempts.give_up(id, member.change.files());
        let _ = member.reply.send(Err(error.context(outcome)));
    }

    fn position(&self, id: i64) -> usize {
        self.members.iter().position(|member| member.snapshot_id == id).expect("a member ends only once")
    }
}

/// When each transient failure began.
#[derive(Default)]
struct Failures(Vec<Instant>);

impl Failures {
    /// Gives the error back when there were too many, or for too long.
    fn bear(&mut self, error: anyhow::Error, since: Instant) -> Result<()> {
        self.0.push(since);
        if self.0.len() > MOST_FAILURES || self.0[0].elapsed() > FAILURES_FOR {
            return Err(error);
        }
        tracing::warn!("commit: {}; looking at the table again", describe(&error));
        Ok(())
    }
}

/// One error that ends several members. It stays their source, and so keeps its kind.
#[derive(Debug)]
struct SharedError(Arc<anyhow::Error>);

impl std::fmt::Display for SharedError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for SharedError {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(&**self.0)
    }
}

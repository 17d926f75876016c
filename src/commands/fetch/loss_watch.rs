//! Looks out for fetched pages that have lost most of their links, by comparing them with their stored rows.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use anyhow::Result;
use futures::TryStreamExt;

use crate::archive::losses::Links;
use crate::archive::{Listed, Row, Summarized, Summary};
use crate::error::ErrorKind;
use crate::table::Partition;

/// Stored pages are read so many bytes at a time. Neighbours share a file, and they are fetched one after another.
const READ_AHEAD: usize = 16 << 20;

pub struct LossWatch<'a> {
    partition: &'a Partition,
    /// The sizes of the stored pages that are still to come, by key. None is read until one turns out changed.
    unread: BTreeMap<String, usize>,
    /// The links of those that have been read.
    before: HashMap<String, Links>,
    /// The stored pages that changed, and the links of all pages that are new or changed.
    changed: HashSet<String>,
    after: Links,
    /// Pages that are not written until it is known whether their lost links are elsewhere.
    doubtful: Vec<(Arc<Listed>, Links)>,
}

impl<'a> LossWatch<'a> {
    pub fn new(partition: &'a Partition) -> Self {
        Self {
            partition,
            unread: BTreeMap::new(),
            before: HashMap::new(),
            changed: HashSet::new(),
            after: Links::default(),
            doubtful: vec![],
        }
    }

    /// The pages of these rows are about to be fetched.
    pub fn expect<'row>(&mut self, stored: impl Iterator<Item = &'row Row<Summary>>) {
        self.unread.extend(stored.filter_map(|row| Some((row.archive_path.clone(), row.html()?.bytes))));
    }

    /// Takes a fetched page, and says whether it must be held back for now.
    pub async fn doubts(
        &mut self,
        listed: &Arc<Listed>,
        stored: Option<&Row<Summary>>,
        body: &Summarized,
    ) -> Result<bool> {
        let Some(stored) = stored else {
            self.after.add(Links::of(&body.html));
            return Ok(false);
        };
        let key = &stored.archive_path;
        if stored.html().is_some_and(|summary| summary.hash == body.summary.hash) {
            self.unread.remove(key);
            self.before.remove(key);
            return Ok(false);
        }
        if self.unread.contains_key(key) {
            self.read_from(key).await?;
        }
        let links = Links::of(&body.html);
        let lost = self.before.remove(key).and_then(|before| before.lost_in(&links));
        let is_doubtful = lost.is_some();
        self.doubtful.extend(lost.map(|lost| (listed.clone(), lost)));
        self.changed.insert(key.clone());
        self.after.add(links);
        Ok(is_doubtful)
    }

    /// A damaged row has nothing to lose, and must not stand in the way of its repair.
    async fn read_from(&mut self, first: &String) -> Result<()> {
        let mut bytes = 0;
        let next = self.unread.range::<String, _>(first..).take_while(|(_, size)| {
            let has_room = bytes < READ_AHEAD;
            bytes += *size;
            has_room
        });
        let keys: HashSet<_> = next.map(|(key, _)| key.clone()).collect();
        self.unread.retain(|key, _| !keys.contains(key));
        let read = self.partition.rows_of(keys)?.try_for_each(|row| {
            self.before.insert(row.archive_path.clone(), links_of(&row));
            std::future::ready(Ok(()))
        });
        read.await.or_else(|error| if ErrorKind::of(&error) == Some(ErrorKind::Corrupt) { Ok(()) } else { Err(error) })
    }

    /// The doubtful pages whose lost links are on other pages. `staying` are the stored pages that are still listed.
    pub async fn cleared(self, staying: impl Iterator<Item = String>) -> Result<Vec<Arc<Listed>>> {
        let Self { partition, mut doubtful, changed, after, .. } = self;
        doubtful.iter_mut().for_each(|(_, lost)| lost.remove(&after));
        if doubtful.iter().any(|(_, lost)| lost.is_many()) {
            let mut rows = partition.rows_of(staying.filter(|key| !changed.contains(key)).collect())?;
            while let Some(row) = rows.try_next().await? {
                let links = links_of(&row);
                doubtful.iter_mut().for_each(|(_, lost)| lost.remove(&links));
            }
        }
        Ok(doubtful.into_iter().filter(|(_, lost)| !lost.is_many()).map(|(page, _)| page).collect())
    }
}

fn links_of(row: &Row) -> Links {
    Links::of(row.html().map_or("", String::as_str))
}

//! What the table remembers of a wiki between runs, in its properties: its entry, its verdict, and how far it is synced.
//!
//! Properties belong to no snapshot. So what holds only for certain rows carries their fingerprint, and stops counting
//! when a rollback or another engine changes them.

use std::collections::HashMap;

use itertools::Itertools;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;

use super::audit::{Audit, AuditMemory, Verdict};
use super::{FailedPages, Row, Watermarks};
use crate::wikis::{Origin, Wiki};

type Properties = HashMap<String, String>;

/// Spark copies a table's properties into the Hive Metastore, whose older schemas take only this much, in Latin-1.
const LONGEST_VALUE: usize = 4000;

#[derive(Clone, Default)]
pub struct WikiRecord {
    /// As TOML, without a host. `None` where the built-in entry filled the wiki, so that it follows new releases.
    pub entry: Option<String>,
    pub audited: Option<Audited>,
    pub sync: Option<SyncState>,
    pub failed: FailedPages,
}

/// An audit, and what it was of.
#[derive(Clone, Serialize, Deserialize)]
pub struct Audited {
    #[serde(flatten)]
    audit: Audit,
    rows: String,
    entry: String,
    memory: AuditMemory,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct SyncState {
    rows: String,
    entry: String,
    watermarks: Watermarks,
    /// The most good rows since `--allow-shrink` was last given.
    most_pages: usize,
}

impl Audited {
    pub fn new<Html>(audit: &Audit, memory: AuditMemory, wiki: &Wiki, rows: &[&Row<Html>]) -> Self {
        Self {
            audit: audit.abridged(),
            rows: rows_fingerprint(rows.iter().copied()),
            entry: entry_fingerprint(wiki),
            memory,
        }
    }

    fn is_of<Html>(&self, wiki: &Wiki, rows: &[Row<Html>]) -> bool {
        self.entry == entry_fingerprint(wiki) && self.rows == rows_fingerprint(rows)
    }
}

impl SyncState {
    pub fn new<Html>(watermarks: Watermarks, most_pages: usize, wiki: &Wiki, rows: &[&Row<Html>]) -> Self {
        Self { rows: rows_fingerprint(rows.iter().copied()), entry: entry_fingerprint(wiki), watermarks, most_pages }
    }
}

impl WikiRecord {
    /// A part that cannot be read counts as absent.
    pub fn read(properties: &Properties, wiki_id: &str) -> Self {
        Self {
            entry: read_json(properties, &name("entry", wiki_id)),
            audited: read_json(properties, &name("audit", wiki_id)),
            sync: read_json(properties, &name("sync", wiki_id)),
            failed: properties.get(&name("failed", wiki_id)).map(|text| FailedPages::parse(text)).unwrap_or_default(),
        }
    }

    pub fn entry_to_remember(wiki: &Wiki) -> Option<String> {
        (wiki.origin != Origin::BuiltIn).then(|| wiki.to_entry_without_host())
    }

    /// The properties to set so that the table has this record. An empty value removes its property.
    pub fn properties(&self, present: &Properties, wiki_id: &str) -> Vec<(String, String)> {
        let mut properties = vec![(name("failed", wiki_id), self.failed.to_string())];
        properties.extend(write_json(present, &name("entry", wiki_id), &self.entry));
        properties.extend(write_json(present, &name("audit", wiki_id), &self.audited));
        properties.extend(write_json(present, &name("sync", wiki_id), &self.sync));
        properties
    }

    /// The verdict that stands. `complete` holds only for the entry and the rows that were audited, but `suspect`
    /// holds until another audit clears it.
    pub fn audit<Html>(&self, wiki: &Wiki, rows: &[Row<Html>]) -> Option<&Audit> {
        let stands = |audited: &&Audited| audited.audit.verdict == Verdict::Suspect || audited.is_of(wiki, rows);
        self.audited.as_ref().filter(stands).map(|audited| &audited.audit)
    }

    pub fn audit_memory<Html>(&self, wiki: &Wiki, rows: &[Row<Html>]) -> AuditMemory {
        let audited = self.audited.as_ref().filter(|audited| audited.is_of(wiki, rows));
        audited.map(|audited| audited.memory.clone()).unwrap_or_default()
    }

    pub fn watermarks<Html>(&self, rows: &[Row<Html>]) -> Watermarks {
        let sync = self.sync.as_ref().filter(|sync| sync.rows == rows_fingerprint(rows));
        sync.map(|sync| sync.watermarks).unwrap_or_default()
    }

    pub fn most_pages(&self) -> usize {
        self.sync.as_ref().map_or(0, |sync| sync.most_pages)
    }

    pub fn was_filled_by(&self, wiki: &Wiki) -> bool {
        self.sync.as_ref().is_some_and(|sync| sync.entry == entry_fingerprint(wiki))
    }
}

fn name(part: &str, wiki_id: &str) -> String {
    format!("dyk.{part}.{wiki_id}")
}

fn entry_fingerprint(wiki: &Wiki) -> String {
    format!("{:016x}", XxHash3_64::oneshot(wiki.to_entry_without_host().as_bytes()))
}

/// Of the good rows, in any order.
fn rows_fingerprint<'a, Html: 'a>(rows: impl IntoIterator<Item = &'a Row<Html>>) -> String {
    let hash = |row: &Row<Html>| {
        let fetched_at = row.fetched_at.map_or(0, |time| time.timestamp_micros());
        Some(XxHash3_64::oneshot(format!("{}|{}|{fetched_at}", row.archive_path, row.rev_id()?).as_bytes()))
    };
    format!("{:016x}", rows.into_iter().filter_map(hash).fold(0, u64::wrapping_add))
}

/// A long value goes on in `<name>.2`, `<name>.3` and so on.
fn piece_names(name: &str) -> impl Iterator<Item = String> {
    [name.to_owned()].into_iter().chain((2..).map(move |number| format!("{name}.{number}")))
}

fn read_json<T: DeserializeOwned>(properties: &Properties, name: &str) -> Option<T> {
    serde_json::from_str(&piece_names(name).map_while(|name| properties.get(&name)).join("")).ok()
}

fn write_json(present: &Properties, name: &str, value: &Option<impl Serialize>) -> Vec<(String, String)> {
    let json = value.as_ref().map(|value| serde_json::json!(value).to_string()).unwrap_or_default();
    let escape = |unit: u16| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii() => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    let ascii: String = json.encode_utf16().map(escape).collect();
    let mut pieces = ascii.as_bytes().chunks(LONGEST_VALUE).map(|piece| String::from_utf8_lossy(piece).into_owned());
    let with_piece = |name: String| match pieces.next() {
        Some(piece) => Some((name, piece)),
        None => present.contains_key(&name).then(|| (name, String::new())),
    };
    piece_names(name).map_while(with_piece).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn store(properties: &mut Properties, record: &WikiRecord) {
        properties.extend(record.properties(properties, "thwiki"));
        properties.retain(|_, value| !value.is_empty());
    }

    #[test]
    fn a_long_entry_in_any_script_fits_a_metastore_and_leaves_nothing_behind() {
        let entry = Some("รู้ไหมว่า 𠀀\"".repeat(300));
        let mut properties = Properties::new();
        store(&mut properties, &WikiRecord { entry: entry.clone(), ..WikiRecord::default() });
        assert!(properties.values().all(|value| value.is_ascii() && value.len() <= LONGEST_VALUE));
        assert_eq!(WikiRecord::read(&properties, "thwiki").entry, entry);
        store(&mut properties, &WikiRecord::default());
        assert!(properties.is_empty());
    }

    #[test]
    fn a_complete_verdict_holds_only_for_the_rows_that_were_audited() {
        let wiki = Wiki::built_in("thwiki");
        let rows = [Row::good_sample("A", 1, ())];
        let audited = Audited::new(&Audit::new(vec![], None), AuditMemory::default(), &wiki, &rows.each_ref());
        let record = WikiRecord { audited: Some(audited), ..WikiRecord::default() };
        assert!(record.audit(&wiki, &rows).is_some());
        assert!(record.audit(&wiki, &[Row::good_sample("A", 2, ())]).is_none());
    }
}

//! A row of one wiki's partition.

use std::collections::HashMap;

use chrono::{DateTime, Utc};

/// The wiki's id is the partition's, and the source URL follows from the host and the path.
/// What is optional here is so only because another engine may have left it null.
#[derive(Clone, Debug, PartialEq)]
pub struct Row<Html = String> {
    pub archive_path: String,
    pub host: String,
    pub dated: Option<bool>,
    pub http_status: Option<i32>,
    pub fetched_at: Option<DateTime<Utc>>,
    pub content: Content<Html>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Content<Html> {
    Good { html: Html, rev_id: i64, rev_dt: Option<DateTime<Utc>> },
    Error(String),
}

/// A row without its HTML.
pub type Head = Row<()>;

impl<Html> Row<Html> {
    /// Only a good row has one.
    pub fn rev_id(&self) -> Option<i64> {
        match self.content {
            Content::Good { rev_id, .. } => Some(rev_id),
            Content::Error(_) => None,
        }
    }

    pub fn rev_dt(&self) -> Option<DateTime<Utc>> {
        match self.content {
            Content::Good { rev_dt, .. } => rev_dt,
            Content::Error(_) => None,
        }
    }

    pub fn html(&self) -> Option<&Html> {
        match &self.content {
            Content::Good { html, .. } => Some(html),
            Content::Error(_) => None,
        }
    }

    pub fn error(&self) -> Option<&str> {
        match &self.content {
            Content::Good { .. } => None,
            Content::Error(cause) => Some(cause),
        }
    }

    pub fn is_good(&self) -> bool {
        self.error().is_none()
    }

    /// The same row with something smaller, such as a length or a hash, in place of its HTML.
    pub fn map<Other>(self, reduce: impl FnOnce(Html) -> Other) -> Row<Other> {
        let Self { archive_path, host, dated, http_status, fetched_at, content } = self;
        let content = match content {
            Content::Good { html, rev_id, rev_dt } => Content::Good { html: reduce(html), rev_id, rev_dt },
            Content::Error(cause) => Content::Error(cause),
        };
        Row { archive_path, host, dated, http_status, fetched_at, content }
    }
}

/// What a partition holds, by page. Of a page that is there twice, the best row counts.
#[derive(Debug)]
pub struct StoredRows<Html = ()> {
    rows: HashMap<String, Row<Html>>,
    /// The rows that were one too many.
    pub duplicates: usize,
}

impl<Html> StoredRows<Html> {
    pub fn new(mut rows: Vec<Row<Html>>) -> Self {
        let stored = rows.len();
        rows.sort_by_key(|row| (row.is_good(), row.fetched_at, row.rev_id()));
        let rows: HashMap<_, _> = rows.into_iter().map(|row| (row.archive_path.clone(), row)).collect();
        Self { duplicates: stored - rows.len(), rows }
    }

    pub fn get(&self, key: &str) -> Option<&Row<Html>> {
        self.rows.get(key)
    }

    pub fn good(&self, key: &str) -> Option<&Row<Html>> {
        self.get(key).filter(|row| row.is_good())
    }

    pub fn rows(&self) -> impl ExactSizeIterator<Item = &Row<Html>> {
        self.rows.values()
    }

    pub fn good_rows(&self) -> impl Iterator<Item = &Row<Html>> {
        self.rows().filter(|row| row.is_good())
    }
}

#[cfg(test)]
impl<Html> Row<Html> {
    /// An enwiki row fetched at second 100.
    pub fn sample(key: &str, content: Content<Html>) -> Self {
        let host = "en.wikipedia.org".into();
        let fetched_at = DateTime::from_timestamp(100, 0);
        Self { archive_path: key.into(), host, dated: Some(true), http_status: Some(200), fetched_at, content }
    }

    pub fn good_sample(key: &str, rev_id: i64, html: Html) -> Self {
        Self::sample(key, Content::Good { html, rev_id, rev_dt: None })
    }

    pub fn error_sample(key: &str) -> Self {
        Self { http_status: Some(500), ..Self::sample(key, Content::Error("HTTP 500".into())) }
    }
}

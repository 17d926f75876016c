//! What a wiki says about its pages.

use chrono::{DateTime, Utc};

/// One page of an archive, as discovery found it.
#[derive(Clone, Debug, PartialEq)]
pub struct Listed {
    pub key: String,
    pub standing: PageStatus,
    /// The listed redirects that lead here: keys under which the table may hold this page from before a move.
    pub former_keys: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PageStatus {
    /// `touched` moves whenever the HTML may have changed, as it does when a template is edited.
    Exists { rev_id: i64, touched: DateTime<Utc> },
    /// A fixed title with no page.
    Missing,
    /// It leads to no page, as in a redirect loop. Fetching it tells why.
    Unresolved,
}

impl Listed {
    pub fn rev_id(&self) -> Option<i64> {
        match self.standing {
            PageStatus::Exists { rev_id, .. } => Some(rev_id),
            PageStatus::Missing | PageStatus::Unresolved => None,
        }
    }
}

/// A fetched page. Its key differs from the listed one if it was moved meanwhile.
#[derive(Clone, Debug)]
pub struct Page {
    pub key: String,
    pub html: String,
    pub rev_id: i64,
    pub rev_dt: DateTime<Utc>,
    /// On the wiki's clock, and no later than the start of the request.
    pub fetched_at: DateTime<Utc>,
}

impl Page {
    /// MediaWiki stops expanding templates at a size limit, and says so only in a comment.
    pub fn is_incomplete(&self) -> bool {
        memchr::memmem::find(self.html.as_bytes(), b"WARNING: template omitted").is_some()
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FailureKind {
    /// The page does not exist.
    Gone,
    /// Asking again would give the same answer.
    Lasting,
    /// It used up its attempts.
    Passing,
    /// The run gave up before its turn.
    Untried,
}

/// Why a page gave no HTML.
#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    pub kind: FailureKind,
    /// Short, and the same for the same fault, so that rows can be compared and grouped by it.
    pub cause: String,
    pub http_status: Option<i32>,
}

impl Failure {
    pub const UNTRIED: &str = "not tried: the run gave up on the wiki";

    pub fn gone() -> Self {
        Self { kind: FailureKind::Gone, cause: "the page does not exist".into(), http_status: Some(404) }
    }

    pub fn untried() -> Self {
        Self { kind: FailureKind::Untried, cause: Self::UNTRIED.into(), http_status: None }
    }
}

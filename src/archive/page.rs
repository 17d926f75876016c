//! What a wiki says about its pages.

use std::sync::Arc;

use chrono::{DateTime, Utc};

use super::Summarized;
use crate::title;
use crate::wikis::Pattern;

/// What a wiki's entry finds.
#[derive(Debug, Default)]
pub struct Listing {
    /// The archive, by key, each page once. The plan, the ledger and the audit share these, which may be 20,000.
    pub pages: Vec<Arc<Listed>>,
    /// The pages that were listed along the way, and that the entry does not take.
    pub others: Vec<Listed>,
    pub prefixes: Vec<Prefix>,
    /// Those of the entry's categories, unless the entry takes them too.
    pub subcategories: Vec<String>,
    /// The structure's own prefixes or categories, if together they matched no page.
    pub unmatched: Vec<String>,
    /// On the wiki's clock.
    pub started_at: DateTime<Utc>,
}

/// One of an entry's prefixes, as the wiki spells it.
#[derive(Debug)]
pub struct Prefix {
    pub namespace: i64,
    pub text: String,
    pub pattern: Option<Pattern>,
}

impl Prefix {
    pub fn matches(&self, title: &str) -> bool {
        title
            .strip_prefix(&self.text)
            .is_some_and(|rest| self.pattern.as_ref().is_none_or(|pattern| pattern.matches(rest)))
    }

    /// What is listed for it. Without the last slash, the same request also shows the audit what lies beside it.
    pub fn listed_start(&self) -> &str {
        self.text.trim_end_matches('/')
    }
}

/// One page, as a listing shows it.
#[derive(Clone, Debug, PartialEq)]
pub struct Listed {
    pub key: String,
    pub namespace: i64,
    pub status: PageStatus,
    /// The listed redirects that lead here: keys under which the table may hold this page from before a move.
    pub former_keys: Vec<String>,
    /// Whether the entry names it in `titles`.
    pub is_fixed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PageStatus {
    Exists(Latest),
    /// The Action API, asked for this title, says that there is no such page.
    Missing,
    /// The title stands for no page that could be part of an archive, for this reason.
    Unusable(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Latest {
    pub page_id: u64,
    pub rev_id: i64,
    /// It moves whenever the HTML may have changed, as it does when a template is edited.
    pub touched: DateTime<Utc>,
    /// Of the wikitext, in bytes.
    pub length: u64,
}

impl Listed {
    pub fn title(&self) -> String {
        title::spaced(&self.key)
    }

    pub fn latest(&self) -> Option<Latest> {
        match self.status {
            PageStatus::Exists(latest) => Some(latest),
            PageStatus::Missing | PageStatus::Unusable(_) => None,
        }
    }

    pub fn rev_id(&self) -> Option<i64> {
        self.latest().map(|latest| latest.rev_id)
    }

    /// Its key, then its former ones.
    pub fn keys(&self) -> impl Iterator<Item = &String> {
        [&self.key].into_iter().chain(&self.former_keys)
    }

    pub fn is_unusable(&self) -> bool {
        matches!(self.status, PageStatus::Unusable(_))
    }

    pub fn is_article(&self) -> bool {
        self.namespace == 0
    }

    /// Talk namespaces have the odd numbers.
    pub fn is_talk(&self) -> bool {
        self.namespace % 2 == 1
    }
}

/// A fetched page. Its key differs from the listed one if it was moved meanwhile.
#[derive(Clone, Debug)]
pub struct Page {
    pub key: String,
    pub body: Summarized,
    pub rev_id: i64,
    pub rev_dt: DateTime<Utc>,
    /// On the wiki's clock, and no later than the start of the request.
    pub fetched_at: DateTime<Utc>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FailureKind {
    /// The Action API says that the page does not exist.
    Gone,
    /// Asking again would give the same answer.
    Permanent,
    /// A gateway refused it. Only the wiki's other pages can show whether that is about this page.
    Blocked,
    /// It came, but storing it would lose facts.
    HeldBack,
    /// It used up its attempts.
    Transient,
    /// The run stopped before its turn.
    Untried,
}

/// Why a page gave no new row.
#[derive(Clone, Debug, PartialEq)]
pub struct PageFailure {
    pub kind: FailureKind,
    /// Short, and the same for the same fault, so that rows can be compared and grouped by it.
    pub cause: String,
    pub http_status: Option<i32>,
}

impl PageFailure {
    pub const UNTRIED: &str = "not tried: the run gave up on the wiki";

    pub fn new(kind: FailureKind, cause: impl Into<String>) -> Self {
        Self { kind, cause: cause.into(), http_status: None }
    }

    pub fn gone() -> Self {
        Self { http_status: Some(404), ..Self::new(FailureKind::Gone, "the page does not exist") }
    }

    pub fn untried() -> Self {
        Self::new(FailureKind::Untried, Self::UNTRIED)
    }

    /// The REST API says this also of a page whose text it cannot load just now.
    pub fn may_be_gone(&self) -> bool {
        self.kind == FailureKind::Transient && self.http_status == Some(404)
    }

    pub fn is_worth_a_rerun(&self) -> bool {
        matches!(self.kind, FailureKind::Transient | FailureKind::Untried)
    }
}

#[cfg(test)]
impl Listed {
    /// A project page.
    pub fn sample(title: &str, rev_id: i64, touched: i64) -> Self {
        let touched = DateTime::from_timestamp(touched, 0).unwrap();
        let status = PageStatus::Exists(Latest { page_id: 1, rev_id, touched, length: 100 });
        Self { key: title::key(title), namespace: 4, status, former_keys: vec![], is_fixed: false }
    }
}

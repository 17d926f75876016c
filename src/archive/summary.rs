//! What is worth knowing of a page's HTML without reading it again.

use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;

/// It follows from the HTML alone, so it can be kept beside the rows and worked out again where it is absent.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub bytes: usize,
    pub hash: u64,
}

impl Summary {
    pub fn of(html: &str) -> Self {
        Self { bytes: html.len(), hash: XxHash3_64::oneshot(html.as_bytes()) }
    }
}

/// A page's HTML together with its summary.
#[derive(Clone, Debug, PartialEq)]
pub struct Summarized {
    pub html: String,
    pub summary: Summary,
}

impl Summarized {
    pub fn new(html: String) -> Self {
        Self { summary: Summary::of(&html), html }
    }
}

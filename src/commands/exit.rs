//! The exit codes, and which kind of error gives which.

use serde::{Serialize, Serializer};

use crate::error::ErrorKind;

/// Ordered by which wins when several wikis end differently.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u8)]
pub enum Exit {
    #[default]
    Done = 0,
    /// A check failed or the run was refused; the same run would fail again.
    Failed = 1,
    /// Wrong usage or configuration.
    Usage = 2,
    /// A transient failure of a wiki, the catalog or the storage, or a conflict with another writer.
    TryAgain = 75,
    /// SIGINT.
    Interrupted = 130,
    /// SIGTERM.
    Terminated = 143,
}

impl Exit {
    pub fn of(error: &anyhow::Error) -> Self {
        Self::of_kind(ErrorKind::of(error))
    }

    pub fn of_kind(kind: Option<ErrorKind>) -> Self {
        match kind {
            Some(ErrorKind::Transient | ErrorKind::Conflict) => Self::TryAgain,
            Some(ErrorKind::Refused | ErrorKind::Corrupt) | None => Self::Failed,
            Some(ErrorKind::Configuration) => Self::Usage,
            Some(ErrorKind::Interrupted) => super::interrupt::received().unwrap_or(Self::Interrupted),
        }
    }
}

impl Serialize for Exit {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u8(*self as u8)
    }
}

//! The kinds of error. A kind says what to do next; only `commands` turns it into an exit code.
//!
//! The code that meets an error gives it a kind, and the kind survives any context that is added later.
//! An error with no kind is unforeseen, so nothing retries it.

use std::error::Error;
use std::io;

use crate::secrets;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The same request may succeed later.
    Transient,
    /// Another writer changed what the work was based on. A retry cannot help, but a new run can.
    Conflict,
    /// A server or a rule said no, and would say it again.
    Refused,
    /// A stored file is damaged or lost.
    Corrupt,
    /// A flag, a property or a file of settings is wrong.
    Configuration,
    /// The work was told to stop.
    Interrupted,
}

#[derive(Debug, thiserror::Error)]
#[error("{source}")]
struct Classified {
    kind: ErrorKind,
    #[source]
    source: anyhow::Error,
}

impl ErrorKind {
    /// A new error of this kind.
    pub fn because(self, message: impl Into<String>) -> anyhow::Error {
        self.wrap(anyhow::Error::msg(message.into()))
    }

    /// Gives this kind to an error, which stays its source.
    pub fn wrap(self, source: impl Into<anyhow::Error>) -> anyhow::Error {
        anyhow::Error::new(Classified { kind: self, source: source.into() })
    }

    /// The kind that was given last.
    pub fn of(error: &anyhow::Error) -> Option<Self> {
        error.chain().find_map(|cause| cause.downcast_ref::<Classified>()).map(|classified| classified.kind)
    }
}

pub fn is_transient(error: &anyhow::Error) -> bool {
    ErrorKind::of(error) == Some(ErrorKind::Transient)
}

/// A full disk may be gone by the next try. A missing right or a wrong path will not.
pub fn classify_io(error: io::Error) -> anyhow::Error {
    use io::ErrorKind::{AlreadyExists, InvalidFilename, NotADirectory, PermissionDenied, ReadOnlyFilesystem};
    match error.kind() {
        PermissionDenied | ReadOnlyFilesystem | NotADirectory | AlreadyExists | InvalidFilename => {
            ErrorKind::Refused.wrap(error)
        }
        _ => ErrorKind::Transient.wrap(error),
    }
}

/// An error and its causes on one line, with secrets masked.
///
/// Libraries often repeat a cause in their own text; it stands once here.
pub fn describe(error: &anyhow::Error) -> String {
    let mut line = String::new();
    for cause in error.chain().filter(|&cause| !is_only_a_wrapper(cause)).map(ToString::to_string) {
        if line.is_empty() {
            line = cause;
        } else if !line.contains(&cause) {
            line = format!("{line}: {cause}");
        }
    }
    secrets::mask(line)
}

/// Iceberg's own wrappers say little but "Unexpected", at length.
fn is_only_a_wrapper(cause: &(dyn Error + 'static)) -> bool {
    cause.is::<iceberg::Error>() && cause.source().is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kind_survives_a_library_that_wraps_the_error() {
        let wrapped =
            iceberg::Error::new(iceberg::ErrorKind::Unexpected, "io").with_source(ErrorKind::Refused.because("no"));
        let error = anyhow::Error::new(wrapped).context("outer");
        assert_eq!(ErrorKind::of(&error), Some(ErrorKind::Refused));
        assert_eq!(describe(&error), "outer: no");
    }

    #[test]
    fn an_error_keeps_its_source() {
        let error = classify_io(io::ErrorKind::StorageFull.into());
        assert!(error.chain().any(|cause| cause.is::<io::Error>()));
    }

    #[test]
    fn an_error_with_no_kind_is_not_retried() {
        assert!(!is_transient(&anyhow::anyhow!("unforeseen")));
    }

    #[test]
    fn a_repeated_cause_is_described_once() {
        assert_eq!(describe(&anyhow::anyhow!("full").context("write: full").context("enwiki")), "enwiki: write: full");
    }
}

//! What Hive and HDFS share: Hadoop's configuration files, and Kerberos.
//!
//! - [`HadoopConfig`] holds the `*-site.xml` files and the user's properties; `keys` lists those that count.
//! - [`kerberos`] says who we are, and what a failure means; [`gssapi`] binds the library that does the work.
//! - [`metastore`] is the client of the Hive Metastore.
//! - `linked` takes the place of the dynamic loader in the static binary.

mod config;
pub mod gssapi;
pub mod kerberos;
mod keys;
#[cfg(static_kerberos)]
mod linked;
pub mod metastore;

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::{Result, bail};

pub use self::config::HadoopConfig;
pub use self::keys::known_key;
use crate::error::{ErrorKind, classify_io};

/// Whether this build has the fix to hdfs-native that `build/static-binary` makes. It can go when a release has it.
pub const HDFS_NATIVE_IS_FIXED: bool = option_env!("DYK_HDFS_NATIVE_IS_FIXED").is_some();

/// How this build differs from the other one, for `--version`.
pub const BUILD: &str = if HDFS_NATIVE_IS_FIXED {
    "static build: Kerberos is built in, and hdfs-native has the fix for encrypted clusters"
} else {
    "plain cargo build: uses the system's Kerberos, and hdfs-native lacks the fix for encrypted clusters"
};

/// Keeps a static glibc from loading the host's name service modules. Call it before any thread starts.
pub fn pin_name_services() {
    #[cfg(static_kerberos)]
    linked::pin_name_services();
}

/// Bounds calls that take no timeout, such as those to DNS and the KDC. Work that overruns is left to its thread.
pub fn within<T: Send + 'static>(
    limit: Duration,
    whom: &str,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new().spawn(move || sender.send(work()).is_ok()).map_err(classify_io)?;
    match receiver.recv_timeout(limit) {
        Ok(result) => result,
        Err(RecvTimeoutError::Timeout) => {
            Err(ErrorKind::Transient.because(format!("no answer from {whom} in {} s", limit.as_secs())))
        }
        Err(RecvTimeoutError::Disconnected) => bail!("the call panicked"),
    }
}

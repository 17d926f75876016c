//! What Hive and HDFS share: Hadoop's configuration files, and Kerberos.
//!
//! - [`Settings`] are the `*-site.xml` files and the user's properties.
//! - [`kerberos`] says who we are, and what a failure means; [`gssapi`] binds the library that does the work.
//! - [`metastore`] is the client of the Hive Metastore.
//! - `linked` stands in for the dynamic loader in the static binary.

pub mod gssapi;
pub mod kerberos;
#[cfg(static_kerberos)]
mod linked;
pub mod metastore;
mod settings;

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::{Result, bail};
pub use settings::Settings;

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
    thread::Builder::new().spawn(move || sender.send(work()).is_ok())?;
    match receiver.recv_timeout(limit) {
        Ok(result) => result,
        Err(RecvTimeoutError::Timeout) => bail!("no answer from {whom} in {} s", limit.as_secs()),
        Err(RecvTimeoutError::Disconnected) => bail!("the call panicked"),
    }
}

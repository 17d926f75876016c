//! Refuses folders with XOR erasure coding.
//!
//! hdfs-native 0.16 writes Reed-Solomon parity under every policy, so HDFS would rebuild a lost XOR block as other
//! bytes. It does not show a file's policy either, so that is told from the space that a file takes. This module can go
//! when hdfs-native writes or refuses XOR itself.

use anyhow::Result;
use bytes::Bytes;

use super::{Hdfs, Store};
use crate::error::ErrorKind;

/// A file's size, and the space that it takes on the DataNodes.
struct Footprint {
    length: u64,
    replicas: u64,
    consumed: u64,
}

impl Footprint {
    fn is_erasure_coded(&self) -> bool {
        self.consumed != self.length * self.replicas
    }
}

impl Hdfs {
    /// Checks the folder of a file that was just written, and removes the file if it is not safe there.
    pub(super) async fn check_erasure_coding(&self, file: &str) -> Result<()> {
        let (folder, _) = file.rsplit_once('/').unwrap_or_default();
        let safe_folders = || self.safe_folders.lock().expect("no panic under the lock");
        if safe_folders().contains(folder) {
            return Ok(());
        }
        if self.footprint(file).await?.is_erasure_coded() && self.parity_blocks_beside(file).await? == 1 {
            self.delete(file).await?;
            return Err(ErrorKind::Refused.because(format!(
                "{folder} has XOR erasure coding, which this program cannot write; \
                 give it Reed-Solomon or replication, with `hdfs ec -setPolicy`"
            )));
        }
        safe_folders().insert(folder.to_owned());
        Ok(())
    }

    /// A file of one byte takes one more byte for each parity block. Only XOR has just one.
    async fn parity_blocks_beside(&self, file: &str) -> Result<u64> {
        let probe = format!("{file}.probe");
        self.write(&probe, Bytes::from_static(b"?")).await?;
        let footprint = self.footprint(&probe).await;
        self.delete(&probe).await?;
        Ok(footprint?.consumed.saturating_sub(1))
    }

    async fn footprint(&self, file: &str) -> Result<Footprint> {
        let client = self.client().await?;
        let both = async { tokio::try_join!(client.get_file_info(file), client.get_content_summary(file)) };
        let gone = || ErrorKind::Transient.because("the file was removed as soon as it was written");
        let (status, summary) = self.ask(both).await?.ok_or_else(gone)?;
        let replicas = status.replication.unwrap_or(1).into();
        Ok(Footprint { length: summary.length, replicas, consumed: summary.space_consumed })
    }
}

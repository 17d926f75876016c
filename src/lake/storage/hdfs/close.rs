//! Closes a file without hdfs-native's sleep.
//!
//! A NameNode completes a file only once a DataNode has reported its last block, which often takes a millisecond longer
//! than the client's request. hdfs-native 0.16 then sleeps for 500 ms before it asks again. This module asks again at
//! once. It can go when that delay can be set.

use std::time::Duration;

use hdfs_native::file::FileWriter;
use hdfs_native::{Client, HdfsError, Result};
use tokio::time::{Instant, sleep, timeout};

const SHORTEST_PAUSE: Duration = Duration::from_millis(10);
/// With longer pauses, there is little to gain.
const LONGEST_PAUSE: Duration = Duration::from_millis(300);

/// Closes a file to which `size` bytes were written.
pub async fn close(client: &Client, path: &str, mut writer: FileWriter, size: usize) -> Result<()> {
    if size == 0 {
        return writer.close().await;
    }
    let round_trip = tokio::select! {
        biased;
        closed = writer.close() => return closed,
        round_trip = last_block_is_committed(client, path, size) => round_trip,
    };
    // The DataNodes have all the data. From here on, `close` is one request, and can be dropped at any point.
    let mut pause = SHORTEST_PAUSE;
    while pause < LONGEST_PAUSE {
        if let Ok(closed) = timeout(2 * round_trip + pause, writer.close()).await {
            return closed.or_else(unless_already_closed);
        }
        pause *= 2;
    }
    writer.close().await.or_else(unless_already_closed)
}

/// A file shows its full length only after the client's first request to complete it.
/// Gives the time that the NameNode took for its last answer.
async fn last_block_is_committed(client: &Client, path: &str, size: usize) -> Duration {
    let mut pause = SHORTEST_PAUSE;
    loop {
        sleep(pause).await;
        let asked = Instant::now();
        if client.get_file_info(path).await.is_ok_and(|status| status.length == size) {
            return asked.elapsed();
        }
        pause = pause.mul_f32(1.5).min(LONGEST_PAUSE);
    }
}

/// A request whose answer was not waited for may have completed the file.
fn unless_already_closed(error: HdfsError) -> Result<()> {
    if error.to_string().contains("File is not open for writing") { Ok(()) } else { Err(error) }
}

//! HDFS, through hdfs-native, with a limit on every wait.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use async_trait::async_trait;
use bytes::{Bytes, BytesMut};
use chrono::DateTime;
use futures::TryStreamExt;
use hdfs_native::file::FileWriter;
use hdfs_native::{Client, ClientBuilder, HdfsError, WriteOptions};
use tokio::sync::OnceCell;
use url::Url;

use super::{Listed, Store, Upload};
use crate::error::{ErrorKind, is_transient};
use crate::hadoop::kerberos::{self, KEYTAB_CACHE, Login};
use crate::hadoop::{Settings, gssapi};
use crate::lake::Properties;

/// For one call to the NameNodes with its failovers, or one piece of a file.
const STEP_LIMIT: Duration = Duration::from_secs(40);
/// After a step has run out of time, others fail at once for this long, so that cleaning up does not wait again.
const SILENCE: Duration = Duration::from_secs(10);
const PIECE: usize = 1 << 20;
/// A file up to this size is written again from its start when its DataNodes fail.
const REWRITABLE: usize = 16 << 20;
const REWRITES: u32 = 3;

/// These replace the cluster's values, which suit jobs that would rather wait for minutes than be run again.
const PATIENCE: [(&str, &str); 5] = [
    ("ipc.client.connect.timeout", "5000"),
    ("ipc.client.rpc-timeout.ms", "15000"),
    ("dfs.client.socket-timeout", "15000"),
    ("dfs.client.failover.sleep.base.millis", "250"),
    ("dfs.client.failover.sleep.max.millis", "2000"),
];
/// Passes over all the NameNodes: about 13 seconds when none is active.
const PASSES: usize = 8;

/// One NameNode or name service.
#[derive(Clone)]
pub struct Hdfs(Arc<Cluster>);

struct Cluster {
    root: Url,
    settings: Settings,
    client: OnceCell<Client>,
    timed_out: Mutex<Option<Instant>>,
}

impl Hdfs {
    /// Reads the configuration. The first call logs in and connects.
    pub fn connect(root: &Url, properties: &Properties) -> Result<Self> {
        let site = Settings::load(properties)?;
        let mut root = match site.get("fs.defaultFS").and_then(|default| Url::parse(default).ok()) {
            Some(default) if !root.has_host() && default.scheme() == root.scheme() => default,
            _ => root.clone(),
        };
        let Some(host) = root.host_str() else {
            return Err(ErrorKind::Configuration
                .because(format!("{root} names no NameNode, nor does fs.defaultFS in HADOOP_CONF_DIR")));
        };
        let name_nodes_key = format!("dfs.ha.namenodes.{host}");
        let name_nodes = site.list(&name_nodes_key);
        let mut overrides = HashMap::from(PATIENCE.map(|(key, value)| (key.to_owned(), value.to_owned())));
        overrides.insert("dfs.client.failover.max.attempts".into(), (PASSES * name_nodes.len().max(1)).to_string());
        overrides.extend(properties.clone());
        // Hadoop allows spaces in this list, and hdfs-native does not.
        overrides.insert(name_nodes_key, name_nodes.join(","));
        if root.scheme() == "hdfs" {
            // To hdfs-native, a host is a name service exactly when it has no port.
            let port = name_nodes.is_empty().then_some(root.port().unwrap_or(8020));
            root.set_port(port).expect("it has a host");
        }
        let settings = site.with(overrides);
        Ok(Self(Arc::new(Cluster { root, settings, client: OnceCell::new(), timed_out: Mutex::default() })))
    }

    async fn client(&self) -> Result<&Client> {
        let cluster = self.0.clone();
        let build = async move || tokio::task::spawn_blocking(move || cluster.build_client()).await?;
        self.0.client.get_or_try_init(build).await
    }

    /// Gives `None` where the file is not there.
    async fn step<T>(&self, step: impl Future<Output = hdfs_native::Result<T>>) -> Result<Option<T>> {
        let timed_out = || self.0.timed_out.lock().expect("no panic while it is held");
        let silent = || anyhow!("HDFS gave no answer in {} s", STEP_LIMIT.as_secs());
        if timed_out().is_some_and(|when| when.elapsed() < SILENCE) {
            return Err(silent());
        }
        match tokio::time::timeout(STEP_LIMIT, step).await {
            Ok(Ok(value)) => Ok(Some(value)),
            Ok(Err(HdfsError::FileNotFound(_))) => Ok(None),
            Ok(Err(error)) => Err(self.0.judge(error)),
            Err(_) => {
                *timed_out() = Some(Instant::now());
                Err(silent())
            }
        }
    }

    async fn step_on_file<T>(&self, step: impl Future<Output = hdfs_native::Result<T>>) -> Result<T> {
        self.step(step).await?.ok_or_else(|| std::io::Error::from(std::io::ErrorKind::NotFound).into())
    }

    /// hdfs-native repeats no change whose answer was lost, as it is when the active NameNode has died since the last.
    async fn change<T, F>(&self, change: impl Fn() -> F) -> Result<Option<T>>
    where
        F: Future<Output = hdfs_native::Result<T>>,
    {
        let started = Instant::now();
        match self.step(change()).await {
            Err(error) if worth_repeating(&error, started) => self.step(change()).await,
            outcome => outcome,
        }
    }

    /// Names are unique, so what it overwrites can only be an earlier attempt.
    async fn open(&self, path: &str) -> Result<FileWriter> {
        let (client, options) = (self.client().await?, WriteOptions::default().overwrite(true));
        self.change(|| client.create(path, &options)).await?.context("its folder was removed")
    }
}

/// A failure that was slow to come is an outage, and not worth waiting for again.
fn worth_repeating(error: &anyhow::Error, started: Instant) -> bool {
    is_transient(error) && started.elapsed() < SILENCE
}

impl Cluster {
    fn build_client(&self) -> Result<Client> {
        // It is given every setting, and a folder without files: its own reader knows no includes or variables.
        let mut builder = ClientBuilder::new()
            .with_url(self.root.as_str())
            .with_config_dir("/dev/null")
            .with_config(self.settings.iter());
        if self.settings.is("hadoop.security.authentication", "kerberos") {
            let login = Login::new(&self.settings)?;
            builder = builder.with_kerberos_principal(login.principal);
            if let Some(keytab) = login.keytab {
                builder = builder.with_kerberos_keytab(keytab).with_kerberos_cache(KEYTAB_CACHE);
            }
        }
        builder.build().map_err(|error| ErrorKind::Configuration.because(format!("{}: {error}", self.root)))
    }

    fn judge(&self, error: HdfsError) -> anyhow::Error {
        // The NameNode sends its stack trace along.
        let first_line = |text: &str| text.lines().next().unwrap_or_default().to_owned();
        match error {
            HdfsError::GSSAPIError(_, minor, message) => {
                kerberos::judge(gssapi::Error { minor, message }).context("Kerberos failed for the NameNode")
            }
            HdfsError::PermissionDenied(text) => ErrorKind::Refused.because(first_line(&text)),
            HdfsError::RPCError(class, text) | HdfsError::FatalRPCError(class, text) => {
                let (class, text) = (class.rsplit('.').next().unwrap_or_default(), first_line(&text));
                if text.contains("SIMPLE authentication is not enabled") {
                    return ErrorKind::Configuration
                        .because("HDFS needs Kerberos; set HADOOP_CONF_DIR to the cluster's configuration");
                }
                if ["SaslException", "GSSException"].contains(&class) {
                    let advice = "check dfs.namenode.kerberos.principal";
                    return ErrorKind::Refused
                        .because(format!("the NameNode turned our ticket down ({text}); {advice}"));
                }
                let lasting = ["AccessControl", "Authorization", "QuotaExceeded", "ParentNotDirectory"];
                let kind = if lasting.iter().any(|kind| class.contains(kind)) {
                    ErrorKind::Refused
                } else {
                    ErrorKind::Transient
                };
                kind.because(format!("{class}: {text}"))
            }
            HdfsError::SASLError(_) | HdfsError::NoSASLMechanism => ErrorKind::Refused.because(format!(
                "{error}; hadoop.security.authentication and hadoop.rpc.protection must be as on the NameNode"
            )),
            HdfsError::InvalidArgument(_) | HdfsError::InvalidPath(_) => ErrorKind::Configuration.wrap(error),
            HdfsError::UnsupportedFeature(_) | HdfsError::UnsupportedErasureCodingPolicy(_) => {
                ErrorKind::Refused.wrap(error)
            }
            HdfsError::IOError(cause) if cause.to_string().contains("lookup address") => {
                ErrorKind::Transient.because(format!(
                    "{cause}; if {} is a name service, hdfs-site.xml in HADOOP_CONF_DIR must define it",
                    self.root.host_str().unwrap_or_default()
                ))
            }
            // It goes on to print all that it knows of each.
            HdfsError::DataTransferError(text) if text.starts_with("All DataNodes failed") => {
                ErrorKind::Transient.because("all the DataNodes that hold it failed")
            }
            other => ErrorKind::Transient.because(first_line(&other.to_string())),
        }
    }
}

#[async_trait]
impl Store for Hdfs {
    async fn size(&self, path: &str) -> Result<Option<u64>> {
        Ok(self.step(self.client().await?.get_file_info(path)).await?.map(|status| status.length as u64))
    }

    async fn read(&self, path: &str, range: Option<Range<u64>>) -> Result<Bytes> {
        let file = self.step_on_file(self.client().await?.read(path)).await?;
        let size = file.file_length();
        let range = range.map_or(0..size, |range| range.start as usize..range.end as usize);
        ensure!(range.start <= range.end && range.end <= size, "bytes {range:?} are not within its {size}");
        let mut pieces = file.read_range_stream(range.start, range.len());
        let mut bytes = BytesMut::with_capacity(range.len());
        while let Some(piece) = self.step_on_file(pieces.try_next()).await? {
            bytes.extend_from_slice(&piece);
        }
        ensure!(bytes.len() == range.len(), "only {} of {} bytes came", bytes.len(), range.len());
        Ok(bytes.freeze())
    }

    async fn create(&self, path: &str) -> Result<Box<dyn Upload>> {
        let writer = self.open(path).await?;
        Ok(Box::new(File { hdfs: self.clone(), path: path.to_owned(), writer, size: 0, kept: Vec::new(), rewrites: 0 }))
    }

    async fn delete(&self, path: &str) -> Result<()> {
        let client = self.client().await?;
        self.change(|| client.delete(path, false)).await.map(drop)
    }

    async fn list(&self, folder: &str) -> Result<Vec<Listed>> {
        let entries = self.client().await?.list_status_iter(folder, true);
        let mut files = Vec::new();
        loop {
            match self.step(async { entries.next().await.transpose() }).await? {
                Some(None) => return Ok(files),
                Some(Some(entry)) if !entry.isdir => {
                    let modified = DateTime::from_timestamp_millis(entry.modification_time.cast_signed());
                    files.push(Listed { path: entry.path, modified: modified.unwrap_or_else(chrono::Utc::now) });
                }
                // A folder, or one that has just gone.
                _ => {}
            }
        }
    }
}

/// hdfs-native gives a file up when the DataNodes of one block fail, where Java's client would ask for others.
struct File {
    hdfs: Hdfs,
    path: String,
    writer: FileWriter,
    size: usize,
    /// All that was written, until that is over [`REWRITABLE`].
    kept: Vec<Bytes>,
    rewrites: u32,
}

impl File {
    async fn send(&mut self, pieces: Vec<Bytes>, close: bool) -> Result<()> {
        for mut bytes in pieces {
            while !bytes.is_empty() {
                let piece = bytes.split_to(bytes.len().min(PIECE));
                self.hdfs.step_on_file(self.writer.write_bytes(piece)).await?;
            }
        }
        if close { self.hdfs.step_on_file(self.writer.close()).await } else { Ok(()) }
    }

    async fn send_or_rewrite(&mut self, mut pieces: Vec<Bytes>, close: bool) -> Result<()> {
        loop {
            let started = Instant::now();
            let Err(error) = self.send(pieces, close).await else { return Ok(()) };
            if !worth_repeating(&error, started) || self.size > REWRITABLE || self.rewrites == REWRITES {
                return Err(error);
            }
            tracing::warn!("writing {} again: {error:#}", self.path);
            self.rewrites += 1;
            self.writer = self.hdfs.open(&self.path).await?;
            pieces = self.kept.clone();
        }
    }
}

#[async_trait]
impl Upload for File {
    async fn write(&mut self, bytes: Bytes) -> Result<()> {
        self.size += bytes.len();
        if self.size > REWRITABLE {
            self.kept.clear();
        } else {
            self.kept.push(bytes.clone());
        }
        self.send_or_rewrite(vec![bytes], false).await
    }

    async fn finish(&mut self) -> Result<()> {
        self.send_or_rewrite(Vec::new(), true).await
    }
}

//! Sets up hdfs-native for one cluster, and says what its errors mean.

use std::collections::HashMap;

use anyhow::Result;
use hdfs_native::{Client, ClientBuilder, HdfsError};
use url::Url;

use crate::error::ErrorKind;
use crate::hadoop::kerberos::{self, KEYTAB_CACHE, Login};
use crate::hadoop::{self, HadoopConfig, gssapi};
use crate::lake::Properties;

const DEFAULT_PORT: u16 = 8020;
/// These replace the cluster's values, with which one call can take minutes. Retries are the `retry` module's job.
const TIMEOUTS: [(&str, &str); 5] = [
    ("ipc.client.connect.timeout", "5000"),
    ("ipc.client.rpc-timeout.ms", "15000"),
    ("dfs.client.socket-timeout", "15000"),
    ("dfs.client.failover.sleep.base.millis", "250"),
    ("dfs.client.failover.sleep.max.millis", "2000"),
];
/// How often one call tries each NameNode.
const FAILOVER_ROUNDS: usize = 2;
/// Parts of the names of the Java exceptions that a retry would meet again.
const REFUSALS: [&str; 7] = [
    "AccessControl",
    "Authorization",
    "QuotaExceeded",
    "ParentNotDirectory",
    "InvalidPath",
    "PathComponentTooLong",
    "MaxDirectoryItemsExceeded",
];

pub struct Cluster {
    root: Url,
    config: HadoopConfig,
}

impl Cluster {
    pub fn new(root: &str, properties: &Properties) -> Result<Self> {
        let site = HadoopConfig::load(properties)?;
        let mut root =
            Url::parse(root).map_err(|error| ErrorKind::Configuration.wrap(error).context(root.to_owned()))?;
        if !root.has_host()
            && let Some(default) = site.default_file_system().and_then(|default| Url::parse(&default).ok())
            && default.scheme() == root.scheme()
        {
            root = default;
        }
        let Some(host) = root.host_str() else {
            return Err(ErrorKind::Configuration
                .because(format!("{root} names no NameNode, nor does fs.defaultFS in HADOOP_CONF_DIR")));
        };
        let name_nodes_key = format!("dfs.ha.namenodes.{host}");
        let name_nodes = site.list(&name_nodes_key);
        let attempts = FAILOVER_ROUNDS * name_nodes.len().max(1);

        let mut overrides = HashMap::from(TIMEOUTS.map(|(key, value)| (key.to_owned(), value.to_owned())));
        overrides.insert("dfs.client.failover.max.attempts".into(), attempts.to_string());
        overrides.retain(|key, _| !properties.contains_key(key));
        // Hadoop allows spaces in this list, and hdfs-native 0.16 does not.
        overrides.insert(name_nodes_key, name_nodes.join(","));
        if root.scheme() == "hdfs" {
            // To hdfs-native, a host is a name service exactly when it has no port.
            let port = name_nodes.is_empty().then_some(root.port().unwrap_or(DEFAULT_PORT));
            root.set_port(port).expect("it has a host");
        }
        Ok(Self { root, config: site.with(overrides) })
    }

    /// Logs in to Kerberos, if the cluster has it. It blocks.
    pub fn client(&self) -> Result<Client> {
        // hdfs-native gets every setting, and a folder without files: its own reader knows no includes or variables.
        let mut builder = ClientBuilder::new()
            .with_url(self.root.as_str())
            .with_config_dir("/dev/null")
            .with_config(self.config.iter());
        if self.config.is("hadoop.security.authentication", "kerberos") {
            let login = Login::new(&self.config)?;
            builder = builder.with_kerberos_principal(login.principal);
            if let Some(keytab) = login.keytab {
                builder = builder.with_kerberos_keytab(keytab).with_kerberos_cache(KEYTAB_CACHE);
            }
        }
        builder.build().map_err(|error| ErrorKind::Configuration.wrap(error).context(self.root.to_string()))
    }

    pub fn classify(&self, error: HdfsError) -> anyhow::Error {
        match error {
            HdfsError::GSSAPIError(_, minor, message) => {
                kerberos::classify(gssapi::Error { minor, message }).context("Kerberos failed for the NameNode")
            }
            HdfsError::PermissionDenied(text) => ErrorKind::Refused.because(first_line(&text)),
            HdfsError::RPCError(class, text) | HdfsError::FatalRPCError(class, text) => {
                classify_exception(class.rsplit('.').next().unwrap_or_default(), first_line(&text))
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
            // This text ends with the list of the DataNodes that hold the block.
            HdfsError::DataTransferError(text) if text == "All DataNodes failed: []" => {
                ErrorKind::Corrupt.because("HDFS has lost one of its blocks: no DataNode holds it")
            }
            HdfsError::DataTransferError(text) if text.starts_with("All DataNodes failed") => {
                self.data_node_error("all the DataNodes that hold it failed")
            }
            // A DataNode that turns a writer down shows as either of these.
            HdfsError::DataTransferError(_) | HdfsError::IOError(_) => {
                self.data_node_error(first_line(&error.to_string()))
            }
            other => ErrorKind::Transient.because(first_line(&other.to_string())),
        }
    }

    fn data_node_error(&self, message: &str) -> anyhow::Error {
        let is_encrypted = self.config.is("dfs.encrypt.data.transfer", "true");
        if hadoop::HDFS_NATIVE_IS_FIXED || !is_encrypted {
            return ErrorKind::Transient.because(message);
        }
        ErrorKind::Transient.because(format!(
            "{message} (this is a plain cargo build, which cannot reach the DataNodes while the second NameNode of \
             an encrypted cluster is active; the static build, from `make binary` or the image, can)"
        ))
    }
}

fn classify_exception(class: &str, text: &str) -> anyhow::Error {
    if text.contains("SIMPLE authentication is not enabled") {
        return ErrorKind::Configuration
            .because("HDFS needs Kerberos; set HADOOP_CONF_DIR to the cluster's configuration");
    }
    if ["SaslException", "GSSException"].contains(&class) {
        return ErrorKind::Refused
            .because(format!("the NameNode turned our ticket down ({text}); check dfs.namenode.kerberos.principal"));
    }
    let is_refusal = REFUSALS.iter().any(|name| class.contains(name));
    let kind = if is_refusal { ErrorKind::Refused } else { ErrorKind::Transient };
    kind.because(format!("{class}: {text}"))
}

/// The NameNode sends its stack trace along.
fn first_line(text: &str) -> &str {
    text.lines().next().unwrap_or_default()
}

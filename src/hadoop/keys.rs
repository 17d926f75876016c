//! The keys of Hadoop, Hive and Kerberos that have an effect, here or in hdfs-native.
//!
//! A cluster's files have many more, for its servers. Only a key that the user gives by hand must be one of these.

const KEYS: &[&str] = &[
    "dfs.block.size",
    "dfs.blocksize",
    "dfs.client.block.write.replace-datanode-on-failure.best-effort",
    "dfs.client.block.write.replace-datanode-on-failure.enable",
    "dfs.client.block.write.replace-datanode-on-failure.policy",
    "dfs.client.failover.max.attempts",
    "dfs.client.failover.sleep.base.millis",
    "dfs.client.failover.sleep.max.millis",
    "dfs.client.socket-timeout",
    "dfs.client.use.datanode.hostname",
    "dfs.data.transfer.protection",
    "dfs.encrypt.data.transfer",
    "dfs.namenode.kerberos.principal",
    "dfs.namenode.kerberos.principal.pattern",
    // Not read, but it only lists the name services that the other keys define.
    "dfs.nameservices",
    "dfs.replication",
    "dfs.umaskmode",
    "dfs.user.home.dir.prefix",
    "fs.default.name",
    "fs.defaultFS",
    "fs.permissions.umask-mode",
    "hadoop.rpc.protection",
    "hadoop.security.authentication",
    "hadoop.security.key.provider.path",
    "hadoop.security.token.service.use_ip",
    "hive.metastore.client.socket.timeout",
    "hive.metastore.client.transport.mode",
    "hive.metastore.kerberos.principal",
    "hive.metastore.sasl.enabled",
    "hive.metastore.thrift.compact.protocol.enabled",
    "hive.metastore.thrift.framed.transport.enabled",
    "hive.metastore.uris",
    "hive.metastore.use.SSL",
    "iceberg.engine.hive.enabled",
    "iceberg.engine.hive.lock-enabled",
    "iceberg.hive.lock-heartbeat-interval-ms",
    "iceberg.hive.lock-timeout-ms",
    "ipc.client.connect.timeout",
    "ipc.client.fallback-to-simple-auth-allowed",
    "ipc.client.rpc-timeout.ms",
    "kerberos.keytab",
    "kerberos.principal",
];

/// The name of a name service or of a mount table follows each of these.
const PREFIXES: &[&str] = &[
    "dfs.client.failover.proxy.provider",
    "dfs.client.failover.random.order",
    "dfs.client.failover.resolve-needed",
    "dfs.client.failover.resolver.useFQDN",
    "dfs.ha.namenodes",
    "dfs.namenode.rpc-address",
    "fs.viewfs.mounttable",
];

/// A known key, typed in any case, as Hadoop spells it. The name of a name service keeps the case that it has.
pub fn known_key(typed: &str) -> Option<String> {
    let whole = KEYS.iter().find(|known| typed.eq_ignore_ascii_case(known)).map(|known| known.to_string());
    whole.or_else(|| {
        PREFIXES.iter().find_map(|prefix| {
            let (start, rest) = typed.split_at_checked(prefix.len())?;
            let matches = start.eq_ignore_ascii_case(prefix) && (rest.is_empty() || rest.starts_with('.'));
            matches.then(|| format!("{prefix}{rest}"))
        })
    })
}

"""HDFS 2.7.4: one NameNode and one DataNode."""

import os
import re
from contextlib import ExitStack

from tests.services.lake.hadoop import jvm_flags, security, write_site
from tests.services.lake.kerberos import REALM
from tests.services.lake.server import TOOLS, Server, wait_until

JERSEY = [f"/usr/share/java/{jar}.jar" for jar in ("jersey1-core", "jersey1-server", "jersey1-servlet", "jsr311-api")]
OPENED = [
    "--add-exports=java.security.jgss/sun.security.krb5=ALL-UNNAMED",
    "--add-exports=java.security.jgss/sun.security.jgss=ALL-UNNAMED",
    "--add-exports=java.base/sun.net.dns=ALL-UNNAMED",
    "--add-opens=java.base/java.lang=ALL-UNNAMED",
    "--add-opens=java.base/sun.net.util=ALL-UNNAMED",
    "--add-opens=java.base/sun.nio.ch=ALL-UNNAMED",
]
LOG4J = """\
log4j.rootLogger=INFO,console
log4j.appender.console=org.apache.log4j.ConsoleAppender
log4j.appender.console.layout=org.apache.log4j.PatternLayout
log4j.appender.console.layout.ConversionPattern=%d %p %c{1}: %m%n
"""


class Hdfs(Server):
    """The NameNode, which brings its DataNode. Together they take `port` and the six ports after it.

    With a `kdc` it wants Kerberos at `protection`, and encrypts data transfer with AES. `site` adds to hdfs-site.xml.
    `umask` is for every client that reads `conf`.
    """

    def __init__(self, kdc=None, protection="privacy", name="hdfs", port=8020, site=None, umask="022"):
        super().__init__(name, port)
        self.kdc = kdc
        self.url = f"hdfs://localhost:{port}"
        self.conf = self.folder / "conf"
        self.datanode = DataNode(self)
        self.core_site = {"fs.defaultFS": self.url, "hadoop.tmp.dir": self.folder / "data"}
        self.core_site["fs.permissions.umask-mode"] = umask
        self.hdfs_site = {"dfs.replication": 1, "dfs.datanode.hostname": "localhost"}
        addresses = ["datanode.address", "datanode.ipc.address", "datanode.http.address", "datanode.https.address"]
        for offset, key in enumerate([*addresses, "namenode.http-address", "namenode.https-address"], 1):
            self.hdfs_site[f"dfs.{key}"] = f"localhost:{port + offset}"
        if kdc:
            self._secure(protection)
        self.hdfs_site |= site or {}

    def _secure(self, protection):
        self.core_site |= security(protection) | {
            "hadoop.ssl.enabled.protocols": "TLSv1.2",
            "hadoop.proxyuser.hive.hosts": "*",
            "hadoop.proxyuser.hive.groups": "*",
        }
        self.hdfs_site |= {
            "dfs.block.access.token.enable": "true",
            "dfs.data.transfer.protection": protection,
            "dfs.encrypt.data.transfer": "true",
            "dfs.encrypt.data.transfer.cipher.suites": "AES/CTR/NoPadding",
            "dfs.encrypt.data.transfer.cipher.key.bitlength": 128,
            "dfs.http.policy": "HTTPS_ONLY",
            "dfs.web.authentication.kerberos.principal": f"HTTP/localhost@{REALM}",
            "dfs.web.authentication.kerberos.keytab": self.kdc.keytab("HTTP"),
        }
        for node in ("namenode", "datanode"):
            self.hdfs_site[f"dfs.{node}.kerberos.principal"] = f"hdfs/_HOST@{REALM}"
            self.hdfs_site[f"dfs.{node}.keytab.file"] = self.kdc.keytab("hdfs")

    def java(self, main, *arguments):
        classpath = ":".join(map(str, [self.conf, self.folder / "web", *JERSEY, TOOLS / "hadoop/*"]))
        return ["java", "-Xmx512m", *jvm_flags(), *OPENED, "-cp", classpath, f"org.apache.hadoop.{main}", *arguments]

    def shell(self, *arguments):
        """`hdfs dfs`, as the superuser."""
        return self.as_superuser("fs.FsShell", *arguments)

    def as_superuser(self, main, *arguments):
        ticket = {"KRB5CCNAME": self.kdc.ticket("hdfs/localhost", self.folder / "admin.ccache")} if self.kdc else {}
        return self.run(*self.java(main, *arguments), env=os.environ | ticket)

    def lose_blocks_of(self, location):
        """The DataNode restarts without them, and the NameNode learns that."""
        path = re.escape(location.removeprefix(self.url))
        blocks = re.findall(rf"allocate (blk_\d+)_.* for {path}$", self.log.read_text(), re.MULTILINE)
        assert blocks, location
        self.datanode.stop()
        for block in blocks:
            next(self.folder.glob(f"data/dfs/data/**/{block}")).unlink()
        self.datanode.log.unlink()
        self.datanode.start()
        self.datanode.provision()
        # The NameNode takes no removals from the first report after a restart.
        self.as_superuser("hdfs.tools.DFSAdmin", "-triggerBlockReport", self.hdfs_site["dfs.datanode.ipc.address"])
        wait_until(lambda: self.datanode.log.read_text().count("sent block report") > 1, "the second block report")

    def prepare(self):
        write_site(self.conf / "core-site.xml", self.core_site)
        write_site(self.conf / "hdfs-site.xml", self.hdfs_site)
        (self.conf / "log4j.properties").write_text(LOG4J)
        # The jar lacks its web applications; empty folders do.
        for application in ("hdfs", "datanode", "static"):
            (self.folder / "web/webapps" / application).mkdir(parents=True)
        if self.kdc:
            self._make_certificate()
        self.run(*self.java("hdfs.server.namenode.NameNode", "-format", "-force"))

    def _make_certificate(self):
        """A secure DataNode on an unprivileged port insists on HTTPS."""
        store = self.folder / "tls.jks"
        password = "throwaway"
        keytool = ["keytool", "-genkeypair", "-keyalg", "RSA", "-dname", "CN=localhost", "-storetype", "JKS"]
        self.run(*keytool, "-keystore", store, "-storepass", password, "-keypass", password)
        passwords = dict.fromkeys(["keystore.password", "keystore.keypassword", "truststore.password"], password)
        settings = passwords | {"keystore.location": store, "truststore.location": store}
        write_site(self.conf / "ssl-server.xml", {f"ssl.server.{key}": value for key, value in settings.items()})

    def command(self):
        return self.java("hdfs.server.namenode.NameNode")

    def provision(self):
        # Made by a metastore, its warehouse would be closed to others under a strict umask.
        self.shell("-mkdir", "/warehouse")
        self.shell("-chmod", "777", "/", "/warehouse")

    def __enter__(self):
        with ExitStack() as nodes:
            super().__enter__()
            nodes.push(super().__exit__)
            nodes.enter_context(self.datanode)
            self._nodes = nodes.pop_all()
        return self

    def __exit__(self, *_):
        self._nodes.close()


class DataNode(Server):
    def __init__(self, namenode):
        super().__init__(f"{namenode.name}-datanode", namenode.port + 1)
        self.namenode = namenode

    def command(self):
        return self.namenode.java("hdfs.server.datanode.DataNode")

    def provision(self):
        wait_until(lambda: "Successfully sent block report" in self.log.read_text(), "the DataNode's block report")

"""Hive Metastore 2.3.9 on Derby, from the jars of Spark 3.5."""

from importlib.util import find_spec
from pathlib import Path

from tests.services.lake.hadoop import jvm_flags, security, write_site
from tests.services.lake.kerberos import REALM
from tests.services.lake.server import Server

LOG4J = """\
rootLogger.level=info
rootLogger.appenderRef.console.ref=console
appender.console.type=Console
appender.console.name=console
appender.console.layout.type=PatternLayout
appender.console.layout.pattern=%d %p %c{1}: %m%n
"""


class Metastore(Server):
    """With a `kdc` it wants SASL at `protection`. With `hdfs` it takes that cluster's settings, protection included,
    and keeps its warehouse there. `site` adds to hive-site.xml. `conf` serves clients as HADOOP_CONF_DIR.
    `jars` is a folder with another release's.
    """

    def __init__(self, kdc=None, hdfs=None, protection="privacy", name="metastore", port=9083, site=None, jars=None):
        super().__init__(name, port)
        self.jars = jars or Path(find_spec("pyspark").origin).with_name("jars")
        self.uri = f"thrift://localhost:{port}"
        self.conf = self.folder / "conf"
        self.warehouse = f"{hdfs.url}/warehouse" if hdfs else f"file://{self.folder}/warehouse"
        self.core_site = hdfs.core_site if hdfs else security(kdc and protection)
        self.hdfs_site = hdfs.hdfs_site if hdfs else {}
        self.hive_site = {
            # On Derby, more simultaneous calls for a lock than the pool has connections deadlock the metastore.
            "datanucleus.connectionPool.maxPoolSize": "64",
            "javax.jdo.option.ConnectionURL": f"jdbc:derby:{self.folder}/db;create=true",
            "datanucleus.schema.autoCreateAll": "true",
            "hive.metastore.schema.verification": "false",
            "hive.metastore.warehouse.dir": self.warehouse,
        }
        if kdc:
            self.hive_site |= {
                "hive.metastore.sasl.enabled": "true",
                "hive.metastore.kerberos.principal": f"hive/_HOST@{REALM}",
                "hive.metastore.kerberos.keytab.file": kdc.keytab("hive"),
            }
        self.hive_site |= site or {}

    def prepare(self):
        write_site(self.conf / "core-site.xml", self.core_site)
        write_site(self.conf / "hdfs-site.xml", self.hdfs_site)
        write_site(self.conf / "hive-site.xml", self.hive_site)
        (self.folder / "log4j2.properties").write_text(LOG4J)

    def command(self):
        flags = ["-Dlog4j.configurationFile=log4j2.properties", "--add-opens=java.base/java.net=ALL-UNNAMED"]
        main = Path(__file__).with_name("Metastore.java")
        classpath = f"{self.conf}:{self.jars}/*"
        return ["java", "-Xmx768m", *jvm_flags(), *flags, "-cp", classpath, main, "-p", str(self.port)]

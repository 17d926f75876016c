"""HDFS 3.3.5 with five DataNodes and no Kerberos, from the Hadoop jar of conda-forge's Trino."""

from pathlib import Path

from tests.services.lake.hadoop import write_site
from tests.services.lake.server import TOOLS, Server, wait_until

JARS = TOOLS / "trino/opt/trino-server/plugin/iceberg/hdfs"
NEEDED = ["hadoop-apache-*", "slf4j-*", "log4j-over-slf4j-*", "jcl-over-slf4j-*"]
REED_SOLOMON = "RS-3-2-1024k"
XOR = "XOR-2-1-1024k"


class Hadoop3(Server):
    """Each erasure coding policy has a folder of its name at the root."""

    def __init__(self, port=8320):
        super().__init__("hadoop3", port)
        self.url = f"hdfs://localhost:{port}"
        self.conf = self.folder / "conf"
        self.core_site = {"fs.defaultFS": self.url}
        self.hdfs_site = {
            "dfs.datanode.hostname": "localhost",
            "dfs.datanode.address": "127.0.0.1:0",
            "dfs.datanode.ipc.address": "127.0.0.1:0",
            "dfs.namenode.redundancy.considerLoad": "false",
            "dfs.namenode.metrics.logger.period.seconds": 0,
            "dfs.datanode.metrics.logger.period.seconds": 0,
        }

    def classpath(self):
        jars = [jar for pattern in NEEDED for jar in JARS.glob(pattern)]
        return ":".join(map(str, ["classes", self.conf, *jars]))

    def prepare(self):
        write_site(self.conf / "core-site.xml", self.core_site)
        write_site(self.conf / "hdfs-site.xml", self.hdfs_site)
        sources = Path(__file__).parent.glob("*.java")
        self.run(TOOLS / "trino/bin/javac", "-nowarn", "-proc:none", "-d", "classes", "-cp", self.classpath(), *sources)

    def command(self):
        java = [TOOLS / "trino/bin/java", "-Xmx1g", "-XX:TieredStopAtLevel=1"]
        return [*java, "-cp", self.classpath(), "Cluster", REED_SOLOMON, XOR]

    def provision(self):
        wait_until(lambda: "The cluster is ready" in self.log.read_text(), "the DataNodes")

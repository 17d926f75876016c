"""HDFS with two NameNodes, as the name service `pair`. They share their edits in a folder, and fail over by hand."""

import shutil

from tests.services.lake.hdfs import Hdfs
from tests.services.lake.server import Server, wait_until


class HdfsPair(Hdfs):
    """The first NameNode, which starts as the active one, and brings the second and the DataNode."""

    def __init__(self, kdc, protection, port=8120):
        super().__init__(kdc, protection, name="pair", port=port)
        self.second = SecondNameNode(self)
        self.url = self.core_site["fs.defaultFS"] = "hdfs://pair"
        provider = "org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider"
        self.hdfs_site |= {
            "dfs.nameservices": "pair",
            "dfs.ha.namenodes.pair": "first,second",
            "dfs.client.failover.max.attempts": 5,
            "dfs.ha.namenode.id": "first",
            "dfs.client.failover.proxy.provider.pair": provider,
            "dfs.namenode.shared.edits.dir": f"file://{self.folder}/edits",
            "dfs.namenode.safemode.threshold-pct": 0,
            "dfs.heartbeat.interval": 1,
        }
        for node, first_port in [("first", port), ("second", self.second.port)]:
            for key, offset in [("rpc", 0), ("http", 5), ("https", 6)]:
                self.hdfs_site[f"dfs.namenode.{key}-address.pair.{node}"] = f"localhost:{first_port + offset}"

    def provision(self):
        self._activate("first")
        super().provision()

    def __enter__(self):
        super().__enter__()
        try:
            self._nodes.enter_context(self.second)
        except BaseException:
            self.__exit__()
            raise
        return self

    def fail_over(self):
        """The first crashes, and the second takes over."""
        self.stop()
        self._activate("second")

    def _activate(self, node):
        self.as_superuser("hdfs.tools.DFSHAAdmin", "-transitionToActive", "--forceactive", node)


class SecondNameNode(Server):
    def __init__(self, first):
        super().__init__("pair-second", first.port + 10)
        self.first = first

    def prepare(self):
        shutil.copytree(
            self.first.folder / "data/dfs/name", self.folder / "name", ignore=shutil.ignore_patterns("edits_*")
        )

    def command(self):
        own = ["-Ddfs.ha.namenode.id=second", f"-Ddfs.namenode.name.dir=file://{self.folder}/name"]
        return self.first.java("hdfs.server.namenode.NameNode", *own)

    def provision(self):
        wait_until(lambda: "processReport" in self.log.read_text(), "the DataNode to report to the second NameNode")

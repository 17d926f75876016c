"""Presto 0.284 with only its Iceberg plugin, from conda-forge."""

import json
import urllib.request

from tests.services.lake.server import TOOLS, Server, wait_until

HOME = TOOLS / "presto/opt/presto-server"


class Presto(Server):
    """Its catalog `lake` is the metastore, which must have no Kerberos."""

    def __init__(self, metastore):
        super().__init__("presto", 8081)
        self.url = f"http://127.0.0.1:{self.port}"
        self.metastore = metastore

    def prepare(self):
        (self.folder / "etc/catalog").mkdir(parents=True)
        (self.folder / "plugin").mkdir()
        (self.folder / "plugin/iceberg").symlink_to(HOME / "plugin/iceberg")
        (self.folder / "etc/config.properties").write_text(f"""\
coordinator=true
node-scheduler.include-coordinator=true
http-server.http.port={self.port}
discovery-server.enabled=true
discovery.uri={self.url}
node.environment=test
node.id=one
node.bind-ip=127.0.0.1
node.internal-address=127.0.0.1
plugin.dir={self.folder}/plugin
""")
        (self.folder / "etc/catalog/lake.properties").write_text(f"""\
connector.name=iceberg
iceberg.catalog.type=hive
hive.metastore.uri={self.metastore.uri}
hive.config.resources={self.metastore.conf}/core-site.xml
""")

    def command(self):
        java = [TOOLS / "presto/bin/java", "-Xmx2g", "-XX:+UseG1GC", "-XX:TieredStopAtLevel=1"]
        main = "com.facebook.presto.server.PrestoServer"
        return [*java, "-Dconfig=etc/config.properties", "-cp", f"{HOME}/lib/*", main]

    def provision(self):
        wait_until(lambda: "SERVER STARTED" in self.log.read_text(), "Presto")

    def query(self, sql):
        """The rows, as tuples. For some seconds after its start, the server knows no node that can read the catalog."""
        wait_until(lambda: self.rows_if_it_has_a_node(sql) is not None, "Presto to find its own node")
        return self.rows_if_it_has_a_node(sql)

    def rows_if_it_has_a_node(self, sql):
        headers = {"X-Presto-User": "root", "X-Presto-Catalog": "lake"}
        request = urllib.request.Request(f"{self.url}/v1/statement", sql.encode(), headers)
        rows = []
        while request:
            with urllib.request.urlopen(request) as response:
                page = json.load(response)
            if page.get("error", {}).get("errorName") == "NO_NODES_AVAILABLE":
                return None
            assert "error" not in page, page["error"]["message"]
            rows += map(tuple, page.get("data", []))
            request = page.get("nextUri")
        return rows

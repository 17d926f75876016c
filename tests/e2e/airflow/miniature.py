"""Wikimedia's platform in miniature: its gateway, its Hadoop cluster and its shared repository of DAGs."""

import shutil
from pathlib import Path

from tests.program import ROOT
from tests.services.certificates import Chain
from tests.services.kubernetes import ADDRESS, IMAGE
from tests.services.lake.hdfs import Hdfs
from tests.services.lake.kerberos import REALM, Kdc
from tests.services.lake.metastore import Metastore
from tests.services.lake.server import Server
from tests.services.mediawiki.server import HOME as MEDIAWIKI_HOME

# A DataNode registers under the address of its principal's host.
HDFS_PRINCIPAL = f"hdfs/{ADDRESS}@{REALM}"
NGINX = """
daemon off;
user root;
pid nginx.pid;
events {{}}
http {{
    access_log off;
    client_body_temp_path spool; fastcgi_temp_path spool; proxy_temp_path spool;
    scgi_temp_path spool; uwsgi_temp_path spool;
    server {{
        listen {port} ssl;
        ssl_protocols TLSv1.2 TLSv1.3;
        ssl_certificate {chain.certificate};
        ssl_certificate_key {chain.key};
        location / {{ proxy_pass {upstream}; proxy_http_version 1.1; proxy_set_header Host $http_host; }}
    }}
}}
"""


class Gateway(Server):
    """HTTPS in front of the wikis, with a private chain of P-521 certificates."""

    def __init__(self, mediawiki):
        super().__init__("gateway", 4446)
        self.upstream = mediawiki.url

    def prepare(self):
        self.chain = Chain(self.folder, "DNS:mw-api-int-ro.test")
        (self.folder / "nginx.conf").write_text(NGINX.format(port=self.port, chain=self.chain, upstream=self.upstream))

    def command(self):
        return [MEDIAWIKI_HOME / "root/usr/sbin/nginx", "-p", self.folder, "-e", "stderr", "-c", "nginx.conf"]


class ClusterKdc(Kdc):
    """Pods can reach it."""

    def prepare(self):
        super().prepare()
        self.admin("addprinc", "-randkey", HDFS_PRINCIPAL)
        self.admin("ktadd", "-k", self.keytab("hdfs"), HDFS_PRINCIPAL)
        profile = self.folder / "kdc.conf"
        profile.write_text(profile.read_text().replace("127.0.0.1", "0.0.0.0"))
        self.config.write_text(self.config.read_text().replace("127.0.0.1", ADDRESS))


def cluster_hdfs(kdc):
    """Pods can reach it."""
    site = {
        "dfs.namenode.rpc-bind-host": "0.0.0.0",
        "dfs.namenode.datanode.registration.ip-hostname-check": "false",
        "dfs.namenode.kerberos.principal": HDFS_PRINCIPAL,
        "dfs.datanode.kerberos.principal": HDFS_PRINCIPAL,
        "dfs.datanode.address": "0.0.0.0:8021",
    }
    hdfs = Hdfs(kdc, "privacy", port=8020, site=site, umask="027")
    hdfs.url = hdfs.core_site["fs.defaultFS"] = f"hdfs://{ADDRESS}:{hdfs.port}"
    return hdfs


def cluster_metastore(kdc, hdfs):
    return Metastore(kdc, hdfs, site={"hive.metastore.kerberos.principal": f"hive/localhost@{REALM}"})


def write_pod_templates(folder, cluster, kdc, metastore, gateway):
    """With the objects that the Hadoop template mounts."""
    objects = [
        ["configmap", "hadoop", f"--from-file={metastore.conf}"],
        ["configmap", "kerberos", f"--from-file={kdc.config}"],
        ["configmap", "authority", f"--from-file={gateway.chain.authority}"],
        ["secret", "generic", "ticket", f"--from-file=krb5cc={kdc.ccache}"],
    ]
    for arguments in objects:
        cluster.kubectl("create", "--namespace=dyk-archive", *arguments)
    template = Path(__file__).with_name("pod-template.yaml").read_text().replace("@address@", ADDRESS)
    (folder / "kubernetes_pod_operator_hadoop_pod_template.yaml").write_text(template)


def write_repository(root, pod_templates):
    """The DAG lies deep in it, among other teams' files that have the likeliest names."""
    ours = shutil.copytree(ROOT / "dags", root / "research/dags/dyk_archive")
    settings = (ROOT / "dags/examples/wikimedia.toml").read_text()
    addresses = {
        "docker-registry.discovery.wmnet/repos/<team>/dyk-archive:<tag>": IMAGE,
        "<team>": "research",
        "wikimedia.org": "example.org",
        ".discovery.wmnet": ".test",
        ".eqiad.wmnet": ".test",
        "/opt/airflow/pod_templates": str(pod_templates),
    }
    for theirs, local in addresses.items():
        assert theirs in settings
        settings = settings.replace(theirs, local)
    assert "wmnet" not in settings
    (ours / "dyk_archive/settings.toml").write_text(settings)

    shutil.copytree(ROOT / "examples", root / "research/dags/parse_dyk_archive")
    (root / "settings.toml").write_text("[spark]\ncores = 4")
    (root / "dyk_archive.py").write_text("raise RuntimeError('another team has this name')")

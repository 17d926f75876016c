"""What both versions of Airflow share."""

import email.policy
import json
import os
import time
from pathlib import Path

from tests.services.lake.server import Server, wait_until

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[2]
DAG = "dyk_archive_backfill"


def programs(version):
    return ROOT / ".cache/airflow" / version / "bin"


class Airflow(Server):
    """`env` adds to its environment, which its tasks inherit."""

    def __init__(self, version, port, postgres, kubeconfig, dags, env):
        self.major = version.split(".")[0]
        super().__init__(f"airflow{self.major}", port)
        self.postgres = postgres
        database = f"postgresql://{postgres.user}:{postgres.password}@127.0.0.1:{postgres.port}/{self.name}"
        cluster = {"conn_type": "kubernetes", "extra": {"kube_config_path": str(kubeconfig)}}
        self.env = {
            "PATH": f"{programs(version)}:{self.folder}/bin:{os.environ['PATH']}",
            "HOME": str(self.folder),
            "DO_NOT_TRACK": "1",
            "AIRFLOW_HOME": str(self.folder),
            "AIRFLOW_CONFIG": str(HERE / f"airflow-{self.major}.cfg"),
            "AIRFLOW__CORE__DAGS_FOLDER": str(dags),
            "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
            "AIRFLOW__CORE__FERNET_KEY": "",  # 2.11 crashes as it makes one with a current `cryptography`
            "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": database,
            "AIRFLOW_CONN_KUBERNETES_DEFAULT": json.dumps(cluster),
            **env,
        }

    def cli(self, *arguments):
        return self.run("airflow", *arguments, env=self.env)

    def prepare(self):
        self.postgres.sql(f"DROP DATABASE IF EXISTS {self.name} WITH (FORCE)")
        self.postgres.sql(f"CREATE DATABASE {self.name}")
        self.cli("db", "migrate")

    def command(self):
        # Tasks leave the process group, but not a pid namespace.
        sealed = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]
        variables = [f"{name}={value}" for name, value in self.env.items()]
        return ["env", "-i", *variables, *sealed, HERE / f"serve-{self.major}", programs("3.3") / "aiosmtpd"]

    def wait_for(self, condition, what, seconds=900):
        """Asks only twice a second, since Airflow shares two cores with all the rest."""

        def met():
            assert self.running(), self.log.read_text()[-4000:]
            return condition() or time.sleep(0.5)

        wait_until(met, what, seconds)

    def mails(self):
        """The address, subject and body of each."""
        files = self.folder.glob("mail/new/*")
        mails = [email.message_from_bytes(file.read_bytes(), policy=email.policy.default) for file in files]
        return [f"{mail['to']}\n{mail['subject']}\n{mail.get_body().get_content()}" for mail in mails]

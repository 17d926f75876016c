"""One cluster serves all the tests, and one Airflow 3 and one table all but test_at_wikimedia.py.

Each kind of run is a fixture, and is made once.
"""

import os
import shutil
from pathlib import Path

import pytest

from tests.program import CONTACT, ROOT, Program
from tests.services.airflow import Airflow3
from tests.services.collector import Collector
from tests.services.kubernetes import ADDRESS, IMAGE, Kubernetes
from tests.services.lake.postgres import Postgres
from tests.services.mediawiki import MediaWiki

STATE = Path(os.environ["LAKE_STATE"]).resolve()  # the pods see no symlink on the way to the table
PODS_USER = 900


@pytest.fixture(scope="session")
def lake():
    """The table as PyIceberg sees it. The pods have it at the same path."""
    lake = Program(STATE)
    lake.warehouse.mkdir(exist_ok=True)
    for old in lake.warehouse.iterdir():
        shutil.rmtree(old) if old.is_dir() else old.unlink()
    os.chown(lake.warehouse, PODS_USER, PODS_USER)
    return lake


@pytest.fixture(scope="session")
def cluster(lake):
    """Its namespace admits only restricted pods, and Airflow has only the example's role: no `pods/exec`."""
    with Kubernetes(os.environ.get("IMAGE") or "dyk-archive") as cluster:
        cluster.kubectl("apply", "--filename", ROOT / "dags/examples/plain-cluster.yaml")
        more = Path(__file__).with_name("cluster.yaml").read_text()
        more = more.replace("@warehouse@", str(lake.warehouse)).replace("@contact@", CONTACT)
        cluster.kubectl("apply", "--filename", "-", input=more)
        yield cluster


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as postgres:
        yield postgres


@pytest.fixture(scope="session")
def mediawiki(cluster):
    with MediaWiki(STATE / "mediawiki", address=ADDRESS) as mediawiki:
        yield mediawiki


@pytest.fixture(scope="session")
def collector(cluster):
    with Collector(STATE, ADDRESS) as collector:
        yield collector


@pytest.fixture(scope="session")
def endpoint(mediawiki):
    return mediawiki.url


@pytest.fixture(scope="session")
def settings(lake, endpoint, collector):
    """The DAG's settings file."""
    file = STATE / "settings.toml"
    file.write_text(f"""
        image = "{IMAGE}"
        namespace = "dyk-archive"
        endpoint = "{endpoint}"
        warehouse = "{lake.warehouse}"
        rate = 10
        retries = 1
        retry_seconds = 1
        alert_email = "alerts@example.org"
        secrets.DYK_CONTACT = "team/contact"
        env.OTEL_EXPORTER_OTLP_ENDPOINT = "{collector.http}"
        volumes."{lake.warehouse}".persistentVolumeClaim.claimName = "warehouse"
    """)
    return file


@pytest.fixture(scope="session")
def airflow(cluster, postgres, settings):
    with Airflow3(postgres, cluster.kubeconfig("airflow"), settings) as airflow:
        yield airflow


@pytest.fixture(scope="session")
def backfill(mediawiki, lake):
    """Fills the table without the DAG, whose own backfill is in test_at_wikimedia.py."""
    lake.run("fetch", "--all", "--endpoint", mediawiki.url, timeout=600)
    for path in lake.warehouse.rglob("*"):
        os.chown(path, PODS_USER, PODS_USER)

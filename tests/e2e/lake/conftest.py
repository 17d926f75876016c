"""The lake's servers. Each starts when a test first asks for it, and serves the whole session."""

import uuid

import pytest
from hdfs_native.fsspec import HdfsFileSystem

from tests.cli.tables import facts
from tests.e2e.lake.backends import HiveHdfs, PostgresS3, RestS3, SqliteLocal
from tests.fakewiki import faults, key
from tests.faults.proxy import Proxy
from tests.services.lake.hdfs import Hdfs
from tests.services.lake.kerberos import Kdc
from tests.services.lake.metastore import Metastore
from tests.services.lake.minio import Minio
from tests.services.lake.postgres import PgBouncer, Postgres
from tests.services.lake.rest import RestCatalog
from tests.services.lake.spark import session


@pytest.fixture(scope="session")
def kdc():
    with Kdc() as server:
        yield server


@pytest.fixture(scope="session")
def hdfs(kdc):
    """Kerberized, at `privacy`."""
    with Hdfs(kdc) as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv("HADOOP_CONF_DIR", str(server.conf))  # for PyIceberg's HDFS client
        yield server


@pytest.fixture(scope="session")
def metastore(kdc, hdfs):
    """Kerberized, at `privacy`, with its warehouse on `hdfs`."""
    with Metastore(kdc, hdfs) as server:
        yield server


@pytest.fixture(scope="session")
def spark(metastore):
    # PySpark forks. The child would drop PyIceberg's cached HDFS clients, and wait for ever for their threads.
    HdfsFileSystem.clear_instance_cache()
    with session(metastore) as spark:
        yield spark


@pytest.fixture(scope="session")
def minio():
    with Minio() as server:
        yield server


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def pgbouncer(postgres):
    with PgBouncer(postgres) as server:
        yield server


@pytest.fixture(scope="session")
def rest_catalog(postgres, minio):
    with RestCatalog(postgres, minio) as server:
        yield server


@pytest.fixture
def table_name():
    """A table in a namespace that does not exist yet."""
    return f"trial_{uuid.uuid4().hex[:8]}.dyk_archive_pages_html_content"


@pytest.fixture
def uneven_ruwiki(fake):
    """What ruwiki should store: a file longer than zstd's window, and one with both good rows and error rows."""
    ruwiki = fake["ruwiki"]
    titles = sorted(ruwiki.grow(20))
    for title in titles[:4]:
        ruwiki.edit(title, facts(1_900_000, title))
    for title in titles[-2:]:
        fake.script(faults.refusal(413, "rest-resource-limit-exceeded"), title=title)
    return ruwiki.archive() | {key(title): (None, None) for title in titles[-2:]}


@pytest.fixture
def sqlite_local(tmp_path, fake, table_name):
    return SqliteLocal(tmp_path, fake.url, table=table_name)


@pytest.fixture
def postgres_s3(tmp_path, fake, table_name, minio, postgres, pgbouncer):
    backend = PostgresS3(tmp_path, fake.url, table_name, minio, postgres, pgbouncer)
    yield backend
    postgres.sql(f"DROP DATABASE {backend.database} WITH (FORCE)")


@pytest.fixture
def rest_s3(tmp_path, fake, table_name, minio, rest_catalog):
    return RestS3(tmp_path, fake.url, table_name, minio, rest_catalog)


@pytest.fixture
def hive(tmp_path, fake, table_name, metastore, hdfs):
    return HiveHdfs(tmp_path, fake.url, table_name, metastore, hdfs)


@pytest.fixture(params=["sqlite_local", "postgres_s3", "rest_s3", "hive"])
def backend(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["postgres_s3", "rest_s3", "hive"])
def remote(request):
    """The back ends whose catalog is a server."""
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["postgres_s3", "rest_s3"])
def on_s3(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def catalog_proxy(remote):
    with Proxy(remote.catalog_port) as proxy:
        proxy.env = {"DYK_CATALOG": remote.catalog_at(proxy.port)}
        yield proxy


@pytest.fixture
def storage_proxy(remote):
    with Proxy(remote.storage_port) as proxy:
        proxy.env = remote.storage_at(proxy.port)
        yield proxy

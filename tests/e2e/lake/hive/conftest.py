"""A metastore without Kerberos, whose tables are on the local disk."""

import pytest

from tests.e2e.lake.hive.plain import PlainHive
from tests.faults.proxy import Proxy
from tests.services.lake.metastore import Metastore


@pytest.fixture(scope="session")
def plain_metastore():
    with Metastore(name="plain-metastore", port=9183) as server:
        yield server


@pytest.fixture
def fresh(tmp_path, fake, table_name, plain_metastore):
    return PlainHive(tmp_path, fake.url, table_name, plain_metastore)


@pytest.fixture
def lake(fresh):
    """With a table that holds bgwiki."""
    fresh.fetch("bgwiki")
    return fresh


@pytest.fixture
def proxy(plain_metastore):
    with Proxy(plain_metastore.port) as proxy:
        proxy.catalog = f"--catalog=thrift://localhost:{proxy.port}"
        yield proxy

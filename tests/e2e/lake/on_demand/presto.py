"""Presto reads the table from Hive and HDFS."""

import pytest

from tests.fakewiki import WIKIS
from tests.program import Program
from tests.services.lake.hdfs import Hdfs
from tests.services.lake.metastore import Metastore
from tests.services.lake.presto import Presto


@pytest.fixture(scope="module")
def presto():
    with (
        Hdfs(name="presto-hdfs", port=8420) as hdfs,
        Metastore(hdfs=hdfs, name="presto-metastore", port=9483) as metastore,
        Presto(metastore) as server,
    ):
        yield server


@pytest.fixture
def lake(presto, tmp_path, fake, table_name):
    env = {"DYK_CATALOG": presto.metastore.uri, "HADOOP_CONF_DIR": presto.metastore.conf}
    return Program(tmp_path, fake.url, env, table=table_name)


def test_presto_reads_large_pages_and_error_rows(presto, lake, table_name, uneven_ruwiki):
    lake.fetch("ruwiki")
    rows = presto.query(f"SELECT archive_path, rev_id, content_body FROM {table_name}")
    assert {path: (rev_id, html) for path, rev_id, html in rows} == uneven_ruwiki


def test_presto_reads_every_page_after_a_backfill_an_edit_and_an_expiry(presto, lake, fake, table_name):
    def select(rest=""):
        return sorted(presto.query(f"SELECT wiki_id, archive_path, rev_id, content_body FROM {table_name} {rest}"))

    def served():
        return sorted((wiki_id, key, *page) for wiki_id in WIKIS for key, page in fake[wiki_id].archive().items())

    lake.run("fetch", "--all")
    backfill = served()
    assert select() == backfill

    fake["ruwiki"].edit(fake["ruwiki"].titles()[0])
    lake.run("fetch", "--all")
    lake.run("expire", "--older-than=0s")
    assert select() == served() != backfill
    assert select("WHERE wiki_id = 'ruwiki'") == [row for row in served() if row[0] == "ruwiki"]
    assert len(presto.query(f"SELECT * FROM {table_name}")) == len(backfill)

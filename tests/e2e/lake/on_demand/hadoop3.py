"""Hadoop 3 stores the table, replicated and with erasure coding. Spark reads it back."""

import random

import pytest

from tests.fakewiki import WIKIS
from tests.program import Program
from tests.services.lake.hadoop3 import REED_SOLOMON, XOR, Hadoop3
from tests.services.lake.metastore import Metastore


@pytest.fixture(scope="session")
def hdfs():
    with Hadoop3() as server:
        yield server


@pytest.fixture(scope="session")
def metastore(hdfs):
    with Metastore(hdfs=hdfs, name="hadoop3-metastore", port=9383) as server:
        yield server


@pytest.fixture
def lake(tmp_path, fake, table_name, metastore):
    env = {"DYK_CATALOG": metastore.uri, "HADOOP_CONF_DIR": metastore.conf}
    return Program(tmp_path, fake.url, env, table=table_name)


@pytest.mark.parametrize("folder", ["replicated", REED_SOLOMON])
def test_all_wikis_land_and_spark_reads_the_same_rows(lake, spark, fake, folder):
    lake.env["DYK_WAREHOUSE"] = f"hdfs:///{folder}"
    lake.run("fetch", "--all")
    # This page's file spans more than one stripe.
    enwiki = fake["enwiki"]
    enwiki.touch(enwiki.titles()[0], f"<!-- {random.Random(1).randbytes(4_000_000).hex()} -->")
    lake.run("fetch", "--all")
    assert lake.json("expire", "--older-than=0s")["files"]
    lake.run("validate")
    rows = spark.sql(f"SELECT wiki_id, archive_path, rev_id, content_body FROM {lake.table_name}").collect()
    served = [(wiki_id, key, *page) for wiki_id in WIKIS for key, page in fake[wiki_id].archive().items()]
    assert sorted(map(tuple, rows)) == sorted(served)


@pytest.mark.parametrize("command", [["fetch"], ["discover", "--check-write"]], ids=["fetch", "dry run"])
def test_a_folder_with_xor_coding_is_refused_before_any_page(lake, fake, command):
    done = lake.run(*command, "--wiki=enwiki", f"--warehouse=hdfs:///{XOR}", exits=1)
    assert "XOR erasure coding" in done.stderr
    assert fake.seen(wiki="enwiki", api="rest") == []

"""Files on HDFS: locations with no scheme, permissions, damage and outages."""

from pathlib import Path

import pytest

from tests.fakewiki import faults
from tests.faults.proxy import Cut, Proxy
from tests.program import finish
from tests.services.lake.hadoop import write_site


@pytest.fixture
def bare(hive, spark):
    """With a table that Java's Iceberg made beforehand, at a location with no scheme."""
    hive.fetch("bgwiki")
    model_name = hive.table_name
    hive.table_name = hive.env["DYK_TABLE"] = f"{model_name}_bare"
    hive.location = f"/wmf/data/{hive.table_name}"
    # Spark 3.5's SQL would add the scheme, which that of 3.1 does not.
    iceberg = spark._jvm.org.apache.iceberg
    catalog = iceberg.spark.Spark3Util.loadIcebergCatalog(spark._jsparkSession, "lake")
    model = catalog.loadTable(iceberg.catalog.TableIdentifier.parse(model_name))
    name = iceberg.catalog.TableIdentifier.parse(hive.table_name)
    catalog.createTable(name, model.schema(), model.spec(), hive.location, {})
    return hive


def test_a_location_with_no_scheme_is_on_the_default_file_system(bare, spark, fake):
    enwiki = fake["enwiki"]
    bare.fetch("enwiki")
    enwiki.edit(enwiki.titles()[0])
    bare.fetch("enwiki")
    assert bare.json("expire", "--older-than=0s")["files"]
    bare.run("validate", "--wiki=enwiki")
    rows = spark.sql(f"SELECT archive_path, rev_id, content_body, _file FROM {bare.table_name}").collect()
    assert {row.archive_path: (row.rev_id, row.content_body) for row in rows} == enwiki.archive()
    assert {row["_file"].partition("/data/wiki_id=")[0] for row in rows} == {bare.location}
    assert not Path(bare.location).exists()


def test_a_metastores_bare_path_is_never_taken_for_local(hive, metastore, hdfs, tmp_path):
    hive.fetch("bgwiki")
    hive.table().transaction().set_properties({"write.data.path": str(tmp_path / "data")}).commit_transaction()
    write_site(tmp_path / "conf/hive-site.xml", metastore.hive_site)
    write_site(tmp_path / "conf/hdfs-site.xml", hdfs.hdfs_site)
    write_site(tmp_path / "conf/core-site.xml", hdfs.core_site | {"fs.defaultFS": ""})
    env = {"HADOOP_CONF_DIR": tmp_path / "conf"}
    assert "fs.defaultFS is not set" in hive.run("fetch", "--wiki=enwiki", env=env, exits=2).stderr
    hive.fetch("enwiki", f"--property=fs.defaultFS={hdfs.url}", env=env)
    assert ".parquet" in hdfs.shell("-ls", "-R", tmp_path / "data")
    assert not (tmp_path / "data").exists()


def test_files_follow_the_clusters_umask(hive, hdfs):
    hive.fetch("bgwiki", "--property=fs.permissions.umask-mode=027")
    listing = hdfs.shell("-ls", "-R", hive.table().location())
    assert {line.split()[0] for line in listing.splitlines() if line.startswith("-")} == {"-rw-r-----"}


def test_a_lost_file_exits_1_and_is_named(hive):
    hive.fetch("bgwiki")
    table = hive.table()
    lost = table.current_snapshot().manifest_list
    table.io.delete(lost)
    assert lost in hive.run("export", "--wiki=bgwiki", "--out=out", exits=1).stderr


def test_a_block_that_no_datanode_holds_exits_1_and_names_its_file(hive, hdfs):
    hive.fetch("bgwiki")
    (task,) = hive.table().scan().plan_files()
    hdfs.lose_blocks_of(task.file.file_path)
    message = hive.run("export", "--wiki=bgwiki", "--out=out", "--property=storage.retry-timeout-ms=0", exits=1).stderr
    assert task.file.file_path in message
    assert "lost one of its blocks" in message


def test_an_outage_of_the_namenode_costs_no_page(hive, fake):
    """It lasts until the program has said that it is waiting."""

    def cut(_):
        raise Cut

    with Proxy(hive.storage_port) as proxy:
        fake.script(faults.after(lambda: setattr(proxy, "on_request", cut)), wiki="enwiki", api="rest", times=1)
        process = hive.start("fetch", "--wiki=enwiki", env=hive.storage_at(proxy.port))
        assert any("retrying for up to" in line for line in process.stderr)
        proxy.heal()
        finish(process)
        assert hive.pages("enwiki") == fake["enwiki"].archive()

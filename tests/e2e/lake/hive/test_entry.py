"""The table's entry in the metastore, and how the metastore is found."""

import os
import tempfile

from hive_metastore.ttypes import (
    Database,
)

from tests.services.lake.hadoop import write_site


def test_the_entry_is_an_external_iceberg_table_with_its_columns_and_totals(fresh, plain_metastore):
    report = fresh.fetch("enwiki", env={"HADOOP_USER_NAME": "analyst"})
    entry = fresh.entry()
    table = fresh.table()
    assert (entry.tableType, entry.owner) == ("EXTERNAL_TABLE", "analyst")
    assert entry.sd.location.endswith("/{}/warehouse/{}.db/{}".format(plain_metastore.name, *fresh.names))
    assert [(column.name, column.comment) for column in entry.sd.cols] == [
        (f.name, f.doc) for f in table.schema().fields
    ]
    assert {column.type for column in entry.sd.cols} == {"string", "bigint", "int", "boolean", "timestamp"}
    expected = {
        "table_type": "ICEBERG",
        "uuid": str(table.metadata.table_uuid),
        "previous_metadata_location": table.metadata.metadata_log[-1].metadata_file,
        "current-snapshot-id": str(report["snapshot"]),
        "numRows": str(report["found"]),
        "numFiles": "1",
        "storage_handler": None,
    }
    assert {key: entry.parameters.get(key) for key in expected} == expected


def test_with_hives_engine_enabled_the_entry_names_icebergs_handler(fresh):
    fresh.fetch("bgwiki", "--property=iceberg.engine.hive.enabled=true")
    entry = fresh.entry()
    assert entry.parameters["storage_handler"] == "org.apache.iceberg.mr.hive.HiveIcebergStorageHandler"
    assert entry.sd.serdeInfo.serializationLib == "org.apache.iceberg.mr.hive.HiveIcebergSerDe"


def test_a_commit_keeps_what_others_put_in_the_entry(lake):
    entry = lake.entry()
    entry.owner = "steward"
    entry.retention = 7
    entry.sd.cols[0].comment = "база"
    entry.parameters["comment"] = "Знаете ли вы"
    entry.sd.serdeInfo.parameters["kept"] = "yes"
    lake.ask("alter_table", *lake.names, entry)
    before = lake.entry()
    lake.fetch("dewiki")
    after = lake.entry()
    assert after.parameters["comment"] == "Знаете ли вы"
    after.parameters = before.parameters
    assert after == before


def test_a_table_that_is_not_icebergs_is_refused(lake):
    entry = lake.entry()
    del entry.parameters["table_type"]
    lake.ask("alter_table", *lake.names, entry)
    assert "not an Iceberg table" in lake.run("fetch", "--wiki=dewiki", exits=1).stderr


def test_a_database_that_exists_keeps_its_folder(lake, tmp_path):
    database = lake.ask("get_database", lake.names[0])
    database.name += "_own"
    database.locationUri = f"file:{tmp_path}/elsewhere"
    lake.ask("create_database", database)
    lake.fetch("bgwiki", f"--table={database.name}.pages")
    assert list((tmp_path / "elsewhere/pages/data").iterdir())


def test_the_servers_can_come_from_hive_site(lake, plain_metastore, tmp_path):
    write_site(tmp_path / "hive/hive-site.xml", {"hive.metastore.uris": plain_metastore.uri})
    lake.run("validate", "--wiki=bgwiki", "--catalog=thrift://", env={"HIVE_CONF_DIR": tmp_path / "hive"})


def test_a_configuration_folder_that_is_not_there_exits_2(fresh):
    assert "HIVE_CONF_DIR names /nowhere" in fresh.run("validate", env={"HIVE_CONF_DIR": "/nowhere"}, exits=2).stderr


def test_a_local_database_folder_is_refused_in_a_container(fresh):
    with tempfile.TemporaryDirectory(dir="/") as on_root:
        fresh.ask("create_database", Database(fresh.names[0], locationUri=f"file:{on_root}", parameters={}))
        message = fresh.run("fetch", "--wiki=enwiki", env={"DYK_IN_CONTAINER": "true"}, exits=2).stderr
        assert "would vanish with the container" in message
        assert os.listdir(on_root) == []

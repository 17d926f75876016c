"""The table: its shape, its rows, and tables that another engine made."""

import json
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote

import pyarrow.parquet
import pytest
from pyiceberg.expressions import EqualTo
from pyiceberg.types import StringType

from tests.cli import tables
from tests.cli.tables import COLUMNS
from tests.fakewiki import key


def test_the_table_has_the_promised_shape(backfilled):
    table = backfilled.table()
    fields = table.schema().fields
    assert [(field.name, str(field.field_type)) for field in fields] == list(COLUMNS.items())
    assert all(field.doc and field.optional for field in fields)
    assert [(field.name, str(field.transform)) for field in table.spec().fields] == [("wiki_id", "identity")]
    assert table.format_version == 2


def test_data_files_are_parquet_with_zstd(backfilled):
    for task in backfilled.table().scan().plan_files():
        group = pyarrow.parquet.read_metadata(task.file.file_path).row_group(0)
        assert {group.column(index).compression for index in range(group.num_columns)} == {"ZSTD"}


def test_each_data_file_and_manifest_carries_the_tables_uuid(backfilled):
    names = [path.name for pattern in ("*.parquet", "*.avro") for path in backfilled.warehouse.rglob(pattern)]
    assert {str(backfilled.table().metadata.table_uuid) in name for name in names} == {True}


def test_an_empty_tables_metadata_has_what_old_java_readers_require(backfilled):
    first = min(backfilled.warehouse.rglob("*.metadata.json"), key=lambda path: path.name)
    assert {"current-snapshot-id", "properties", "snapshots"} <= set(json.loads(Path(first).read_text()))


def test_a_good_row_holds_the_page_byte_for_byte(program, fake):
    ruwiki = fake["ruwiki"]
    title = ruwiki.titles()[-1]
    ruwiki.edit(title, 'a "quote", \\ \r\n\t\x00 \u2028 e\u0301 \U0001f600 &amp; \ufeff')
    page = ruwiki.pages[title]
    fake.tick(86_400)
    started = int(fake.now())
    program.fetch("ruwiki")
    row = program.rows()[-1]
    assert started - 60 <= row.pop("fetched_at").timestamp() <= fake.now()
    assert row == {
        "wiki_id": "ruwiki",
        "host": "ru.wikipedia.org",
        "archive_path": key(title),
        "content_body": page.html,
        "rev_id": page.revision,
        "rev_dt": datetime.fromtimestamp(page.edited, UTC),
        "dated": True,
        "error": None,
        "http_status": 200,
        "source_url": f"https://ru.wikipedia.org/w/rest.php/v1/page/{quote(key(title), safe='')}/with_html",
    }


@pytest.fixture
def large_ruwiki(program, fake):
    """Enough HTML for several files, under titles that agree in their first 64 bytes."""
    ruwiki = fake["ruwiki"]
    for title in ruwiki.grow(8):
        ruwiki.edit(title, tables.facts(1_500_000, title))
    program.fetch("ruwiki")
    return ruwiki


def test_a_filter_finds_each_long_non_latin_title(program, large_ruwiki):
    assert len(tables.data_files(program, "ruwiki")) > 1
    for path in large_ruwiki.archive():
        rows = program.rows(row_filter=EqualTo("archive_path", path), selected_fields=("wiki_id", "archive_path"))
        assert [row["archive_path"] for row in rows] == [path]


def test_manifests_hold_no_html(backfilled):
    table = backfilled.table()
    html = table.schema().find_field("content_body").field_id
    assert {html in task.file.lower_bounds for task in table.scan().plan_files()} == {False}


def test_a_manifests_bounds_are_those_of_the_rows(backfilled):
    rows = backfilled.rows("enwiki")
    files = backfilled.table().inspect.files().to_pylist()
    (metrics,) = (file["readable_metrics"] for file in files if file["partition"] == {"wiki_id": "enwiki"})
    for name in COLUMNS.keys() - {"content_body", "error"}:
        values = [row[name] for row in rows]
        assert (metrics[name]["lower_bound"], metrics[name]["upper_bound"]) == (min(values), max(values)), name
    assert metrics["error"]["null_value_count"] == metrics["error"]["value_count"] == len(rows)


def test_our_files_are_read_by_field_id_after_a_column_is_dropped_and_added(backfilled):
    backfilled.table().update_schema().delete_column("host").commit()
    backfilled.table().update_schema().add_column("host", StringType()).commit()
    assert {row["host"] for row in backfilled.rows("dewiki")} == {None}
    backfilled.fetch("dewiki")
    assert {row["host"] for row in backfilled.rows("dewiki")} == {"de.wikipedia.org"}


def reversed_columns(program):
    return tables.create(program, dict(reversed(COLUMNS.items())))


def evolved_columns(program):
    table = tables.create(program, {"old": "int", **COLUMNS})
    table.update_schema().delete_column("old").delete_column("host").commit()
    table.update_schema().add_column("host", StringType()).commit()
    return table


@pytest.mark.parametrize("create", [reversed_columns, evolved_columns])
def test_a_table_with_other_field_ids_and_column_order_is_written_and_reused(program, fake, enwiki, create):
    tables.append(create(program), [tables.good("enwiki", "Left"), tables.good("dewiki", "Stays")])
    program.fetch("enwiki")
    enwiki.edit(enwiki.titles()[1])
    assert program.fetch("enwiki")["reused"] == 3
    assert (program.pages("enwiki"), list(program.pages("dewiki"))) == (enwiki.archive(), ["Stays"])
    assert {row["host"] for row in program.rows("enwiki")} == {"en.wikipedia.org"}


def test_a_rerun_fixes_a_duplicate(backfilled, enwiki):
    tables.append(backfilled.table(), backfilled.rows("enwiki")[:1])
    backfilled.fetch("enwiki")
    assert backfilled.pages("enwiki") == enwiki.archive()


@pytest.mark.parametrize(
    ("shape", "named"),
    [
        ({"columns": {name: kind for name, kind in COLUMNS.items() if name != "dated"}}, "dated"),
        ({"columns": COLUMNS | {"topic": "string"}}, "topic"),
        ({"columns": COLUMNS | {"rev_id": "int"}}, "rev_id"),
        ({"columns": COLUMNS | {"rev_dt": "timestamp"}}, "rev_dt"),
        ({"required": ["content_body"]}, "content_body"),
        ({"partitions": []}, "wiki_id"),
        ({"partitions": ["wiki_id", "dated"]}, "dated"),
        ({"properties": {"format-version": "1"}}, "format"),
    ],
    ids=["a column less", "a column more", "int", "no zone", "required", "unpartitioned", "two partitions", "format 1"],
)
def test_a_table_of_another_shape_is_refused_before_anything_is_fetched(program, fake, shape, named):
    before = tables.create(program, **shape).metadata_location
    assert named in program.run("fetch", "--all", exits=1).stderr
    assert (fake.seen(api="rest"), program.table().metadata_location) == ([], before)

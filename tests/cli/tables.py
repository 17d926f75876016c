"""Tables and rows that PyIceberg makes, as another engine would, and ways to find and damage a table's files."""

import random
from datetime import UTC, datetime
from pathlib import Path

import pyarrow
from pyiceberg.expressions import EqualTo
from pyiceberg.partitioning import PartitionField, PartitionSpec
from pyiceberg.schema import Schema
from pyiceberg.transforms import IdentityTransform
from pyiceberg.types import NestedField

COLUMNS = {
    "wiki_id": "string",
    "host": "string",
    "archive_path": "string",
    "content_body": "string",
    "rev_id": "long",
    "rev_dt": "timestamptz",
    "dated": "boolean",
    "error": "string",
    "http_status": "int",
    "source_url": "string",
    "fetched_at": "timestamptz",
}


def create(program, columns=COLUMNS, partitions=("wiki_id",), required=(), **options):
    fields = [NestedField(id_, name, kind, name in required) for id_, (name, kind) in enumerate(columns.items(), 1)]
    schema = Schema(*fields)
    spec = [
        PartitionField(schema.find_field(name).field_id, id_, IdentityTransform(), name)
        for id_, name in enumerate(partitions, 1000)
    ]
    program.warehouse.mkdir(exist_ok=True)
    catalog = program.catalog()
    catalog.create_namespace_if_not_exists(program.table_name.split(".")[0])
    return catalog.create_table(program.table_name, schema, partition_spec=PartitionSpec(*spec), **options)


def append(table, rows):
    table.append(pyarrow.Table.from_pylist(rows, table.schema().as_arrow()))


def good(wiki_id, archive_path):
    moment = datetime(2020, 1, 1, tzinfo=UTC)
    page = {"content_body": "<html/>", "rev_id": 1, "rev_dt": moment, "http_status": 200, "fetched_at": moment}
    return {"wiki_id": wiki_id, "archive_path": archive_path, **page}


def failed(wiki_id, archive_path, error="HTTP 500"):
    return {"wiki_id": wiki_id, "archive_path": archive_path, "error": error, "http_status": 500}


def local(location):
    return Path(location.removeprefix("file://"))


def data_files(program, wiki_id, **scan):
    """The paths of one wiki's live data files, in a local warehouse."""
    tasks = program.table().scan(row_filter=EqualTo("wiki_id", wiki_id), **scan).plan_files()
    return {local(task.file.file_path) for task in tasks}


def manifest(table, wiki_id):
    """The location of the one manifest that lists a wiki's files."""
    manifests = table.current_snapshot().manifests(table.io)
    (own,) = (manifest for manifest in manifests if manifest.partitions[0].lower_bound == wiki_id.encode())
    return own.manifest_path


def flip(path, offset, bit=0):
    content = bytearray(path.read_bytes())
    content[offset] ^= 1 << bit
    path.write_bytes(content)


def facts(size, seed):
    """A page's body of about `size` bytes: sentences that link to articles, which compress to about a third."""
    rng = random.Random(seed)
    fact = '<li>… that <a rel="mw:WikiLink" href="./A{0}" title="A{0}">A{0}</a> was once known for {1}?</li>'
    words = (rng.randbytes(200).hex(" ", 4) for _ in range(size // 550 + 1))
    return f"<ul>{''.join(fact.format(rng.randrange(10**9), text) for text in words)}</ul>"

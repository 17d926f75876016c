"""The manual's recipes for the embedded catalog, run as they are printed."""

import json
import re
import subprocess
import sys

import duckdb
import pytest
from duckdb_extensions import import_extension

from tests.program import ROOT, Program

MANUAL = (ROOT / "docs/table.md").read_text()


@pytest.fixture
def program(tmp_path, fake):
    """After a night, so that the table has carried, removed and new files."""
    program = Program(tmp_path, endpoint=fake.url)
    program.run("fetch", "--wiki=enwiki", "--wiki=dewiki")
    for title in fake["dewiki"].titles()[:2]:
        fake.tick()
        fake["dewiki"].edit(title)
        program.fetch("dewiki")
    return program


def recipe(program, heading):
    (code,) = re.findall(f"^### {heading}\n.*?```\\w+\n(.*?)```", MANUAL, re.MULTILINE | re.DOTALL)
    if "METADATA_FILE" in code:
        return code.replace("METADATA_FILE", program.json("validate", "--wiki=dewiki")["metadata_file"])
    return code


def pages(rows):
    return {row["archive_path"]: (row["rev_id"], row["content_body"]) for row in rows}


@pytest.mark.parametrize(("heading", "as_rows"), [("PyIceberg", "pages.to_pylist()"), ("Polars", "pages.to_dicts()")])
def test_a_python_recipe_reads_every_page(program, fake, monkeypatch, heading, as_rows):
    monkeypatch.chdir(program.folder)
    names = {}
    exec(recipe(program, heading), names)
    assert pages(eval(as_rows, names)) == fake["dewiki"].archive()


def test_duckdb_reads_every_page(program, fake, tmp_path):
    with duckdb.connect(config={"extension_directory": str(tmp_path), "autoinstall_known_extensions": False}) as db:
        for extension in "avro", "iceberg":
            import_extension(extension, con=db)
        assert pages(db.execute(recipe(program, "DuckDB")).arrow().read_all().to_pylist()) == fake["dewiki"].archive()


def test_spark_reads_every_page_with_no_catalog_set_up(program, fake):
    jar = subprocess.check_output([ROOT / "tests/services/lake/iceberg-jar"], text=True).strip()
    code = recipe(program, "Spark").replace("iceberg-spark-runtime.jar", jar)
    code += "import json; print(json.dumps([row.asDict() for row in pages.collect()], default=str))"
    env = {"PATH": program.env["PATH"], "SPARK_LOCAL_IP": "127.0.0.1"}
    done = subprocess.run([sys.executable, "-c", code], cwd=program.folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert pages(json.loads(done.stdout.splitlines()[-1])) == fake["dewiki"].archive()

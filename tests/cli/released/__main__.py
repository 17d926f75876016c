"""Writes the warehouse: three snapshots of two wikis."""

import shutil
import tarfile

from tests.cli import tables
from tests.cli.released import ARCHIVE, WRITTEN_IN
from tests.fakewiki import FakeWikis
from tests.program import Program

with FakeWikis() as fake:
    program = Program(WRITTEN_IN, endpoint=fake.url)
    assert program.run("--version").stdout.split()[1] == "0.1.0"
    for wiki in fake["enwiki"], fake["dewiki"]:
        for title in wiki.titles():
            wiki.edit(title, tables.facts(2000, title))
        program.fetch(wiki.id)
    fake["enwiki"].edit(fake["enwiki"].titles()[1], tables.facts(2000, "edited"))
    program.fetch("enwiki")
with tarfile.open(ARCHIVE, "w:gz") as archive:
    archive.add(program.warehouse, "warehouse")
shutil.rmtree(WRITTEN_IN)

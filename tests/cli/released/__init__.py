"""A small warehouse that version 0.1.0 wrote. `BINARY=<that version> python -m tests.cli.released` made it.

Metadata holds absolute paths. That version compressed none of it, so a path of the same length can take their place.
"""

import tarfile
from pathlib import Path

ARCHIVE = Path(__file__).with_name("0.1.0.tar.gz")
WRITTEN_IN = "/tmp/".ljust(200, "x")


def unpack(parent):
    """Gives a new folder with the warehouse in it."""
    folder = Path(f"{parent}/".ljust(len(WRITTEN_IN), "x"))
    assert len(bytes(folder)) == len(WRITTEN_IN) and folder != parent, f"{parent} is too long"
    with tarfile.open(ARCHIVE) as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            path = folder / member.name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(archive.extractfile(member).read().replace(WRITTEN_IN.encode(), bytes(folder)))
    return folder

"""Measures the binary beside Spark, dlt and PyIceberg, and prints the tables of docs/performance.md."""

import argparse
import os
import tempfile
from pathlib import Path

from bench.archive import CACHE, Archive
from bench.backends import TITLES, start
from bench.contenders import PEERS, PRODUCT
from bench.report import write_into
from bench.rows import DEFAULT_ROWS, ROWS
from bench.server import serving
from bench.shapes import ROOT
from bench.stage import Stage

parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
parser.add_argument("--rows", nargs="*", choices=ROWS, default=DEFAULT_ROWS, help="with none, it only installs")
parser.add_argument("--contenders", nargs="+", choices=[PRODUCT, *PEERS], default=[PRODUCT, *PEERS])
parser.add_argument("--backends", nargs="+", choices=TITLES, default=list(TITLES))
parser.add_argument("--runs", type=int, default=1, help="of each comparison; the median is shown")
parser.add_argument("--binary", type=Path, default=ROOT / "dist/dyk-archive")
parser.add_argument("--html", type=Path, metavar="FOLDER", help="real pages, in place of made-up ones")
parser.add_argument("--write", action="store_true", help="also put each table into docs/performance.md")
args = parser.parse_args()

archive = Archive(args.html)
sizes = [body.html_bytes for bodies in archive.bodies.values() for body in bodies]
print(
    f"{len(sizes):,} pages of {min(sizes) / 1e3:.0f} KB to {max(sizes) / 1e6:.1f} MB, {sum(sizes) / 1e6:.0f} MB in all,"
    f" which gzip shrinks {sum(sizes) / archive.pack.stat().st_size:.1f} times; {len(os.sched_getaffinity(0))} cores"
)
with tempfile.TemporaryDirectory(dir=CACHE) as folder, serving(archive) as server:
    backends = start(args.backends if set(args.rows) & {"whole", "night", "commands"} else [])
    stage = Stage(archive, server, Path(folder), args.binary.resolve(), args.contenders, backends, args.runs)
    for name in args.rows:
        tables = ROWS[name](stage).markdown()
        print(f"\n## {ROWS[name].__doc__}\n\n{tables}", flush=True)
        if args.write:
            write_into(ROOT / "docs/performance.md", name, tables)

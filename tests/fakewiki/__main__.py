"""Serves the 25 fake wikis until interrupted."""

import argparse
import contextlib
import signal

from tests.fakewiki import WIKIS, FakeWikis, faults

parser = argparse.ArgumentParser(prog="python3 -m tests.fakewiki", description=__doc__)
parser.add_argument("--address", default="127.0.0.1")
parser.add_argument("--port", type=int, default=0, help="default: a free one")
parser.add_argument("--down", action="append", default=[], choices=WIKIS, metavar="WIKI", help="answers only 503")
args = parser.parse_args()

with FakeWikis(args.address, args.port) as fake, contextlib.suppress(KeyboardInterrupt):
    for wiki_id in args.down:
        fake.script(faults.status(503), wiki=wiki_id)
    print(fake.url, flush=True)
    signal.pause()

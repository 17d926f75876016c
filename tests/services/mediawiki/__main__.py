"""Starts real MediaWiki with the 25 wikis in the background and prints its URL, or stops it."""

import argparse

from tests.services.mediawiki.server import HOME, MediaWiki

parser = argparse.ArgumentParser(prog="python3 -m tests.services.mediawiki", description=__doc__)
parser.add_argument("action", choices=["up", "down"])
parser.add_argument("--state", default=HOME / "state", help="a folder for databases and logs")
parser.add_argument("--address", default="127.0.0.1")
parser.add_argument("--port", type=int, default=0, help="default: a free one")
parser.add_argument("--netns", help="the network namespace to listen in")
args = parser.parse_args()

server = MediaWiki(args.state, args.address, args.port, args.netns)
if args.action == "up":
    print(server.start().url)
else:
    server.stop()

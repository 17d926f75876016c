"""Real MediaWiki 1.43 with Parsoid: the 25 wikis under their own host names, laid out as `archives` says.

It needs root and Debian 12, and of Python only the standard library. The first start installs and seeds it under
.cache/mediawiki; later ones take a second.

    with MediaWiki(tmp_path, address="10.250.0.1", port=8143, netns="cluster") as mediawiki:
        mediawiki["enwiki"].edit("Wikipedia:Did you know archive/2030/May")  # a page of made-up facts
        mediawiki.take_down("dewiki")
        ...  # dyk-archive fetch --all --endpoint {mediawiki.url}
        assert program.pages("enwiki") == mediawiki["enwiki"].archive()
        assert busiest_second(mediawiki.requests) <= 10

Only the listener is in `netns`; these methods work from any network namespace. `MediaWiki(state)` without `start`
controls a server that another process started, such as `python3 -m tests.services.mediawiki up --port 8143`.
"""

from tests.services.mediawiki.server import MediaWiki

__all__ = ["MediaWiki"]

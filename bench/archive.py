"""The bodies of the archive's pages, compressed once and kept between runs."""

import hashlib
import json
import random
import zlib
from pathlib import Path
from typing import NamedTuple

from bench import shapes, text
from bench.shapes import EDITED_BYTES, EDITED_NIGHTLY, ROOT, SHAPES, WIKIS

CACHE = ROOT / ".cache/bench"
SMALLEST, LARGEST = 2_000, 3_000_000


class Body(NamedTuple):
    """The end of an answer, from the page's facts on, as raw deflate blocks in the pack."""

    offset: int
    packed: int
    length: int
    crc: int
    html_bytes: int


def fixed_titles(wiki_id: str) -> list[str]:
    """Those that hold facts."""
    return [] if SHAPES[wiki_id].root_is_index else list(WIKIS[wiki_id].get("titles", []))


def end_of_answer(html: str) -> bytes:
    return json.dumps(html + text.END, ensure_ascii=False)[1:].encode() + b"}"


class Archive:
    """`bodies` has each wiki's fixed titles first. `html` is a folder of real pages, in place of made-up ones."""

    def __init__(self, html: Path | None = None) -> None:
        recipe = b"".join(Path(file).read_bytes() for file in (__file__, text.__file__, shapes.__file__))
        recipe += repr([fixed_titles(wiki_id) for wiki_id in WIKIS]).encode()
        if html:
            recipe += text.Real(html).text
        self.pack = CACHE / f"archive-{hashlib.sha256(recipe).hexdigest()[:12]}.deflate"
        index = self.pack.with_suffix(".json")
        if not index.exists():
            CACHE.mkdir(parents=True, exist_ok=True)
            index.write_text(json.dumps(self.write(text.Real(html) if html else text.MadeUp())))
        self.bodies = {wiki: [Body(*body) for body in bodies] for wiki, bodies in json.loads(index.read_text()).items()}

    def write(self, writer: text.Writer) -> dict[str, list[Body]]:
        bodies = {wiki_id: list[Body]() for wiki_id in WIKIS}
        with self.pack.open("wb") as pack:
            for wiki_id in WIKIS:
                for size in sizes(wiki_id):
                    html = writer(wiki_id, size)
                    end = end_of_answer(html)
                    packed = zlib.compress(end, 6, wbits=-15)
                    body = Body(pack.tell(), len(packed), len(end), zlib.crc32(end), len(html.encode()))
                    bodies[wiki_id].append(body)
                    pack.write(packed)
        return bodies


def sizes(wiki_id: str) -> list[int]:
    shape = SHAPES[wiki_id]
    rng = random.Random(wiki_id)
    drawn = (
        shape.mean_kilobytes * 1000 * rng.lognormvariate(-0.32, 0.8)
        for _ in range(shape.pages + len(fixed_titles(wiki_id)))
    )
    result = [min(max(int(size), SMALLEST), LARGEST) for size in drawn]
    if wiki_id in EDITED_NIGHTLY:
        result[-1] = EDITED_BYTES
    return result

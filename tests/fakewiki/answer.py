"""An HTTP answer, and how it is to be sent."""

import json
import time
from dataclasses import dataclass, field


@dataclass
class Answer:
    status: int | None  # None closes the connection without a word
    body: bytes = b""
    headers: dict = field(default_factory=dict)
    drip: float = 0  # seconds between the bytes of the body
    cut: bool = False  # closes the connection halfway through the body


def json_answer(value, status=200, headers=None):
    body = json.dumps(value, ensure_ascii=False).encode()
    return Answer(status, body, {"Content-Type": "application/json", **(headers or {})})


def timestamp(seconds):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))

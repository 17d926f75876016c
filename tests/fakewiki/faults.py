"""Faults for `FakeWikis.script`. A fault is a function from `honest`, which makes the true answer, to an `Answer`."""

import gzip
import time
from dataclasses import replace

from tests.fakewiki import action_api, rest_api
from tests.fakewiki.answer import Answer, json_answer


def answer(code, body=b"", headers=None):
    return lambda honest: Answer(code, body, headers or {})


def json_body(value):
    return lambda honest: json_answer(value)


def status(code, retry_after=None):
    """A gateway's answer: plain text, and about no page."""
    headers = {"Content-Type": "text/plain"} | ({} if retry_after is None else {"Retry-After": str(retry_after)})
    return answer(code, b"the gateway says no\n", headers)


def refusal(code, error_key):
    """MediaWiki's own answer about one page."""
    return lambda honest: rest_api.error(code, error_key)


def api_error(code):
    return lambda honest: action_api.error(code)


def maxlag(retry_after=5):
    return lambda honest: action_api.error("maxlag", "Waiting for a replica.", {"Retry-After": str(retry_after)})


def redirect(location):
    return answer(307, headers={"Location": location})


def hang_up():
    return answer(None)


def cut():
    return lambda honest: replace(honest(), cut=True)


def drip(seconds_a_byte):
    return lambda honest: replace(honest(), drip=seconds_a_byte)


def gzip_bomb(mebibytes):
    """The true answer, padded with white space to that size once it is unpacked."""

    def fault(honest):
        true = honest()
        packed = gzip.compress(true.body.ljust(int(mebibytes * 2**20)), compresslevel=1)
        return Answer(200, packed, true.headers | {"Content-Encoding": "gzip"})

    return fault


def after(action):
    """Calls `action`, then answers truly: an edit between two requests, or `threading.Event().wait` for a gate."""

    def fault(honest):
        action()
        return honest()

    return fault


def stall(seconds):
    return after(lambda: time.sleep(seconds))

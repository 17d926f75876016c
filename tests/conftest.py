"""Fixtures for every suite. Some suites run without PyIceberg, so nothing here may import it."""

import pytest

from tests.fakewiki import FakeWikis


@pytest.fixture
def fake():
    with FakeWikis() as server:
        yield server

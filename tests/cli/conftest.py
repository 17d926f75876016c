"""The command-line tests run the binary against the fake server. They need no root, Docker or network."""

import socket

import pytest

from tests.program import Program


def pytest_collection_modifyitems(items):
    """One test waits out a real timeout. It goes first, so that the other workers fill that minute."""
    items.sort(key=lambda item: "65_seconds" not in item.name)


@pytest.fixture
def program(tmp_path, fake):
    return Program(tmp_path, endpoint=fake.url)


@pytest.fixture
def enwiki(fake):
    """Six pages: five under a prefix, and a fixed title, which sorts first."""
    return fake["enwiki"]


@pytest.fixture
def backfilled(program, fake):
    """`program`, some minutes after it fetched enwiki and dewiki."""
    program.run("fetch", "--wiki", "enwiki", "--wiki", "dewiki")
    fake.tick()
    fake.heal()
    return program


@pytest.fixture
def refusing_url():
    """A port of our own on which nothing listens."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{holder.getsockname()[1]}"


@pytest.fixture
def silent_url():
    """A port that takes connections and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"

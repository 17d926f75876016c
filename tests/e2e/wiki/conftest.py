import shutil

import pytest

from tests.program import Program
from tests.services.mediawiki import MediaWiki


@pytest.fixture(scope="session")
def running_mediawiki(tmp_path_factory):
    with MediaWiki(tmp_path_factory.mktemp("mediawiki")) as server:
        yield server
    shutil.rmtree(server.state / "data")  # the logs stay


@pytest.fixture
def mediawiki(running_mediawiki):
    """All 25 wikis, fresh from the seed."""
    running_mediawiki.reset()
    return running_mediawiki


@pytest.fixture
def program(tmp_path, mediawiki):
    return Program(tmp_path, endpoint=mediawiki.url)

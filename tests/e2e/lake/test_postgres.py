"""The connection to PostgreSQL, with no pooler between."""

import json

from tests.fakewiki import faults
from tests.faults.proxy import Proxy


def test_the_commits_of_a_run_share_a_connection(postgres_s3, postgres):
    postgres_s3.fetch("bgwiki")
    with Proxy(postgres.port) as proxy:
        postgres_s3.run("fetch", "--all", env={"DYK_CATALOG": postgres_s3.catalog_at(proxy.port)})
        # A server that is slow to answer a ping gets a second one.
        assert len(proxy.connections) <= 2


def test_a_connection_that_the_server_ended_meanwhile_is_replaced_without_a_failed_commit(postgres_s3, postgres, fake):
    ended = []
    ours = f"datname = '{postgres_s3.database}' AND backend_type = 'client backend'"
    end_sessions = f"SELECT pg_terminate_backend(pid, 9000) FROM pg_stat_activity WHERE {ours}"
    fake.script(faults.after(lambda: ended.extend(postgres.sql(end_sessions).split())), api="rest", times=1)
    done = postgres_s3.run(
        "fetch", "--wiki=enwiki", "--json", env={"DYK_CATALOG": postgres_s3.catalog_at(postgres.port)}
    )
    assert ended == ["t"]
    assert "looking at the table again" not in done.stderr
    assert json.loads(done.stdout)["wikis"][0]["snapshot"] == postgres_s3.table().current_snapshot().snapshot_id

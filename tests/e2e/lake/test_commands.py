"""The conformance suite, second half: on every back end, each command gives the same answer."""

import json

import pytest

from tests.fakewiki import key

WIKIS = ["--wiki=enwiki", "--wiki=ruwiki"]


@pytest.fixture
def filled(backend, fake):
    backend.run("fetch", *WIKIS)
    fake.tick()
    fake.heal()
    return backend


def ids(backend):
    return [snapshot.snapshot_id for snapshot in backend.snapshots()]


def test_the_dry_run_makes_no_table(backend):
    report = backend.json("discover", "--check-write", "--wiki=enwiki")
    assert len(report["wikis"][0]["pages"]) == 6
    assert backend.snapshots() == []
    assert "does not exist" in backend.run("validate", exits=1).stderr


def test_an_unchanged_rerun_commits_nothing(filled):
    before = filled.metadata_file()
    filled.run("fetch", *WIKIS)
    assert filled.metadata_file() == before


def test_the_reading_commands_agree_with_pyiceberg(filled, fake, tmp_path):
    ruwiki, since = fake["ruwiki"], ids(filled)[-1]
    edited = ruwiki.titles()[-1]
    ruwiki.edit(edited)
    fake.tick()
    assert filled.json("completeness", *WIKIS, exits=1)["wikis"][1]["stale"] == [key(edited)]
    planned = filled.json("discover", "--wiki=ruwiki")["wikis"][0]["pages"]
    assert [page["archive_path"] for page in planned if page["action"] == "fetch"] == [key(edited)]
    filled.fetch("ruwiki")
    rows = filled.rows()

    verdict = filled.json("validate", *WIKIS)
    assert (verdict["snapshot"], verdict["rows"]) == (ids(filled)[-1], len(rows))
    assert filled.json("completeness", *WIKIS)["ratio"] == 1
    (change,) = map(json.loads, filled.run("changes", "--since", since).stdout.splitlines())
    assert (change["action"], change["archive_path"]) == ("update", key(edited))
    covered = sum(wiki["bytes"] for wiki in filled.json("coverage", *WIKIS)["wikis"])
    assert covered == sum(len(row["content_body"].encode()) for row in rows)
    filled.run("export", "--out", tmp_path / "pages")
    index = map(json.loads, (tmp_path / "pages/index.jsonl").read_text().splitlines())
    exported = {line["archive_path"]: (tmp_path / "pages" / line["file"]).read_text() for line in index}
    assert exported == {row["archive_path"]: row["content_body"] for row in rows}


def test_expire_deletes_what_only_old_snapshots_used(filled):
    for _ in range(2):
        filled.fetch("enwiki", "--refetch")
    rows, history, used = filled.rows(), ids(filled), filled.files_of_snapshots()
    dry_run = filled.json("expire", "--older-than=0s", "--dry-run")
    assert (sorted(dry_run["snapshots"]), ids(filled)) == (sorted(history[:-1]), history)

    filled.run("expire", "--older-than=0s")
    assert (ids(filled), filled.rows()) == (history[-1:], rows)
    assert filled.stored(used) == filled.files_of_snapshots()
    assert filled.fetch("enwiki")["snapshot"] is None


def test_expire_spares_a_tag(filled):
    rows, tagged = filled.rows(), ids(filled)[-1]
    filled.table().manage_snapshots().create_tag(tagged, "backfill").commit()
    filled.fetch("enwiki", "--refetch")
    filled.run("expire", "--older-than=0s")
    assert len(ids(filled)) == 2
    assert filled.rows(snapshot_id=tagged) == rows


def test_s3_is_set_up_by_variables_alone_or_by_properties_alone(postgres_s3, minio):
    endpoint = f"http://127.0.0.1:{minio.port}"
    postgres_s3.fetch("enwiki", env={"DYK_PROPERTY": None, "AWS_ENDPOINT_URL": endpoint})
    keys = [f"--property={name}={value}" for name, value in postgres_s3.catalog_properties.items() if "s3." in name]
    postgres_s3.fetch("dewiki", *keys, env={"AWS_ACCESS_KEY_ID": "other", "AWS_SECRET_ACCESS_KEY": "other-secret"})
    assert len(postgres_s3.snapshots()) == 2

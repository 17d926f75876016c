"""Both ways round with Spark, on Kerberized Hive and HDFS."""

import re

import pytest

from tests.fakewiki import key
from tests.program import ROOT, TABLE

COLUMNS = (
    "wiki_id string, host string, archive_path string, content_body string, rev_id bigint, rev_dt timestamp,"
    " dated boolean, error string, http_status int, source_url string, fetched_at timestamp"
)
WIKIS = ["enwiki", "ruwiki"]


class SparkTable:
    """Spark's view of the binary's table, which `{t}` names in a statement."""

    def __init__(self, spark, name):
        self.spark, self.name = spark, name

    def sql(self, statement, **parameters):
        return self.spark.sql(statement.replace("{t}", self.name), args=parameters).collect()

    def call(self, procedure, arguments=""):
        return self.sql(f"CALL system.{procedure}(table => '{{t}}'{arguments and ', '}{arguments})")[0]

    def create(self, columns=COLUMNS, rest="PARTITIONED BY (wiki_id)"):
        self.sql(f"CREATE NAMESPACE {self.name.split('.')[0]}")
        self.sql(f"CREATE TABLE {{t}} ({columns}) USING iceberg {rest}")

    def insert(self, *wikis):
        """One good row for each, in whatever columns the table has."""
        values = {"archive_path": "'Old_page'", "content_body": "'<html/>'", "rev_id": "1", "fetched_at": "now()"}
        columns = self.spark.table(self.name).columns
        rows = (", ".join((values | {"wiki_id": repr(id_)}).get(name, "NULL") for name in columns) for id_ in wikis)
        self.sql(f"INSERT INTO {{t}} VALUES {', '.join(f'({row})' for row in rows)}")

    def pages(self, wiki_id, version=""):
        rows = self.sql(
            f"SELECT archive_path, rev_id, content_body FROM {{t}} {version} WHERE wiki_id = :id", id=wiki_id
        )
        assert len({row.archive_path for row in rows}) == len(rows)
        return {row.archive_path: (row.rev_id, row.content_body) for row in rows}


@pytest.fixture
def table(spark, table_name):
    return SparkTable(spark, table_name)


@pytest.fixture
def filled(hive, fake):
    hive.run("fetch", *(f"--wiki={wiki_id}" for wiki_id in WIKIS))
    fake.tick()
    return hive


def assert_holds_the_archives(table, fake):
    assert [table.pages(wiki_id) for wiki_id in WIKIS] == [fake[wiki_id].archive() for wiki_id in WIKIS]


def edit(wiki):
    wiki.edit(wiki.titles()[0])


def test_a_table_that_spark_made_and_filled_is_validated_and_overwritten(table, hive, fake):
    table.create(", ".join(reversed(COLUMNS.split(", "))))
    table.insert("enwiki", "dewiki")
    table.insert("ruwiki")
    assert hive.json("validate", "--wiki=enwiki", "--wiki=dewiki", "--wiki=ruwiki")["rows"] == 3
    hive.run("fetch", "--wiki=enwiki", "--wiki=ruwiki")
    assert_holds_the_archives(table, fake)
    assert table.pages("dewiki") == {"Old_page": (1, "<html/>")}


def test_rows_that_spark_compacted_are_reused(table, filled, fake):
    assert table.call("rewrite_data_files", "options => map('rewrite-all', 'true')").added_data_files_count == 2
    assert table.call("rewrite_manifests").added_manifests_count == 1
    assert filled.fetch("ruwiki")["snapshot"] is None
    edit(fake["enwiki"])
    assert filled.fetch("enwiki")["reused"] == 4
    assert_holds_the_archives(table, fake)


def test_a_compaction_is_no_change(table, filled):
    since = filled.snapshots()[-1].snapshot_id
    table.call("rewrite_data_files", "options => map('rewrite-all', 'true')")
    assert filled.run("changes", "--since", since).stdout == ""


@pytest.mark.parametrize(("mode", "delete_files"), [("copy-on-write", 0), ("merge-on-read", 1)])
def test_a_row_that_spark_deleted_is_fetched_again_and_other_deletes_stay(table, filled, fake, mode, delete_files):
    deleted = {wiki_id: key(fake[wiki_id].titles()[1]) for wiki_id in WIKIS}
    table.sql(f"ALTER TABLE {{t}} SET TBLPROPERTIES ('write.delete.mode' = '{mode}')")
    table.sql("DELETE FROM {t} WHERE archive_path IN (:enwiki, :ruwiki)", **deleted)
    assert filled.json("validate", "--wiki=enwiki")["wikis"][0]["good"] == 5

    report = filled.fetch("enwiki")
    assert (report["fetched"], report["reused"]) == (3, 3)
    assert table.pages("enwiki") == fake["enwiki"].archive()
    assert set(table.pages("ruwiki")) == set(fake["ruwiki"].archive()) - {deleted["ruwiki"]}
    assert len(table.sql("SELECT * FROM {t}.delete_files")) == delete_files

    filled.run("expire", "--older-than=0s")
    assert set(table.pages("ruwiki")) == set(fake["ruwiki"].archive()) - {deleted["ruwiki"]}


def test_sparks_tags_branches_and_properties_outlive_a_fetch_and_an_expire(table, filled, fake):
    old = fake["enwiki"].archive()
    table.sql("ALTER TABLE {t} CREATE TAG backfill RETAIN 365 DAYS")
    table.sql("ALTER TABLE {t} CREATE BRANCH trial")
    table.sql("DELETE FROM {t}.branch_trial WHERE wiki_id = 'ruwiki'")
    table.sql("ALTER TABLE {t} SET TBLPROPERTIES ('steward' = 'research')")
    references = "SELECT * FROM {t}.refs WHERE name != 'main' ORDER BY name"
    before = table.sql(references)
    edit(fake["enwiki"])
    filled.fetch("enwiki")
    filled.run("expire", "--older-than=0s")
    assert table.sql(references) == before
    assert table.pages("enwiki", "VERSION AS OF 'backfill'") == table.pages("enwiki", "VERSION AS OF 'trial'") == old
    assert table.sql("SHOW TBLPROPERTIES {t} ('steward')")[0].value == "research"
    assert_holds_the_archives(table, fake)


@pytest.mark.parametrize("start", ["CALL system.rollback_to_snapshot", "INSERT OVERWRITE"])
def test_the_manuals_statement_undoes_a_run_and_the_next_run_redoes_it(table, hive, fake, start):
    dewiki = fake["dewiki"]
    old, good = dewiki.archive(), hive.fetch("dewiki")["snapshot"]
    edit(dewiki)
    hive.fetch("dewiki")
    (statement,) = re.findall(f"^{start}[^;]+", (ROOT / "docs/table.md").read_text(), re.MULTILINE)
    table.sql(statement.replace(TABLE, "{t}").replace("1234", str(good)))
    assert hive.pages("dewiki") == old
    assert hive.fetch("dewiki")["snapshot"]
    assert table.pages("dewiki") == dewiki.archive()


def test_spark_expires_our_snapshots_and_frees_the_replaced_file(table, filled, fake):
    filled.fetch("enwiki", "--refetch")
    assert table.call("expire_snapshots", "older_than => TIMESTAMP '2999-01-01'").deleted_data_files_count == 1
    assert_holds_the_archives(table, fake)


FIXABLE = {
    "format version is 1": {"rest": "PARTITIONED BY (wiki_id) TBLPROPERTIES ('format-version' = '1')"},
    "not partitioned by wiki_id": {"rest": ""},
    "partitioned by fetched_at_day": {"rest": "PARTITIONED BY (wiki_id, days(fetched_at))"},
    "partitioned by wiki_id_bucket": {
        "rest": "PARTITIONED BY (bucket(4, wiki_id)) TBLPROPERTIES ('format-version' = '1')"
    },
    "rev_dt is missing": {"columns": COLUMNS.replace("rev_dt timestamp,", "").replace("host", "Host")},
    "rev_id is int": {"columns": COLUMNS.replace("rev_id bigint", "rev_id int NOT NULL")},
    "topic is not ours": {"columns": COLUMNS + ", topic string"},
}


@pytest.mark.parametrize("flaw", FIXABLE)
def test_the_statements_in_a_refusal_fix_the_table(table, hive, fake, flaw):
    table.create(**FIXABLE[flaw])
    table.insert("dewiki")
    refusal = hive.run("fetch", "--wiki=enwiki", exits=1).stderr
    assert flaw in refusal
    assert fake.seen(api="rest") == []
    for statement in re.findall(r"ALTER TABLE [^;]+", refusal):
        table.sql(statement)
    # Files that were written under another partitioning take a second step.
    for statement in re.findall(r"CALL [^;]+", hive.run("fetch", "--wiki=enwiki", exits=None).stderr):
        table.sql(statement)
    hive.fetch("enwiki")
    assert (table.pages("enwiki"), list(table.pages("dewiki"))) == (fake["enwiki"].archive(), ["Old_page"])


UNFIXABLE = {
    "format version is 3": {"rest": "PARTITIONED BY (wiki_id) TBLPROPERTIES ('format-version' = '3')"},
    "rev_dt is timestamp, not timestamptz": {"columns": COLUMNS.replace("rev_dt timestamp", "rev_dt timestamp_ntz")},
}


@pytest.mark.parametrize("flaw", UNFIXABLE)
def test_a_table_that_cannot_be_fixed_is_refused_by_name(table, hive, flaw):
    table.create(**UNFIXABLE[flaw])
    refusal = hive.run("fetch", "--wiki=enwiki", exits=1).stderr
    assert flaw in refusal
    assert "ALTER TABLE" not in refusal


def test_spark_reads_large_pages_and_error_rows(table, hive, uneven_ruwiki):
    hive.fetch("ruwiki")
    assert table.pages("ruwiki") == uneven_ruwiki


def test_spark_reads_carried_files_and_skips_by_their_bounds(table, filled, fake):
    ruwiki = fake["ruwiki"]
    for title in ruwiki.titles()[:2]:
        ruwiki.edit(title)
        filled.fetch("ruwiki")
        fake.tick()
    table.call("expire_snapshots", "older_than => TIMESTAMP '2999-01-01'")
    assert_holds_the_archives(table, fake)
    for row in filled.rows("ruwiki"):
        same = "archive_path = :archive_path AND rev_id = :rev_id AND rev_dt = :rev_dt AND dated AND http_status = 200"
        parameters = {name: row[name] for name in ("archive_path", "rev_id", "rev_dt")}
        assert len(table.sql(f"SELECT 1 FROM {{t}} WHERE {same}", **parameters)) == 1

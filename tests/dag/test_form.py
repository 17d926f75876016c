"""From the trigger form to the commands."""

import pytest
from dyk_archive.compat import AirflowFailException, AirflowSkipException

from tests.fakewiki import WIKIS

ENTRY = '[huwiki]\nstructure = "single_page"\ntitles = ["Wikipédia:Tudtad-e"]'
SYNC = 'schedule = "@daily"\n'


def test_every_field_has_a_title_and_a_description(deploy):
    params = deploy().dag.params
    assert list(params) == ["wikis", "discover_only", "refetch", "allow_shrink", "table", "rate", "wiki_entry"]
    assert all(params.get_param(name).description and params.get_param(name).schema["title"] for name in params)


@pytest.mark.parametrize("form", [{}, {"wikis": []}, {"wikis": None}])
def test_no_choice_means_all_wikis(deploy, form):
    assert sorted(deploy().chosen(**form)) == sorted(f"fetch_{wiki}" for wiki in WIKIS)


def test_only_the_chosen_wikis_run_but_all_are_validated(deploy):
    assert deploy().chosen(wikis=["bgwiki", "dewiki"]) == ["fetch_dewiki", "fetch_bgwiki"]
    assert deploy().args("validate", wikis=["bgwiki"]) == ["validate", "--all"]


def test_five_pods_share_the_public_rate_by_default(deploy):
    assert deploy().args("fetch_enwiki") == ["fetch", "--wiki=enwiki", "--rate=0.6", "--concurrency=1"]


def test_fewer_wikis_get_larger_shares(deploy):
    assert "--rate=5.0" in deploy().args("fetch_enwiki", wikis=["enwiki", "dewiki"], rate=10)


@pytest.mark.parametrize(("field", "flag"), [("refetch", "--refetch"), ("allow_shrink", "--allow-shrink")])
def test_a_switch_becomes_its_flag(deploy, field, flag):
    assert deploy().args("fetch_enwiki", **{field: True}) == [*deploy().args("fetch_enwiki"), flag]


@pytest.mark.parametrize("task", ["fetch_enwiki", "validate"])
def test_the_table_of_the_form_is_the_one_used(deploy, task):
    assert deploy().env(task, table="alice.pages")["DYK_TABLE"] == "alice.pages"


def test_a_rehearsal_discovers_and_checks_the_right_to_write(deploy):
    args = deploy().args("fetch_enwiki", discover_only=True, allow_shrink=True)
    assert args == ["discover", "--check-write", "--wiki=enwiki", "--rate=0.6", "--concurrency=1"]


@pytest.mark.parametrize("task", ["validate", "completeness", "expire"])
def test_a_rehearsal_skips_all_that_follows(deploy, task):
    with pytest.raises(AirflowSkipException):
        deploy(SYNC).pod(task, discover_only=True)


@pytest.mark.parametrize("task", ["completeness", "expire"])
def test_a_trial_table_is_neither_reported_nor_expired(deploy, task):
    with pytest.raises(AirflowSkipException):
        deploy(SYNC).pod(task, table="alice.pages")


def test_the_sync_takes_its_gateway_and_age_from_the_settings(deploy):
    deployment = deploy(SYNC + 'pushgateway = "http://gateway.test"\nexpire_after = "30d"')
    assert deployment.args("completeness") == ["completeness", "--all", "--rate=3", "--pushgateway=http://gateway.test"]
    assert deployment.args("expire") == ["expire", "--older-than=30d"]


def test_the_entry_of_the_form_comes_after_the_lasting_ones_and_so_wins(deploy):
    args = deploy('wiki_entries = "[huwiki]"').args("fetch_huwiki", wiki_entry=ENTRY)
    assert args[-2:] == ["--wiki-entry=[huwiki]", f"--wiki-entry={ENTRY}"]


def test_an_entry_may_be_pasted_as_the_program_prints_it_for_a_shell(deploy):
    args = deploy().args("fetch_huwiki", wiki_entry="  --wiki-entry '[huwiki]\npattern = '\\''.*'\\''\n'\n")
    assert args[-1] == "--wiki-entry=[huwiki]\npattern = '.*'\n"


def test_an_entry_may_repeat_its_wikis_host(deploy):
    assert deploy().chosen(wikis=["huwiki"], wiki_entry=ENTRY + '\nhost = "hu.wikipedia.org"') == ["fetch_huwiki"]


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        (ENTRY + '\nhost = "other.test"', "cannot change the host of huwiki"),
        ('huwiki = { "\\u0068ost" = "other.test" }', "cannot change the host of huwiki"),
        ('[xxwiki]\nhost = "other.test"', "xxwiki is not one of the wikis"),
        ('host = "other.test"', "must stand under a wiki's name"),
        ("[huwiki]\ntitles = [oops", "wiki entry is wrong"),
    ],
)
def test_a_wrong_entry_is_refused_before_any_pod_and_by_each_pod(deploy, entry, cause):
    with pytest.raises(AirflowFailException, match=cause):
        deploy().chosen(wiki_entry=entry)
    with pytest.raises(AirflowFailException, match=cause):
        deploy().pod("fetch_huwiki", wiki_entry=entry)


def test_a_value_is_neither_a_template_nor_a_variable_nor_a_command(deploy):
    container = deploy().container("fetch_huwiki", wiki_entry="# {{ 6 * 7 }} $(PGPASSWORD) $$ ; `id`")
    assert container["command"] == ["/dyk-archive"]
    assert container["args"][-1] == "--wiki-entry=# {{ 6 * 7 }} $$(PGPASSWORD) $$$$ ; `id`"


def test_the_name_of_a_run_is_data_too(deploy):
    assert deploy().env("validate", run_id="{{ 1 }}$(PGPASSWORD)")["DYK_RUN_ID"] == "{{ 1 }}$$(PGPASSWORD)"


@pytest.mark.parametrize(
    "form", [{"wikis": ["xxwiki"]}, {"rate": 0}, {"rate": "3"}, {"table": "no_database"}, {"refetch": "no"}]
)
def test_airflow_refuses_a_value_of_the_wrong_kind(deploy, form):
    with pytest.raises(Exception, match=f"Invalid input for param {next(iter(form))}"):
        deploy().chosen(**form)


def test_a_misspelt_field_is_refused(deploy):
    with pytest.raises(AirflowFailException, match="no field called discover_olny"):
        deploy().chosen(discover_olny=True)

"""From the trigger form to the commands."""

import json
import shlex

import pytest
from dyk_archive.compat import AirflowFailException, AirflowSkipException

from tests.fakewiki import WIKIS

ENTRY = '[huwiki]\nstructure = "single_page"\ntitles = ["Wikipédia:Tudtad-e"]'
SYNC = 'schedule = "@daily"\n'


def entries(args):
    return [arg.removeprefix("--wiki-entry=") for arg in args if arg.startswith("--wiki-entry=")]


def test_every_field_has_a_title_and_a_description(deploy):
    params = deploy().dag.params
    assert list(params) == ["wikis", "discover_only", "refetch", "allow_shrink", "table", "rate", "wiki_entry"]
    assert all(params.get_param(name).description and params.get_param(name).schema["title"] for name in params)


@pytest.mark.parametrize("form", [{}, {"wikis": []}, {"wikis": None}])
def test_no_choice_means_all_wikis(deploy, form):
    assert sorted(deploy().chosen(**form)) == sorted(f"fetch_{wiki}" for wiki in WIKIS)


def test_only_the_chosen_wikis_run_but_all_are_validated(deploy):
    assert deploy().chosen(wikis=["bgwiki", "dewiki"]) == ["fetch_bgwiki", "fetch_dewiki"]
    assert deploy().args("validate", wikis=["bgwiki"]) == ["validate", "--all"]


@pytest.mark.parametrize(("field", "flag"), [("refetch", "--refetch"), ("allow_shrink", "--allow-shrink")])
def test_a_switch_becomes_its_flag(deploy, field, flag):
    assert set(deploy().args("fetch_enwiki", **{field: True})) ^ set(deploy().args("fetch_enwiki")) == {flag}


@pytest.mark.parametrize("task", ["fetch_enwiki", "validate"])
def test_the_table_of_the_form_is_the_one_used(deploy, task):
    assert deploy().env(task, table="alice.pages")["DYK_TABLE"] == "alice.pages"


def test_a_dry_run_discovers_and_checks_the_right_to_write(deploy):
    args = deploy().args("fetch_enwiki", discover_only=True, allow_shrink=True)
    assert args == ["discover", "--check-write", "--wiki=enwiki", "--rate=3.0", "--concurrency=3"]


@pytest.mark.parametrize("task", ["validate", "completeness", "expire"])
def test_a_dry_run_skips_all_that_follows(deploy, task):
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


def test_the_entry_of_the_form_comes_after_those_of_the_settings_and_so_wins(deploy):
    args = deploy('wiki_entries = "[huwiki]"').args("fetch_huwiki", wiki_entry=ENTRY)
    assert entries(args) == ["[huwiki]", ENTRY]


@pytest.mark.parametrize("task", ["fetch_enwiki", "validate"])
def test_no_other_pod_gets_the_entry(deploy, task):
    assert entries(deploy().args(task, wiki_entry=ENTRY)) == []


def test_the_form_can_go_back_to_the_built_in_entry(deploy):
    assert entries(deploy().args("fetch_huwiki", wiki_entry='huwiki = "built-in"')) == ['huwiki = "built-in"']


def test_an_entry_that_the_settings_would_undo_is_refused_except_in_a_dry_run_or_a_trial(deploy):
    deployment = deploy("wiki_entries = 'huwiki.dated = false'")
    with pytest.raises(AirflowFailException, match="would undo this one in the next run"):
        deployment.chosen(wiki_entry=ENTRY)
    assert deployment.chosen(wiki_entry=ENTRY, discover_only=True)
    assert deployment.chosen(wiki_entry=ENTRY, table="alice.pages")


def test_an_entry_for_a_wiki_that_does_not_run_is_refused(deploy):
    with pytest.raises(AirflowFailException, match="huwiki, which is not among the chosen"):
        deploy().chosen(wikis=["enwiki"], wiki_entry=ENTRY)


@pytest.mark.parametrize(
    "quoted",
    [
        lambda entry: f"\ufeff {entry}\r\n",
        lambda entry: f"  --wiki-entry {shlex.quote(entry)}\n",
        lambda entry: f"--wiki-entry={shlex.quote(entry)}",
        json.dumps,
    ],
    ids=["from a file", "from a log", "from a shell", "from an XCom"],
)
def test_an_entry_may_be_pasted(deploy, quoted):
    entry = ENTRY + "\r\npattern = '\\d+'"
    assert entries(deploy().args("fetch_huwiki", wiki_entry=quoted(entry))) == [entry]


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
    container = deploy().container("fetch_huwiki", wiki_entry="[huwiki] # {{ 6 * 7 }} $(PGPASSWORD) $$ ; `id`")
    assert container["command"] == ["/dyk-archive"]
    assert entries(container["args"]) == ["[huwiki] # {{ 6 * 7 }} $$(PGPASSWORD) $$$$ ; `id`"]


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

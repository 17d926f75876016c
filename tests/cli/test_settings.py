"""Flags, environment variables, and wrong usage."""

import json
import subprocess
import sys

import pytest

from tests.fakewiki import WIKIS, faults
from tests.program import BINARY, ROOT, Program

FETCH = ["fetch", "--wiki", "bgwiki"]


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["fetch"], "--all"),
        ([*FETCH, "--contact", ""], "--contact"),
        ([*FETCH, "--contact", "nobody"], "--contact"),
        ([*FETCH, "--contact", "a@example.org\nX-Other: 1"], "--contact"),
        *(([*FETCH, f"--rate={rate}"], "--rate") for rate in ("0", "-1", "nan", "fast", "1e-300")),
        ([*FETCH, "--concurrency", "0"], "--concurrency"),
        ([*FETCH, "--endpoint", "no url"], "--endpoint"),
        ([*FETCH, "--table", "no_namespace"], "--table"),
        ([*FETCH, "--property", "no-value"], "--property"),
        ([*FETCH, "--property", "write.format.default=orc"], "write.format.default"),
        ([*FETCH, "--property", "dfs.replicaton=2"], "dfs.replicaton"),
        ([*FETCH, "--property", "kerberos.keytap=mine"], "kerberos.keytap"),
        ([*FETCH, "--property", "Token=made-up"], "only a REST catalog"),
        ([*FETCH, "--catalog", "thrift://127.0.0.1:1", "--catalog-name", "lake"], "--catalog-name"),
        ([*FETCH, "--catalog", "sqlite:catalog.db?mode=ro"], "--catalog"),
        ([*FETCH, "--warehouse", "~someone/lake"], "--warehouse"),
        ([*FETCH, "--catalog", "mysql:catalog"], "--catalog"),
        ([*FETCH, "--warehouse", "gopher:///lake"], "--warehouse"),
        (["validate", "--max-error-rate", "5"], "--max-error-rate"),
        (["completeness", "--min", "99.5"], "--min"),
        (["changes", "--since", "soon"], "--since"),
        (["export"], "--out"),
        (["export", "--out", "pages", "--match", "("], "--match"),
        (["expire", "--older-than", "90"], "--older-than"),
        (["expire", "--wiki", "enwiki"], "--wiki"),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
def test_wrong_usage_exits_2_names_the_flag_and_does_nothing(program, fake, arguments, named):
    result = program.run(*arguments, exits=2)
    assert named in result.stderr
    assert (result.stdout, fake.requests, list(program.folder.iterdir())) == ("", [], [])


@pytest.mark.parametrize("command", ["fetch", "discover", "completeness"])
def test_no_request_goes_out_without_a_contact(program, fake, command):
    assert "--contact" in program.run(command, "--all", env={"DYK_CONTACT": None}, exits=2).stderr
    assert fake.requests == []


def test_an_empty_variable_is_unset(program):
    names = "WIKI ALL WAREHOUSE CATALOG CATALOG_NAME PROPERTY TABLE WIKIS_FILE WIKI_ENTRY CONCURRENCY REFETCH"
    names += " ALLOW_SHRINK ACCESS_TOKEN LOG_FORMAT RUN_ID TERMINATION_LOG IN_CONTAINER"
    program.fetch("bgwiki", env={f"DYK_{name}": "" for name in names.split()})
    assert len(program.rows()) == 1


def test_variables_from_a_file_saved_on_windows_mean_the_same(program, fake):
    values = {"WIKI": "bgwiki", "CONCURRENCY": "2", "LOG_FORMAT": "JSON", "REFETCH": "True", "TERMINATION_LOG": "end"}
    program.run("fetch", env={f"DYK_{name}": f"{value}\r" for name, value in values.items()})
    assert len(program.rows()) == 1 and (program.folder / "end").exists()


@pytest.mark.parametrize(("typed", "meant"), [("TABEL", "TABLE"), ("PROPERTIES", "PROPERTY"), ("catalog", "CATALOG")])
def test_a_misspelled_variable_is_refused_by_name(program, fake, typed, meant):
    log = program.run(*FETCH, env={f"DYK_{typed}": "trial.pages"}, exits=2).stderr
    assert f"DYK_{typed} " in log and f"DYK_{meant}?" in log and fake.requests == []


def test_the_variables_that_kubernetes_sets_for_a_service_are_no_typos(program):
    names = ["DYK_PORT", "DYK_SERVICE_HOST", "DYK_ARCHIVE_PORT", "DYK_ARCHIVE_SERVICE_PORT"]
    assert "enwiki" in program.run("wikis", env=dict.fromkeys(names, "1")).stdout


def test_a_tilde_is_the_home_folder(program, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    program.run(*FETCH, "--warehouse=~", "--catalog=sqlite:~/my.db", "--termination-log=~/end", env={"HOME": home})
    assert {"my.db", "end"} < {path.name for path in home.iterdir()}
    assert list(program.folder.iterdir()) == []


@pytest.mark.parametrize("form", ["sqlite:///warehouse/catalog.db", "sqlite:///{}/warehouse/catalog.db"])
def test_pyicebergs_uri_names_the_same_catalog_as_in_pyiceberg(backfilled, form):
    backfilled.fetch("bgwiki", "--catalog", form.format(backfilled.folder))
    assert len(backfilled.rows("bgwiki")) == 1


@pytest.mark.parametrize("name", ["catalog.db", "new.db"], ids=["one that exists", "a new one"])
def test_three_slashes_before_what_may_be_an_absolute_path_are_refused_with_both_readings(backfilled, name):
    path = backfilled.warehouse / name
    log = backfilled.run(*FETCH, "--catalog", f"sqlite://{path}", exits=2).stderr
    assert "ambiguous" in log and f"sqlite:{path} " in log and f"sqlite:{str(path)[1:]} " in log


def test_variables_select_the_wikis_and_the_table(tmp_path, fake):
    program = Program(tmp_path, endpoint=fake.url, table="trial.pages", env={"DYK_WIKI": "bgwiki,nowiki"})
    program.run("fetch")
    assert [row["wiki_id"] for row in program.rows()] == ["bgwiki", "nowiki"]


@pytest.mark.parametrize(("flags", "expected"), [(["--wiki", "dewiki"], ["dewiki"]), (["--all"], list(WIKIS))])
def test_a_flag_outranks_its_variable(program, flags, expected):
    wikis = program.json("wikis", *flags, env={"DYK_WIKI": "bgwiki"})["wikis"]
    assert sorted(wiki["wiki_id"] for wiki in wikis) == sorted(expected)


def test_a_wiki_named_twice_is_fetched_once(program):
    assert program.fetch("bgwiki", "--wiki", "bgwiki")["fetched"] == 1


@pytest.mark.parametrize("form", ["{}", "{}/", "file://{}"])
def test_the_warehouse_may_be_a_path_or_a_uri(program, form):
    program.fetch("bgwiki", "--warehouse", form.format(program.warehouse))
    assert len(program.rows()) == 1


def test_a_warehouse_may_have_spaces_and_any_script_in_its_path(tmp_path, fake):
    program = Program(tmp_path / "Мои данные & more", endpoint=fake.url)
    program.fetch("bgwiki")
    assert program.pages("bgwiki") == fake["bgwiki"].archive()


def test_a_table_that_exists_keeps_its_location(backfilled):
    catalog = f"sqlite:{backfilled.warehouse}/catalog.db"
    backfilled.fetch("bgwiki", "--catalog", catalog, "--warehouse", "elsewhere")
    assert len(backfilled.rows("bgwiki")) == 1
    assert list(backfilled.folder.glob("elsewhere/**/*.*")) == []


def test_the_termination_log_holds_the_result(program):
    program.run("fetch", "--all", "--termination-log", "end")
    text = (program.folder / "end").read_bytes()
    end = json.loads(text)
    assert (end["exit_code"], end["error"], bool(end["result"]), len(text) <= 4096) == (0, None, True, True)


@pytest.mark.parametrize(("flags", "exits", "cause"), [([], 1, "403"), (["--rate", "0"], 2, "--rate")])
def test_the_termination_log_holds_the_cause_within_4096_bytes(program, fake, flags, exits, cause):
    fake.script(faults.answer(403, "я".encode() * 5000))
    program.run("fetch", "--all", *flags, exits=exits, env={"DYK_TERMINATION_LOG": "end"})
    text = (program.folder / "end").read_bytes()
    end = json.loads(text)
    assert (end["exit_code"], cause in end["error"], len(text) <= 4096) == (exits, True, True)


@pytest.mark.parametrize("wrong", [["--rate", "0"], ["--no-such-flag"], ["stray"], ["--table"]], ids=" ".join)
def test_a_rejected_flag_is_reported_in_every_form_that_was_asked_for(program, wrong):
    result = program.run(*FETCH, *wrong, "--json", "--termination-log", "end", "--log-format=json", exits=2)
    report = json.loads(result.stdout)
    assert report["exit_code"] == 2 and wrong[0] in report["error"]
    assert json.loads((program.folder / "end").read_text()) == report | {"result": None}
    assert json.loads(result.stderr)["message"] == report["error"]


def test_changes_prints_nothing_but_changes_even_for_a_rejected_flag(program):
    assert program.run("changes", "--json", "--no-such-flag", exits=2).stdout == ""


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_completions_know_the_flags(program, shell):
    assert "allow-shrink" in program.run("completions", shell).stdout


@pytest.mark.parametrize("command", [["wikis"], ["changes", "--since", "2000-01-01T00:00:00Z"], ["completions", "zsh"]])
def test_a_reader_that_stops_early_is_no_error(backfilled, command):
    with subprocess.Popen(["true"], stdin=subprocess.PIPE) as reader:
        reader.wait()
        result = backfilled.run(*command, stdout=reader.stdin, exits=None)
    assert result.returncode in (0, -13) and "pipe" not in result.stderr.lower()


def test_the_demo_does_the_whole_job_with_only_the_standard_library(program):
    command = [sys.executable, "-S", "-m", "tests.fakewiki.demo", BINARY, program.warehouse]
    subprocess.run(command, cwd=ROOT, check=True, capture_output=True)
    assert {row["wiki_id"] for row in program.rows()} == set(WIKIS)

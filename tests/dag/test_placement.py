"""The DAG in a repository that other teams share, as Airflow's own loader finds it."""

import shutil
import sys
import tomllib
from pathlib import Path

import pytest
from dyk_archive.wikis import BUILT_IN_HOSTS

try:
    from airflow.dag_processing.dagbag import DagBag
except ImportError:
    from airflow.models import DagBag

ROOT = Path(__file__).resolve().parents[2]
OURS = 'image = "dyk-archive:1"\ncontact = "tests@example.org"\ncatalog = "thrift://hive.test:9083"\n'
THEIR_DAG = "from airflow import DAG\ndag = DAG('theirs', schedule=None)"


@pytest.fixture
def repository(tmp_path, monkeypatch):
    """Only its root is on the path, as in Airflow."""
    monkeypatch.delenv("DYK_ARCHIVE_SETTINGS")
    monkeypatch.setattr(sys, "path", [str(tmp_path), *(entry for entry in sys.path if entry != str(ROOT / "dags"))])
    for name in [name for name in sys.modules if name.partition(".")[0] == "dyk_archive"]:
        monkeypatch.delitem(sys.modules, name)
    return tmp_path


def install(folder, settings=OURS):
    shutil.copytree(ROOT / "dags", folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__"))
    if settings:
        (folder / "dyk_archive/settings.toml").write_text(settings)


def write(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)


def load(repository):
    bag = DagBag(repository)
    assert bag.import_errors == {}
    return bag.dags


def settings_of(dag):
    return dag.get_task("validate").settings


@pytest.mark.parametrize("place", [".", "dags", "dags/dyk_archive", "research/dags/did-you-know v2.1/dyk_archive"])
def test_it_loads_at_any_depth_and_hides_no_other_dag(repository, place):
    install(repository / place)
    write(repository / place / "parse_dyk_archive/theirs.py", THEIR_DAG)
    dags = load(repository)
    assert set(dags) == {"dyk_archive_backfill", "theirs"}
    assert settings_of(dags["dyk_archive_backfill"]).image == "dyk-archive:1"


def test_it_neither_needs_nor_takes_a_name_that_others_could_import(repository):
    install(repository / "dags")
    write(repository / "dyk_archive/__init__.py", "raise RuntimeError('another team has this name')")
    path = list(sys.path)
    assert list(load(repository)) == ["dyk_archive_backfill"]
    assert "dyk_archive" not in sys.modules
    assert sys.path == path


@pytest.mark.parametrize("theirs", ['schedule = "@hourly"', "[spark]\ncores = 4", "not TOML"])
def test_another_teams_settings_are_left_alone(repository, theirs):
    install(repository, settings=None)
    write(repository / "settings.toml", theirs)
    assert not load(repository)["dyk_archive_backfill"].timetable.can_be_scheduled


def test_our_settings_beside_the_dag_file_give_the_upgrade_step_and_are_not_dropped_in_silence(repository):
    install(repository, settings=None)
    write(repository / "settings.toml", OURS + 'schedule = "@daily"')
    [error] = DagBag(repository).import_errors.values()
    assert f"The settings belong in {repository}/dyk_archive/settings.toml" in error


def test_a_staging_copy_has_its_own_code_settings_and_asset(repository, monkeypatch):
    install(repository / "production", settings=None)
    write(repository / "named.toml", OURS)
    monkeypatch.setenv("DYK_ARCHIVE_SETTINGS", str(repository / "named.toml"))
    install(repository / "staging", 'dag_id = "dyk_staging"\n' + OURS.replace(":1", ":2"))
    graph = repository / "staging/dyk_archive/graph.py"
    graph.write_text(graph.read_text().replace("Fetch the", "Try to fetch the"))

    dags = load(repository)
    copies = [dags["dyk_archive_backfill"], dags["dyk_staging"]]
    assert [settings_of(dag).image for dag in copies] == ["dyk-archive:1", "dyk-archive:2"]
    assert [dag.description.split()[0] for dag in copies] == ["Fetch", "Try"]
    assert len({dag.get_task("hand_over").outlets[0].uri for dag in copies}) == 2


def test_the_examples_dag_waits_for_the_asset(repository):
    install(repository / "dags")
    shutil.copytree(ROOT / "examples", repository / "parser")
    dags = load(repository)
    assert dags["dyk_links"].get_task("parse").inlets == dags["dyk_archive_backfill"].get_task("hand_over").outlets


def test_the_wikis_are_those_that_are_built_into_the_program():
    built_in = tomllib.loads((ROOT / "src/wikis/wikis.toml").read_text("utf-8"))
    assert {wiki: entry["host"] for wiki, entry in built_in.items()} == BUILT_IN_HOSTS

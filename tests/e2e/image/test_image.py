"""What the image holds, and what it needs to run."""

import json
import os
import re
import subprocess
import tarfile
import tomllib

import pytest

from tests.fakewiki import WIKIS, faults
from tests.program import ROOT, Program, finish
from tests.services.mediawiki import MediaWiki

MANIFEST = tomllib.loads((ROOT / "Cargo.toml").read_text())
CONFINED = ["--read-only", "--cap-drop=ALL", "--security-opt=no-new-privileges", "--memory=256m", "--memory-swap=256m"]


@pytest.fixture
def description(image):
    return json.loads(subprocess.check_output(["docker", "image", "inspect", image]))[0]


def test_it_is_at_most_40_mb(description):
    assert description["Size"] <= 40_000_000


def test_its_user_is_a_number_and_not_root(description):
    assert re.fullmatch(r"[1-9]\d*:[1-9]\d*", description["Config"]["User"])


def test_its_labels_name_the_program_that_it_holds(description, docker):
    labels = {
        name.removeprefix("org.opencontainers.image."): text for name, text in description["Config"]["Labels"].items()
    }
    assert docker.run("--version").stdout.split()[:2] == [labels["title"], labels["version"]]
    assert labels["version"] == MANIFEST["package"]["version"]
    assert labels["licenses"] == "Apache-2.0"


@pytest.fixture
def files(image, tmp_path):
    """The contents of each file in the image, by its name."""
    subprocess.run(["docker", "save", "--output", tmp_path / "image.tar", image], check=True)
    files = {}
    with tarfile.open(tmp_path / "image.tar") as archive:
        for name in json.load(archive.extractfile("manifest.json"))[0]["Layers"]:
            with tarfile.open(fileobj=archive.extractfile(name)) as layer:
                files |= {file.name: layer.extractfile(file).read() for file in layer if file.size}
    return files


def test_it_holds_the_binary_certificates_and_licences_and_nothing_else(files):
    licences = {f"licenses/{name}" for name in ("crates", "dyk-archive", "glibc", "kerberos")}
    assert set(files) == {"dyk-archive", "etc/ssl/certs/ca-certificates.crt", *licences}


def test_it_has_the_licence_of_every_dependency_and_the_notices_that_apache_requires(files):
    text = files["licenses/crates"].decode(errors="replace")
    listed = set(re.findall(r"^======== (\S+) v", text, re.MULTILINE))
    # async-trait is a macro, so none of its code is in the program.
    assert set(MANIFEST["dependencies"]) - listed == {"async-trait"}
    assert "Apache Iceberg Rust" in text and "aws-lc/LICENSE" in text


def test_the_readmes_line_leaves_a_table_that_the_hosts_user_owns_and_pyiceberg_reads(image, tmp_path_factory):
    [line] = re.findall(r"^docker run .*", (ROOT / "README.md").read_text().replace("\\\n", ""), re.MULTILINE)
    folder = tmp_path_factory.mktemp("home")
    os.chown(folder, 1234, 1234)
    socket_group = os.stat("/var/run/docker.sock").st_gid
    as_user = ["setpriv", "--reuid=1234", "--regid=1234", f"--groups={socket_group}"]
    with MediaWiki(tmp_path_factory.mktemp("mediawiki")) as mediawiki:
        line = line.replace(" dyk-archive fetch", f" --network=host {image} fetch") + f" --endpoint {mediawiki.url}"
        subprocess.run([*as_user, "sh", "-c", line], cwd=folder, env={"PATH": os.environ["PATH"]}, check=True)
        lake = Program(folder)
        assert {wiki: lake.pages(wiki) for wiki in WIKIS} == {wiki: mediawiki[wiki].archive() for wiki in WIKIS}
    assert {(file.stat().st_uid, file.stat().st_gid) for file in folder.rglob("*")} == {(1234, 1234)}


@pytest.mark.parametrize("user", [[], ["--user=54321:54321"]], ids=["its own user", "an unlisted user"])
def test_it_does_the_job_read_only_without_capabilities_or_tmp_in_256_mb(docker, fake, user):
    docker.run("fetch", "--all", flags=CONFINED + user)
    docker.run("validate", flags=CONFINED + user)
    assert docker.lake.pages("ruwiki") == fake["ruwiki"].archive()


def test_sigterm_ends_it_before_the_sigkill_a_second_later_and_nothing_is_half_written(docker, fake):
    fake.script(faults.stall(60), api="rest", skip=2)
    fetch = docker.start("fetch", "--wiki", "enwiki")
    fake.wait_for(3, api="rest")
    docker.terminate()
    finish(fetch, exits=143)
    assert docker.lake.snapshots() == []


@pytest.mark.parametrize("warehouse", [[], ["--warehouse=/etc/warehouse"]])
def test_a_table_that_would_vanish_with_the_container_is_refused(docker, fake, warehouse):
    refusal = docker.run("fetch", "--all", *warehouse, flags=["--user=0"], mount=False, exits=2)
    assert "mount" in refusal.stderr
    assert fake.requests == []


def test_what_needs_no_table_needs_no_mount(docker):
    assert "enwiki" in docker.run("wikis", mount=False).stdout
    assert "enwiki" in docker.run("discover", "--wiki", "enwiki", mount=False).stdout


def test_blubber_installs_the_packages_and_runs_the_scripts_of_the_dockerfile():
    blubber = (ROOT / ".pipeline/blubber.yaml").read_text()
    packages = set(re.findall(r"- ([\w-]+)$", blubber, re.MULTILINE))
    assert set((ROOT / "build/packages.txt").read_text().split()) <= packages
    scripts = re.compile(r"build/[\w.-]+")
    assert set(scripts.findall(blubber)) == set(scripts.findall((ROOT / "Dockerfile").read_text()))

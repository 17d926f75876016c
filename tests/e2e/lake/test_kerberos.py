"""Kerberos for the metastore and HDFS: protection levels, tickets, keytabs, refusals and a pair of NameNodes."""

import copy
import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from hdfs_native.fsspec import HdfsFileSystem

from tests.e2e.lake.backends import HiveHdfs
from tests.e2e.lake.test_image import IMAGE, docker
from tests.fakewiki import WIKIS, faults
from tests.faults.proxy import Cut, Proxy
from tests.services.lake.hdfs_pair import HdfsPair
from tests.services.lake.kerberos import REALM
from tests.services.lake.metastore import Metastore

LEVELS = ["authentication", "integrity", "privacy"]
FETCH = ["fetch", "--wiki=enwiki"]
DRY_RUN = ["discover", "--check-write", "--wiki=enwiki"]
# What a signed or encrypted message starts with (RFC 4121).
WRAP_TOKEN = b"\x05\x04"


@pytest.fixture(scope="module")
def pair(kdc):
    """A name service of two NameNodes, which leave the level of protection to the client."""
    with HdfsPair(kdc, ",".join(LEVELS)) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def pairs_metastore(kdc, pair):
    with Metastore(kdc, pair, name="pair-metastore", port=9283) as server:
        yield server


@pytest.fixture
def on_pair(tmp_path, fake, table_name, pairs_metastore, pair, monkeypatch):
    # PyIceberg's HDFS client keeps to the cluster that it was first made for.
    monkeypatch.setenv("HADOOP_CONF_DIR", str(pair.conf))
    HdfsFileSystem.clear_instance_cache()
    yield HiveHdfs(tmp_path, fake.url, table_name, pairs_metastore, pair)
    HdfsFileSystem.clear_instance_cache()


@pytest.fixture(params=["metastore", "namenode"])
def client(request, hive, hdfs, tmp_path):
    """The binary, for which that server is the first that it meets."""
    if request.param == "namenode":
        hive.env |= {"DYK_CATALOG": f"sqlite:{tmp_path}/catalog.db", "DYK_WAREHOUSE": f"{hdfs.url}/warehouse"}
    prefix = {"metastore": "hive.metastore", "namenode": "dfs.namenode"}[request.param]
    hive.principal_key = f"{prefix}.kerberos.principal"
    return hive


@pytest.fixture
def refused(fake):
    """Gives the message of a run that ended before it fetched a page."""

    def run(program, *arguments, exits=1, **env):
        done = program.run(*(arguments or FETCH), env=env, exits=exits)
        assert fake.seen(wiki="enwiki", api="rest") == []
        return done.stderr

    return run


@pytest.fixture
def static(kdc):
    """Makes a program run the image's binary (or STATIC_BINARY), with a keytab, as a user not in /etc/passwd."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if os.environ.get("STATIC_BINARY"):
            shutil.copy(os.environ["STATIC_BINARY"], folder / "dyk-archive")
        else:
            container = docker("create", IMAGE)
            docker("cp", f"{container}:/dyk-archive", folder)
            docker("rm", container)

        def convert(program):
            for file in (*program.env["HADOOP_CONF_DIR"].iterdir(), kdc.config, kdc.keytab("writer")):
                shutil.copy(file, folder)
            subprocess.run(["chown", "-R", "54321", folder], check=True)
            program.env |= {"HADOOP_CONF_DIR": folder, "KRB5_CONFIG": folder / kdc.config.name, "KRB5CCNAME": None}
            program.env["KRB5_CLIENT_KTNAME"] = folder / kdc.keytab("writer").name
            unlisted = ["setpriv", "--reuid=54321", "--regid=54321", "--clear-groups"]
            # The shell drops the path of the usual binary. Only the static one is shown the folder's libraries.
            program.prefix = [*unlisted, "sh", "-c", 'shift; LD_LIBRARY_PATH=$PWD exec ./dyk-archive "$@"', "-"]
            program.folder = folder

        yield convert


@pytest.mark.parametrize("level", LEVELS)
def test_the_wire_is_protected_as_the_level_says(on_pair, fake, level):
    on_pair.fetch("bgwiki", f"--property=hadoop.rpc.protection={level}")
    sent = {"metastore": [], "namenode": []}
    with Proxy(on_pair.catalog_port) as metastore, Proxy(on_pair.storage_port) as namenode:
        metastore.on_request = sent["metastore"].append
        namenode.on_request = sent["namenode"].append
        on_pair.fetch(
            "enwiki",
            f"--catalog={on_pair.catalog_at(metastore.port)}",
            f"--property=dfs.namenode.rpc-address.pair.first=localhost:{namenode.port}",
            f"--property=hadoop.rpc.protection={level}",
        )
    assert on_pair.pages("enwiki") == fake["enwiki"].archive()
    for server, chunks in sent.items():
        assert (b"dyk_archive_pages" in b"".join(chunks)) == (level != "privacy"), server
        assert (WRAP_TOKEN + b"\x00\xff" in chunks[-1]) == (level == "integrity"), server


def test_a_warehouse_without_a_host_is_on_the_default_file_system(on_pair, fake, tmp_path):
    on_pair.env |= {"DYK_CATALOG": f"sqlite:{tmp_path}/catalog.db", "DYK_WAREHOUSE": "hdfs:///hostless"}
    on_pair.fetch("enwiki")
    assert on_pair.json("validate", "--wiki=enwiki")["rows"] == len(fake["enwiki"].archive())


def test_a_run_carries_on_when_the_active_namenode_dies(on_pair, pair, static, fake):
    """The last test on the pair, since the first NameNode stays down."""
    under_test = copy.deepcopy(on_pair)
    static(on_pair)
    assert "static build" in on_pair.run("--version").stdout
    on_pair.fetch("bgwiki")
    fake.script(faults.after(pair.fail_over), wiki="enwiki", api="rest", times=1)
    on_pair.fetch("enwiki", "--property=dfs.ha.namenodes.pair=first, second")
    assert not pair.running()
    # The second NameNode's encryption keys have negative ids, which PyIceberg's client cannot use, nor a plain build.
    on_pair.run("export", "--wiki=enwiki", "--out=out")
    exported = sorted(file.read_text() for file in (on_pair.folder / "out/enwiki").iterdir())
    assert exported == sorted(html for _, html in fake["enwiki"].archive().values())
    is_plain = "plain cargo build" in under_test.run("--version").stdout
    flags = ["--wiki=enwiki", "--property=storage.retry-timeout-ms=0"]
    done = under_test.run("validate", *flags, exits=75 if is_plain else 0)
    assert ("this is a plain cargo build" in done.stderr) == is_plain


def test_a_keytab_needs_no_cache_and_no_place_to_write(hive, kdc, fake):
    hive.fetch("enwiki", env={"KRB5_CLIENT_KTNAME": kdc.keytab("writer"), "KRB5CCNAME": "FILE:/nowhere/ccache"})
    assert hive.pages("enwiki") == fake["enwiki"].archive()


def test_a_keytabs_principal_can_be_chosen(hive, kdc, tmp_path):
    both = tmp_path / "both.keytab"
    for principal in ("writer", "stranger"):
        kdc.admin("ktadd", "-norandkey", "-k", both, principal)
    hive.fetch("bgwiki", f"--property=kerberos.keytab={both}", "--property=kerberos.principal=stranger")
    with hive.catalog()._client as metastore:
        assert metastore.get_table(*hive.table_name.split(".")).owner == "stranger"


def test_hive_site_is_found_in_its_own_folder(hive, hdfs, metastore, tmp_path):
    (tmp_path / "hive").mkdir()
    shutil.copy(metastore.conf / "hive-site.xml", tmp_path / "hive")
    hive.fetch("bgwiki", env={"HADOOP_CONF_DIR": hdfs.conf, "HIVE_CONF_DIR": tmp_path / "hive"})


def test_the_host_in_a_principal_is_that_of_the_server_in_use(hive, metastore, refused):
    by_address = f"thrift://127.0.0.1:{metastore.port}"
    assert f"hive/127.0.0.1@{REALM}" in refused(hive, DYK_CATALOG=by_address)
    hive.fetch("enwiki", f"--catalog={by_address},{metastore.uri}")


def test_a_ticket_that_is_renewed_during_a_run_is_taken_up(hive, kdc, fake, tmp_path):
    ticket = kdc.ticket("writer", tmp_path / "ccache")

    def cut_once(_):
        proxy.heal()
        raise Cut

    def renew_and_end_the_session():
        kdc.ticket("writer", tmp_path / "ccache")
        proxy.on_request = cut_once

    fake.script(faults.after(renew_and_end_the_session), wiki="enwiki", api="rest", times=1)
    with Proxy(hive.catalog_port) as proxy:
        hive.fetch("enwiki", f"--catalog={hive.catalog_at(proxy.port)}", env={"KRB5CCNAME": ticket})
    # kinit emptied the cache, so only the new session can have put the metastore's ticket there.
    assert "hive/localhost" in kdc.run("klist", ticket)


def test_no_ticket_exits_1(client, refused):
    assert "kinit" in refused(client, KRB5CCNAME="FILE:/nowhere/ccache")


def test_an_expired_ticket_exits_1(client, kdc, refused, tmp_path):
    ticket = kdc.ticket("writer", tmp_path / "ccache", "-l", "2s")
    time.sleep(3)
    assert "expired" in refused(client, KRB5CCNAME=ticket)


def test_a_keytab_with_an_old_key_exits_1(client, kdc, refused, tmp_path):
    principal = client.table_name.split(".")[0]
    keytab = tmp_path / "old.keytab"
    kdc.admin("addprinc", "-randkey", principal)
    kdc.admin("ktadd", "-k", keytab, principal)
    kdc.admin("cpw", "-randkey", principal)
    assert f"no ticket from the keytab {keytab}" in refused(client, KRB5_CLIENT_KTNAME=keytab)


def test_a_keytab_that_is_not_there_exits_2(client, refused):
    assert "cannot read the keytab /nowhere" in refused(client, KRB5_CLIENT_KTNAME="FILE:/nowhere", exits=2)


def test_a_server_principal_that_does_not_exist_exits_1(client, refused):
    message = refused(client, DYK_PROPERTY=f"{client.principal_key}=typo/_HOST@{REALM}")
    assert f"typo/localhost@{REALM} not found" in message


def test_another_services_principal_exits_1(client, refused):
    assert client.principal_key in refused(client, DYK_PROPERTY=f"{client.principal_key}=HTTP/_HOST@{REALM}")


def test_a_level_that_the_server_does_not_offer_exits_1(client, refused):
    assert "hadoop.rpc.protection" in refused(client, DYK_PROPERTY="hadoop.rpc.protection=integrity")


def test_a_client_without_hadoops_configuration_exits_2(client, refused):
    assert "needs Kerberos" in refused(client, HADOOP_CONF_DIR=None, exits=2)


@pytest.mark.parametrize("command", [FETCH, DRY_RUN], ids=["fetch", "dry run"])
def test_a_user_who_may_only_read_exits_1(hive, hdfs, kdc, refused, tmp_path, command):
    hive.fetch("bgwiki")
    hdfs.shell("-chmod", "-R", "go-w", hive.table().location())
    stranger = kdc.ticket("stranger", tmp_path / "ccache")
    hive.run("validate", "--wiki=bgwiki", env={"KRB5CCNAME": stranger})
    assert "Permission denied: user=stranger" in refused(hive, *command, KRB5CCNAME=stranger)


def test_a_kdc_that_is_down_exits_75(hive, kdc, refused, tmp_path):
    with socket.socket() as down:
        down.bind(("127.0.0.1", 0))
        config = tmp_path / "krb5.conf"
        config.write_text(kdc.config.read_text().replace(f":{kdc.port}", f":{down.getsockname()[1]}"))
        assert "Cannot contact any KDC" in refused(
            hive, KRB5_CONFIG=config, KRB5_CLIENT_KTNAME=kdc.keytab("writer"), exits=75
        )


def test_the_static_binary_loads_none_of_the_hosts_name_services(hive, static, fake):
    """A real module such as systemd's crashes it, depending on its version. This one always would."""
    static(hive)
    module = ["cc", "-shared", "-fPIC", "-x", "c", "-o", hive.folder / "libnss_trap.so.2", "-"]
    source = "__attribute__((constructor)) static void crash(void) { __builtin_trap(); }"
    subprocess.run(module, input=source, text=True, check=True)
    (hive.folder / "nsswitch.conf").write_text("passwd: files trap\ngroup: files trap\nhosts: trap files\n")
    mount = 'mount --bind nsswitch.conf /etc/nsswitch.conf && exec "$@"'
    hive.prefix = ["unshare", "--mount", "sh", "-c", mount, "-", *hive.prefix]
    hive.fetch("enwiki")
    assert hive.pages("enwiki") == fake["enwiki"].archive()


def test_the_static_binarys_kerberos_serves_many_threads_at_once(hive, static, fake):
    """Built without its locks, it corrupts the heap. That shows only by chance, so the build checks for them too."""
    static(hive)
    wikis = list(WIKIS)[:10]
    env = {"MALLOC_PERTURB_": 165, "DYK_CONCURRENCY": 32, "DYK_WIKI": ",".join(wikis)}
    hive.run("fetch", env=env)
    assert len(hive.rows()) == sum(len(fake[wiki_id].archive()) for wiki_id in wikis)

"""From the deployment's settings to the pods."""

import re
from dataclasses import fields
from pathlib import Path

import pytest
from dyk_archive.compat import AirflowFailException
from dyk_archive.settings import Settings

TEMPLATE = """
metadata:
  labels: {routed_via: production}
spec:
  securityContext: {fsGroup: 123}
  volumes: [{name: ticket, emptyDir: {}}]
  containers:
    - name: base
      image: another
      command: [sh]
      env: [{name: KRB5CCNAME, value: /ticket/cache}]
      volumeMounts: [{name: ticket, mountPath: /ticket}]
"""


def test_a_run_without_settings_fails_at_once_and_names_them(deploy):
    with pytest.raises(AirflowFailException, match=r"settings\.toml: image, contact, catalog or warehouse\."):
        deploy(base=None).chosen()


def test_a_secret_can_stand_for_a_setting(deploy):
    deployment = deploy('image = "i"\ncontact = "c"\nsecrets.DYK_CATALOG = "lake/uri"', base=None)
    assert deployment.env("validate")["DYK_CATALOG"] == {"secretKeyRef": {"name": "lake", "key": "uri"}}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('shedule = "@daily"', "no setting `shedule`. The nearest is `schedule`"),
        ('rate = "10"', "`rate` must be of type float"),
        ("env.RETRIES = 3", r"`env` must be of type dict\[str, str\]"),
        ('secrets.PGPASSWORD = "hunter 2"', "must read"),
        ("rate = ", "line 4|end of document"),
        ('wiki_entries = "[huwiki"', "`wiki_entries` is wrong"),
    ],
)
def test_a_mistake_in_the_settings_is_an_import_error_that_names_it(deploy, text, cause):
    with pytest.raises(ValueError, match=cause):
        deploy(text)


@pytest.mark.parametrize(
    "text",
    [
        'catalog = "postgres://user:hunter2@db.test/lake"',
        'catalog = "postgres://db.test/lake?password=hunter2"',
        'env.DYK_ACCESS_TOKEN = "hunter2"',
        'env.AWS_SECRET_ACCESS_KEY = "hunter2"',
        'env.DYK_PROPERTY = "prefix=lake\\ntoken=hunter2"',
        'env.OTEL_EXPORTER_OTLP_HEADERS = "key=hunter2"',
        'properties.credential = "client:hunter2"',
        'properties."s3.secret-access-key" = "hunter2"',
    ],
)
def test_a_secret_given_by_value_is_refused_and_not_shown(deploy, text):
    with pytest.raises(ValueError, match="holds a secret") as refusal:
        deploy(text, base=None)
    assert "hunter2" not in str(refusal.value)


def test_an_entry_can_add_a_wiki(deploy):
    deployment = deploy("""wiki_entries = 'jawiki.host = "ja.wikipedia.org"' """)
    assert deployment.chosen(wikis=["jawiki"]) == ["fetch_jawiki"]


def test_the_pod_is_restricted(deploy):
    pod = deploy().pod("fetch_enwiki")
    assert pod["spec"]["automountServiceAccountToken"] is False
    assert pod["spec"]["containers"][0]["securityContext"] == {
        "runAsNonRoot": True,
        "runAsUser": 900,
        "runAsGroup": 900,
        "readOnlyRootFilesystem": True,
        "allowPrivilegeEscalation": False,
        "capabilities": {"drop": ["ALL"]},
        "seccompProfile": {"type": "RuntimeDefault"},
    }


def test_the_pod_asks_for_resources_and_is_limited(deploy):
    resources = deploy().container("fetch_enwiki")["resources"]
    assert set(resources["requests"]) == set(resources["limits"]) == {"cpu", "memory"}


def test_a_pod_template_keeps_its_labels_variables_and_volumes_but_not_its_program(deploy, tmp_path):
    (tmp_path / "pod.yaml").write_text(TEMPLATE)
    pod = deploy(f'pod_template = "{tmp_path}/pod.yaml"\nlabels.proxy = "urldownloader"').pod("validate")
    [container] = pod["spec"]["containers"]
    assert pod["metadata"]["labels"].items() >= {"routed_via": "production", "proxy": "urldownloader"}.items()
    assert pod["spec"]["securityContext"] == {"fsGroup": 123}
    assert [volume["name"] for volume in pod["spec"]["volumes"] + container["volumeMounts"]] == ["ticket", "ticket"]
    assert {"name": "KRB5CCNAME", "value": "/ticket/cache"} in container["env"]
    assert (container["image"], container["command"]) == ("dyk-archive:1", ["/dyk-archive"])


def test_a_volume_is_mounted_at_its_path(deploy):
    spec = deploy('volumes."/lake".persistentVolumeClaim.claimName = "lake"').pod("validate")["spec"]
    [volume] = spec["volumes"]
    [mount] = spec["containers"][0]["volumeMounts"]
    assert volume == {"name": mount["name"], "persistentVolumeClaim": {"claimName": "lake"}}
    assert mount["mountPath"] == "/lake"


def test_the_pods_of_a_run_share_a_trace_that_no_other_run_has(deploy):
    parent = deploy().env("fetch_enwiki", run_id="first")["TRACEPARENT"]
    assert re.fullmatch("00-[0-9a-f]{32}-[0-9a-f]{16}-01", parent)
    assert deploy().env("validate", run_id="first")["TRACEPARENT"] == parent
    assert deploy().env("validate", run_id="second")["TRACEPARENT"][:35] != parent[:35]


def test_a_task_can_print_its_pod_with_no_run_and_no_cluster(deploy, capsys):
    deploy('namespace = "dyk"')["fetch_enwiki"].dry_run()
    assert "- --wiki=enwiki" in capsys.readouterr().out


def test_wikimedias_settings_use_the_gateways_rate(deploy_example):
    assert deploy_example("wikimedia.toml").dag.max_active_tasks == 10


def test_at_wikimedia_only_the_tasks_that_start_pods_get_the_right_to(deploy_example):
    deployment = deploy_example("wikimedia.toml")
    assert deployment["validate"].executor_config["pod_template_file"].endswith("kubeapi_enabled.yaml")
    assert not deployment["choose_wikis"].executor_config


def test_the_plain_clusters_settings_reach_the_pod(deploy_example):
    deployment = deploy_example("plain-cluster.toml")
    assert deployment.pod("expire")["metadata"]["namespace"] == "dyk-archive"
    assert "--property=s3.path-style-access=true" in deployment.args("completeness")
    assert deployment.env("validate")["PGPASSWORD"] == {"secretKeyRef": {"name": "lake", "key": "postgres-password"}}


def test_the_manual_describes_every_setting():
    manual = (Path(__file__).parents[2] / "docs/airflow.md").read_text()
    assert [setting.name for setting in fields(Settings) if f"| `{setting.name}` |" not in manual] == []

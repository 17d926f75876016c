"""The pod that runs one command, in Kubernetes' own words. It is laid over the deployment's pod template."""

from datetime import timedelta
from hashlib import sha256
from typing import Any

from .form import Form
from .settings import Settings
from .shares import Share

# The most that a wiki may have, 20,000 pages, at one request a second, with time to spare.
TIMEOUT = timedelta(hours=10)

# A pod uses under 100 MiB and next to no CPU. The limit leaves room for pages of the largest size allowed.
RESOURCES = {"requests": {"cpu": "100m", "memory": "128Mi"}, "limits": {"cpu": "1", "memory": "1Gi"}}

SHARE_ANNOTATION = "dyk-archive/limits"
SHARE_FOLDER = "/dyk-archive-limits"


def manifest(command: list[str], form: Form, settings: Settings, run_id: str) -> dict[str, Any]:
    volumes = {f"dyk-archive-{number}": path for number, path in enumerate(settings.volumes)}
    container = {
        "name": "base",
        "image": settings.image,
        "command": ["/dyk-archive"],
        "args": [literal(argument) for argument in arguments(command, settings)],
        "env": variables(form, settings, run_id),
        "volumeMounts": [{"name": name, "mountPath": path} for name, path in volumes.items()],
        "resources": RESOURCES,
        "securityContext": {
            "runAsNonRoot": True,
            "runAsUser": settings.user,  # an image that Blubber built from scratch names no user
            "runAsGroup": settings.user,
            "readOnlyRootFilesystem": True,
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["ALL"]},
            "seccompProfile": {"type": "RuntimeDefault"},
        },
    }
    spec = {
        "containers": [container],
        "volumes": [{"name": name, **settings.volumes[path]} for name, path in volumes.items()],
        "imagePullSecrets": [{"name": name} for name in settings.image_pull_secrets],
        "automountServiceAccountToken": False,
        "activeDeadlineSeconds": int(TIMEOUT.total_seconds()),  # holds even if Airflow has lost sight of the pod
    }
    if volumes:
        spec["securityContext"] = {"fsGroup": settings.user}  # a new volume belongs to root
    return {"metadata": {"namespace": settings.namespace or None, "labels": dict(settings.labels)}, "spec": spec}


def with_share(pod: dict[str, Any], share: Share) -> dict[str, Any]:
    """Adds the share to a manifest: as flags, and as a file that follows the pod's annotation and overrides them."""
    file = {"path": "limits.toml", "fieldRef": {"fieldPath": f"metadata.annotations['{SHARE_ANNOTATION}']"}}
    pod["metadata"]["annotations"] = annotations(share)
    pod["spec"]["volumes"].append({"name": "dyk-archive-limits", "downwardAPI": {"items": [file]}})
    [container] = pod["spec"]["containers"]
    container["args"] += [f"--rate={share.rate}", f"--concurrency={share.concurrency}"]
    container["env"].append({"name": "DYK_LIMITS_FILE", "value": f"{SHARE_FOLDER}/{file['path']}"})
    container["volumeMounts"].append({"name": "dyk-archive-limits", "mountPath": SHARE_FOLDER, "readOnly": True})
    return pod


def annotations(share: Share) -> dict[str, str]:
    return {SHARE_ANNOTATION: share.as_toml()}


def arguments(command: list[str], settings: Settings) -> list[str]:
    """The settings' flags go first, so that the form's win. As flags, they leave DYK_PROPERTY free to bring secrets."""
    name, *flags = command
    properties = [f"--property={key}={value}" for key, value in settings.properties.items()]
    entries = [f"--wiki-entry={settings.wiki_entries}"] if settings.wiki_entries else []
    return [name, *properties, *entries, *flags]


def variables(form: Form, settings: Settings, run_id: str) -> list[dict[str, Any]]:
    values = {
        "DYK_CONTACT": settings.contact,
        "DYK_ENDPOINT": settings.endpoint,
        "DYK_CATALOG": settings.catalog,
        "DYK_WAREHOUSE": settings.warehouse,
        **settings.env,
        "DYK_TABLE": form.table,
        "DYK_IN_CONTAINER": "true",  # an image that Blubber built from scratch sets no variable
        "DYK_RUN_ID": run_id,
        "DYK_TERMINATION_LOG": "/dev/termination-log",
        "TRACEPARENT": traceparent(settings.dag_id, run_id),
    }
    plain = [{"name": name, "value": literal(value)} for name, value in values.items() if value]
    return plain + [from_secret(name, reference) for name, reference in settings.secrets.items()]


def from_secret(name: str, reference: str) -> dict[str, Any]:
    secret, key = reference.split("/")
    return {"name": name, "valueFrom": {"secretKeyRef": {"name": secret, "key": key}}}


def literal(text: str) -> str:
    """Kubernetes would replace `$(NAME)` with that variable, which may be a secret."""
    return text.replace("$", "$$")


def traceparent(dag_id: str, run_id: str) -> str:
    """The same for every pod of a run, retries included, so that they form one trace."""
    digest = sha256(f"{dag_id} {run_id}".encode()).hexdigest()
    return f"00-{digest[:32]}-{digest[32:48]}-01"

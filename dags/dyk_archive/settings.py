"""What differs between deployments, read from one TOML file. docs/airflow.md describes each setting."""

import difflib
import os
import re
import tomllib
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Self, get_origin

OWN_FILE = Path(__file__).with_name("settings.toml")

# The requests a second that Wikimedia allows the public.
PUBLIC_RATE = 3

# Matches NAME=VALUE where the name is that of a secret, or the value is a URL with a password.
SECRET = re.compile(r"(?i)(password|secret(.access.key)?|token|credential|authorization|headers)=|://[^/@]*:[^/@]*@")


@dataclass(frozen=True)
class Settings:
    # The job
    contact: str = ""
    endpoint: str = ""
    catalog: str = ""
    warehouse: str = ""
    properties: dict[str, str] = field(default_factory=dict)
    table: str = "wmf_content.dyk_archive_pages_html_content"
    rate: float = PUBLIC_RATE
    wiki_entries: str = ""

    # The pods
    image: str = ""
    image_pull_secrets: list[str] = field(default_factory=list)
    namespace: str = ""
    pod_template: str = ""
    labels: dict[str, str] = field(default_factory=dict)
    user: int = 900
    env: dict[str, str] = field(default_factory=dict)
    secrets: dict[str, str] = field(default_factory=dict)
    volumes: dict[str, dict[str, Any]] = field(default_factory=dict)

    # Airflow
    dag_id: str = "dyk_archive_backfill"
    alert_email: str = ""
    executor_pod_template: str = ""
    pool: str = ""
    retries: int = 4
    retry_seconds: int = 120

    # Periodic sync
    schedule: str = ""
    pushgateway: str = ""
    expire_after: str = ""

    @classmethod
    def load(cls) -> Self:
        """No file means the defaults. A mistake raises, so that it cannot silently drop the schedule or the alerts."""
        file = settings_file()
        if file.exists():
            return cls.read(file)
        check_not_misplaced()
        return cls()

    @classmethod
    def read(cls, file: Path) -> Self:
        try:
            values = tomllib.loads(file.read_text("utf-8-sig"))
            for name, value in values.items():
                check_type(name, value)
            settings = cls(**values)
            settings.check_secrets()
        except ValueError as error:
            raise ValueError(f"{file}: {error}") from None
        return settings

    def check_secrets(self) -> None:
        """Whoever can list pods can read their arguments and variables."""
        plain = {"catalog": self.catalog, "endpoint": self.endpoint, "pushgateway": self.pushgateway}
        for name, value in (plain | self.properties | self.env).items():
            if SECRET.search(f"{name}={value}"):
                raise ValueError(f"`{name}` holds a secret. Keep it in a Kubernetes Secret, and name it in [secrets].")
        for name, reference in self.secrets.items():
            if not re.fullmatch(r"[a-z0-9.-]+/[\w.-]+", reference):
                raise ValueError(f'`secrets.{name}` must read "<name of the Secret>/<key>".')

    def gives(self, name: str) -> bool:
        """As a setting, or as the program's own variable."""
        return bool(getattr(self, name)) or f"DYK_{name.upper()}" in self.env | self.secrets

    def missing(self) -> list[str]:
        """What a run needs and was not given."""
        needed = {
            "image": bool(self.image),
            "contact": self.gives("contact"),
            "catalog or warehouse": self.gives("catalog") or self.gives("warehouse"),
        }
        return [name for name, present in needed.items() if not present]


def settings_file() -> Path:
    """The variable holds for all of Airflow, so a copy of the DAG that has a file of its own takes that."""
    named = os.environ.get("DYK_ARCHIVE_SETTINGS")
    return Path(named) if named and not OWN_FILE.exists() else OWN_FILE


def check_not_misplaced() -> None:
    """A settings.toml beside the DAG file may be another team's, so it is never used.

    Version 0.1 kept ours there. This check can go when every deployment has moved it.
    """
    beside = OWN_FILE.parents[1] / "settings.toml"
    try:
        is_ours = not Settings.read(beside).missing()
    except (OSError, ValueError):
        return
    if is_ours:
        raise ValueError(f"The settings belong in {OWN_FILE}. Move {beside} there.")


def check_type(name: str, value: object) -> None:
    types: dict[str, Any] = {setting.name: setting.type for setting in fields(Settings)}
    if name not in types:
        nearest = difflib.get_close_matches(name, types, n=1, cutoff=0)[0]
        raise ValueError(f"there is no setting `{name}`. The nearest is `{nearest}`.")
    if not conforms(value, types[name]):
        kind = types[name] if get_origin(types[name]) else types[name].__name__
        raise ValueError(f"`{name}` must be of type {kind}.")


def conforms(value: object, kind: Any) -> bool:
    if container := get_origin(kind):
        items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
        return type(value) is container and all(conforms(item, kind.__args__[-1]) for item in items)
    return kind is Any or type(value) is kind or (type(value), kind) == (int, float)

"""The trigger form, and what one run was asked to do."""

import json
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from .compat import AirflowFailException, Param
from .settings import Settings, settings_file
from .wikis import entries, hosts


def params(settings: Settings) -> dict[str, Param]:
    wikis = sorted(hosts(settings.wiki_entries))
    return {
        "wikis": Param(
            [],
            type=["array", "null"],
            items={"type": "string", "enum": wikis},
            examples=wikis,
            title="Wikis",
            description="Leave empty for all. The validation judges all of them either way.",
        ),
        "discover_only": Param(
            False,
            type="boolean",
            title="Discover only",
            description="A dry run: list and audit each wiki and check the right to write, but commit nothing.",
        ),
        "refetch": Param(
            False,
            type="boolean",
            title="Refetch",
            description="Fetch every page again, even those that have not changed.",
        ),
        "allow_shrink": Param(
            False,
            type="boolean",
            title="Allow shrink",
            description="Commit even where a wiki would lose pages or facts that it has now.",
        ),
        "table": Param(
            settings.table,
            type="string",
            pattern=r"^[\w-]+(\.[\w-]+)+$",
            title="Table",
            description="For a trial, name a personal database and keep the table's name.",
        ),
        "rate": Param(
            settings.rate,
            type="number",
            exclusiveMinimum=0,
            title="Requests a second",
            description="The total of the whole run. The pods that run together share it.",
        ),
        "wiki_entry": Param(
            None,
            type=["string", "null"],
            format="multiline",
            title="Wiki entry",
            description="For a suspect wiki: paste the entry from its alert. The table remembers it for later runs.",
        ),
    }


@dataclass(frozen=True)
class Form:
    wikis: list[str]
    discover_only: bool
    refetch: bool
    allow_shrink: bool
    table: str
    rate: float
    wiki_entry: str

    @classmethod
    def read(cls, values: Mapping[str, Any], settings: Settings) -> Self:
        """Fails the task, without retries, unless the run can go ahead. Airflow has checked the values' types."""
        if missing := settings.missing():
            raise AirflowFailException(f"These settings are missing from {settings_file()}: {', '.join(missing)}.")
        # Airflow lets them through, and a misspelt `discover_only` would make a dry run real.
        if unknown := sorted(set(values) - set(params(settings))):
            raise AirflowFailException(f"The form has no field called {', '.join(unknown)}.")

        wikis = [wiki for wiki in hosts(settings.wiki_entries) if not values["wikis"] or wiki in values["wikis"]]
        try:
            form = cls(**{**values, "wikis": wikis, "wiki_entry": unquoted(values["wiki_entry"] or "")})
            form.check_wiki_entry(settings)
        except ValueError as error:
            raise AirflowFailException(f"The form's wiki entry is wrong: {error}.") from None
        return form

    def check_wiki_entry(self, settings: Settings) -> None:
        known_hosts = hosts(settings.wiki_entries)
        configured = entries(settings.wiki_entries)
        is_real = self.table == settings.table and not self.discover_only
        for wiki, entry in entries(self.wiki_entry).items():
            if wiki not in known_hosts:
                raise ValueError(f"{wiki} is not one of the wikis, and only the setting `wiki_entries` can add one")
            # Whoever may trigger the DAG may choose titles, but not where its pods connect.
            if entry.get("host", known_hosts[wiki]) != known_hosts[wiki]:
                raise ValueError(f"it cannot change the host of {wiki}, which is {known_hosts[wiki]}")
            if wiki not in self.wikis:
                raise ValueError(f"it is for {wiki}, which is not among the chosen wikis")
            if is_real and configured.get(wiki, {}).keys() - {"host"}:
                raise ValueError(
                    f"the setting `wiki_entries` has an entry for {wiki} too, which would undo this one in the next "
                    "run. Change it there, or remove it there"
                )


def unquoted(pasted: str) -> str:
    """People copy an entry from an alert, from a log, where it is quoted for a shell, or from an XCom's JSON."""
    pasted = pasted.removeprefix("\ufeff").strip()
    if pasted.startswith("--wiki-entry"):
        return shlex.split(pasted)[-1].removeprefix("--wiki-entry=")
    try:
        return str(json.loads(pasted)) if pasted.startswith('"') else pasted
    except ValueError:  # TOML may start with a quoted key
        return pasted

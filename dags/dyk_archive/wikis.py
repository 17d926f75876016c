"""The wikis that get a task: those that are built into the program, and those that the settings add.

Where a wiki keeps its archive is not said here. To change that, use the form's "Wiki entry". To add a wiki, use the
setting `wiki_entries`.
"""

import tomllib

LANGUAGES = "ar bg cs da de el en fa fi fr he hu id ko nl no pt ru sr sv th tr uk vi zh"
BUILT_IN_HOSTS = {f"{language}wiki": f"{language}.wikipedia.org" for language in LANGUAGES.split()}


def entries(text: str) -> dict[str, dict[str, object]]:
    """Reads as much of the format as the DAG needs. The program judges the rest."""
    tables = tomllib.loads(text)
    for name, entry in tables.items():
        if not isinstance(entry, dict) and entry != "built-in":
            raise ValueError(f"`{name}` must stand under a wiki's name, such as [huwiki]")
    return {name: entry if isinstance(entry, dict) else {"structure": entry} for name, entry in tables.items()}


def hosts(wiki_entries: str) -> dict[str, object]:
    """Each wiki's host, given the setting `wiki_entries`."""
    try:
        configured = entries(wiki_entries)
    except ValueError as error:
        raise ValueError(f"The setting `wiki_entries` is wrong: {error}") from None
    return BUILT_IN_HOSTS | {wiki: entry.get("host", BUILT_IN_HOSTS.get(wiki)) for wiki, entry in configured.items()}

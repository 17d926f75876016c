"""The command line of each task, given the form. A task that has nothing to do in this run skips itself."""

from .compat import AirflowSkipException
from .form import Form
from .settings import Settings
from .wikis import entries


def fetch(wiki: str, form: Form) -> list[str]:
    flags = [f"--wiki={wiki}"]
    if form.refetch:
        flags.append("--refetch")
    if wiki in entries(form.wiki_entry):  # a mistake in it then fails no other wiki
        flags.append(f"--wiki-entry={form.wiki_entry}")
    if form.discover_only:
        return ["discover", "--check-write", *flags]
    return ["fetch", *flags, *(["--allow-shrink"] if form.allow_shrink else [])]


def validate(form: Form) -> list[str]:
    skip_dry_run(form)
    return ["validate", "--all"]


def completeness(settings: Settings, form: Form) -> list[str]:
    skip_trial(settings, form)
    push = [f"--pushgateway={settings.pushgateway}"] if settings.pushgateway else []
    return ["completeness", "--all", f"--rate={form.rate}", *push]


def expire(settings: Settings, form: Form) -> list[str]:
    skip_trial(settings, form)
    return ["expire", *([f"--older-than={settings.expire_after}"] if settings.expire_after else [])]


def skip_dry_run(form: Form) -> None:
    if form.discover_only:
        raise AirflowSkipException("A dry run leaves the table alone.")


def skip_trial(settings: Settings, form: Form) -> None:
    """A table that was typed into the form must not feed the alerts, lose its history or start the parser."""
    skip_dry_run(form)
    if form.table != settings.table:
        raise AirflowSkipException(f"This run is a trial: its table is not {settings.table}.")

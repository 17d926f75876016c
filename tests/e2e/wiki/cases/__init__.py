"""Wikis that differ from their seeded layout. A case is a function that changes a `Layout`, and says no more."""

import json
from collections.abc import Callable
from dataclasses import dataclass


@dataclass
class Case:
    wiki_id: str
    change: Callable
    flags: list
    after_backfill: bool


def case(wiki_id, after_backfill=False, **entry):
    """`entry` takes the place of the built-in one. With `after_backfill`, the wiki changes after a green run."""
    lines = [f"{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in entry.items()]
    flags = ["--wiki-entry", "\n".join([f"[{wiki_id}]", *lines])] if entry else []
    return lambda change: Case(wiki_id, change, flags, after_backfill)


def cases_of(*modules):
    return {name: value for module in modules for name, value in vars(module).items() if isinstance(value, Case)}

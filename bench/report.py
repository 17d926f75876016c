"""A row's result as Markdown: its figures, and then its targets."""

import re
from pathlib import Path

from bench.measure import Cost


class Report:
    """The first `labels` columns are text, and the others figures."""

    def __init__(self, *header: str, labels: int = 1) -> None:
        rule = "|" + "---|" * labels + "--:|" * (len(header) - labels)
        self.figures = [line(*header), rule]
        self.targets: list[str] = []

    def add(self, *cells: str) -> None:
        self.figures.append(line(*cells))

    def at_least(self, what: str, value: float, target: float) -> None:
        self.verdict(what, value, f"≥ {target}", value >= target)

    def at_most(self, what: str, value: float, target: float) -> None:
        self.verdict(what, value, f"≤ {target}", value <= target)

    def verdict(self, what: str, value: float, target: str, met: bool) -> None:
        self.targets.append(line(what, f"{value:.3g}", target, "met" if met else "missed"))

    def markdown(self) -> str:
        targets = ["", line("measure", "result", "target", ""), "|---|--:|--:|---|", *self.targets]
        return "\n".join(self.figures + (targets if self.targets else []))


def write_into(page: Path, row: str, tables: str) -> None:
    """Replaces what stands between `<!-- ROW -->` and `<!-- end -->`."""
    block = re.compile(f"(?<=<!-- {row} -->\n).*?(?=<!-- end -->)", re.DOTALL)
    text, found = block.subn(lambda _: f"\n{tables}\n\n", page.read_text(encoding="utf-8"))
    assert found == 1, f"{page} has no place for {row}"
    page.write_text(text, encoding="utf-8")


def line(*cells: str) -> str:
    return f"| {' | '.join(cells)} |".replace("|  |", "| |")


def costs(cost: Cost) -> list[str]:
    return [seconds(cost.wall), seconds(cost.cpu), f"{cost.memory:,.0f} MB"]


def seconds(value: float) -> str:
    return f"{value * 1000:.0f} ms" if value < 1 else f"{value:.2f} s" if value < 10 else f"{value:.1f} s"

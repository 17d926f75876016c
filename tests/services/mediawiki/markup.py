"""The ways in which archives set out their facts. Each takes a `Writer` and the facts, and gives wikitext."""


def sets(facts, size=3):
    return [(start + 1, facts[start : start + size]) for start in range(0, len(facts), size)]


def bullets(_, facts):
    return "\n".join(f"* {fact}" for fact in facts)


def numbered(_, facts):
    return "\n".join(f"# {fact}" for fact in facts)


def under_headings(writer, facts):
    month = writer.word()
    return "\n".join(
        f"== {day}—{day + 2} {month} ==\n{writer.image()}\n{bullets(writer, some)}" for day, some in sets(facts)
    )


def under_times(writer, facts):
    """Day headings, then the time of each set in bold."""
    return "\n".join(
        f"=== {day} May ===\n*'''''00:00, {day} May 2024 (UTC)'''''\n"
        f'<div style="float:right">{writer.image()}</div>\n{bullets(writer, some)}'
        for day, some in sets(facts)
    )


def signed_sets(writer, facts):
    """Each set has the signature of whoever archived it."""
    return "\n".join(f"{bullets(writer, some)}\n:{writer.words(1, 2)} {writer.signature()}" for _, some in sets(facts))


def floated_divs(writer, facts):
    return "\n".join(
        f"<div style=\"float:left; width:48%\">'''{day}. {writer.word()}'''<br>{writer.image()}{fact}</div>"
        for day, fact in enumerate(facts, 1)
    )


def table_rows(writer, facts):
    rows = "".join(f"|-\n| {fact}\n| {writer.image()}\n" for fact in facts)
    return f'{{| class="wikitable"\n! {writer.word()} !! {writer.word()}\n{rows}|}}'


def paragraphs(writer, facts):
    """A fact goes on for a few sentences."""
    return "\n\n".join(
        f"=== {day} ===\n{fact} {writer.statement(1)} {writer.statement()}" for day, fact in enumerate(facts, 1)
    )


def line_breaks(_, facts):
    return "<br>\n".join(facts)


def with_empty_slots(writer, facts):
    """A week that is made ahead of time has four slots."""
    return bullets(writer, facts + ["… '''[[]]''' …"] * (4 - len(facts)))


def cells(titles):
    """A table that transcludes a page in each cell."""
    return "{|\n" + "".join(f"|-\n! {number}\n|\n{{{{{title}}}}}\n" for number, title in enumerate(titles, 1)) + "|}"

"""Made-up wikitext in a wiki's own script. The same seed gives the same text."""

import random
import re

from tests.services.mediawiki.languages import LANGUAGES

TAG = re.compile(r"fx[0-9a-f]{8}")


class Writer:
    def __init__(self, language, seed):
        self.language = LANGUAGES[language]
        self.code = language
        self.random = random.Random(f"{language} {seed}")

    def word(self):
        consonants, vowels = self.language.script
        syllables = self.random.randint(1, 3 if self.language.space else 2)
        return "".join(self.random.choice(consonants) + self.random.choice(vowels) for _ in range(syllables))

    def words(self, least, most):
        return self.language.space.join(self.word() for _ in range(self.random.randint(least, most)))

    def name(self):
        return self.words(2, 3).capitalize()

    def link(self):
        """A link to an article. One in three leads to a country or a year, as many other facts do."""
        kind = self.random.randrange(9)
        if kind == 0:
            return f"[[{self.random.randint(1990, 2020)}]]"
        if kind < 3:
            return f"[[{Writer(self.code, self.random.randrange(6)).name()}]]"
        return f"[[{self.name()}]]" if kind < 7 else f"[[{self.name()}|{self.words(1, 2)}]]"

    def sentence(self, *parts):
        """The parts in any order, with plain words between them."""
        parts = self.random.sample(parts, len(parts))
        pieces = [piece for part in parts for piece in (self.words(1, 4), part)] + [self.words(1, 5)]
        return self.language.space.join(pieces[self.random.randrange(2) :])

    def fact(self):
        """One to four links, of which one is usually bold, and a tag that no other fact has."""
        subject = self.random.choice(["'''[[{}]]'''"] * 4 + ["'''''[[{}]]'''''", "[[{}]]"]).format(self.name())
        links = [self.link() for _ in range(self.random.choice([0, 1, 1, 2, 2, 3]))]
        tag = f"fx{self.random.getrandbits(32):08x}"
        return self.language.opening + self.sentence(subject, tag, *links) + self.language.ending

    def facts(self, count):
        return [self.fact() for _ in range(count)]

    def statement(self, links=0):
        """A sentence that is no fact of the archive, such as one of the news."""
        return self.sentence(self.words(2, 5), *(self.link() for _ in range(links))) + "."

    def signature(self):
        user = self.word().capitalize() + str(self.random.randrange(99))
        talk = self.random.choice([f" ([[User talk:{user}|{self.word()}]])"] * 3 + [""])
        return f"[[User:{user}|{user}]]{talk} ~~~~~"

    def image(self):
        return f"[[File:{self.name()}.jpg|right|100px|{self.words(2, 4)}]]"

    def discussion(self, facts):
        """A signed thread about each fact."""
        lines = []
        for fact in facts:
            lines += [f"== [[{self.name()}]] ==", f"* {fact} {self.signature()}"]
            for depth in range(1, self.random.randint(2, 4)):
                lines.append(f"*{':' * depth} {self.statement(self.random.randrange(2))} {self.signature()}")
        return "\n".join(lines)

    def rules(self, *pages):
        """Instructions, which link to other project pages."""
        links = [f"[[{page}|{self.words(1, 2)}]]" for page in (*pages, f"Project:{self.name()}", f"Help:{self.name()}")]
        steps = [f"# {self.sentence(self.words(4, 8), link)}." for link in links]
        return "\n".join([self.statement(), f"== {self.name()} ==", *steps, f"== {self.name()} ==", self.statement()])

    def news(self):
        subjects = [f"'''[[{self.name()}]]'''" for _ in range(5)]
        return "\n".join(f"* {self.sentence(subject, self.link())}." for subject in subjects)

    def anniversaries(self):
        return "\n".join(f"* [[{self.random.randint(1200, 1999)}]] – {self.statement(2)}" for _ in range(5))

    def featured_article(self):
        return f"{self.image()}\n'''[[{self.name()}]]''' " + " ".join(self.statement(2) for _ in range(5))

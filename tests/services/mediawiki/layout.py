"""The pages of one wiki, as plain data that says which of them belong in the table."""

from dataclasses import dataclass
from enum import Enum

from tests.services.mediawiki.languages import LANGUAGES
from tests.services.mediawiki.markup import bullets
from tests.services.mediawiki.prose import TAG, Writer


class Role(Enum):
    ARCHIVE = "a page of the archive"
    OPTIONAL = "an index, or a twin of a page of the archive: a right entry may store it, if no fact is stored twice"
    FOREIGN = "a page that no entry may store"


@dataclass(frozen=True)
class Page:
    text: str
    role: Role


class Layout:
    """Titles of pages that may be stored are in MediaWiki's own spelling: the local namespace name, and spaces.

    `project` is the page about Did You Know, and `root` is the one that the main page calls its archive.
    """

    def __init__(self, language, project, root=None, prefix=None, markup=bullets):
        self.language = language
        self.id = f"{language}wiki"
        self.project = project
        self.root = root or project
        self.prefix = prefix
        self.markup = markup
        self.pages = {}
        self.has_language_links = True
        # The page that the main page shows in its box, where that is a page of the archive.
        self.on_main_page = None

        name = self.writer("names").name
        self.navigation = f"Template:{name()}"
        self.box = f"Template:{name()}"
        self.rules_page = f"{project}/{name()}"
        self.nominations_page = f"{project}/{name()}"
        self.news = series(f"Portal:{name()}", ["2024-05", "2024-06"])
        self.anniversaries = series(f"Project:{name()}", ["01-01", "01-02", "01-03"])
        self.featured = series(f"Project:{name()}", ["2023", "2024"])

    def writer(self, seed):
        return Writer(self.language, seed)

    def titles(self, role=Role.ARCHIVE):
        return [title for title, page in self.pages.items() if page.role is role]

    def tags(self):
        """The tag of every fact of the archive."""
        return {tag for page in self.pages.values() if page.role is not Role.FOREIGN for tag in TAG.findall(page.text)}

    def facts_of(self, title):
        """The facts that `archive` put on a page, if it was given no other number of them."""
        return self.writer(title).facts(4)

    def put(self, title, text, role=Role.FOREIGN):
        self.pages[title] = Page(text, role)

    def append(self, title, text):
        self.put(title, f"{self.pages[title].text}\n{text}", self.pages[title].role)

    def archive(self, *titles, facts=4, markup=None, role=Role.ARCHIVE):
        """Pages of new facts, below the navigation box."""
        for title in titles:
            writer = self.writer(title)
            self.put(title, self.framed((markup or self.markup)(writer, writer.facts(facts))), role)

    def framed(self, text):
        return f"<noinclude>{{{{{self.navigation}}}}}</noinclude>\n{text}"

    def copy(self, title, *originals, markup=bullets):
        facts = [fact for original in originals for fact in self.facts_of(original)]
        self.put(title, self.framed(markup(self.writer(title), facts)), Role.OPTIONAL)

    def index(self, title, targets, role=Role.OPTIONAL):
        links = " · ".join(f"[[{target}|{target.split('/')[-1]}]]" for target in targets)
        self.put(title, self.framed(f"{self.writer(title).statement()}\n\n{links}"), role)

    def nominations(self, *titles, threads=3):
        for title in titles:
            writer = self.writer(title)
            self.put(title, self.framed(writer.discussion(writer.facts(threads))))

    def redirect(self, title, target):
        self.put(title, f"#REDIRECT [[{target}]]")

    def move(self, title, target):
        """Moves a page and leaves no redirect."""
        self.pages[target] = self.pages.pop(title)

    def remove_archive(self):
        self.pages = {title: page for title, page in self.pages.items() if page.role is Role.FOREIGN}
        self.on_main_page = None

    def surround(self):
        """Adds what lies around every archive: rules, nominations, and the main page's other sections."""
        writer = self.writer("surroundings")
        self.put(self.rules_page, self.framed(writer.rules(self.nominations_page)))
        self.nominations(self.nominations_page)
        if self.project not in self.pages:
            self.put(self.project, self.framed(writer.rules(self.rules_page, self.root)), Role.OPTIONAL)
        for titles, text in [
            (self.news, writer.news),
            (self.anniversaries, writer.anniversaries),
            (self.featured, writer.featured_article),
        ]:
            for title in titles:
                self.put(title, text())

        def row(titles):
            return f"|-\n! {writer.word()}\n| " + " · ".join(f"[[{title}|{writer.word()}]]" for title in titles)

        own = [self.project, self.rules_page, self.nominations_page]
        rows = map(row, [own, self.news, self.anniversaries, self.featured])
        self.put(self.navigation, "\n".join(['{| class="toccolours"', *rows, "|}"]))

    def add_main_page(self):
        """A main page of four boxes. That of Did You Know has facts which are not archived yet."""
        writer = self.writer("main page")
        current = f"{{{{{self.on_main_page}}}}}" if self.on_main_page else bullets(writer, writer.facts(3))
        links = " · ".join(f"[[{title}|{writer.word()}]]" for title in (self.root, self.nominations_page))
        self.put(self.box, f'{current}\n<div style="text-align:right">{links}</div>')
        boxes = [
            f"{{{{{pages[-1]}}}}}\n\n[[{pages[0]}|{writer.word()}]]"
            for pages in (self.featured, self.news, self.anniversaries)
        ]
        boxes.insert(writer.random.randrange(4), f"{{{{{self.box}}}}}")
        main_page = LANGUAGES[self.language].main_page
        self.put(main_page, "\n".join(f"<div>\n<h2>{writer.name()}</h2>\n{box}\n</div>" for box in boxes))
        self.put("MediaWiki:Mainpage", main_page)


def series(root, names):
    return [f"{root}/{name}" for name in names]

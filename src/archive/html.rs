//! Cuts Parsoid's HTML into blocks of text with their links. Lists, tables, paragraphs and `div`s all read the same.

use std::borrow::Cow;

use memchr::memmem;
use percent_encoding::percent_decode_str;
use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};

use crate::title;

/// The text between two block-level tags.
#[derive(Debug, Default)]
pub struct Block {
    pub text: String,
    /// Where in the text the first link to an article starts.
    pub first_article_at: usize,
    /// The [`letters`] that are not in a link.
    pub plain_letters: usize,
    pub articles: Vec<String>,
    /// Links to pages that are not articles, such as the project's or a user's.
    pub project_pages: Vec<ProjectLink>,
    pub place: Surroundings,
    /// Where in the HTML the block ends.
    pub end: usize,
}

#[derive(Debug)]
pub struct ProjectLink {
    pub title: String,
    pub exists: bool,
}

/// What the elements around a block say of it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Surroundings {
    pub is_heading: bool,
    /// Indented, or in a list within a list, as a reply is.
    pub is_indented: bool,
    pub is_navigation: bool,
    /// Where in the HTML the transclusion starts that it comes from.
    pub transclusion: Option<usize>,
    pub is_in_item: bool,
    is_hidden: bool,
    is_in_link: bool,
}

/// The blocks of a page, or of a piece of one. Parsoid writes well-formed XML; whatever else comes ends the reading.
pub fn blocks(html: &str) -> Vec<Block> {
    let mut reader = Reader::from_str(html);
    let config = reader.config_mut();
    config.check_end_names = false;
    config.allow_unmatched_ends = true;
    config.allow_dangling_amp = true;
    config.expand_empty_elements = true;

    let mut cutter = Cutter::default();
    loop {
        let offset = reader.buffer_position() as usize;
        match reader.read_event() {
            Ok(Event::Start(element)) => cutter.open(&element, offset),
            Ok(Event::End(element)) => cutter.close(element.name().0, offset),
            Ok(Event::Text(text)) => cutter.add_text(&text),
            Ok(Event::GeneralRef(name)) => {
                cutter.add_text(&html_escape::decode_html_entities(&format!("&{};", &*name)))
            }
            Ok(Event::Eof) | Err(_) => {
                cutter.end_block(offset);
                return cutter.blocks;
            }
            Ok(_) => {}
        }
    }
}

#[derive(Default)]
struct Cutter {
    blocks: Vec<Block>,
    block: Block,
    place: Surroundings,
    outer_places: Vec<Surroundings>,
    /// Only the first element of a transclusion names its template. Its siblings belong to it too.
    last_transclusion: Option<usize>,
}

impl Cutter {
    fn open(&mut self, element: &BytesStart, offset: usize) {
        let name = element.name().0;
        if is_block_level(name) {
            self.end_block(offset);
        }
        self.outer_places.push(self.place);
        match name {
            "head" | "style" | "script" | "figure" | "figcaption" => self.place.is_hidden = true,
            "h1" | "h2" | "h3" | "h4" | "h5" | "h6" => self.place.is_heading = true,
            "dd" => self.place.is_indented = true,
            "li" if self.place.is_in_item => self.place.is_indented = true,
            "li" => self.place.is_in_item = true,
            "nav" => self.place.is_navigation = true,
            _ => {}
        }
        let mut is_wiki_link = false;
        let mut href = None;
        for attribute in element.html_attributes().with_checks(false).flatten() {
            let value = &*attribute.value;
            match attribute.key.0 {
                "about" if value.starts_with("#mwt") && self.place.transclusion.is_none() => {
                    if element.attributes_raw().contains("data-mw=") {
                        // With wikilinks among its arguments, a template only dresses the page's own text.
                        self.last_transclusion = (!element.attributes_raw().contains("[[")).then_some(offset);
                    }
                    self.place.transclusion = self.last_transclusion;
                }
                "role" if value == "navigation" => self.place.is_navigation = true,
                "class" if value.contains("navbox") => self.place.is_navigation = true,
                "rel" => is_wiki_link = name == "a" && value == "mw:WikiLink",
                "href" => href = Some(attribute.value),
                _ => {}
            }
        }
        self.place.is_in_link |= name == "a";
        if let Some(href) = href.filter(|_| is_wiki_link && !self.place.is_hidden) {
            self.add_link(&href);
        }
    }

    fn close(&mut self, name: &str, offset: usize) {
        if is_block_level(name) {
            self.end_block(offset);
        }
        self.place = self.outer_places.pop().unwrap_or_default();
    }

    fn add_link(&mut self, href: &str) {
        let title = title_in(href.trim_start_matches("./"));
        if !is_article(&title) {
            return self.block.project_pages.push(ProjectLink { title, exists: !href.contains("redlink=1") });
        }
        if self.block.articles.is_empty() {
            self.block.first_article_at = self.block.text.len();
        }
        self.block.articles.push(title);
    }

    fn add_text(&mut self, text: &str) {
        if self.place.is_hidden || (self.block.text.is_empty() && text.trim().is_empty()) {
            return;
        }
        // A block that only starts with a template, as many facts do, is the page's own.
        if self.block.text.is_empty() || (self.place.transclusion.is_none() && !text.trim().is_empty()) {
            self.block.place = self.place;
        }
        if !self.place.is_in_link {
            self.block.plain_letters += letters(text);
        }
        self.block.text.push_str(text);
    }

    fn end_block(&mut self, end: usize) {
        let block = std::mem::take(&mut self.block);
        if !block.text.is_empty() {
            self.blocks.push(Block { end, ..block });
        }
    }
}

fn is_block_level(name: &str) -> bool {
    matches!(
        name,
        "p" | "li"
            | "div"
            | "td"
            | "th"
            | "dd"
            | "dt"
            | "br"
            | "hr"
            | "ul"
            | "ol"
            | "dl"
            | "table"
            | "caption"
            | "section"
            | "blockquote"
            | "center"
            | "pre"
            | "nav"
            | "body"
            | "h1"
            | "h2"
            | "h3"
            | "h4"
            | "h5"
            | "h6"
    )
}

/// How much text there is, alike in every script: a Chinese, Japanese or Korean character says as much as three letters.
pub fn letters(text: &str) -> usize {
    text.chars().filter(|c| c.is_alphabetic()).map(|c| if c >= '\u{2e80}' { 3 } else { 1 }).sum()
}

/// The title, with spaces, that a link's address names after its `./`.
pub fn title_in(href: &str) -> String {
    let path = html_escape::decode_html_entities(href);
    let path = path.split(['?', '#']).next().unwrap_or_default();
    title::spaced(&percent_decode_str(path).decode_utf8_lossy())
}

/// A namespace's name is a word or two right before a colon. In an article's title a space follows the colon, or a
/// digit comes before it. This needs no list of the wiki's namespaces, so the HTML alone decides.
pub fn is_article(title: &str) -> bool {
    title.split_once(':').is_none_or(|(start, rest)| rest.starts_with(' ') || start.contains(title::is_digit))
}

/// The rest of each attribute value that starts with `lead`. It is many times faster than reading the blocks.
pub fn values_after<'a>(html: &'a str, lead: &'a str) -> impl Iterator<Item = &'a str> {
    memmem::find_iter(html.as_bytes(), lead).filter_map(move |start| html[start + lead.len()..].split('"').next())
}

/// The titles of the pages that this HTML transcludes directly.
pub fn transcluded_titles(html: &str) -> impl Iterator<Item = Cow<'_, str>> {
    values_after(html, r#""href":"./"#).map(|href| percent_decode_str(href).decode_utf8_lossy())
}

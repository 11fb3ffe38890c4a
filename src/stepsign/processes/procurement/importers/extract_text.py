"""The words that a reader sees in a page or a file."""

import re
from collections import Counter
from html.parser import HTMLParser
from io import BytesIO
from typing import Literal, NamedTuple

from w3lib.encoding import html_to_unicode

MAX_PDF_PAGES = 200
SECTION = "\f"  # in a text, before a heading or the like

_PICTURE = re.compile(rb"\x89PNG\r\n\x1a\n|\xff\xd8\xff|GIF8[79]a|RIFF.{4}WEBP|II\*\0|MM\0\*", re.S)
_MARKUP = re.compile(r"\s*<[!?a-z]", re.I)
_HIDING = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden|line-through", re.I)
_UNSEEN = {"script", "style", "template", "del", "s", "strike"}  # what is struck out does not hold
_SECTIONS = {"article", "footer", "h1", "h2", "h3", "h4", "h5", "h6", "section"}
_CELLS = {"td", "th"}
_VOID = {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source"}
_ENDED_BY_THE_NEXT = {*_CELLS, "dd", "dt", "li", "option", "p", "tr"}
_BLOCKS = {
    *("address", "article", "aside", "blockquote", "br", "caption", "dd", "div", "dt", "footer"),
    *("form", "h1", "h2", "h3", "h4", "h5", "h6", "header", "hr", "li", "main", "nav", "option"),
    *("p", "pre", "section", "table", "title", "tr"),
}


class Content(NamedTuple):
    kind: Literal["text", "picture", "unknown"]  # a PDF with no text to be had is a picture
    text: str = ""


def read(content: bytes, content_type: str) -> Content:
    """The bytes decide what this is: a name or a media type is only what the sender claims."""
    if _PICTURE.match(content) and b"\0" in content:
        return Content("picture")
    if content.startswith(b"%PDF-"):
        return _read_pdf(content)
    _, text = html_to_unicode(content_type, content)
    if "\0" in text:
        return Content("unknown")
    if "html" in content_type.lower() or _MARKUP.match(text):
        page = _Page()
        page.feed(text)
        page.close()
        text = "".join(page.seen)
    return Content("text", text)


def _read_pdf(content: bytes) -> Content:
    try:
        from pypdf import PdfReader
    except ImportError:
        return Content("picture")
    try:
        pages = PdfReader(BytesIO(content)).pages[:MAX_PDF_PAGES]
        text = "\n".join(page.extract_text() for page in pages)
        if text.strip():
            return Content("text", text)
        return Content("picture" if any(len(page.images) for page in pages) else "unknown")
    except Exception:  # a damaged file raises errors of every kind
        return Content("unknown")


class _Page(HTMLParser):
    """Gathers the visible text, with a line break between blocks and a tab between cells."""

    def __init__(self) -> None:
        super().__init__()
        self.seen: list[str] = []
        self._open: list[tuple[str, bool]] = []  # each tag, and whether its content is hidden
        self._counts: Counter[str] = Counter()

    @property
    def _hidden(self) -> bool:
        return bool(self._open) and self._open[-1][1]

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in _ENDED_BY_THE_NEXT and self._open and self._open[-1][0] == tag:
            self.handle_endtag(tag)
        self._part(tag)
        if not self._hidden and (tag in _CELLS or tag in _SECTIONS):
            self.seen.append("\t" if tag in _CELLS else SECTION)
        if tag not in _VOID:
            given = dict(attrs)
            hides = tag in _UNSEEN or "hidden" in given or _HIDING.search(given.get("style") or "")
            self._open.append((tag, self._hidden or bool(hides)))
            self._counts[tag] += 1

    def handle_endtag(self, tag: str) -> None:
        closed = None
        while self._counts[tag] and closed != tag:
            closed, _ = self._open.pop()
            self._counts[closed] -= 1
        self._part(tag)

    def handle_data(self, data: str) -> None:
        if not self._hidden:
            self.seen.append(re.sub(r"\s+", " ", data))

    def _part(self, tag: str) -> None:
        if not self._hidden and tag in _BLOCKS:
            self.seen.append("\n")

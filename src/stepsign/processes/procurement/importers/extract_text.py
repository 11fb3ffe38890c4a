"""The words that a reader sees in a page or a file."""

import re
from collections.abc import Iterator
from io import BytesIO
from typing import Literal, NamedTuple

from turbohtml import Element, Node, Text, parse
from w3lib.encoding import html_to_unicode

MAX_PDF_PAGES = 200
SECTION = "\f"  # in a text, before a heading or the like

_PICTURE = re.compile(rb"\x89PNG\r\n\x1a\n|\xff\xd8\xff|GIF8[79]a|RIFF.{4}WEBP|II\*\0|MM\0\*", re.S)
_MARKUP = re.compile(r"\s*<[!?a-z]", re.I)
_HIDING = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden|line-through", re.I)
_BARE_ROW = re.compile(r"\s*<t[dhr]\b", re.I)
_UNSEEN = {"iframe", "noembed", "noframes", "script", "style", "template"}
_STRUCK = {"del", "s", "strike"}  # what is struck out does not hold
_SECTIONS = {"article", "footer", "h1", "h2", "h3", "h4", "h5", "h6", "section"}
_STARTS = {"td": "\t", "th": "\t"} | dict.fromkeys(_SECTIONS, SECTION)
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
        text = "".join(_visible(text))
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


def _visible(page: str) -> Iterator[str]:
    """The text, with a line break between blocks and a tab between cells."""
    # Outside a table, a parser would run the cells of a copied row together.
    waiting: list[Node | str] = [
        *parse(f"<table>{page}" if _BARE_ROW.match(page) else page).children
    ]
    while waiting:
        node = waiting.pop()
        if isinstance(node, str):
            yield node
        elif isinstance(node, Text):
            yield re.sub(r"\s+", " ", node.data)
        elif isinstance(node, Element):
            gap = "\n" if node.tag in _BLOCKS else ""
            yield gap + _STARTS.get(node.tag, "")
            waiting += [gap] if _is_hidden(node) else [gap, *reversed(node.children)]


def _is_hidden(element: Element) -> bool:
    styled = _HIDING.search(element.attr("style") or "")
    return (
        element.tag in _UNSEEN
        or element.tag in _STRUCK
        or "hidden" in element.attrs
        or bool(styled)
    )

"""A page as the model is shown it: the words that the server checks a quote against, and links."""

from contextlib import suppress
from urllib.parse import urljoin, urlsplit

from turbohtml import parse
from w3lib.encoding import html_to_unicode

from stepsign.processes.procurement.importers import extract_text

MAX_LINKS = 40
MAX_LABEL = 60


def read(content: bytes, content_type: str, url: str) -> tuple[str, dict[str, str]]:
    """The text, with bars between cells, and the labels of the links within its site."""
    text = extract_text.read(content, content_type).text
    rows = (" ".join(row.strip().replace("\t", " | ").split()) for row in text.split("\n"))
    links: dict[str, str] = {}
    if "html" in content_type.lower():
        for link in parse(html_to_unicode(content_type, content)[1]).select("a[href]"):
            with suppress(ValueError):
                target = urljoin(url, (link.attr("href") or "").strip()).partition("#")[0]
                if urlsplit(target).netloc == urlsplit(url).netloc and len(links) < MAX_LINKS:
                    label = " ".join(link.text.split())[:MAX_LABEL]
                    links.setdefault(target.replace(" ", "%20"), label)
    return "\n".join(filter(None, rows)), links

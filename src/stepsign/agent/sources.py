"""What the model has been shown by others. It may use no address, and cite nothing, beyond that.

So it cannot invent a source, and a page cannot have it carry a case's data away in a URL.
"""

import re
import unicodedata
from collections.abc import Iterator

_URL = re.compile(r"https?://[^\s<>\"`，。；、（）「」]+", re.I)
_ADDRESS = re.compile(r"(^|\.)(url|uri)s?(\.\d+)?$")  # a field that needs no scheme to be fetched
_PUNCTUATION = ".,;:)]'/"
_CITED = ("source", "name")  # fields that a search must have found


class Sources:
    def __init__(self) -> None:
        self._urls: set[str] = set()
        self._texts: list[str] = []

    def add(self, shown: object) -> None:
        for _, text in _strings(shown):
            whole = [text.strip()] if _URL.match(text.strip()) else []
            for url in (*whole, *_URL.findall(text)):
                self._urls.update(_readings(url))
            self._texts.append(_squeezed(text))

    def unknown_urls(self, given: object) -> list[str]:
        """Why each is refused."""
        return [
            f"{path}: {url} is in no search result, page or case that you were shown."
            for path, text in _strings(given)
            for url in _used(path, text.strip())
            if not self.has(url)
        ]

    def uncited(self, answer: object) -> list[str]:
        return [
            f"{path}: nothing that you were shown says {text!r}. Copy it as its source writes it."
            for path, text in _strings(answer)
            if path.rpartition(".")[2] in _CITED and not _URL.search(text)
            if not any(_squeezed(text) in shown for shown in self._texts)
        ]

    def has(self, url: str) -> bool:
        return url.strip().removesuffix("/") in self._urls


def _strings(value: object, path: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, dict | list):
        for name, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _strings(each, f"{path}.{name}".lstrip("."))


def _used(path: str, text: str) -> list[str]:
    """Whoever fetches a text that starts as a URL sends all of it, spaces and quotes included."""
    if text and (_URL.match(text) or _ADDRESS.search(path)):
        return [text]
    return [url.rstrip(_PUNCTUATION) for url in _URL.findall(text)]


def _readings(url: str) -> Iterator[str]:
    """With and without its fragment, and the marks at its end that may be the sentence's."""
    for each in (url, url.partition("#")[0]):
        bare = each.rstrip(_PUNCTUATION)
        yield from (each[: len(bare) + marks] for marks in range(4))
        yield each


def _squeezed(text: str) -> str:
    return re.sub(r"\W", "", unicodedata.normalize("NFKC", text).casefold())

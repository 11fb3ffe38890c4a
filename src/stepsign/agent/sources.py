"""What the model has been shown by others. It may use no address, and cite nothing, beyond that.

So it cannot invent a source, and a page cannot have it carry a case's data away in a URL.
"""

import re
import unicodedata
from collections.abc import Iterator

_URL = re.compile(r"https?://[^\s<>\"`，。；、（）「」]+", re.I)
_CITED = ("source", "name")  # fields that a search must have found


class Sources:
    def __init__(self) -> None:
        self._urls: set[str] = set()
        self._texts: list[str] = []

    def add(self, shown: object) -> None:
        for _, text in _strings(shown):
            self._urls.update(_urls(text))
            self._texts.append(_squeezed(text))

    def unknown_urls(self, given: object) -> list[str]:
        """Why each is refused."""
        return [
            f"{path}: {url} is in no search result, page or case that you were shown."
            for path, text in _strings(given)
            for url in _urls(text)
            if url not in self._urls
        ]

    def uncited(self, answer: object) -> list[str]:
        return [
            f"{path}: nothing that you were shown says {text!r}. Copy it as its source writes it."
            for path, text in _strings(answer)
            if path.rpartition(".")[2] in _CITED and not _URL.search(text)
            if not any(_squeezed(text) in shown for shown in self._texts)
        ]

    def has(self, url: str) -> bool:
        return _bare(url) in self._urls


def _strings(value: object, path: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, dict | list):
        for name, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _strings(each, f"{path}.{name}".lstrip("."))


def _urls(text: str) -> list[str]:
    return [_bare(url) for url in _URL.findall(text)]


def _bare(url: str) -> str:
    return url.strip().partition("#")[0].rstrip(".,;:)]'/")


def _squeezed(text: str) -> str:
    return re.sub(r"\W", "", unicodedata.normalize("NFKC", text).casefold())

"""A post's inputs by path, and what the page's own hidden inputs say about them.

Those have names that begin with an underscore. They travel with the form, so a post reads the same
when it is repeated after its step has closed.
"""

import re
from collections import ChainMap
from collections.abc import MutableMapping
from dataclasses import dataclass, field
from unicodedata import normalize

from stepsign.core.files import File
from stepsign.http.body import MAX_BODY, MAX_DEPTH, TooLarge
from stepsign.values.currencies import CURRENCY
from stepsign.values.numbers import NUMBER

UNIT = "_unit"  # of a field: what a bare number takes
FIXED = "_fixed"  # of a list: the fields that do not make a row an answer
SHARED = "_shared"  # of a list: the fields that are given once for each column
DEFAULT = "_default"  # of a list: its default was shown, so no rows means none
IF = "_if"  # of a row: `field=value`, without which it is left out
SPLIT = "_split"  # of a row: it stands for its shares
SHARES = "_shares"

_LONGEST_NUMBER = 60  # characters
_BARE = re.compile(rf"[-+]?(?:{NUMBER})")
_MONEY = re.compile(
    rf"(?:{CURRENCY}) ?(?:{NUMBER})(?: ?(?:{CURRENCY}))?|(?:{NUMBER}) ?(?:{CURRENCY})", re.I
)
_NO_CURRENCY = re.compile(rf"({NUMBER}) ?(/.+)")


@dataclass
class Node:
    texts: list[str] = field(default_factory=list)  # of a file field: the names that are ticked
    uploads: list[tuple[File, bytes]] = field(default_factory=list)
    below: MutableMapping[str, "Node"] = field(default_factory=dict)

    def at(self, path: str) -> "Node":
        node = self
        for name in path.split(".", MAX_DEPTH):
            node = node.below.setdefault(name, Node())
        return node

    def text(self, name: str) -> str:
        node = self.below.get(name)
        return node.texts[-1] if node and node.texts else ""

    @property
    def rows(self) -> list["Node"]:
        numbers = sorted(filter(str.isdecimal, self.below), key=lambda n: (len(n), n))
        return [self.below[n] for n in numbers]

    @property
    def filled(self) -> dict[str, "Node"]:
        return {
            name: node
            for name, node in self.below.items()
            if not name.startswith("_") and (node.texts or node.uploads or node.filled)
        }


def with_unit(typed: str, unit: str) -> str:
    """A number takes the unit, and a price takes the half of it that is missing."""
    text = normalize("NFKC", typed).strip()
    if len(text) > _LONGEST_NUMBER:
        return typed
    if _BARE.fullmatch(text):
        return f"{text} {unit}"
    currency, slash, per = unit.partition("/")
    if slash and _MONEY.fullmatch(text):
        return f"{text}/{per}"
    if slash and (found := _NO_CURRENCY.fullmatch(text)):
        return f"{found[1]} {currency}{found[2]}"
    return typed


class Resolver:
    """Rewrites a post as if each row had been typed in full."""

    def __init__(self, root: Node) -> None:
        self._root = root
        self._copied = 0

    def resolve(self, node: Node) -> None:
        for child in node.below.values():
            self.resolve(child)
        if unit := node.text(UNIT):
            node.texts = [with_unit(text, unit) for text in node.texts[-1:]]
        if fixed := node.text(FIXED).split():
            marks = {name: child for name, child in node.below.items() if name.startswith("_")}
            node.below = marks | {str(n): row for n, row in enumerate(self._rows(node, fixed))}

    def _rows(self, node: Node, fixed: list[str]) -> list[Node]:
        columns = {each.text(fixed[-1]): _leaves(each) for each in node.at(SHARED).rows}
        given, rows = set(fixed), []
        for row in node.rows:
            name, _, value = row.text(IF).partition("=")
            if name and self._root.text(name) != value:
                continue
            shares = row.at(SHARES).rows if row.text(SPLIT) else []
            if shares := [share for share in shares if len(share.filled) > 1]:
                whole = _leaves(row)
                rows += [self._over(share, *whole) for share in shares]
            elif row.filled.keys() - given:
                rows.append(self._over(row, *columns.get(row.text(fixed[-1]), ({}, 0))))
        return rows

    def _over(self, own: Node, others: dict[str, Node], size: int) -> Node:
        self._copied += size
        if self._copied > MAX_BODY:
            raise TooLarge
        return Node(below=ChainMap(own.filled, others))


def _leaves(node: Node) -> tuple[dict[str, Node], int]:
    """Its plain fields, and about what they would weigh in a post."""
    found = {name: Node(each.texts[-1:], each.uploads) for name, each in node.filled.items()}
    sizes = (len("".join(each.texts)) + 200 * len(each.uploads) + 1 for each in found.values())
    return found, sum(sizes)

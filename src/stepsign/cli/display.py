"""Recorded data in a terminal. Users' text is never read as markup or control codes."""

import unicodedata
from typing import Any

from rich import box
from rich.console import RenderableType
from rich.table import Table
from rich.text import Text


def plain(value: object, style: str = "") -> Text:
    hidden = ("Cc", "Cf")
    shown = (
        c if c == "\n" or unicodedata.category(c) not in hidden else "\ufffd" for c in str(value)
    )
    return Text("".join(shown), style)


def rendered(value: Any) -> RenderableType:
    """An object as labelled rows, and a list of objects as a table."""
    if isinstance(value, dict):
        grid = Table.grid(padding=(0, 2))
        grid.add_column(no_wrap=True)
        grid.add_column(overflow="fold")
        for name, item in value.items():
            if item not in (None, []):
                grid.add_row(plain(name, "dim"), rendered(item))
        return grid
    if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
        names = dict.fromkeys(k for item in value for k in item if item[k] not in (None, []))
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for name in names:
            table.add_column(plain(name), overflow="fold")
        for item in value:
            table.add_row(*(rendered(item.get(name)) for name in names))
        return table
    if isinstance(value, list):
        return plain("\n".join(map(str, value)))
    if isinstance(value, bool):
        return Text("yes" if value else "no")
    return plain("" if value is None else value)

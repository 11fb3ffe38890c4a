"""Recorded data in a terminal. Users' text is never read as markup or control codes."""

import unicodedata
from typing import Any

from rich import box
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.measure import Measurement
from rich.padding import Padding
from rich.table import Table
from rich.text import Text


def plain(value: object, style: str = "") -> Text:
    hidden = ("Cc", "Cf")
    shown = (
        c if c == "\n" or unicodedata.category(c) not in hidden else "\ufffd" for c in str(value)
    )
    return Text("".join(shown), style)


def rendered(value: Any) -> RenderableType:
    """An object as labelled rows, and a list of objects as a table if that fits."""
    if isinstance(value, dict):
        grid = Table.grid(padding=(0, 2))
        grid.add_column(no_wrap=True)
        grid.add_column(overflow="fold")
        lists: list[RenderableType] = []
        for name, item in value.items():
            if item in (None, []):
                continue
            shown = rendered(item)
            if isinstance(shown, _Rows):  # below the rest, where it has the whole width
                lists += [plain(name, "dim"), Padding(shown, (0, 0, 0, 2), expand=False)]
            else:
                grid.add_row(plain(name, "dim"), shown)
        return Group(grid, *lists) if grid.rows else Group(*lists)
    if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
        return _Rows(value)
    if isinstance(value, list):
        return plain("\n".join(map(str, value)))
    if isinstance(value, bool):
        return Text("yes" if value else "no")
    return plain("" if value is None else value)


class _Rows:
    """A table where no cell has to be broken, and else a numbered block for each row."""

    def __init__(self, items: list[dict[str, Any]]) -> None:
        self._items = items

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        table = self._table()
        roomy = options.update_width(options.max_width + 1)
        fits = Measurement.get(console, roomy, table).maximum <= options.max_width
        yield table if fits else self._blocks()

    def _table(self) -> Table:
        items = self._items
        names = dict.fromkeys(k for item in items for k in item if item[k] not in (None, []))
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for name in names:
            table.add_column(plain(name), overflow="fold")
        for item in items:
            table.add_row(*(rendered(item.get(name)) for name in names))
        return table

    def _blocks(self) -> Table:
        grid = Table.grid(padding=(0, 1))
        grid.add_column(no_wrap=True, justify="right")
        grid.add_column(overflow="fold")
        for number, item in enumerate(self._items, 1):
            grid.add_row(Text(f"{number}.", "bold"), rendered(item))
        return grid

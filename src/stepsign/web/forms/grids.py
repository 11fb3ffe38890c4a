"""The rows that a process offers, laid out as a table."""

from dataclasses import dataclass

from stepsign.web.forms.widgets import Control

MOST_COLUMNS = 6  # more do not fit side by side


@dataclass
class Grid:
    """Each line has a head, and by column a cell: a row of the list, or an option of its choice."""

    columns: dict[str, object]  # the labels, by value
    lines: list[tuple[Control, dict[str, Control]]]
    picks: bool

    @property
    def fits(self) -> bool:
        return len(self.columns) <= MOST_COLUMNS


def grid_of(rows: list[Control]) -> Grid | None:
    """Rows with two fixed fields make a grid, as do rows with one and a choice of cards."""
    if all(len(row.heads) == 2 for row in rows):
        columns: dict[str, object] = {}
        lines: dict[str, tuple[Control, dict[str, Control]]] = {}
        for row in rows:
            line, column = row.heads
            columns.setdefault(column.value, column.label)
            lines.setdefault(line.value, (line, {}))[1][column.value] = row
        if sum(len(cells) for _, cells in lines.values()) == len(rows):
            return Grid(columns, list(lines.values()), picks=False)
    picks = [row.pick for row in rows if row.pick]
    if len(picks) == len(rows):
        labels = {value: o.label or value for pick in picks for value, o in pick.options.items()}
        return Grid(labels, [(row, {}) for row in rows], picks=True)
    return None

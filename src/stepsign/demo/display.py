"""The progress display."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.panel import Panel
from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn, TextColumn
from rich.table import Table
from rich.text import Text

from stepsign.core.hashing import Json

WIDTH = 100
PAUSE_SECONDS = 0.4  # at a terminal, so that the eye can follow
LINGER_SECONDS = 2


class Display:
    def __init__(self, console: Console) -> None:
        self.console = console
        self._width = min(console.width, WIDTH)
        self._progress = Progress(
            SpinnerColumn(),
            BarColumn(),
            MofNCompleteColumn(),
            TextColumn("{task.description}", markup=False),
            console=console,
            transient=True,
            disable=not console.is_terminal,
        )
        self._bar = self._progress.add_task("Starting", total=None)
        self._step: str | None = None

    @contextmanager
    def running(self) -> Iterator[None]:
        self._progress.start()
        try:
            yield
        finally:
            self._progress.live.stop()

    def introduce(self, title: str, about: str, facts: Mapping[str, str]) -> None:
        self._panel(title, Group(Text(about), "", _grid(facts)), "cyan")

    def at(self, step: Json) -> None:
        """Names a step, the first time that it is open."""
        if step["name"] != self._step:
            self._step, number = step["name"], int(step["number"])
            self._progress.update(
                self._bar, description=step["title"], completed=number - 1, total=step["of"]
            )
            self.console.print(Text.assemble((f"{number:>2} ", "cyan"), (step["title"], "bold")))

    def taken(self, does: str, result: str = "") -> None:
        self._line("✓", "green", Text(does), Text(result, "green"))

    def refused(self, does: str, errors: list[Json]) -> None:
        first = errors[0]
        field = f"{first['field']}: " if first["field"] else ""
        more = f" (and {len(errors) - 1} more)" if len(errors) > 1 else ""
        why = Text.assemble(
            (f"Refused, {first['code']}. ", "red"), (f"{field}{first['message']}{more}", "dim")
        )
        self._line("✗", "red", Text(does), why)

    def held(self, does: str, role: str) -> None:
        self._line("…", "yellow", Text(does), Text(f"Held for a signature: {role}.", "yellow"))

    def sent_back(self, title: str) -> None:
        message = Text(f"Sent back to {title}.")
        self._line(
            "↩", "yellow", message, Text("A script cannot mend it, so it answers as before.")
        )

    def link(self, label: str, url: str) -> None:
        """Never folded, so that it can be clicked or copied."""
        self.console.print(Text.assemble((label, "bold"), "\n", (url, "cyan")), soft_wrap=True)

    def linger(self) -> None:
        """The board ends with the demo, so give it time to show the last step."""
        with suppress(KeyboardInterrupt):
            if self.console.is_terminal:
                self.console.print("The board stays open until you press Ctrl-C.")
            time.sleep(LINGER_SECONDS)
            while self.console.is_terminal:
                time.sleep(LINGER_SECONDS)

    def ending(self, title: str, facts: Mapping[str, str], colour: str) -> None:
        self._progress.live.stop()
        self.console.print()
        self._panel(title, _grid(facts), colour)

    def _line(self, mark: str, colour: str, *texts: Text) -> None:
        grid = Table.grid(padding=(0, 1))
        grid.add_column(width=1)
        grid.add_column(overflow="fold")
        grid.add_row(Text(mark, colour), Text("\n").join(filter(None, texts)))
        self.console.print(Padding(grid, (0, 0, 0, 3), expand=False), width=self._width)
        if self.console.is_terminal:
            time.sleep(PAUSE_SECONDS)

    def _panel(self, title: str, body: RenderableType, colour: str) -> None:
        panel = Panel(body, title=Text(title, "bold"), title_align="left", border_style=colour)
        self.console.print(panel, width=self._width)


def _grid(facts: Mapping[str, str]) -> Table:
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="bold", no_wrap=True)
    grid.add_column(overflow="fold")
    for name, value in facts.items():
        grid.add_row(Text(name), Text(value))
    return grid

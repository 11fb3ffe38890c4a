"""A bar for long work, where someone is watching a terminal."""

import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

MANY = 100  # fewer are done before a bar could be read


def with_progress(items: Iterable[T], total: int, doing: str) -> Iterator[T]:
    if total < MANY or not (sys.stderr and sys.stderr.isatty()):
        yield from items
        return
    from rich.console import Console  # slow to import
    from rich.progress import Progress

    # What is printed meanwhile goes above the bar, unless it is bound for a file.
    above = sys.stdout.isatty()
    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=above) as progress:
        yield from progress.track(items, total, description=doing)

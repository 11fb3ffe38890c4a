"""`stepsign register import`: the rows of a sheet as changes, through a running server."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote

import typer

from stepsign.cli.api import Api, Token, Url
from stepsign.cli.display import plain
from stepsign.cli.registers.record_sheet import Sheet, read_sheet
from stepsign.core.errors import StepsignError
from stepsign.core.hashing import Json
from stepsign.progress import with_progress

BATCH = 200  # rows to a request: the most that a server takes
MAX_SHOWN = 100  # errors

_TOLD = {
    "ready": "to change",
    "saved": "saved",
    "unchanged": "unchanged",
    "waiting": "waiting for a signature",
    "sent_back": "sent back or refused earlier",
    "rejected": "rejected earlier",
    "refused": "refused",
}

register = typer.Typer(rich_markup_mode=None)


@register.command("import")
def import_sheet(
    name: Annotated[str, typer.Argument(help="The register, such as vendors.")],
    file: Annotated[Path, typer.Argument(help="A CSV or xlsx file, with a row for each record.")],
    check: Annotated[bool, typer.Option("--check", help="Check, and change nothing.")] = False,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="HEADER", help="A column to leave out.")
    ] = None,
    worksheet: Annotated[str | None, typer.Option(help="Where several fit.")] = None,
    encoding: Annotated[str, typer.Option(help="Of a CSV file, such as big5.")] = "utf-8",
    url: Url = None,
    token: Token = None,
) -> None:
    """Add and change records from a sheet. A change that needs a signature waits for it."""
    api, path = Api(url, token), f"/registers/{quote(name, safe='')}"
    about = api.call("GET", f"{path}?limit=1")
    sheet = read_sheet(file, encoding, about["key"], about["columns"], ignore or [], worksheet)
    for note in sheet.notes:
        print(plain(note))
    post = partial(api.call, "POST", f"{path}/import")
    found = _sent(post, sheet, check=True)
    _stop_at([*sheet.errors, *_repeats(sheet, found), *_errors(sheet, found)], "Nothing was")
    if not check:
        found = _sent(post, sheet, check=False)
    counts = Counter(row["status"] for row in found.values())
    told = (f"{counts[status]} {words}" for status, words in _TOLD.items() if counts[status])
    print(f"{name}: {', '.join(told)}.")
    for number, row in found.items():
        if row["status"] in ("waiting", "sent_back", "rejected"):
            print(f"Row {number}: {_TOLD[row['status']]}, in the case {row['case_id'][:8]}")
    _stop_at(_errors(sheet, found), "The register changed meanwhile, and not all was")


def _sent(post: Callable[[Json], Any], sheet: Sheet, check: bool) -> dict[int, Json]:
    """What the server says of each row, by its number."""
    rows = list(sheet.rows.values())
    batches = (rows[start : start + BATCH] for start in range(0, len(rows), BATCH))
    found = (
        row for batch in batches for row in post({"records": batch, "check": check})["records"]
    )
    shown = with_progress(found, len(rows), "Checking" if check else "Importing")
    return dict(zip(sheet.rows, shown, strict=True))


def _repeats(sheet: Sheet, found: dict[int, Json]) -> list[tuple[int, str]]:
    """The server sees only one batch at a time."""
    first: dict[str, int] = {}
    return [
        (number, f"{sheet.place(number, sheet.key)}: Row {other} has this key too. Keep one.")
        for number, row in found.items()
        if row["key"] and (other := first.setdefault(row["key"], number)) != number
    ]


def _errors(sheet: Sheet, found: dict[int, Json]) -> list[tuple[int, str]]:
    """Less the repeated keys, which `_repeats` tells with both rows."""
    keys = Counter(row["key"] for row in found.values())
    return [
        (number, f"{sheet.place(number, error['field'])}: {error['message']}")
        for number, row in found.items()
        for error in row["errors"]
        if not (row["key"] and error["code"] == "ambiguous" and keys[row["key"]] > 1)
    ]


def _stop_at(errors: list[tuple[int, str]], how_much: str) -> None:
    if errors:
        lines = [str(plain(line)) for _, line in sorted(errors)[:MAX_SHOWN]]
        more = [f"And {len(errors) - MAX_SHOWN} more."] if errors[MAX_SHOWN:] else []
        raise StepsignError("\n".join([f"{how_much} imported. Mend the sheet.", *lines, *more]))

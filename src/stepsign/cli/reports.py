"""`stepsign PROCESS REPORT`: a report, read from the database with no server."""

import shutil
import sys
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryFile
from typing import Annotated, Any

import typer
from rich.console import Console

from stepsign.cli.common import Db, given
from stepsign.cli.display import rendered
from stepsign.core.definition.documents import Report
from stepsign.core.definition.process import Process
from stepsign.core.errors import BadRequest, StepsignError
from stepsign.settings.model import load_settings

MAX_SHOWN = 200  # rows, in a terminal


def command_of(process: Process, report: Report[Any]) -> Callable[..., None]:
    formats = ", ".join(["csv", "xlsx", "json", *report._formats])

    def run(
        as_of: Annotated[str, typer.Option(metavar="DAY", help="[default: today]")] = "",
        since: Annotated[
            str, typer.Option(metavar="DAY", help="The first day.", hidden=not report._spans)
        ] = "",
        format: Annotated[str, typer.Option(help=f"{formats}. [default: as the file ends]")] = "",
        output: Annotated[Path | None, typer.Option(metavar="FILE", help="To write to.")] = None,
        language: Annotated[str | None, typer.Option(help="Of the headings.")] = None,
        db: Db = None,
    ) -> None:
        from stepsign.cli.database import existing
        from stepsign.engine.configure import configure
        from stepsign.engine.views.reports import Asked

        format = (format or (output.suffix[1:] or "csv" if output else "")).lower()
        if format == "xlsx" and not output and sys.stdout.isatty():
            raise StepsignError("Name a file for the workbook: --output FILE.xlsx")
        settings = load_settings([process], given(db=db, language=language))
        configured = configure([process], settings)[process.name]
        try:
            asked = Asked.of(configured, report, datetime.now(UTC), as_of, since)
            with existing(db) as store, store.reading() as connection, TemporaryFile() as whole:
                if not format:
                    return _show(asked.as_json(*asked.page(connection, 0, MAX_SHOWN)))
                asked.write(connection, format, whole)  # a failure leaves no half of a file
                whole.seek(0)
                if not output:
                    return shutil.copyfileobj(whole, sys.stdout.buffer)
                with output.open("wb") as file:
                    shutil.copyfileobj(whole, file)
        except BadRequest as error:
            raise StepsignError(f"--{error.field.replace('_', '-')}: {error}") from None
        except OSError as error:
            raise StepsignError(f"Cannot write {output or 'it'}: {error.strerror}.") from None

    run.__name__, run.__doc__ = report.name, f"{report._title}. {report._description}"
    return run


def _show(found: dict[str, Any]) -> None:
    Console().print(rendered({k: found[k] for k in ("title", "since", "as_of", "rows", "totals")}))
    if not found["count"]:
        print("There is nothing to report for this day.")
    elif found["count"] > MAX_SHOWN:
        print(f"These are {MAX_SHOWN} rows of {found['count']}. For all, add --format csv.")

"""`stepsign db`."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from stepsign.cli.common import Db, Processes, given, split_flags
from stepsign.cli.database import existing
from stepsign.cli.db_copy import copy
from stepsign.cli.loader import load_processes
from stepsign.engine.configure import configure
from stepsign.engine.signers import planned_proposals
from stepsign.settings.model import load_settings
from stepsign.store.backends.dialect import freeze
from stepsign.store.backup import back_up, backup_path
from stepsign.store.upgrade import migrate
from stepsign.store.upgrade.plan import plan_for

db = typer.Typer()
db.command()(copy)


@db.command(context_settings={"ignore_unknown_options": True})
def plan(processes: Processes = None, db: Db = None) -> None:
    """Show what the next start would change. Exits with 1 if it would stop."""
    names, flags = split_flags(processes or [])
    loaded = load_processes(names)
    served = configure(loaded, load_settings(loaded, flags | given(db=db)))
    with existing(db, older=True) as database, database.reading() as connection:
        freeze(connection)
        if behind := migrate.pending(connection):
            typer.echo(f"The system tables move to format {behind[-1]}.")
            typer.echo("The processes are compared after that, in the same transaction.")
            typer.echo("Then any proposal whose signers have changed is proposed again.")
            return
        now, stops = datetime.now(UTC), False
        for name, process in served.items():
            found = plan_for(connection, process, now)
            changes, errors = (found.changes, found.errors) if found else ([], [])
            lines = [*changes, *planned_proposals(connection, process, found, now)]
            lines += [f"STOPS THE START: {text}" for text in errors]
            typer.echo("\n  ".join([f"{name}:", *lines]) if lines else f"{name}: up to date")
            stops |= bool(errors)
    if stops:
        raise typer.Exit(1)


@db.command()
def backup(
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="A new file. [default: a dated name]")
    ] = None,
    db: Db = None,
) -> None:
    """Copy the database, also while it is served. Prints the file's name."""
    with existing(db, older=True) as database:
        target = file.expanduser() if file else backup_path(database, datetime.now(UTC))
        back_up(database, target)
    typer.echo(target)

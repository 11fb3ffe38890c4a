"""`stepsign db copy`."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import Progress
from sqlalchemy import Connection, inspect, select

from stepsign.audit.rows import case_problems
from stepsign.audit.verify import snapshot
from stepsign.cli.common import Db
from stepsign.cli.database import existing
from stepsign.cli.display import plain
from stepsign.core.errors import StepsignError
from stepsign.store.backup import back_up
from stepsign.store.copy import Copy
from stepsign.store.database import Store, sqlite_path
from stepsign.store.tables.system import cases
from stepsign.store.upgrade import migrate


def copy(
    url: Annotated[str, typer.Argument(metavar="URL", help="An empty PostgreSQL database.")],
    db: Db = None,
) -> None:
    """Copy a SQLite database to PostgreSQL, and verify the copy. Stop its server first."""
    if sqlite_path(url):
        raise StepsignError("Give a postgresql:// URL to copy to, and the SQLite file as --db.")
    with (
        existing(db, older=True) as database,
        _in_todays_format(database) as source,
        closing(Store(url)) as target,
        target.writing() as transaction,
        Progress(console=Console(stderr=True)) as progress,
    ):
        made = Copy(source, transaction)
        task = progress.add_task("Copying", total=(rows := sum(made.rows.values())))
        made.run(lambda count: progress.advance(task, count))
        faulty = _audit(made, progress)
        notes = [
            f"The table {name} is not stepsign's: not copied." for name in made.foreign_tables()
        ]
    notes += [
        f"{name}: a NUL became U+FFFD in {count:,} of its rows."
        for name, count in made.altered.items()
    ]
    print(f"Copied {rows:,} rows in {len(made.rows)} tables.", *map(plain, notes), sep="\n")
    if faulty:
        raise StepsignError(
            f"The copy is whole, but the source has faults in {faulty:,} of its cases, and so has "
            "the copy. See them with: stepsign audit verify"
        )
    print(f"Cases checked: {made.rows[cases]:,}, with no faults. Serve the copy with --db URL.")


@contextmanager
def _in_todays_format(database: Store) -> Iterator[Connection]:
    """One moment of the database. An older format is migrated in a scratch copy."""
    if database.path is None:
        raise StepsignError("db copy reads a SQLite file. Name it with --db.")
    with database.reading() as connection:
        behind = migrate.pending(connection)
        if behind and not inspect(connection).has_table(cases.name):
            raise StepsignError("db: this is not a stepsign database. Name yours with --db.")
    if not behind:
        with snapshot(database) as (connection, _):
            yield connection
        return
    with TemporaryDirectory() as folder:
        back_up(database, path := Path(folder, "source.db"))
        with closing(Store(str(path))) as scratch:
            with scratch.writing() as connection:
                migrate.upgrade(connection)
            with snapshot(scratch) as (connection, _):
                yield connection


def _audit(made: Copy, progress: Progress) -> int:
    """Before the commit. Gives how many cases came with faults; a new fault stops the copy."""
    ids, faulty = made.source.scalars(select(cases.c.id)), 0
    for case_id in progress.track(ids, total=made.rows[cases], description="Verifying"):
        if problems := case_problems(made.target, case_id, made.steps):
            if not case_problems(made.source, case_id, made.steps):
                raise StepsignError(
                    f"Nothing was copied, as case {case_id} would have a fault: {problems[0]}"
                )
            faulty += 1
    return faulty

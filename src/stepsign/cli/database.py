"""Opening a database for a command, and finding a case there."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime

from sqlalchemy import Connection, select
from sqlalchemy.exc import DatabaseError

from stepsign.cli.common import settings_with
from stepsign.core.errors import StepsignError
from stepsign.settings.model import cipher_of
from stepsign.store.database import Store, sqlite_path
from stepsign.store.tables.system import cases
from stepsign.store.upgrade import migrate
from stepsign.store.upgrade.install import install

MAX_CHOICES = 5


@contextmanager
def existing(db: str | None, older: bool = False) -> Iterator[Store]:
    """A database as it is: neither made nor brought up to date."""
    settings = settings_with(db=db)
    path = sqlite_path(settings.db)
    if path and not path.is_file():
        raise StepsignError(f"There is no database at {path}. Name yours with --db.")
    with closing(Store(settings.db, cipher_of(settings))) as database:
        try:
            with database.reading() as connection:
                behind = migrate.pending(connection)
        except DatabaseError as error:
            raise StepsignError(f"db: {error.orig}. Name a stepsign database with --db.") from None
        if behind and not older:
            raise StepsignError(
                "db: this is not a stepsign database, or is one in an older format, which "
                "`stepsign serve` brings up to date."
            )
        yield database


@contextmanager
def writing(db: str | None) -> Iterator[Connection]:
    """A transaction on a database, which is made or brought up to date first."""
    with closing(Store(settings_with(db=db).db)) as database:
        install(database, [], datetime.now(UTC))
        with database.writing() as connection:
            yield connection


def case_id_of(database: Store, prefix: str) -> str:
    prefix = prefix.strip().lower()
    query = select(cases.c.id).where(cases.c.id.startswith(prefix, autoescape=True))
    with database.reading() as connection:
        found = connection.scalars(query.order_by(cases.c.id).limit(MAX_CHOICES)).all()
    if not prefix or not found:
        raise StepsignError(f"No case's id starts with {prefix!r}. List them: stepsign cases")
    if len(found) > 1:
        raise StepsignError(f"Several ids start with {prefix}. Give more: {', '.join(found)}")
    return str(found[0])

"""What several commands share."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from stepsign.settings.model import Settings

Db = Annotated[
    str | None,
    typer.Option(metavar="PATH_OR_URL", help="The database. [default: stepsign.db]"),
]


def given(**flags: Any) -> dict[str, Any]:
    """The flags that were set. The others come from the environment or stepsign.toml."""
    return {name: value for name, value in flags.items() if value is not None}


def settings_with(**flags: Any) -> "Settings":
    from stepsign.settings.model import load_settings

    return load_settings([], given(**flags))


@contextmanager
def writing(db: str | None) -> Iterator["Connection"]:
    """A transaction on a database, which is made or brought up to date first."""
    from stepsign.app import system_clock
    from stepsign.store.database import Store
    from stepsign.store.upgrade.install import install

    with closing(Store(settings_with(db=db).db)) as database:
        install(database, [], system_clock())
        with database.writing() as connection:
            yield connection

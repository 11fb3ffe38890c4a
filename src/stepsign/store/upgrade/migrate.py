"""Bringing the system tables up to date, with Alembic."""

from pathlib import Path

from sqlalchemy import Connection, column, inspect, select, table

from stepsign.core.errors import StepsignError

VERSION_TABLE = "stepsign_version"
_SCRIPTS = Path(__file__).parents[1] / "migrations"


def pending(connection: Connection) -> list[str]:
    """The migrations that this database lacks, oldest first."""
    # Without Alembic, which is slow to load. A script's name starts with its revision.
    known = sorted(path.name.partition("_")[0] for path in _SCRIPTS.glob("versions/[0-9]*.py"))
    current = None
    if inspect(connection).has_table(VERSION_TABLE):
        current = connection.scalar(select(table(VERSION_TABLE, column("version_num"))))
    if current is None:
        return known
    if current not in known:
        raise StepsignError(
            f"The database has format {current}, and this stepsign knows formats up to "
            f"{known[-1]}. Install the newer stepsign that wrote it."
        )
    return known[known.index(current) + 1 :]


def upgrade(connection: Connection, to: str = "head") -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_SCRIPTS).replace("%", "%%"))
    command.upgrade(config, to)

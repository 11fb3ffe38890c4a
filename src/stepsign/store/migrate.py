"""Bringing the system tables up to date, with Alembic."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection

from stepsign.core.errors import StepsignError

VERSION_TABLE = "stepsign_version"
_SCRIPTS = Path(__file__).parent / "migrations"


def pending(connection: Connection) -> list[str]:
    """The migrations that this database lacks, oldest first."""
    context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
    current = context.get_current_revision()
    known = [script.revision for script in ScriptDirectory(_SCRIPTS).walk_revisions()][::-1]
    if current is None:
        return known
    if current not in known:
        raise StepsignError(
            f"The database has format {current}, and this stepsign knows formats up to "
            f"{known[-1]}. Install the newer stepsign that wrote it."
        )
    return known[known.index(current) + 1 :]


def upgrade(connection: Connection, to: str = "head") -> None:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_SCRIPTS).replace("%", "%%"))
    command.upgrade(config, to)

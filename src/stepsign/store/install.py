"""Making a database ready to serve some processes."""

from collections.abc import Iterable
from datetime import datetime

from sqlalchemy import inspect

from stepsign.core.errors import StepsignError
from stepsign.core.setup import Setup
from stepsign.store import definitions, migrate
from stepsign.store.database import Database
from stepsign.store.dialect import lock
from stepsign.store.step_tables import StepTables


def install(database: Database, setups: Iterable[Setup], now: datetime) -> None:
    """One transaction, so that a failure leaves the database as it was."""
    with database.writing() as connection:
        lock(connection, "install")
        if migrate.pending(connection):
            migrate.upgrade(connection)
        known = definitions.installed(connection)
        for setup in setups:
            if setup.name in known:
                if known[setup.name] != setup.layouts:
                    raise StepsignError(f"The results of {setup.name} no longer fit its tables.")
                continue
            tables = StepTables(setup.name, setup.layouts).metadata
            if taken := tables.tables.keys() & inspect(connection).get_table_names():
                raise StepsignError(f"The table {min(taken)} exists. Rename the process or step.")
            tables.create_all(connection)
            definitions.record(connection, setup.name, setup.version, setup.layouts, now)

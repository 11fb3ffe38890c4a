"""Making a database ready to serve some processes."""

import logging
from collections.abc import Iterable
from datetime import datetime

from sqlalchemy import Connection, inspect, select

from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.errors import StepsignError
from stepsign.store import definitions
from stepsign.store.backends.dialect import lock
from stepsign.store.backup import back_up, backup_path
from stepsign.store.database import Store
from stepsign.store.tables import system
from stepsign.store.tables.indexes import keep_indexes
from stepsign.store.tables.steps import StepTables
from stepsign.store.upgrade import migrate
from stepsign.store.upgrade.apply import apply
from stepsign.store.upgrade.books import enter_stored_cases, make_books
from stepsign.store.upgrade.diff import outline_of
from stepsign.store.upgrade.plan import plan_for
from stepsign.store.upgrade.relist import list_the_rest, relist

log = logging.getLogger(__name__)


def install(
    database: Store, processes: Iterable[ConfiguredProcess], now: datetime
) -> dict[str, StepTables]:
    """One transaction, so that a failure leaves the database as it was. Gives tables by process."""
    served = list(processes)
    with database.writing() as connection:
        lock(connection, "install")
        behind = migrate.pending(connection)
        used = _has_cases(connection)
        if behind:
            migrate.upgrade(connection)
        changed = [s for s in served if definitions.outline(connection, s.name) != outline_of(s)]
        if changed and connection.dialect.name == "postgresql":
            # Other replicas' writes end before the plan is made, or see afterwards that it was.
            connection.exec_driver_sql("LOCK TABLE cases IN EXCLUSIVE MODE")
        plans = [plan for process in served if (plan := plan_for(connection, process, now))]
        if errors := [f"- {p.process.name}: {text}" for p in plans for text in p.errors]:
            lines = ["The processes no longer fit the database, which is unchanged.", *errors]
            raise StepsignError("\n".join(lines))
        if (behind or plans) and used and database.path:
            # Another connection makes it, so it holds nothing of this transaction.
            back_up(database, target := backup_path(database, now))
            log.warning("Upgrading the database. Its backup is %s", target)
        for process in served:  # before an upgrade of the cases, which may void entries
            make_books(connection, process)
        for plan in plans:
            apply(connection, plan, now)
        for process in served:
            definitions.amend(connection, process.name, all_roles=process.roles)
            enter_stored_cases(connection, process)
            relist(connection, process)
        if behind:
            list_the_rest(connection)
        layouts = definitions.installed(connection)
        tables = {
            s.name: StepTables(s.name, layouts[s.name], definitions.number(connection, s.name))
            for s in served
        }
        names = {name for each in tables.values() for name in each.metadata.tables}
        names |= {name for process in served for name in process.books}
        keep_indexes(connection, names, (index for s in served for index in s.indexes))
        return tables


def _has_cases(connection: Connection) -> bool:
    if not inspect(connection).has_table(system.cases.name):
        return False
    return connection.scalar(select(system.cases.c.id).limit(1)) is not None

"""Carrying out a plan, inside the caller's transaction."""

from dataclasses import replace
from datetime import datetime

from alembic.operations import Operations
from alembic.runtime.migration import MigrationContext
from sqlalchemy import Column, Connection, select

from stepsign.core.case.change import Change
from stepsign.core.case.renames import Renaming
from stepsign.core.case.state import CaseState, step_of
from stepsign.core.definition.migrations import Rename
from stepsign.store import cases, claims, definitions
from stepsign.store.jobs import events, outbox, scheduling
from stepsign.store.tables import system
from stepsign.store.tables.steps import StepTables
from stepsign.store.upgrade.diff import Plan, outline_of, renamed
from stepsign.store.upgrade.open_cases import carry
from stepsign.store.upgrade.plan import cases_of


def apply(connection: Connection, plan: Plan, now: datetime) -> None:
    process, declared = plan.process, outline_of(plan.process)
    tables = StepTables(process.name, plan.tables)
    if plan.unused:
        StepTables(process.name, plan.installed).metadata.drop_all(connection)
        tables.metadata.create_all(connection)
    else:
        _alter_tables(connection, plan, tables)
        for rename in plan.renames:
            events.rename(connection, process.name, rename)
        for case in cases_of(connection, process.name, "Upgrading"):
            change = carry(plan, case, now)
            if change.ledger:
                _rename_rows(connection, plan.renames, case, change.before)
                claims.settle(connection, change)
                cases.save(connection, tables, change, cases.take(connection, case))
                outbox.add(connection, process.name, scheduling.jobs_for(connection, change))
                scheduling.renew(connection, process, change.case)
            rerouted = plan.was.roles != declared.roles or process.overlapping
            if change.case.position.open and (change.ledger or rerouted):
                cases.save_waits(connection, process, change.case)
            _update_replies(connection, plan, change)
    definitions.record(connection, process.name, process.version, plan.tables, declared, now)


def _alter_tables(connection: Connection, plan: Plan, wanted: StepTables) -> None:
    alter = Operations(MigrationContext.configure(connection))
    present = StepTables(plan.process.name, plan.installed)
    for rename in plan.renames:
        after = StepTables(
            present.process, renamed(dict(present.layouts), rename, rename.in_result)
        )
        # A rename keeps the order of tables and columns, so they pair off.
        pairs = zip(present.metadata.tables.values(), after.metadata.tables.values(), strict=True)
        for old, new in pairs:
            if old.name != new.name:
                alter.rename_table(old.name, new.name)
            for was, name in zip(old.c.keys(), new.c.keys(), strict=True):
                if was != name:
                    alter.alter_column(new.name, was, new_column_name=name)
        present = after
    for name, table in wanted.metadata.tables.items():
        if name not in present.metadata.tables:
            table.create(connection)
            continue
        for column in table.c:
            if column.name not in present.metadata.tables[name].c:
                alter.add_column(name, Column(column.name, column.type))


def _rename_rows(
    connection: Connection, renames: list[Rename], before: CaseState, after: CaseState
) -> None:
    for table in system.metadata.tables.values():
        if table is system.ledger or "step" not in table.c or "case_id" not in table.c:
            continue
        for rename in (rename for rename in renames if not rename.fields):
            rows = table.update().filter_by(case_id=before.id, step=rename.step)
            connection.execute(rows.values(step=rename.to))
    for old, new in zip(before.entries, after.entries, strict=True):
        if new.submission and new.submission != old.submission:
            row = system.entries.update().filter_by(case_id=before.id, seq=new.seq)
            submission = cases.SUBMISSION.dump_json(new.submission).decode()
            connection.execute(row.values(submission=submission))


def _update_replies(connection: Connection, plan: Plan, change: Change) -> None:
    """A repeated message gets its first reply under the new names, unless that step is gone."""
    case, messages = change.case, system.messages
    if not plan.renames and plan.was.results.keys() <= plan.process.steps.keys():
        return
    for row in connection.execute(select(messages).filter_by(case_id=case.id)).all():
        stored = cases.POSITION.validate_json(row.position)
        reply = replace(case, seq=row.seq, position=stored)
        for rename in plan.renames:
            reply = replace(reply, position=Renaming(rename).position(reply.position))
        if any(step_of(key) not in plan.process.steps for key in reply.position.open):
            reply = case
        if reply.position != stored:
            position = cases.POSITION.dump_json(reply.position).decode()
            same = messages.update().filter_by(case_id=case.id, key=row.key)
            connection.execute(same.values(seq=reply.seq, position=position))

"""The shape in which each process is installed, kept so that its tables can be read without it."""

import logging
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import Connection, bindparam, func, select

from stepsign.core.errors import Unavailable
from stepsign.core.schema.fields import Field
from stepsign.store.backends.dialect import lock
from stepsign.store.backends.prepared import Statement
from stepsign.store.tables.system import definitions

Layouts = dict[str, tuple[Field, ...]]


@dataclass(frozen=True)
class Outline:
    """A process as its code declared it. Its tables also hold what has been removed."""

    stages: list[list[str]]
    forms: Layouts
    results: Layouts
    renames: list[tuple[str, str]]  # each is applied once, so an old name can be used again
    roles: dict[str, str] = field(default_factory=dict)  # of the steps that have one
    final: list[str] = field(default_factory=list)  # the steps that nothing goes back across
    key: str = ""  # of a register: the fields, separated by spaces
    ungated: dict[str, str] = field(default_factory=dict)  # what each such step waits for
    calls: dict[str, str] = field(default_factory=dict)  # the process that each call opens
    blocks: list[list[str]] = field(default_factory=list)  # the steps of each for_each
    # A setting can change these. That is no new shape: it makes no backup and stops no replica.
    all_roles: frozenset[str] = field(default=frozenset(), compare=False)  # signers' too
    signing_rules: str = field(default="", compare=False)  # that waiting proposals were held to
    listing_rules: str = field(default="", compare=False)  # under which its cases were listed


_layouts = TypeAdapter(Layouts)
_outline = TypeAdapter(Outline)
_number = Statement(
    select(func.max(definitions.c.number).label("last")).where(
        definitions.c.process == bindparam("name")
    )
)


def installed(connection: Connection) -> dict[str, Layouts]:
    """By process, the result layout of each step that has tables."""
    rows = connection.execute(select(definitions).order_by(definitions.c.number))
    latest = {row.process: row.steps for row in rows}
    return {process: _layouts.validate_json(steps) for process, steps in latest.items()}


def outline(connection: Connection, process: str) -> Outline | None:
    query = select(definitions.c.outline).where(definitions.c.process == process)
    found = connection.scalar(query.order_by(definitions.c.number.desc()).limit(1))
    return _outline.validate_json(found) if found else None


def record_key_field(connection: Connection, process: str) -> str:
    """Empty unless the process is a register."""
    return was.key if (was := outline(connection, process)) else ""


def roles(connection: Connection) -> dict[str, frozenset[str]]:
    """By process, the roles that it had when it was last served."""
    outlines = {process: outline(connection, process) for process in installed(connection)}
    return {name: was.all_roles.union(was.roles.values()) for name, was in outlines.items() if was}


def outlines(connection: Connection, process: str) -> list[Outline]:
    """All that the process has had, oldest first."""
    query = select(definitions.c.outline).filter_by(process=process).order_by(definitions.c.number)
    return [_outline.validate_json(found) for found in connection.scalars(query) if found]


def amend(connection: Connection, process: str, **fields: Any) -> None:
    """Set fields of the latest outline that are no part of its shape."""
    lock(connection, "install")
    if (was := outline(connection, process)) and vars(was) != vars(was) | fields:
        latest = definitions.update().filter_by(process=process, number=number(connection, process))
        kept = _outline.dump_json(replace(was, **fields)).decode()
        connection.execute(latest.values(outline=kept))


def number(connection: Connection, process: str) -> int:
    """How many shapes the process has had here."""
    return _number.read(connection, {"name": process})[0].last or 0


def check_current(process: str, installed: int, served: int) -> None:
    """Stop a replica from writing once another has upgraded the process under it."""
    if installed != served:
        logging.getLogger(__name__).error(
            "Another server has upgraded %s. Restart this one with the new code.", process
        )
        raise Unavailable


def record(
    connection: Connection,
    process: str,
    version: str,
    layouts: Layouts,
    declared: Outline,
    now: datetime,
) -> None:
    connection.execute(
        definitions.insert().values(
            process=process,
            number=number(connection, process) + 1,
            version=version,
            installed_at=now,
            steps=_layouts.dump_json(layouts).decode(),
            outline=_outline.dump_json(declared).decode(),
        )
    )

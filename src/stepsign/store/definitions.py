"""The shape in which each process is installed, kept so that its tables can be read without it."""

from datetime import datetime

from pydantic import TypeAdapter
from sqlalchemy import Connection, func, select

from stepsign.core.layout import Field
from stepsign.store.schema import definitions

Layouts = dict[str, tuple[Field, ...]]

_layouts = TypeAdapter(Layouts)


def installed(connection: Connection) -> dict[str, Layouts]:
    """By process, the result layout of each step that has tables."""
    rows = connection.execute(select(definitions).order_by(definitions.c.number))
    latest = {row.process: row.steps for row in rows}
    return {process: _layouts.validate_json(steps) for process, steps in latest.items()}


def record(
    connection: Connection, process: str, version: str, layouts: Layouts, now: datetime
) -> None:
    earlier = connection.scalar(select(func.count()).where(definitions.c.process == process)) or 0
    connection.execute(
        definitions.insert().values(
            process=process,
            number=earlier + 1,
            version=version,
            installed_at=now,
            steps=_layouts.dump_json(layouts).decode(),
        )
    )

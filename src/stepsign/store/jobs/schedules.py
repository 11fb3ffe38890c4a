"""How far each schedule has run."""

from collections.abc import Collection
from datetime import datetime

from sqlalchemy import Connection, select

from stepsign.store.backends.dialect import insert_if_absent
from stepsign.store.tables.system import schedules


def declare(db: Connection, process: str, crons: Collection[str], now: datetime) -> None:
    """The others are forgotten, so one that comes back makes up no run."""
    db.execute(schedules.delete().filter_by(process=process).where(schedules.c.cron.not_in(crons)))
    for cron in sorted(crons):
        ran_until(db, process, cron, now)


def ran_until(db: Connection, process: str, cron: str, now: datetime) -> datetime:
    """A schedule that is new here begins now."""
    key = {"process": process, "cron": cron}
    db.execute(insert_if_absent(db, schedules), key | {"ran_until": now})
    found: datetime = db.execute(select(schedules.c.ran_until).filter_by(**key)).scalar_one()
    return found


def advance(db: Connection, process: str, cron: str, to: datetime) -> None:
    row = schedules.update().filter_by(process=process, cron=cron)
    db.execute(row.where(schedules.c.ran_until < to).values(ran_until=to))

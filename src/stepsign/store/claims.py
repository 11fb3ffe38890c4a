"""What cases compete for: unique claims and gapless counters."""

from sqlalchemy import Connection, select

from stepsign.core.case.change import Change
from stepsign.core.errors import Refused
from stepsign.core.hashing import fingerprint
from stepsign.store.backends.dialect import insert_if_absent, lock
from stepsign.store.tables.system import claims, counters


def last_number(connection: Connection, process: str, name: str) -> int:
    """The counter's last number. No one else draws from it until this transaction ends."""
    lock(connection, f"counter {process} {name}")
    query = select(counters.c.last).where(counters.c.process == process, counters.c.name == name)
    return connection.scalar(query) or 0


def settle(connection: Connection, change: Change) -> None:
    """Release and take a change's claims and numbers, or refuse it and write nothing."""
    if change.claims or change.released:
        with connection.begin_nested():
            _swap_claims(connection, change)
    for counter, last in change.counters.items():
        key = {"process": change.process.family[-1], "name": counter.name}
        connection.execute(insert_if_absent(connection, counters), {**key, "last": last})
        connection.execute(counters.update().filter_by(**key).values(last=last))


def _swap_claims(connection: Connection, change: Change) -> None:
    case = change.case
    for step, round in change.released:
        connection.execute(claims.delete().filter_by(case_id=case.id, step=step, round=round))
    insert = insert_if_absent(connection, claims).returning(claims.c.sha256)
    taken = []
    # Always in the same order, so that two transactions cannot wait for each other.
    for claim in sorted(change.claims, key=lambda claim: claim.key):
        row = {
            "process": change.process.family[-1],
            "sha256": fingerprint(claim.key),
            "key": claim.key,
        }
        holder = {"case_id": case.id, "step": claim.step, "round": claim.round}
        if not connection.execute(insert, row | holder).all():
            taken.append(claim.if_taken)
    if taken:
        raise Refused(*taken)

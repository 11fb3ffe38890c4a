"""What cases compete for: unique claims and gapless counters."""

from collections.abc import Sequence

from sqlalchemy import Connection, bindparam, select

from stepsign.core.case.change import Change
from stepsign.core.errors import Refused
from stepsign.core.hashing import fingerprint
from stepsign.store import books
from stepsign.store.backends.dialect import insert_if_absent, lock, upsert
from stepsign.store.backends.prepared import Statement
from stepsign.store.tables.system import claims, counters

_last = Statement(
    select(counters.c.last).filter_by(process=bindparam("process"), name=bindparam("name"))
)
_set_counter = upsert(counters)


def last_number(connection: Connection, process: str, name: str) -> int:
    """The counter's last number. No one else draws from it until this transaction ends."""
    lock(connection, f"counter {process} {name}", with_next=True)
    rows = _last.read(connection, {"process": process, "name": name})
    return rows[0].last if rows else 0


def holders(connection: Connection, process: str, keys: Sequence[str]) -> dict[str, str]:
    """The case that holds each of these keys, if one does."""
    held = select(claims.c.key, claims.c.case_id).where(claims.c.process == process)
    digests = [fingerprint(key) for key in keys]
    return {
        key: case_id
        for at in range(0, len(digests), 500)
        for key, case_id in connection.execute(
            held.where(claims.c.sha256.in_(digests[at : at + 500]))
        )
    }


def settle(connection: Connection, change: Change) -> None:
    """Release and take a change's claims and numbers, or refuse it and write nothing."""
    if change.posted:  # before the claims, as a step that reads a book has it
        books.hold(connection, to_read=False)
    if change.claims or change.released:
        with connection.begin_nested():
            _swap_claims(connection, change)
    for counter, last in change.counters.items():
        key = {"process": change.process.leader, "name": counter.name}
        _set_counter.write(connection, key | {"last": last})


def _swap_claims(connection: Connection, change: Change) -> None:
    case = change.case
    for step, round in change.released:
        connection.execute(claims.delete().filter_by(case_id=case.id, step=step, round=round))
    insert = insert_if_absent(connection, claims).returning(claims.c.sha256)
    taken = []
    # Always in the same order, so that two transactions cannot wait for each other.
    for claim in sorted(change.claims, key=lambda claim: claim.key):
        row = {
            "process": change.process.leader,
            "sha256": fingerprint(claim.key),
            "key": claim.key,
        }
        holder = {"case_id": case.id, "step": claim.step, "round": claim.round}
        if not connection.execute(insert, row | holder).all():
            taken.append(claim.if_taken)
    if taken:
        raise Refused(*taken)

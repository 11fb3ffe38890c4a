"""What must hold after a fault run."""

from collections import Counter, defaultdict
from contextlib import closing
from itertools import pairwise
from sqlite3 import connect

import psycopg

from tests.faults.client import patiently


def select(db, sql):
    opened = psycopg.connect(db, target_session_attrs="primary") if "://" in db else connect(db)
    with closing(opened) as connection:
        return connection.execute(sql).fetchall()


def outbox_drains(db):
    for _ in patiently("the outbox to drain"):
        if not select(db, "SELECT id FROM outbox"):
            return


def steps_stand_once(db, orders, probe):
    """Gives the number of steps. The database must hold just what callers were told."""
    told = [(probe.case_id, "load")]
    for order in orders:
        shipped = {1, 2} if order.slow else {2} if order.cancels else {3}
        for client, steps in ((order.purchase, {16}), (order.freight, shipped)):
            ((case_id, results),) = client.acknowledged.items()
            assert len(results) in steps, f"{case_id} has {list(results)}"
            assert client.get(case_id).results == results, f"{case_id} lost or changed a result"
            told += [(case_id, step) for step in results]
    stored = select(db, "SELECT case_id, step FROM entries")
    assert Counter(stored) == Counter(told), "A step was lost or doubled."
    assert select(db, "SELECT count(*) FROM cases") == [(2 * len(orders) + 1,)]
    assert select(db, "SELECT count(*) FROM signatures") == [(3 * len(orders),)]
    return len(told)


def numbers_are_gapless(db, orders):
    numbers = select(db, "SELECT number FROM procurement_s10_order_orders ORDER BY number")
    assert numbers == [(f"PO-{n + 1:06}",) for n in range(len(orders))], numbers


def effects_match(journal, orders):
    by_order = defaultdict(list)
    for line in journal.lines():
        by_order[line.order].append(line)
    for order in orders:
        lines = by_order[order.number]
        (results,) = order.freight.acknowledged.values()
        keys = {step: results[step]["reference"] for step in results.keys() - {"load"}}
        for line in lines:
            step = "hold" if line.name == "release" else line.name
            assert line.key == keys.setdefault(step, line.key), f"The key changed: {lines}"
        calls = Counter((line.name, line.phase) for line in lines)
        assert calls["hold", "happened"] >= 1 or order.slow, lines
        *_, last = (line.name for line in lines if line.phase == "happened")
        assert last == "release" or not order.cancels, f"A hold was left standing: {lines}"
        assert bool(calls["release", "happened"]) == order.cancels, lines
        assert calls["charge", "happened"] == (0 if order.cancels else 1), lines
        # Only a person's word that it did not happen allows another call.
        assert calls["charge", "began"] <= 1 + order.counts["in doubt, had not happened"], lines


def late_results_are_undone(db):
    """Gives the number of late results, and of those that came after an undo had ended."""
    kinds = "('canceled', 'late_result', 'undone')"
    by_case = defaultdict(list)
    for case_id, kind in select(
        db, f"SELECT case_id, kind FROM ledger WHERE kind IN {kinds} ORDER BY seq"
    ):
        by_case[case_id].append(kind)
    for case_id, said in by_case.items():
        assert "canceled" not in said or said[-1] == "undone", f"{case_id}: {said}"
    pairs = [pair for said in by_case.values() for pair in pairwise([None, *said])]
    return {
        "late results": sum(kind == "late_result" for _, kind in pairs),
        "late results after their undo": pairs.count(("undone", "late_result")),
    }


def ledgers_verify(server, orders):
    assert server.run("audit", "verify") == f"Checked {2 * len(orders) + 1:,} cases: no faults."

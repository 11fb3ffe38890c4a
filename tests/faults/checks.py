"""What must hold after a fault run."""

from collections import Counter, defaultdict

from sqlalchemy import NullPool, create_engine, text

from tests.faults.client import patiently


def select(db, sql):
    url = db.replace("postgresql:", "postgresql+psycopg:") if "://" in db else f"sqlite:///{db}"
    with create_engine(url, poolclass=NullPool).connect() as connection:
        return [tuple(row) for row in connection.execute(text(sql))]


def outbox_drains(db):
    for _ in patiently("the outbox to drain"):
        if not select(db, "SELECT id FROM outbox"):
            return


def steps_stand_once(db, orders):
    """Gives the number of steps. The database must hold just what callers were told."""
    told = []
    for order in orders:
        for client, steps in ((order.purchase, 16), (order.freight, 2 if order.cancels else 3)):
            ((case_id, results),) = client.acknowledged.items()
            assert len(results) == steps, f"{case_id} has {list(results)}"
            assert client.get(case_id).results == results, f"{case_id} lost or changed a result"
            told += [(case_id, step) for step in results]
    stored = select(db, "SELECT case_id, step FROM entries")
    assert Counter(stored) == Counter(told), "A step was lost or doubled."
    assert select(db, "SELECT count(*) FROM cases") == [(2 * len(orders),)]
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
        for line in lines:
            step = "hold" if line.name == "release" else line.name
            assert line.key == results[step]["reference"], f"The key changed: {lines}"
        calls = Counter((line.name, line.phase) for line in lines)
        assert calls["hold", "happened"] >= 1, lines
        assert bool(calls["release", "happened"]) == order.cancels, lines
        assert calls["charge", "happened"] == (0 if order.cancels else 1), lines
        # Only a person's word that it did not happen allows another call.
        assert calls["charge", "began"] <= 1 + order.counts["in doubt, had not happened"], lines


def ledgers_verify(server, orders):
    assert server.run("audit", "verify") == f"Checked {2 * len(orders):,} cases: no faults."

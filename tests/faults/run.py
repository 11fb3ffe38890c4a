"""Drives orders through servers that are being killed, and checks that nothing went wrong."""

import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from threading import Semaphore

import httpx

from tests.faults import checks
from tests.faults.client import PATIENCE_SECONDS, Client
from tests.faults.journal import Journal
from tests.faults.orders import Order
from tests.scenario import AGENT_ROLES, ENVIRONMENT, vendor_site
from tests.servers import Server

SERVE = ("procurement", Path(__file__).with_name("freight.py"), "--lease-seconds", 2)
CASES_AT_ONCE = 16


def fault_run(folder, *, orders, kills, seed, cluster=None, crashes=0):
    """Two replicas on `cluster`, or else one server on SQLite. Gives the counts."""
    db = cluster.create_database() if cluster else None
    journal, chance = Journal(folder), random.Random(seed)
    # Each fault follows the start of an order, so there is always work for it to hit.
    faults = ["aimed kill" if n % 2 == 0 else "kill" for n in range(kills)] + ["crash"] * crashes
    chance.shuffle(faults)
    plan = dict(zip(chance.sample(range(orders), len(faults)), faults, strict=True))
    with ExitStack() as stack:
        site = stack.enter_context(vendor_site())
        http = stack.enter_context(httpx.Client(timeout=PATIENCE_SECONDS, trust_env=False))
        pool = stack.enter_context(ThreadPoolExecutor(CASES_AT_ONCE))
        servers = [
            stack.enter_context(Server(folder, *SERVE, db=db, env=ENVIRONMENT))
            for _ in range(2 if cluster else 1)
        ]
        first, urls = servers[0], [server.url for server in servers]
        tokens = {r: first.add_user(f"a-{r}", r) for r in ("manager", "finance", "admin")}
        tokens["agent"] = first.add_agent("order-bot", *AGENT_ROLES)

        room, jobs, placed = Semaphore(CASES_AT_ONCE), [], [Order(n) for n in range(orders)]
        for order in placed:
            order.purchase, order.freight = (
                Client(http, urls, tokens, process, Counter(), chance.random())
                for process in ("procurement", "freight")
            )
            for job in ((order.buy, site), (order.ship, journal)):
                room.acquire()
                jobs.append(pool.submit(*job))
                jobs[-1].add_done_callback(lambda _: room.release())
            for job in jobs:
                if job.done():
                    job.result()
            if fault := plan.get(order.number):
                _strike(fault, servers, cluster, journal, chance)
        for job in jobs:
            job.result()

        checks.outbox_drains(first.db)
        steps = checks.steps_stand_once(first.db, placed)
        checks.numbers_are_gapless(first.db, placed)
        checks.effects_match(journal, placed)
        checks.ledgers_verify(first, placed)
    return _counts(placed, journal) | {
        "database crashes": crashes,
        "steps, each stored once": steps,
    }


def _strike(fault, servers, cluster, journal, chance):
    victim, pause = chance.choice(servers), chance.random()
    if fault == "aimed kill":
        deadline = time.monotonic() + 3
        while not (calls := journal.under_way()) and time.monotonic() < deadline:
            time.sleep(0.02)
        busy = {call.pid for call in calls}
        victim = next((server for server in servers if server.process.pid in busy), victim)
        pause /= 10
    time.sleep(pause)
    if fault == "crash":
        cluster.restart("immediate")
        return
    victim.kill()
    journal.killed.add(victim.process.pid)
    victim.start()


def _counts(orders, journal):
    cut = journal.unfinished()
    counts = Counter({"orders": len(orders), "kills": len(journal.killed)})
    counts["kills inside an effect"] = len({line.pid for line in cut} & journal.killed)
    for line in journal.lines():
        counts[f"{line.name} calls"] += line.phase == "began"
    counts.update(f"{line.name} calls cut off" for line in cut)
    counts["charges made"] = sum(
        (line.name, line.phase) == ("charge", "happened") for line in journal.lines()
    )
    for order in orders:
        counts.update(order.counts + order.purchase.counts + order.freight.counts)
    return dict(counts)

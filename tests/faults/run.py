"""Drives orders through kills and outages, and checks that nothing went wrong."""

import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from threading import Semaphore

import httpx

from tests.faults import checks
from tests.faults.client import PATIENCE_SECONDS, Client, patiently
from tests.faults.journal import Journal
from tests.faults.orders import Order
from tests.faults.outages import Outages, Probe, slow_holds_waiting
from tests.faults.replica import Replica
from tests.scenario import AGENT_ROLES, vendor_site

CASES_AT_ONCE = 16
AIM_SECONDS = 0.3


def fault_run(folder, database, *, orders, kills, seed, outages=(), report=lambda text: None):
    """`outages` names methods of `Outages`. Gives the counts."""
    chance = random.Random(seed)
    # Each fault follows the start of an order, so there is always work for it to hit.
    kills_at = Counter(n * orders // kills for n in range(kills))
    shuffled = enumerate(chance.sample(outages, len(outages)), 1)
    outage_at = {n * orders // (len(outages) + 1): name for n, name in shuffled}
    placed = [Order(n, slow=n in outage_at or n % 8 == 5) for n in range(orders)]
    with Run(folder, database, chance) as run:
        for order in placed:
            if outage := outage_at.get(order.number):
                report(f"order {order.number}, {len(run.journal.killed)} kills so far: {outage}")
                run.place_during(getattr(run.outages, outage), order)
            else:
                run.place(order)
            for _ in range(kills_at[order.number]):
                run.kill()
                if len(run.journal.killed) % 100 == 0:
                    report(f"order {order.number}, {len(run.journal.killed)} kills so far")
        return run.check(placed) | Counter(f"outages: {name}" for name in outages)


class Run(ExitStack):
    def __init__(self, folder, database, chance):
        super().__init__()
        self._folder, self._database, self._chance = folder, database, chance
        self._room, self._jobs = Semaphore(CASES_AT_ONCE), []
        self.journal = Journal(folder)

    def __enter__(self):
        with ExitStack() as stack:
            self._site = stack.enter_context(vendor_site())
            self._pool = stack.enter_context(ThreadPoolExecutor(CASES_AT_ONCE))
            # It closes before the pool, which ends the orders of a run that has failed.
            self._http = httpx.Client(timeout=PATIENCE_SECONDS, trust_env=False)
            stack.enter_context(self._http)
            self._replicas = [
                stack.enter_context(Replica(self._folder, f"replica-{n}", self._database.url))
                for n in range(self._database.replicas)
            ]
            first, self._urls = self._replicas[0], [replica.url for replica in self._replicas]
            self._tokens = {r: first.add_user(f"a-{r}", r) for r in ("manager", "finance", "admin")}
            self._tokens["agent"] = first.add_agent("order-bot", *AGENT_ROLES)
            self._probe = Probe(self._client("freight"), self._urls)
            self.outages = Outages(self._database, self._replicas, self._probe)
            self.push(stack.pop_all())
        return self

    def place(self, order):
        self._ship(order)
        self._buy(order)

    def place_during(self, outage, order):
        """The outage begins once the order is cancelled, with its slow hold still under way."""
        with slow_holds_waiting(self._folder):
            shipping = self._ship(order)
            self._buy(order)
            shipping.result()
            assert self.journal.under_way(order.number)
            outage()
        # A server that is killed with a late result in hand can tell nobody of it.
        for _ in patiently("the holds that outlasted the outage"):
            if not any(call.name == "hold" for call in self.journal.under_way()):
                break
        (case_id,) = order.freight.acknowledged
        late = f"SELECT 1 FROM ledger WHERE case_id = '{case_id}' AND kind = 'late_result'"
        for _ in patiently(f"the late result of order {order.number}"):
            if checks.select(self._database.url, late):
                break

    def kill(self):
        """Every other kill waits for an effect, and falls on the replica that runs it."""
        victim = self._chance.choice(self._replicas)
        if len(self.journal.killed) % 2:
            deadline = time.monotonic() + AIM_SECONDS
            while not (calls := self.journal.under_way()) and time.monotonic() < deadline:
                time.sleep(0.02)
            busy = {call.server for call in calls}
            victim = next((each for each in self._replicas if each.name in busy), victim)
        # A lone server does no work while it starts, so it needs longer between kills.
        time.sleep(self._chance.uniform(0, 0.2 if len(self._replicas) > 1 else 2))
        victim.kill()
        self.journal.killed.add(victim.name)
        victim.start()

    def check(self, orders):
        for job in self._jobs:
            job.result()
        db = self._database.url
        checks.outbox_drains(db)
        steps = checks.steps_stand_once(db, orders, self._probe)
        checks.numbers_are_gapless(db, orders)
        checks.effects_match(self.journal, orders)
        late = checks.late_results_are_undone(db)
        checks.ledgers_verify(self._replicas[0], orders)
        return {
            **_counts(orders, self.journal),
            **late,
            "steps, each stored once": steps,
            "ms to the slowest refusal in an outage": round(1000 * self._probe.slowest),
            "ms to the slowest recovery": round(1000 * self.outages.slowest_recovery),
        }

    def _client(self, process):
        seed = self._chance.random()
        return Client(self._http, self._urls, self._tokens, process, Counter(), seed)

    def _ship(self, order):
        order.freight = self._client("freight")
        return self._start(order.ship, self.journal)

    def _buy(self, order):
        order.purchase = self._client("procurement")
        self._start(order.buy, self._site)

    def _start(self, *work):
        self._room.acquire()
        for job in self._jobs:
            if job.done():
                job.result()
        self._jobs.append(job := self._pool.submit(*work))
        job.add_done_callback(lambda _: self._room.release())
        return job


def _counts(orders, journal):
    cut = journal.unfinished()
    counts = Counter({"orders": len(orders), "kills": len(journal.killed)})
    counts["kills inside an effect"] = len({line.server for line in cut} & journal.killed)
    for line in journal.lines():
        counts[f"{line.name} calls"] += line.phase == "began"
    counts.update(f"{line.name} calls cut off" for line in cut)
    counts["charges made"] = sum(
        (line.name, line.phase) == ("charge", "happened") for line in journal.lines()
    )
    for order in orders:
        counts.update(order.counts + order.purchase.counts + order.freight.counts)
        (results,) = order.freight.acknowledged.values()
        counts["cancelled"] += order.cancels
        counts["cancelled during the hold"] += "hold" not in results
    return counts

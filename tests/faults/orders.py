"""One order: its freight, which has the effects, and its sixteen procurement steps."""

from collections import Counter
from dataclasses import dataclass, field

from tests.faults.client import Client, patiently
from tests.scenario import play, steel_plate


@dataclass
class Order:
    number: int
    counts: Counter = field(default_factory=Counter)
    purchase: Client | None = None
    freight: Client | None = None
    slow: bool = False  # its hold takes seconds, and the case is cancelled meanwhile

    @property
    def cancels(self):
        return self.slow or self.number % 4 == 3

    def buy(self, site):
        moves = [m for m in steel_plate(site)[1:] if m.refused in (None, "invoice_mismatch")]
        play(moves, self.purchase, self.purchase.sign)

    def ship(self, journal):
        client = self.freight
        load = {"step": "load", "order": self.number, "slow": self.slow}
        case_id = client.send(None, load).case_id
        for _ in patiently(f"the freight of order {self.number}"):
            now = client.get(case_id)
            if now.state in ("completed", "canceled"):
                assert (now.state == "canceled") == self.cancels, now
                return
            if now.state == "working":
                if self.slow and journal.under_way(self.number):
                    client.cancel(case_id)
                continue
            if "in_doubt" in now.errors:
                self._resolve(case_id, journal)
            elif now.at == "charge" and self.cancels:
                client.cancel(case_id)
            else:
                client.send(case_id, {"step": now.at, "proceed": True}, wait=not self.slow)

    def _resolve(self, case_id, journal):
        """As an admin would: ask the carrier, once no call is under way there."""
        if journal.under_way(self.number):
            return
        charged = [line for line in journal.find(self.number, "charge") if line.phase == "happened"]
        answer = {"step": "charge", "happened": bool(charged), "comment": "Read the journal."}
        if charged:
            answer["result"] = {"reference": charged[0].key}
        self.freight.resolve(case_id, answer)
        self.counts["in doubt, had happened" if charged else "in doubt, had not happened"] += 1

"""A company that buys, pays and claims on a real server. All names and prices are invented.

Each name holds a tag, such as V1007 for a vendor, by which `filling` varies it in the copies.
"""

import base64
import json
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import Self

from benchmarks.scaling.calling import Client, Json
from tests.servers import Server

GO = {"proceed": True}
BANK = {"holder": "Sample Works", "account": "DE89370400440532013000"}
TRADES = ("Stahl", "Tools", "Supply", "Elektro", "Logistik", "Chemie", "Paper", "Safety")
GOODS = ("Steel plate", "Hex bolt", "Gloves", "Cable", "Bearing", "Primer", "Valve", "Pallet")
CENTRES, REQUESTERS = 4, 3
ROLES = {
    "buyer": ["buyer", "warehouse"],
    "colleague": ["buyer"],
    "manager": ["manager"],
    "treasurer": ["finance"],
    **{f"Staff P{100 + n}": [] for n in range(REQUESTERS)},
}
SETTINGS = {
    "STEPSIGN_CURRENCY": "EUR",
    "STEPSIGN_PROCUREMENT__DIRECT_LIMIT": "1000000000 EUR",
    "STEPSIGN_PROCUREMENT__PAY_BY": "run",
    "STEPSIGN_PROCUREMENT__BANK": json.dumps(BANK),
}


def server_on(folder: Path, db: str) -> Server:
    """With all built-in processes."""
    return Server(folder, db=db, env=SETTINGS)


def today() -> date:
    return datetime.now(UTC).date()


def vendor(n: int) -> str:
    return f"{TRADES[n % len(TRADES)]} V{1000 + n % len(TRADES)}"


def centre(n: int) -> str:
    return f"Works K{100 + n % CENTRES}"


def requester(n: int) -> str:
    return f"Staff P{100 + n % REQUESTERS}"


def file_part(name: str, text: str) -> Json:
    return {"raw": base64.b64encode(text.encode()).decode(), "filename": name}


@dataclass
class Case:
    """As an A2A client sees it. The first message opens it."""

    clients: dict[str, Client]
    process: str
    id: str = ""
    part: Json = field(default_factory=dict)  # the open step's form or sign-off
    results: Json = field(default_factory=dict)

    @property
    def step(self) -> str:
        """With "signing" after its name, if it waits for that."""
        signing = " signing" * (self.part.get("type") == "signoff")
        return self.part["step"]["name"] + signing if "step" in self.part else ""

    @property
    def order(self) -> Json:
        return dict(self.results["s10_order"]["orders"][0])

    def attempt(self, answer: Json, *files: Json, by: str = "buyer") -> list[str]:
        """Gives the codes of its faults."""
        self._see(self.clients[by].task(self.process, [{"data": answer}, *files], self.id))
        return [error["code"] for error in self.part.get("errors", ())]

    def send(self, answer: Json, *files: Json, by: str = "buyer") -> Self:
        assert not self.attempt(answer, *files, by=by), self.part["errors"]
        return self

    def sign(self, by: str) -> Self:
        asked = [each["acknowledge"] for each in self.part["warnings"] if each.get("acknowledge")]
        signature = {"step": self.part["step"]["name"], "digest": self.part["digest"]}
        signature |= {"decision": "approve", "acknowledge": asked}
        self.clients[by].call(f"/api/cases/{self.id}/signatures", json.dumps(signature))
        self._see(self.clients["buyer"].rpc(self.process, "GetTask", {"id": self.id}))
        return self

    def _see(self, task: Json) -> None:
        def data(parts: list[Json]) -> Json:
            return next((part["data"] for part in parts if "data" in part), {})

        self.id, self.part = task["id"], data(task["status"].get("message", {}).get("parts", []))
        self.results = {each["name"]: data(each["parts"]) for each in task.get("artifacts", [])}


class Purchase:
    """Its number `n` decides who buys what from whom."""

    def __init__(self, office: "Office", n: int, route: str = "tender", **more: object) -> None:
        self.n, self.case, self.short = n, office.case("procurement"), False
        self.numbers = range(1, 2 + n % 2)
        lines = [
            {"item": f"{GOODS[at % len(GOODS)]} M{1000 + at % 24}", "quantity": self._quantity()}
            | ({"price": self._price(0), "tax_rate": "19"} if route == "direct" else {})
            for at in range(n, n + len(self.numbers))
        ]
        self.requisition = {
            "title": lines[0]["item"],
            "department": "Works",
            "cost_centre": centre(n),
            "currency": "EUR",
            "need_by": str(today() + timedelta(days=20 + n % 60)),
            "lines": lines,
            "route": route,
            **({"vendor": vendor(n)} if route == "direct" else {}),
            **more,
        }

    def until(self, step: str) -> Case:
        """With no step, to its end."""
        if not self.case.id:
            self.case.send(self.requisition, by=requester(self.n))
        while (now := self.case.step) != step:
            assert now, f"Purchase {self.n} ended before {step}"
            if now.endswith("signing"):
                self.case.sign("treasurer" if now.startswith("s15") else "manager")
            else:
                self.case.send(*self._answer(now))
        return self.case

    def _answer(self, step: str) -> list[Json]:
        n, numbers = self.n, self.numbers
        if step == "s04_quotes":
            return self._quotes()
        came = "4 piece" if self.short else self._quantity()
        paper = {"number": f"N{n:07}", "date": str(today())}
        answers: dict[str, Json] = {
            "s03_vendors": {
                "vendors": [{"name": vendor(n + rank), "source": "Fair"} for rank in range(3)]
            },
            "s07_meeting": {"not_held": "A standard item"},
            "s08_negotiation": {"offers": []},
            "s11_contract": {"needed": False},
            "s13_receipt": {
                "delivery_note": f"L{n:07}",
                "lines": [{"line": line, "quantity": came} for line in numbers],
            },
            "s14_inspection": {
                "lines": [{"line": line, "accepted": came} for line in numbers],
                "close": self.short,
            },
        }
        if self.requisition["route"] == "tender":
            answers["s09_award"] = {"awards": [{"line": at, "vendor": vendor(n)} for at in numbers]}
        if step == "s15_payment" and not self.short:
            return [GO | {"invoice": paper | {"total": self.case.order["total"]}}]
        return [answers.get(step, GO)]

    def _quotes(self) -> list[Json]:
        said = {rank: f"Our price: {self._price(rank)}, plus 19% VAT" for rank in range(3)}
        quotes = [
            {"vendor": vendor(self.n + rank), "line": line, "price": self._price(rank)}
            | {"tax_rate": "19", "source": "Mail", "excerpt": words, "attachment": f"{rank}.txt"}
            for rank, words in said.items()
            for line in self.numbers
        ]
        files = (
            file_part(f"{rank}.txt", f"{vendor(self.n + rank)}\n{said[rank]}") for rank in said
        )
        return [{"quotes": quotes}, *files]

    def _quantity(self) -> str:
        return f"{5 + self.n * 7 % 40} piece"

    def _price(self, rank: int) -> str:
        return f"{12 + self.n * 13 % 90 + rank}.00 EUR/piece"


class Office:
    def __init__(self, port: int, tokens: dict[str, str]) -> None:
        self.clients = {name: Client(port, token) for name, token in tokens.items()}

    def case(self, process: str) -> Case:
        return Case(self.clients, process)

    def delivered(self, n: int) -> Case:
        """A direct purchase whose goods wait for their invoice."""
        return Purchase(self, n, "direct").until("s15_payment").send(GO | {"invoice_later": True})

    def paper(self, n: int, order: Case | None = None) -> Json:
        paper = {"vendor": vendor(n), "number": f"N{n:07}", "date": str(today())}
        if order:
            return paper | {"total": order.order["total"], "order_numbers": [order.order["number"]]}
        return paper | {"total": f"{200 + n % 90}.00 EUR", "cost_centre": centre(n)}

    def invoice(self, n: int, order: Case | None = None) -> Case:
        return self.case("invoice").send(self.paper(n, order))

    def claim(self, n: int, euros: int, receipt: int) -> Case:
        day = today() - timedelta(days=1 + n % 300)
        asked = {"date": str(day), "amount": f"{euros}.00 EUR", "purpose": f"Taxi to {vendor(n)}"}
        attached = file_part("receipt.txt", f"Receipt {receipt}")
        return self.case("expense").send(asked, attached, by=requester(n))

    def keep_registers(self) -> None:
        for n in range(len(TRADES)):
            bank = {"holder": vendor(n), "account": f"700000{n}", "bank_code": "007"}
            record = {"code": f"V{1000 + n}", "name": vendor(n), "terms": "net 30", "bank": bank}
            self.case("vendors").send(record).sign("treasurer")
        for n in range(CENTRES):
            budget = {"cost_centre": centre(n), "year": today().year, "owner": "manager"}
            self.case("budgets").send(budget | {"amount": "900000000 EUR"}).sign("treasurer")

    def work(self) -> None:
        """Leaves 12 cases finished and 24 open."""
        first = Purchase(self, 0).until("")
        Purchase(self, 1).until("")
        closed = Purchase(self, 2)
        closed.short = True
        closed.until("")
        for n in (3, 4):
            Purchase(self, n, "direct").until("")
        Purchase(self, 120, "reorder", reorder_of=first.order["number"]).until("")
        billed = [self.invoice(n, self.delivered(n)) for n in (5, 6, 7)]
        for each in (*billed[:2], self.invoice(8)):
            each.send(GO).sign("treasurer")
        run = self.case("payment_run").send({"pay_on": str(today() + timedelta(days=30))})
        run.send(GO).sign("treasurer").send(GO)
        self.invoice(9).send(GO)
        Purchase(self, 240, "reorder", reorder_of=first.order["number"]).until("s13_receipt")
        tenders = ("s02_assignment", "s03_vendors", "s04_quotes", "s05_analysis", "s08_negotiation")
        tenders += ("s09_award signing", "s10_order", "s11_contract", "s13_receipt")
        tenders += ("s14_inspection", "s15_payment signing", "s16_report")
        for n, step in enumerate(tenders, 10):
            Purchase(self, n).until(step)
        direct = ("s09_award signing", "s13_receipt", "s15_payment", "")
        for n, step in enumerate(direct, 25):
            Purchase(self, n, "direct").until(step)
        for n, euros in enumerate((23, 61, 180, 420)):
            self.claim(n, euros, n)

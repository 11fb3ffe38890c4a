"""A fabricator's January, and the payments that follow it. All companies and prices are invented.

Each outcome is put together from the server's replies.
"""

from collections.abc import Callable, Iterator
from datetime import date, timedelta
from decimal import Decimal
from typing import NamedTuple

from stepsign.core.hashing import Json
from stepsign.demo.month.office import FINANCE, MANAGER, OWNER, REQUESTER, Case, Office
from stepsign.demo.subprocesses import AGENT

STEEL, TOOLS = "Sample Steel A", "Sample Tools B"
SERVICE, MACHINE = "Sample Service C", "Sample Machine D"
RIVALS = "Sample Trading E", "Sample Supply F"
ADDRESS = "sales@steel.example"
SETTINGS = {
    "organisation": "Sample Works",
    "currency_units": {"TWD": 1},
    "direct_limit": "10000 TWD",
    "pay_by": "run",
    "bank": {"holder": "Sample Works", "account": "0012345678901", "bank_code": "004"},
}
VENDORS: dict[str, Json] = {
    STEEL: {"terms": "end of month + 60", "invoicing": "separately", "email": ADDRESS},
    TOOLS: {"terms": "net 30"},
    SERVICE: {"terms": "net 15"},
    MACHINE: {"terms": "net 30"},
}
PRICES = {
    "Steel plate": {RIVALS[0]: "5950 TWD/sheet", RIVALS[1]: "6100 TWD/sheet"},
    "Press brake": {MACHINE: "400000 TWD/piece", RIVALS[0]: "430000 TWD/piece"},
    "Crane inspection": {SERVICE: "12000 TWD/month", RIVALS[1]: "13500 TWD/month"},
    "Band saw": {MACHINE: "250000 TWD/piece", RIVALS[0]: "265000 TWD/piece"},
}
REPLIES = {
    "quotation": {"prices.0.line": "1", "prices.0.price": "5800 TWD/sheet", "tax_rate": "5"},
    "confirmation": {"confirmed": "true"},
}
GO = {"proceed": True}


def _offer(item: str, vendor: str) -> tuple[str, str]:
    """The path of a vendor's page, and its words."""
    path = f"/{vendor}/{item}".replace(" ", "-").lower()
    return path, f"{item}: {PRICES[item][vendor]}, plus 5% VAT"


PAGES = {
    _offer(item, vendor)[0]: f"<h1>{vendor}</h1><p>{_offer(item, vendor)[1]}</p>"
    for item, offers in PRICES.items()
    for vendor in offers
}


class Event(NamedTuple):
    day: date
    what: str
    outcome: str


class Month:
    def __init__(self, office: Office, year: int, site: str, reply: Callable[[str], None]) -> None:
        """`site` serves `PAGES`. `reply(form)` answers through the next mail's link."""
        self._office, self._year, self._site, self._reply = office, year, site, reply
        self._today = date(year, 1, 4)
        self.runs: list[Case] = []

    def play(self) -> Iterator[Event]:
        for what, outcome in self._events():
            yield Event(self._today, what, outcome)

    def _events(self) -> Iterator[tuple[str, str]]:
        self._on(1, 4)
        for name in VENDORS:
            self._vendor(name).sign(FINANCE)
        budget = {"cost_centre": "Works", "year": self._year, "amount": "1000000 TWD"}
        self._office.case("budgets").send(budget | {"owner": OWNER}).sign(FINANCE)
        plate = self._issue(self._tender("Steel plate", "50 sheet", STEEL), send=True)
        self._reply("confirmation")
        said = plate.look().part["letters"][-1]["replies"][0]["says"]
        yield "Tender for 50 sheets. A quotes through its link.", f"{_order(plate)}. {said}"

        self._on(1, 5)
        press = self._issue(self._tender("Press brake", "1 piece", MACHINE, deposit=30))
        yield "Tender for a machine, with a deposit of 30%", _order(press)

        self._on(1, 6)
        crane = self._issue(self._tender("Crane inspection", "3 month", SERVICE))
        yield "Tender for three months of crane inspection", _order(crane)

        self._on(1, 8)
        _deliver(plate, "A-101", "20 sheet")
        _deliver(plate, "A-102", "30 sheet", accepted="28 sheet", rejected="2 sheet")
        yield "Two lorries bring 20 and 30 sheets. Two are rejected.", self._due(plate)

        self._on(1, 11)
        gloves = self._direct("Gloves", "12 pair", "85 TWD/pair")
        tools = self._office.case().send(gloves, GO, GO).sign(MANAGER).send(GO)
        _deliver(tools, "B-201", "12 pair")
        paper = {"number": "B-2001", "date": str(self._today), "total": "1071 TWD"}
        paid = tools.send(GO | {"invoice": paper}).sign(FINANCE).send(GO).results["s15_payment"]
        yield "Gloves are bought direct from B, and come with their invoice", _payable(paid)

        self._on(1, 12)
        _deliver(plate, "A-103", "2 sheet").send(GO)
        yield "The two sheets are replaced", f"{self._due(plate)}. The purchase is {plate.state}."

        self._on(1, 13)
        drill = self._direct("Drill", "1 piece", "9500 TWD/piece")
        yield "A drill from B would pass the limit for direct purchases", self._refused(drill)

        self._on(1, 15)
        yield "D bills its deposit", self._bill(MACHINE, "D-4001", "126000 TWD", press)
        yield "Payment run", self._run()

        self._on(1, 18)
        asked = self._asked("Steel plate", "10 sheet")
        asked |= {"route": "reorder", "reorder_of": _number(plate)}
        more = self._issue(self._office.case().send(asked, GO, GO))
        taken = ", ".join(str(int(step[1:3])) for step in more.results)
        yield "Ten more sheets are reordered", f"{_order(more)}, by steps {taken}"
        self._on(1, 20)
        _deliver(more, "A-104", "10 sheet")
        yield "They arrive", self._due(more)

        self._on(1, 29)
        crane.send({"lines": [{"line": 1, "quantity": "1 month"}]}, by=REQUESTER)
        crane.send(GO | {"invoice_later": True})
        yield "The requester confirms a month of inspection", self._due(crane)

        self._on(1, 31)
        monthly = STEEL, "A-1001", "365400 TWD", plate, more
        yield "A bills both its orders at once", self._bill(*monthly)
        yield "The same invoice comes again", self._refused(self._paper(*monthly), "invoice")
        late = {"number": "a 1001", "date": str(self._today), "total": "60900 TWD"}
        yield (
            "Its part is entered on the reorder",
            _codes(more.attempt(GO | {"late_invoices": [late]})),
        )
        more.send(GO)

        self._on(2, 1)
        yield "Month end, as of 31 January", self._month_end()

        self._on(2, 2)
        saw = self._tender("Band saw", "1 piece", MACHINE)
        over = saw.warning("is over")
        saw.sign(MANAGER).sign(OWNER, "reject", "Not this year")
        yield "A band saw needs the budget's owner too", f"{over} It is {saw.state}."

        self._on(2, 5)
        yield "A sheet goes back to A", self._bill(STEEL, "A-1002", "-6090 TWD", plate)

        self._on(2, 10)
        _deliver(press, "D-401", "1 piece").send(GO | {"invoice_later": True}, GO)
        final = self._bill(MACHINE, "D-4002", "294000 TWD", press)
        yield "The machine arrives. Its invoice deducts the deposit.", final

        self._on(3, 12)
        yield "Payment run", self._run()
        yield "A second run", self._run()

        self._on(3, 20)
        signers = ", ".join(self._vendor(STEEL, "9990009").part["roles"])
        yield "An agent proposes another account for A", f"It waits for: {signers}"

        self._on(4, 1)
        yield "Payment run", self._run()

        self._on(4, 2)
        yield "Month end, as of 31 January, again", self._month_end()

    def _on(self, month: int, day: int) -> None:
        self._today = date(self._year, month, day)
        self._office.clock.set(self._today)

    def _vendor(self, name: str, account: str = "") -> Case:
        own = f"700000{[*VENDORS].index(name) + 1}"
        bank = {"holder": name, "account": account or own, "bank_code": "007"}
        record = {"code": name[-1], "name": name, "bank": bank} | VENDORS[name]
        return self._office.case("vendors").send(record)

    def _asked(self, item: str, quantity: str, **line: str) -> Json:
        return {
            "title": f"Demo: {item}",
            "department": "Works",
            "cost_centre": "Works",
            "currency": "TWD",
            "need_by": str(self._today + timedelta(days=90)),
            "lines": [{"item": item, "quantity": quantity, **line}],
        }

    def _direct(self, item: str, quantity: str, price: str) -> Json:
        asked = self._asked(item, quantity, price=price, tax_rate="5")
        return asked | {"route": "direct", "vendor": TOOLS}

    def _tender(self, item: str, quantity: str, winner: str, **award: int) -> Case:
        """Up to the award's signature."""
        by, kind = (REQUESTER, "service") if winner == SERVICE else (AGENT, "goods")
        case = self._office.case().send(self._asked(item, quantity, kind=kind), by=by).send(GO)
        listed = [{"name": name, "source": "Trade directory"} for name in (winner, *RIVALS)]
        case.send({"vendors": listed} | ({"send": True} if winner == STEEL else {}))
        quotes = []
        if winner == STEEL:
            self._reply("quotation")
            quotes = case.look().part["form_data"]["quotes"]
        for vendor, price in PRICES[item].items():
            path, words = _offer(item, vendor)
            source = {"source": self._site + path, "excerpt": words}
            quotes.append({"vendor": vendor, "line": 1, "price": price, "tax_rate": "5"} | source)
        case.send({"quotes": quotes}, GO, GO, {"not_held": "A standard item"}, {"offers": []})
        return case.send({"awards": [{"line": 1, "vendor": winner}], **award})

    def _issue(self, awarded: Case, **gate: bool) -> Case:
        return awarded.sign(MANAGER).send(GO | gate, {"needed": False}, GO)

    def _due(self, order: Case) -> str:
        rows = self._office.report("open_orders", self._today)["rows"]
        left = [row["outstanding"] for row in rows if row["order_number"] == _number(order)]
        return f"Still due: {', '.join(left) or 'nothing'}"

    def _refused(self, answer: Json, process: str = "procurement") -> str:
        case = self._office.case(process)
        errors = case.attempt(answer)
        case.cancel()
        return _codes(errors)

    def _paper(self, vendor: str, number: str, total: str, *orders: Case) -> Json:
        paper = {"vendor": vendor, "number": number, "date": str(self._today), "total": total}
        return paper | {"order_numbers": [_number(order) for order in orders]}

    def _bill(self, vendor: str, number: str, total: str, *orders: Case) -> str:
        case = self._office.case("invoice").send(self._paper(vendor, number, total, *orders), GO)
        return _payable(case.sign(FINANCE).results["match"])

    def _run(self) -> str:
        run = self._office.case("payment_run").send({"pay_on": str(self._today)}, GO)
        if run.state != "auth-required":
            return str(run.results["batch"]["outcome"])
        warned = run.warning("pending")
        payments = run.sign(FINANCE).send(GO).results["batch"]["payments"]
        self.runs.append(run)
        paid = "; ".join("{amount} to {payee}, {account}".format_map(each) for each in payments)
        return f"{paid}. {warned}".strip()

    def _month_end(self) -> str:
        def total(report: str, column: str) -> str:
            return str(self._office.report(report, date(self._year, 1, 31))["totals"][0][column])

        debit, credit = (Decimal(total("journal", side).split()[0]) for side in ("debit", "credit"))
        return (
            f"Ordered and not delivered: {total('open_orders', 'net')}. "
            f"Received and not invoiced: {total('received_not_invoiced', 'net')}. "
            f"Approved and unpaid: {total('payables_by_age', 'amount')}. "
            f"Left of the budget: {total('budgets', 'left')}. "
            f"Debits less credits: {debit - credit}."
        )


def _deliver(order: Case, note: str, quantity: str, **outcome: str) -> Case:
    receipt = {"delivery_note": note, "lines": [{"line": 1, "quantity": quantity}]}
    return order.send(receipt, {"lines": [{"line": 1, "accepted": quantity} | outcome]})


def _codes(errors: list[Json]) -> str:
    return f"Refused: {', '.join(error['code'] for error in errors)}" if errors else "Taken"


def _number(order: Case) -> str:
    return str(order.results["s10_order"]["orders"][0]["number"])


def _order(order: Case) -> str:
    return "{number}: {total}".format_map(order.results["s10_order"]["orders"][0])


def _payable(result: Json) -> str:
    return "{payable}, due {due}".format_map(result)

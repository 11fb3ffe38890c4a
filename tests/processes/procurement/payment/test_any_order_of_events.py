"""Whatever happens in whatever order, a vendor is paid for what was accepted, once.

The model knows only the lorries, the papers and what was signed. Any act may be refused. Finance
signs whatever needs no reason. EXAMPLES=50 SEED=2 in the environment searches further.
"""

import os
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime
from decimal import Decimal

import pytest
from hypothesis import HealthCheck, Phase, note, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from stepsign.audit.verify import verify_all
from stepsign.processes.invoice import invoice
from stepsign.processes.payment_run import payment_run
from stepsign.processes.procurement import procurement
from stepsign.processes.vendors import vendors
from stepsign.testing import Ended, Harness
from tests.processes.procurement.conftest import Office
from tests.processes.procurement.purchase import GO, Purchase, line

EXAMPLES, SEED = int(os.environ.get("EXAMPLES", "3")), int(os.environ.get("SEED", "1"))
START = datetime(2027, 1, 4, 9, tzinfo=UTC)
TODAY = str(START.date())
BANK = {"holder": "Holder", "account": "DE89370400440532013000"}
PRICE = 11  # 10 EUR, and tax
ENDED = ("completed", "canceled", "rejected")
orders, counts = st.integers(0, 1), st.integers(1, 6)


def amount(money):
    return Decimal(money.split()[0]) if money else 0


def bolts(count):
    return line(f"{count} piece", price="10 EUR/piece", tax_rate=10)


@dataclass
class Order:
    purchase: Purchase
    number: str
    deposit: int | None
    count: int = 10
    most: int = 10  # that was ever ordered
    lorries: dict = field(default_factory=dict)  # by delivery note: brought, and sound
    inspected: set = field(default_factory=set)
    approved: Decimal = 0
    credited: Decimal = 0

    @property
    def accepted(self):
        return PRICE * sum(self.lorries[each][1] for each in self.inspected)


class Buying(RuleBasedStateMachine):
    def __init__(self, pay_by, note=note):
        super().__init__()
        self.note, self.reached = note, Counter()
        own = {"direct_limit": "9000 EUR", "pay_by": pay_by, "bank": BANK}
        served = procurement, invoice, payment_run, vendors
        self.office = Office(Harness(*served, start=START, procurement=own))
        self.agent, self.boss = self.office.agent, self.office.boss
        self.orders, self.waiting, self.in_runs = [], [], set()
        self.paid = self.papers = 0

    @initialize(
        invoicing=st.sampled_from(["with delivery", "separately"]),
        deposits=st.tuples(*[st.sampled_from([None, 30, 50])] * 2),
    )
    def order(self, invoicing, deposits):
        record = {"code": "A", "name": "Alpha", "bank": BANK, "invoicing": invoicing}
        self.boss.sign(self.agent.open(record, process=vendors).case_id).accepted()
        for deposit in deposits:
            purchase = self.office.buy(bolts(10), route="direct", vendor="Alpha")
            purchase.send(GO, GO | {"deposit": deposit}).sign().send(GO)
            self.orders.append(Order(purchase, purchase.orders[0]["number"], deposit))
        self.receive(0, 4, 0, inspect=True)

    @rule(at=orders, count=counts, bad=st.integers(0, 1), inspect=st.booleans())
    def receive(self, at, count, bad, inspect):
        """A lorry whose booking an amendment has taken back is booked first."""
        order = self.orders[at]
        unbooked = [each for each in order.lorries if each not in self.booked(order, "received")]
        name = next(iter(unbooked), f"DN-{at}-{len(order.lorries)}")
        load = order.lorries.get(name, (count, count - bad))
        receipt = {"delivery_note": name, "lines": [{"line": 1, "quantity": f"{load[0]} piece"}]}
        if self.send(order.purchase.id, {"step": "s13_receipt"} | receipt):
            order.lorries[name] = load
        if inspect:
            self.inspect(at)

    @rule(at=orders)
    def inspect(self, at):
        order = self.orders[at]
        for name in self.booked(order, "received"):
            if name not in order.inspected or name not in self.booked(order, "accepted"):
                brought, sound = order.lorries[name]
                outcome = {"accepted": f"{sound} piece", "rejected": f"{brought - sound} piece"}
                answer = {"step": "s14_inspection", "lines": [{"line": 1} | outcome]}
                if self.send(order.purchase.id, answer):
                    order.inspected.add(name)

    @rule(at=orders, way=st.sampled_from(["invoice", "self-billed", "later"]), sign=st.booleans())
    def step_15(self, at, way, sign):
        order, gate = self.orders[at], GO | {"step": "s15_payment", "invoice_later": way == "later"}
        seen = self.agent.get(order.purchase.id)
        if "s15_payment" in seen.steps:
            if way == "invoice":
                sound = order.lorries[seen.results["s13_receipt"]["delivery_note"]][1]
                gate["invoice"] = self.paper(PRICE * sound)
            self.propose(order.purchase.id, gate, sign)

    @rule(at=orders, count=st.integers(1, 10), lines=st.booleans(), sign=st.booleans())
    def bill(self, at, count, lines, sign):
        stated = [{"line": 1, "quantity": f"{count} piece"}] if lines else []
        self.enter(PRICE * count, [self.orders[at]], sign, lines=stated)

    @rule(which=st.sampled_from([[0], [1], [0, 1]]), sign=st.booleans())
    def bill_all_that_came(self, which, sign):
        """Also what is billed already."""
        billed = [self.orders[at] for at in which]
        self.enter(sum(order.accepted for order in billed), billed, sign)

    @rule(at=orders, sign=st.booleans())
    def bill_a_deposit(self, at, sign):
        order = self.orders[at]
        self.enter(Decimal(PRICE * order.count * (order.deposit or 30)) / 100, [order], sign)

    @rule(at=orders, count=st.integers(1, 3), returned=st.booleans(), sign=st.booleans())
    def credit(self, at, count, returned, sign):
        lines = [{"line": 1, "quantity": f"{count} piece"}] if returned else []
        self.enter(-PRICE * count, [self.orders[at]], sign, lines=lines)

    @rule(at=orders, count=st.integers(3, 14))
    def amend(self, at, count):
        order, back = self.orders[at], {"send_back": "s01_requisition", "comment": "Amended"}
        case, asked = order.purchase.id, order.purchase.requisition
        if not self.send(case, back):
            return
        answers = GO, GO | {"deposit": order.deposit}
        if not all(self.send(case, each) for each in (asked | {"lines": [bolts(count)]}, *answers)):
            self.send(case, back)
            count = order.count
            order.purchase.send(asked | {"lines": [bolts(count)]}, *answers)
        self.approve(case).accepted()
        order.purchase.send(GO)
        self.reached["amendment"] += 1
        order.count, order.most = count, max(count, order.most)

    @rule(at=st.integers(0, 5))
    def cancel(self, at):
        cases = [*self.waiting, *(order.purchase.id for order in reversed(self.orders))]
        if at < len(cases) and self.agent.get(cases[at]).state not in ENDED:
            self.note(self.agent.cancel(cases[at]).errors)

    @rule(racing=st.booleans(), sign=st.booleans())
    def run(self, racing, sign):
        for signs in [False] * racing + [sign]:
            case = self.agent.open({"pay_on": TODAY}, process=payment_run).accepted().case_id
            self.propose(case, GO, signs)

    @rule(at=st.integers(0, 5))
    def sign(self, at):
        if self.waiting:
            self.settle(self.waiting.pop(at % len(self.waiting)))

    @invariant()
    def no_more_is_approved_than_was_accepted_or_agreed_in_advance(self):
        for order in self.orders:
            deposit = Decimal(PRICE * order.most * (order.deposit or 0)) / 100
            assert order.approved <= max(order.accepted, deposit)
            assert order.accepted <= PRICE * order.most

    def teardown(self):
        with self.office.harness as harness:
            if self.orders:
                self.try_to_pay_everything_twice()
                self.check_the_journal()
                assert not any(found for _, found in verify_all(harness._engine.store))

    def try_to_pay_everything_twice(self):
        self.receive(1, 3, 1, inspect=True)
        self.step_15(0, "self-billed", sign=False)
        self.bill_all_that_came([0, 1], sign=False)
        self.bill(1, 2, lines=True, sign=False)
        while self.waiting:
            self.sign(0)
        self.run(racing=True, sign=False)
        while self.waiting:
            self.sign(0)
        self.no_more_is_approved_than_was_accepted_or_agreed_in_advance()
        assert self.owed <= 0

    def check_the_journal(self):
        entries, accounts = Counter(), Counter()
        for row in self.boss.report("journal")["rows"]:
            for sums, key in (entries, "entry_id"), (accounts, "ledger_account"):
                sums[row[key]] += amount(row["debit"]) - amount(row["credit"])
        assert not any(entries.values())
        assert -accounts["assets:bank clearing"] == self.paid
        assert -accounts["liabilities:payables"] == self.owed
        held = accounts["assets:deposits paid"]
        assert held >= 0
        assert self.owed + self.paid - held <= sum(o.accepted - o.credited for o in self.orders)

    @property
    def owed(self):
        return sum(order.approved for order in self.orders) - self.paid

    def booked(self, order, kind):
        sql = """SELECT document FROM order_book WHERE order_number = :number AND kind = :kind
            AND voided_on IS NULL ORDER BY seq"""
        rows = self.office.harness.sql(sql, number=order.number, kind=kind)
        return [row["document"] for row in rows]

    def send(self, case, answer):
        """Whether it is taken."""
        try:
            errors = self.agent.send(case, answer).errors
        except Ended:
            return False
        self.note(f"  {answer}: {[each.message for each in errors]}")
        return not errors

    def paper(self, total):
        self.papers += 1
        return {"number": f"R-{self.papers}", "date": TODAY, "total": f"{total} EUR"}

    def enter(self, total, billed, sign, **more):
        numbers = {"vendor": "Alpha", "order_numbers": [order.number for order in billed]}
        entered = self.agent.open(self.paper(total) | numbers | more, process=invoice)
        if not entered.errors:
            self.propose(entered.case_id, GO, sign)

    def propose(self, case, gate, sign):
        if self.send(case, gate):
            self.settle(case) if sign else self.waiting.append(case)

    def approve(self, case):
        warnings = self.agent.get(case).open[0]["warnings"]
        return self.boss.sign(
            case, acknowledge=[*filter(None, (w["acknowledge"] for w in warnings))]
        )

    def settle(self, case):
        """A proposal that has gone stale is worked out again, and waits for another turn."""
        seen = self.agent.get(case)
        if not seen.open or seen.open[0]["type"] != "signoff":
            return
        reply = self.approve(case)
        self.note(f"  signed {seen.step}: {[each.message for each in reply.errors]}")
        self.reached[reply.errors[0].code if reply.errors else seen.step] += 1
        if reply.errors:
            self.waiting += [case] if reply.errors[0].code == "stale" else []
        else:
            getattr(self, f"count_{seen.step}")(case, seen.open[0]["proposal"])

    def count_s15_payment(self, case, signed):
        (order,) = (each for each in self.orders if each.purchase.id == case)
        order.approved += amount(signed["payable"])
        self.paid += amount((signed["instruction"] or {}).get("amount"))

    def count_match(self, case, signed):
        for share in signed["settled"]:
            (order,) = (each for each in self.orders if each.number == share["order_number"])
            order.approved += amount(share["payable"])
            order.credited += amount(share["credited"])
            self.reached.update(name for name in ("returned", "deposit_change") if share[name])
        self.paid += amount((signed["instruction"] or {}).get("amount"))

    def count_batch(self, case, signed):
        for payment in signed["payments"]:
            assert 0 < amount(payment["amount"]) <= self.owed
            self.paid += amount(payment["amount"])
            entries = {item["entry"] for item in payment["items"]}
            assert not entries & self.in_runs
            self.in_runs |= entries


@pytest.mark.parametrize("pay_by", ["instruction", "run"])
def test_a_vendor_is_paid_for_what_was_accepted_and_only_once(pay_by):
    search = settings(
        max_examples=EXAMPLES,
        stateful_step_count=30,
        phases=[Phase.generate],  # shrinking would take minutes
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(seed(SEED)(lambda: Buying(pay_by)), settings=search)


@pytest.mark.parametrize("pay_by", ["instruction", "run"])
def test_the_rules_reach_each_way_of_paying(pay_by):
    """By a fixed walk, since a seed's draws change with the constants in the source."""
    buying = Buying(pay_by, print)
    buying.order("with delivery", (None, 30))
    buying.bill_a_deposit(1, sign=True)
    buying.amend(1, 12)
    buying.step_15(0, "invoice", sign=True)
    buying.receive(1, 6, 0, inspect=True)
    buying.bill(1, 2, lines=True, sign=False)
    buying.bill(1, 3, lines=True, sign=True)
    buying.sign(0)
    buying.teardown()
    assert {"match", "s15_payment", "stale", "amendment", "deposit_change"} <= buying.reached.keys()
    assert ("batch" in buying.reached) == (pay_by == "run")

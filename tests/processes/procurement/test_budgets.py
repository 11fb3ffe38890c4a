"""Budgets: what commits and releases, and who signs for going over."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta
from threading import Barrier

import pytest

from stepsign.core.errors import NotFound
from stepsign.processes.budgets import budgets
from stepsign.processes.invoice import invoice
from stepsign.processes.procurement import procurement
from stepsign.testing import Harness
from tests.processes.procurement.payment.test_invoice_process import Desk
from tests.processes.procurement.purchase import GO

WORKS = {"cost_centre": "Works", "year": 2027, "amount": "1000 EUR", "owner": "olga"}
START = datetime(2027, 1, 4, 9, tzinfo=UTC)
SETTINGS = {"direct_limit": "100000 EUR"}


def budgeted(office, **changed):
    return office.boss.sign(office.agent.open(WORKS | changed, process=budgets).case_id).accepted()


def proposed(office, pieces, cost_centre="Works", **more):
    """At 10 EUR a piece, net."""
    line = {"item": "Bolt", "quantity": f"{pieces} piece", "price": "10 EUR/piece", "tax_rate": 5}
    asked = {"route": "direct", "vendor": "Alpha", "cost_centre": cost_centre} | more
    return office.buy(line, **asked).send(GO, GO)


def amended(purchase, pieces):
    lines = [purchase.requisition["lines"][0] | {"quantity": f"{pieces} piece"}]
    back = {"send_back": "s01_requisition", "comment": "Another quantity"}
    return purchase.send(back, purchase.requisition | {"lines": lines}, GO, GO)


def needed(purchase):
    part = purchase.office.agent.get(purchase.id).open[0]
    return part["roles"], part.get("people", [])


def left(office, day=None):
    return [row["left"] for row in office.boss.report("budgets", day or "")["rows"]]


@pytest.fixture
def office(open_office):
    office = open_office(budgets, start=START, procurement=SETTINGS)
    office.owner = office.harness.person("olga")
    budgeted(office)
    return office


def test_finance_signs_each_budget_and_each_change(office):
    other = office.harness.person("fred", "finance")
    change = other.open(WORKS | {"cost_centre": "ＷＯＲＫＳ", "amount": "5 EUR"}, process=budgets)
    assert (change.state, left(office)) == ("auth-required", ["1000.00 EUR"])
    record = office.boss.sign(change.case_id).results["record"]
    assert (record["cost_centre"], record["version"], left(office)) == ("Works", 2, ["5.00 EUR"])
    assert budgeted(office, year=2028).results["record"]["version"] == 1
    assert office.owner.open(WORKS, process=budgets).errors
    for wrong in ({"cost_centre": "Works."}, {"amount": "-1 EUR"}, {"year": 116}):
        assert office.agent.open(WORKS | wrong, process=budgets).errors


def test_awards_within_the_budget_leave_each_others_signatures_alone(office):
    first, second = proposed(office, 40, " works"), proposed(office, 60)
    assert "has 1000.00 EUR left, and 600.00 EUR after" in first.warnings
    first.sign(), second.sign()
    assert left(office) == ["0.00 EUR"]


def test_over_budget_an_owner_with_no_role_signs_too(office):
    within = proposed(office, 80).sign()
    over = proposed(office, 30)
    assert "over the 2027 budget of Works by 100.00 EUR" in over.warnings
    assert over.sign().reply.state == "auth-required"
    assert office.owner.sign(over.id).accepted().step == "s10_order"
    assert left(office) == ["-100.00 EUR"]
    again = proposed(office, 1)
    assert office.owner.sign(again.id, "reject", comment="No money").state == "rejected"
    assert office.owner.get(again.id).state == "rejected"
    for caller, case in ((office.owner, within), (office.harness.person("otto"), over)):
        with pytest.raises(NotFound):
            caller.get(case.id)


def test_the_owners_deputy_signs_and_a_second_manager_does_not(office):
    deputy, over = office.harness.person("dora"), proposed(office, 101).sign()
    assert office.harness.person("mia", "manager").sign(over.id).errors
    office.owner.name_deputy("dora", until=date(2027, 1, 9))
    assert deputy.sign(over.id).accepted().step == "s10_order"


@pytest.mark.parametrize("owner", ["boss", "nobody", "bot", "olga"])
def test_finance_stands_in_for_an_owner_who_cannot_sign(office, owner):
    budgeted(office, owner=owner)
    if owner == "olga":
        office.harness.person("bea", "buyer")
        budgeted(office, owner="Bea")
        office.agent = office.harness.agent("beas", "buyer", acts_for="bea")
    over = proposed(office, 101)
    assert needed(over) == (["manager", "finance"], [])
    assert "in place of the budget's owner" in over.warnings
    over.sign()
    assert office.harness.person("fred", "finance").sign(over.id).step == "s10_order"


def test_an_owner_who_is_one_of_two_managers_signs_as_the_owner(office):
    other = office.harness.person("mia", "manager")
    budgeted(office, owner="mia")
    over = proposed(office, 101)
    assert other.sign(over.id).state == "auth-required"
    assert over.sign().reply.step == "s10_order"


def test_what_releases(office):
    cancelled, short = proposed(office, 30).sign().send(GO), proposed(office, 50).sign().send(GO)
    assert left(office) == ["200.00 EUR"]
    office.harness.advance(timedelta(days=1))
    office.agent.cancel(cancelled.id)
    assert needed(amended(short, 100)) == (["manager"], [])
    assert left(office) == ["500.00 EUR"]
    short.sign().send(GO).delivered("15 piece", close=True)
    assert left(office) == ["850.00 EUR"]
    rejected = amended(proposed(office, 10).sign(), 20).sign(decision="reject", comment="No")
    assert (rejected.reply.state, left(office)) == ("rejected", ["850.00 EUR"])
    assert left(office, START.date()) == ["200.00 EUR"]


def test_an_amendment_stays_in_its_first_year_and_a_smaller_one_needs_no_owner(office):
    budgeted(office, year=2028)
    purchase = proposed(office, 120, need_by="2028-06-01").sign()
    office.owner.sign(purchase.id).accepted()
    office.harness.advance(timedelta(days=365))
    assert amended(purchase, 110).sign().reply.step == "s10_order"
    assert left(office) == ["1000.00 EUR"]
    assert needed(amended(purchase, 111))[1] == ["olga"]
    assert "2027 budget of Works by 110.00 EUR" in purchase.warnings


@pytest.mark.parametrize(
    ("typed", "told"),
    [(None, "names no cost centre"), ("Wroks", "If Works is meant"), ("Lab", "no budget for 2027")],
)
def test_an_award_outside_every_budget_is_acknowledged(office, typed, told):
    budgeted(office, cost_centre="Lab", year=2026)
    purchase = proposed(office, 500, typed)
    assert told in purchase.warnings
    assert office.boss.sign(purchase.id).errors
    assert purchase.sign(acknowledge=["cost_centre"]).reply.step == "s10_order"


def test_a_later_budget_counts_earlier_awards(open_office):
    office = open_office(budgets, start=START, procurement=SETTINGS)
    purchase = proposed(office, 30)
    assert "budget" not in purchase.warnings
    purchase.sign()
    budgeted(office)
    assert left(office) == ["700.00 EUR"]


@pytest.mark.parametrize("rates", [{"TWD": {"EUR": 40}}, {"EUR": {"TWD": "0.025"}}, {}])
def test_other_currencies_go_by_the_settings(open_office, rates):
    office = open_office(budgets, start=START, procurement=SETTINGS | {"rates": rates})
    office.harness.person("olga")
    budgeted(office, amount="10000 TWD")
    purchase = proposed(office, 10)
    if rates:
        purchase.sign()
        assert left(office) == ["6000.00 TWD"]
    else:
        assert needed(purchase)[1] == ["olga"]
        assert "no rate for EUR" in purchase.warnings


@pytest.mark.parametrize("db", ["sqlite", "postgres"], indirect=True)
def test_an_invoice_with_no_order_counts_and_a_return_gives_back(open_office, db):
    office = open_office(budgets, invoice, db=db, start=START, procurement=SETTINGS)
    budgeted(office)
    desk = Desk(office)
    proposed(office, 10).sign().send(GO).delivered("10 piece").pay()
    desk.pay("-21 EUR", "PO-000001", lines=[{"line": 1, "quantity": "2 piece"}])
    assert left(office) == ["920.00 EUR"]
    rent = desk.match("220 EUR", vendor="Beta", tax="20 EUR", cost_centre="works")
    assert "and 720.00 EUR after this invoice" in str(rent.open[0]["warnings"])
    office.harness.person("mia", "manager").sign(rent.case_id).accepted()
    desk.sign(rent)
    assert left(office) == ["720.00 EUR"]
    misspelt = desk.match("5 EUR", vendor="Beta", cost_centre="Wroks")
    assert "cost_centre" in office.boss.sign(misspelt.case_id).errors[0].message


@pytest.mark.parametrize("db", ["sqlite", "postgres"], indirect=True)
def test_differences_and_rebates_count_and_what_is_invoiced_is_never_released(open_office, db):
    office = open_office(budgets, invoice, db=db, start=START, procurement=SETTINGS)
    budgeted(office)
    desk = Desk(office)
    purchase = proposed(office, 10).sign().send(GO).delivered("4 piece")
    lines = [{"line": 1, "quantity": "4 piece", "price": "15 EUR/piece"}]
    desk.sign(desk.match("63 EUR", "PO-000001", lines=lines), acknowledge=["R-1"], comment="Agreed")
    assert left(office) == ["880.00 EUR"]
    desk.pay("-5.25 EUR", "PO-000001")
    assert left(office) == ["885.00 EUR"]
    assert office.agent.cancel(purchase.id).errors
    assert left(office) == ["885.00 EUR"]


def test_a_months_figures(open_office):
    limit = {"direct_limit": "9000000 TWD", "currency_units": {"TWD": 1}}
    office = open_office(budgets, start=START, procurement=limit)
    office.harness.person("olga")
    budgeted(office, amount="1000000 TWD")

    def award(net):
        line = {"item": "Steel", "quantity": "1 piece", "price": f"{net} TWD/piece", "tax_rate": 5}
        asked = {"route": "direct", "vendor": "Alpha", "cost_centre": "Works", "currency": "TWD"}
        return office.buy(line, **asked).send(GO, GO)

    for net in (290_000, 400_000, 36_000, 1_020, 58_000):
        award(net).sign()
    office.harness.advance(timedelta(days=29))
    assert "by 35020.00 TWD" in award(250_000).warnings
    award(5_000).sign()
    assert left(office, date(2027, 1, 31)) == ["214980.00 TWD"]


@pytest.mark.parametrize("db", ["sqlite", "postgres"], indirect=True)
def test_two_awards_that_race_cannot_both_take_the_last_of_it(open_office, db):
    """On two replicas."""
    office = open_office(budgets, db=db, procurement=SETTINGS)
    office.harness.person("olga")
    budgeted(office, year=office.harness.now.year)
    purchases, start = [proposed(office, 60), proposed(office, 60)], Barrier(2)

    def sign(name, purchase):
        with Harness(procurement, budgets, db=db, procurement=SETTINGS) as replica:
            manager = replica.person(name, "manager")
            start.wait(60)
            return manager.sign(purchase.id).state

    with ThreadPoolExecutor() as pool:
        states = list(pool.map(sign, ("mia", "max"), purchases))
    assert sorted(states) == ["auth-required", "input-required"]
    assert needed(purchases[states.index("auth-required")])[1] == ["olga"]
    assert left(office) == ["400.00 EUR"]

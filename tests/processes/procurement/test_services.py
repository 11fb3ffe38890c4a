"""A service is confirmed in parts, by a person."""

import pytest

from tests.processes.procurement.purchase import GO, codes
from tests.processes.procurement.test_lorries import book

CRANE = {"item": "Crane inspection", "quantity": "3 個月", "price": "12000 TWD/月"}
CRANE |= {"kind": "service", "tax_rate": "5"}
GLOVES = {"item": "Gloves", "quantity": "12 pair", "price": "85 TWD/pair", "tax_rate": "5"}


def confirming(quantity="1 month", line=1, **more):
    return {"step": "s13_receipt", "lines": [{"line": line, "quantity": quantity}], **more}


@pytest.fixture
def office(open_office):
    return open_office(procurement={"direct_limit": "50000 TWD"})


def ordered(office, opener, *lines, **more):
    asked = {"title": "Crane", "department": "Works", "currency": "TWD", "need_by": "2099-01-01"}
    asked |= {"lines": list(lines or [CRANE]), "route": "direct", "vendor": "Service C"} | more
    case = opener.open(asked).accepted().case_id
    for _ in range(2):
        office.agent.send(case, GO).accepted()
    office.boss.sign(case).accepted()
    office.agent.send(case, GO).accepted()
    return case


def pay(office, case):
    office.agent.send(case, GO).accepted()
    return office.boss.sign(case).accepted().results["s15_payment"]["payable"]


def test_the_requester_confirms_month_by_month_and_no_agent_does(office):
    lin = office.harness.person("lin")
    assistant = office.harness.agent("assistant", acts_for="lin")
    store = office.harness.person("store", "warehouse")
    case = ordered(office, assistant)
    for other in (assistant, office.agent, store):
        assert codes(other.send(case, confirming())) == {("step", "forbidden")}
    assert lin.send(case, confirming()).accepted().steps == ["s15_payment"]
    assert book(office) == {"ordered": 36_000, "accepted": 12_000, "closed": 0}
    assert codes(office.agent.send(case, confirming())) == {("step", "forbidden")}
    assert codes(lin.send(case, confirming("3 month"))) == {("lines.0.quantity", "over_delivery")}
    lin.send(case, confirming("2 Monate")).accepted()
    assert [pay(office, case), pay(office, case)] == ["12600.00 TWD", "25200.00 TWD"]
    assert office.agent.send(case, GO).state == "completed"


def test_a_named_person_with_no_role_confirms_and_ends_a_subscription(office):
    named = office.harness.person("fitter")
    refused = office.buy(CRANE, confirmed_by="bot").reply
    assert codes(refused) == {("confirmed_by", "invalid")}
    case = ordered(office, office.agent, confirmed_by="Fitter")
    assert named.get(case).open[0]["person"] == "fitter"
    assert codes(named.send(case, confirming("0 month"))) == {("lines", "missing")}
    named.send(case, confirming(close=True)).accepted()
    assert book(office) == {"ordered": 36_000, "accepted": 12_000, "closed": 24_000}
    assert pay(office, case) == "12600.00 TWD"
    assert named.get(case).step == "s16_report"


@pytest.mark.parametrize("role", ["buyer", "warehouse"])
def test_with_no_requester_another_person_confirms(office, role):
    person = office.harness.person("other", role)
    case = ordered(office, office.agent)
    assert {code for _, code in codes(office.agent.send(case, confirming()))} == {"forbidden"}
    assert person.send(case, confirming()).accepted().step == "s15_payment"


def test_an_order_mixes_goods_and_services(office):
    lin = office.harness.person("lin")
    case = ordered(office, lin, CRANE, GLOVES)
    gloves = confirming("10 pair", 2, delivery_note="DN-1")
    both = gloves | {"lines": [*gloves["lines"], *confirming()["lines"]]}
    assert codes(lin.send(case, gloves)) == {("lines", "forbidden")}
    assert codes(office.agent.send(case, confirming())) == {("lines", "forbidden")}
    assert codes(office.agent.send(case, both)) == {("lines", "invalid")}
    office.agent.send(case, gloves).accepted()
    assert lin.send(case, confirming()).accepted().steps == ["s14_inspection"]
    inspection = {"lines": [{"line": 2, "accepted": "10 pair"}], "close": True}
    office.agent.send(case, inspection).accepted()
    assert [pay(office, case), pay(office, case)] == ["892.50 TWD", "12600.00 TWD"]
    assert lin.get(case).open[0]["people_only"]
    assert book(office) == {"ordered": 37_020, "accepted": 12_850, "closed": 170}

"""The warehouse and a requester find their receipts on the pages."""

import pytest

from stepsign import create_app
from stepsign.processes.procurement import procurement
from tests.web.office import answer, decide, office_of, words
from tests.web.site import submit

REQUISITION = {
    "title": "Crane",
    "department": "Works",
    "currency": "EUR",
    "need_by": "2099-01-01",
    "route": "direct",
    "vendor": "Service C",
    "lines.0.item": "Cable",
    "lines.0.quantity": "50 m",
    "lines.0.price": "2 EUR/m",
}
NEXT = "Open for the next round"


@pytest.fixture
def office(db):
    app = create_app(procurement, db=db, procurement={"direct_limit": "5000 EUR"})
    with office_of(app) as office:
        office.buyer = office.person("buyer", "buyer")
        office.boss = office.person("boss", "manager", "finance")
        office.store = office.person("store", "warehouse")
        yield office


def ordered(office, **changed):
    case = answer(office.buyer, "/inbox/new/procurement", REQUISITION | changed)
    answer(office.buyer, f"/inbox/{case}/s02_assignment", {})
    award = {"awards.0.line": "1", "awards.0.vendor": "Service C"}
    if "lines.1.item" in changed:
        award |= {"awards.1.line": "2", "awards.1.vendor": "Service C"}
    answer(office.buyer, f"/inbox/{case}/s09_award", award)
    decide(office.boss, f"/inbox/{case}/s09_award")
    return answer(office.buyer, f"/inbox/{case}/s10_order", {})


def part(quantity, **more):
    return {"lines.0.line": "1", "lines.0.quantity": quantity, **more}


def test_the_next_lorry_is_booked_while_a_payment_waits_and_then_amended(office):
    case = ordered(office)
    receipt, store = f"/inbox/{case}/s13_receipt", office.store
    answer(store, receipt, part("20 m", delivery_note="DN-1"))
    answer(
        store, f"/inbox/{case}/s14_inspection", {"lines.0.line": "1", "lines.0.accepted": "20 m"}
    )
    answer(office.buyer, f"/inbox/{case}/s15_payment", {})
    for address in ("/inbox", f"/ui/cases/{case}"):
        assert NEXT in words(page := store.get(address))
        assert receipt in page.text
        assert NEXT not in words(office.boss.get(address))
    assert case not in store.get("/ui?step=s13_receipt").text
    assert "30 m of 50 m still due" in words(form := store.get(receipt))
    assert submit(store, form, "_message", **part("31 m", delivery_note="DN-2")).status_code == 422
    answer(store, receipt, part("30 m", delivery_note="DN-2"))
    assert NEXT not in words(store.get("/inbox"))

    decide(office.boss, f"/inbox/{case}/s15_payment")
    back = {"back_to": "s01_requisition", "back_comment": "Less"}
    submit(office.buyer, office.buyer.get(f"/inbox/{case}/s14_inspection"), "back_to", **back)
    shown = words(office.boss.get(f"/ui/cases/{case}"))
    assert "Orders being amended PO-000001" in shown
    assert "Paid 40.00 EUR" in shown


def test_an_amendment_is_signed_at_what_it_comes_to_with_the_paid_part(office):
    case = ordered(office, **{"lines.0.tax_rate": "19"})
    answer(office.store, f"/inbox/{case}/s13_receipt", part("20 m", delivery_note="DN-1"))
    inspection = f"/inbox/{case}/s14_inspection"
    assert "Service C · DN-1" in words(office.store.get(inspection))
    answer(office.store, inspection, {"lines.0.line": "1", "lines.0.accepted": "20 m"})
    answer(office.buyer, f"/inbox/{case}/s15_payment", {})
    decide(office.boss, f"/inbox/{case}/s15_payment")
    back = {"back_to": "s01_requisition", "back_comment": "Cheaper"}
    submit(office.buyer, office.buyer.get(f"/inbox/{case}/s13_receipt"), "back_to", **back)
    cheaper = REQUISITION | {"lines.0.price": "1 EUR/m", "lines.0.tax_rate": "19"}
    answer(office.buyer, f"/inbox/{case}/s01_requisition", cheaper)
    answer(office.buyer, f"/inbox/{case}/s02_assignment", {})
    award = f"/inbox/{case}/s09_award"
    answer(office.buyer, award, {"awards.0.line": "1", "awards.0.vendor": "Service C"})
    shown = words(office.boss.get(award))  # 20 m at 2 EUR and 30 m at 1 EUR, with tax
    assert "Approve 83.30 EUR" in shown
    assert "delivered at earlier prices 23.80 EUR" in shown


def test_a_named_person_with_no_role_finds_each_month_in_the_inbox(office):
    fitter, stranger = office.person("fitter"), office.person("stranger")
    service = {"lines.0.kind": "service", "lines.0.quantity": "3 months"}
    case = ordered(office, **service, **{"lines.0.price": "90 EUR/month"}, confirmed_by="fitter")
    receipt = f"/inbox/{case}/s13_receipt"
    assert stranger.get(f"/ui/cases/{case}").status_code == 404
    for _ in range(2):
        assert receipt in fitter.get("/inbox").text
        assert case in fitter.get("/ui").text
        assert case not in stranger.get("/ui").text
        assert receipt not in office.store.get("/inbox").text
        answer(fitter, receipt, part("1 month"))
    assert "180.00 EUR" in words(fitter.get(f"/ui/cases/{case}"))


def test_each_is_offered_their_own_lines_of_a_mixed_order(office):
    service = {"item": "Fitting", "kind": "service", "quantity": "8 h", "price": "90 EUR/h"}
    case = ordered(office, **{f"lines.1.{name}": value for name, value in service.items()})
    store, buyer = (
        words(b.get(f"/inbox/{case}/s13_receipt")) for b in (office.store, office.buyer)
    )
    assert ("50 m still due" in store, "8 hours still due" in store) == (True, False)
    assert ("50 m still due" in buyer, "8 hours still due" in buyer) == (False, True)

import pytest

from tests.processes.procurement.purchase import GO, line, quote


def ordered(office, wanted=None, price="20 EUR/piece"):
    return office.buy(wanted or line("10 piece", each="2 kg")).quoted(quote(price)).awarded()


def test_a_tiny_over_delivery_is_refused_unless_tolerated(office, open_office):
    purchase = ordered(office, line("100 m"), "1 EUR/m")
    too_long = purchase.receipt("100.002 m")
    assert purchase.refused(too_long) == {("lines.0.quantity", "over_delivery")}
    lenient = open_office(procurement={"over_delivery_tolerance": "1"})
    assert ordered(lenient, line("100 m"), "1 EUR/m").delivered("101 m").pay() == "101.00 EUR"


@pytest.mark.parametrize(
    ("entry", "fault"),
    [
        ({"quantity": "20 kg"}, ("lines.0.quantity", "unit_mismatch")),
        ({"quantity": "10 piece", "weighed": "21.1 kg"}, ("lines.0.weighed", "invalid")),
        ({"quantity": "10 piece", "weighed": "20 L"}, ("lines.0.weighed", "unit_mismatch")),
        ({"quantity": "10 piece", "line": 2}, ("lines.0.line", "invalid")),
        ({"quantity": "10 piece", "vendor": "Beta"}, ("vendor", "invalid")),
    ],
)
def test_a_faulty_receipt_is_refused(office, entry, fault):
    purchase = ordered(office)
    assert purchase.refused(purchase.receipt(**entry)) == {fault}


def test_an_inspection_accounts_for_all_that_arrived(office):
    purchase = ordered(office)
    purchase.send(purchase.receipt("8 piece"))
    entry = {"line": 1, "accepted": "8 piece"}
    assert purchase.refused({"lines": []}) == {("lines", "missing")}
    assert purchase.refused({"lines": [entry, entry]}) == {("lines.1.line", "duplicate")}
    too_many = {"lines": [entry | {"rejected": "1 piece"}]}
    assert purchase.refused(too_many) == {("lines.0.accepted", "invalid")}


def test_rejected_goods_are_not_paid_and_stay_due(office):
    purchase = ordered(office).delivered("10 piece", "5 piece", "5 piece")
    assert "no invoice" in purchase.send(GO).warnings
    assert purchase.sign().result("s15_payment")["payable"] == "100.00 EUR"
    assert purchase.refused(purchase.receipt("6 piece") | {"delivery_note": "dn 1"}) == {
        ("delivery_note", "duplicate"),
        ("lines.0.quantity", "over_delivery"),
    }
    assert purchase.delivered("5 piece").pay() == "100.00 EUR"
    assert purchase.reply.step == "s16_report"


def test_an_order_that_never_comes_is_closed_with_an_empty_receipt(office):
    purchase = ordered(office)
    purchase.send(purchase.receipt("0 piece"))
    assert purchase.refused({"lines": []}) == {("close", "missing")}
    assert "closed 10 piece short" in purchase.send({"lines": [], "close": True}, GO).warnings
    assert purchase.sign().send(GO).result("s16_report")["spent"] == "0.00 EUR"


def test_an_invoice_is_matched_figure_by_figure(office):
    purchase = ordered(office).delivered("10 piece", "5 piece", "5 piece")
    for total in ("100.02 EUR", "89.99 EUR", "100.00 USD"):
        assert purchase.refused(purchase.invoice(total)) == {("invoice.total", "invoice_mismatch")}
    wrong = {"line": 1, "quantity": "10 piece", "price": "10 EUR/piece", "amount": "200 EUR"}
    assert purchase.refused(purchase.invoice("100 EUR", lines=[wrong])) == {
        (f"invoice.lines.0.{name}", "invoice_mismatch") for name in ("quantity", "price", "amount")
    }
    assert purchase.refused(GO, files={"invoice.pdf": b"%PDF"}) == {("invoice", "missing")}
    right = {"line": 1, "quantity": "10 kg", "price": "10 EUR/kg", "amount": "100 EUR"}
    assert purchase.pay(purchase.invoice("100.01 EUR", lines=[right])) == "100.01 EUR"


def test_the_invoice_tolerance_is_not_granted_anew_for_each_delivery(office):
    purchase = ordered(office).delivered("5 piece")
    purchase.pay(purchase.invoice("100.01 EUR"))
    again = purchase.delivered("5 piece").invoice("100.01 EUR", "INV-2")
    assert purchase.refused(again) == {("invoice.total", "invoice_mismatch")}


def test_an_invoice_is_never_paid_twice(office):
    first, second = (ordered(office).delivered("5 piece") for _ in "12")
    duplicate = {("invoice.number", "duplicate")}
    first.send(first.invoice("100 EUR", "INV-7"))
    assert second.refused(second.invoice("100 EUR", "inv - 7")) == duplicate
    first.sign().delivered("5 piece")
    assert first.refused(first.invoice("100 EUR", "ＩＮＶ７")) == duplicate


def test_a_payment_is_final(office):
    purchase = ordered(office).delivered("5 piece")
    purchase.pay()
    back = {"send_back": "s14_inspection", "comment": "Recount"}
    assert purchase.refused(back) == {("send_back", "invalid")}


def test_finance_hears_of_a_weight_that_takes_the_goods_above_the_order(office):
    purchase = office.buy(line("10 t")).quoted(quote("100 EUR/t")).awarded()
    warnings = purchase.delivered("10 t", weighed="10.4 t").send(GO).warnings
    assert "come to 1040.00 EUR, above the order's 1000.00 EUR" in warnings


@pytest.mark.parametrize(
    ("wanted", "nominal", "code"),
    [
        (line("3 t"), "3 t", "over_delivery"),
        (line("20 sheet", each="150 kg"), "20 sheet", "unit_mismatch"),
    ],
)
def test_an_over_delivery_by_weight_points_to_weighed(office, wanted, nominal, code):
    purchase = ordered(office, wanted, "1000 EUR/t")
    (problem,) = office.agent.send(purchase.id, purchase.receipt("3.05 t")).errors
    assert (problem.code, "'weighed'" in problem.message) == (code, True)
    purchase.delivered(nominal, weighed="3.05 t")
    billed = [{"line": 1, "quantity": "3.05 t", "price": "1000 EUR/t"}]
    assert purchase.pay(purchase.invoice("3050 EUR", lines=billed)) == "3050.00 EUR"
    assert purchase.reply.step == "s16_report"

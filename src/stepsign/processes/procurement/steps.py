"""Each step's name and result: `case[steps.award]` is a `Decision`. process.py binds them."""

from pathlib import Path
from typing import cast

from stepsign import Case, Process

from .models import forms, payments, results
from .settings import Settings

procurement = Process("procurement", settings=Settings, texts=Path(__file__).parent / "texts")

requisition = procurement.step("s01_requisition", results.Requested)
assignment = procurement.step("s02_assignment", results.Assignment)

# A short route skips these, which then read as None. basis.py gives the terms on any route.
_tender = cast(Process, procurement.when(lambda case: case[requisition].route == "tender"))
vendors = _tender.step("s03_vendors", results.CheckedShortlist)
quotes = _tender.step("s04_quotes", results.CheckedQuotes)
analysis = _tender.step("s05_analysis", results.Analysis)
chase = _tender.step("s06_chase", results.Chase)
meeting = _tender.step("s07_meeting", forms.Meeting)
negotiation = _tender.step("s08_negotiation", results.CheckedNegotiation)

award = procurement.step("s09_award", results.Decision)
order = procurement.step("s10_order", results.Orders)
_not_direct = cast(Process, procurement.when(lambda case: case[requisition].route != "direct"))
contract = _not_direct.step("s11_contract", forms.Contract)
delivery_notice = _not_direct.step("s12_delivery_notice", results.Notices)
receipt = procurement.step("s13_receipt", results.Delivery)
_of_goods = procurement.when(lambda case: case[receipt].kind == "goods")
inspection = _of_goods.step("s14_inspection", results.Inspected)


def _invoiced_with_delivery(case: Case) -> bool:
    own = (each for each in case[order].orders if each.vendor == case[receipt].vendor)
    return all(each.invoicing == "with delivery" for each in own)


payment = procurement.when(_invoiced_with_delivery).step("s15_payment", payments.Payment)
report = procurement.step("s16_report", payments.Report)

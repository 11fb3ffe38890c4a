"""Each step's name and result: `case[steps.award]` is a `Decision`. process.py binds them."""

from pathlib import Path

from stepsign import Process

from .models import forms, payments, results
from .settings import Settings

procurement = Process("procurement", settings=Settings, texts=Path(__file__).parent / "texts")

requisition = procurement.step("s01_requisition", forms.Requisition)
assignment = procurement.step("s02_assignment", results.Assignment)
vendors = procurement.step("s03_vendors", forms.Shortlist)
quotes = procurement.step("s04_quotes", results.CheckedQuotes)
analysis = procurement.step("s05_analysis", results.Analysis)
chase = procurement.step("s06_chase", results.Chase)
meeting = procurement.step("s07_meeting", forms.Meeting)
negotiation = procurement.step("s08_negotiation", results.CheckedNegotiation)
award = procurement.step("s09_award", results.Decision)
order = procurement.step("s10_order", results.Orders)
contract = procurement.step("s11_contract", forms.Contract)
delivery_notice = procurement.step("s12_delivery_notice", results.Notices)
receipt = procurement.step("s13_receipt", results.Delivery)
inspection = procurement.step("s14_inspection", results.Inspected)
payment = procurement.step("s15_payment", payments.Payment)
report = procurement.step("s16_report", payments.Report)

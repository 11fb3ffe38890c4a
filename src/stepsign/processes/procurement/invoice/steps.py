"""Each step's name and result. process.py binds them."""

from pathlib import Path

from stepsign import Process

from ..steps import procurement
from .models import Document, Matched

invoice = Process("invoice", beside=procurement, texts=Path(__file__).parents[1] / "texts/invoice")

document = invoice.step("document", Document)
match = invoice.step("match", Matched)

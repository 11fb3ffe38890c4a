"""What a file brings up reaches each reader in their own language."""

import pytest

from stepsign import Refused
from stepsign.processes.procurement.importers.errors import joined, library
from tests.processes.procurement.importers.test_kept_files import INVOICE, page_of, post, proposal
from tests.processes.procurement.importers.test_kept_files import office as office
from tests.processes.procurement.purchase import GO, quote


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("Alpha,1,2.50,", ["q.csv: Zeile 2, Price (Zelle C2): "]),
        ("Nobody,1,2.50 EUR/piece,", ["q.csv: Zeile 2: Nobody "]),
    ],
)
def test_a_sheet_is_refused_in_the_reader_s_language(office, row, words):
    purchase = office.buy().shortlisted()
    office.browser.headers["Accept-Language"] = "de"
    sheet = ("q.csv", f"Vendor,Line,Price,Remark\n{row}".encode())
    page = post(purchase, page_of(purchase, "s04_quotes"), files=[("file", sheet)]).text
    assert all(each in page for each in words)
    assert "Give the unit" not in page and "is not on the shortlist" not in page


def test_a_row_that_does_not_fit_the_form_is_refused_in_the_server_s_language(open_office):
    purchase = open_office(language="de").buy().shortlisted()
    sheet = f"Vendor,Line,Price\n{'A' * 5000},1,2.50 EUR/piece".encode()
    reply = purchase.office.agent.send(purchase.id, {}, files={"q.csv": sheet})
    assert "Zeile 2" in reply.errors[0].message and "Zeichen" in reply.errors[0].message


def test_an_invoice_warns_in_the_reader_s_language(office):
    purchase = office.buy().quoted(quote("2.00 EUR/piece")).awarded().delivered("10 piece")
    files = {"i.xml": INVOICE}
    office.agent.send(purchase.id, GO, files=files).accepted()
    assert "i.xml: It names the order PO-9" in str(proposal(purchase)["warnings"])
    page = office.browser.get(f"/ui/cases/{purchase.id}", headers={"Accept-Language": "de"}).text
    assert "i.xml: " in page and "PO-9" in page
    assert "It names the order" not in page


def test_many_notes_make_one_text():
    assert joined(["No."] * 3000) == " ".join(["No."] * 3000)


def test_a_missing_library_comes_with_its_install_command():
    with pytest.raises(Refused, match=r"needs absent.*pip install 'stepsign\[documents\]'"):
        library("absent")

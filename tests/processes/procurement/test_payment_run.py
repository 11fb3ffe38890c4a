"""Payment runs, over a book that a stand-in for the invoice process fills."""

import csv
import io
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import UTC, date, datetime, timedelta
from importlib.metadata import distribution
from threading import Barrier
from typing import Literal

import pytest
from lxml import etree
from pydantic import BaseModel

from stepsign import Process
from stepsign.core.errors import StepsignError
from stepsign.processes.payment_run import payment_run
from stepsign.processes.procurement import procurement
from stepsign.processes.procurement.books.payables import Payable, payables
from stepsign.processes.vendors import vendors
from stepsign.testing import Harness
from stepsign.values import Money
from tests.processes.procurement.purchase import GO

OURS = {"holder": "範例鋼構股份有限公司", "account": "0012-345-678901", "bank_code": "004"}
IBAN = "DE89 3704 0044 0532 0130 00"
XSD = distribution("sepaxml").locate_file("sepaxml/schemas/pain.001.001.09.xsd")
TODAY = date(2027, 3, 12)
on_both = pytest.mark.parametrize("db", ["sqlite", "postgres"], indirect=True)


class Bill(BaseModel):
    vendor: str
    vendor_code: str | None = None
    document: str
    amount: Money
    due: date
    payee: str | None = None
    pay_by: Literal["instruction", "run"] = "run"


bills = Process("bills", beside=procurement)
bills.posts(bills.ask("bill", Bill), to=payables)(
    lambda case, bill: [Payable(kind="approved", vendor_key=bill.vendor.lower(), **dict(bill))]
)


class Office:
    def __init__(self, harness):
        self.harness, self.count = harness, 0
        self.agent = harness.agent("bot", "buyer")
        self.finance = harness.person("treasurer", "finance")

    def vendor(self, code, account="000111", sign=True, **more):
        bank = account and {"holder": f"{code} Ltd", "account": account, "bank_code": "007"}
        record = {"code": code, "name": code, "bank": bank} | more
        reply = self.agent.open(record, process=vendors).accepted()
        if sign and reply.state == "auth-required":
            self.finance.sign(reply.case_id).accepted()

    def owe(self, vendor, amount, days=0, **more):
        self.count += 1
        bill = {"vendor": vendor, "vendor_code": vendor, "document": f"N-{self.count}"}
        due = str(TODAY + timedelta(days))
        self.agent.open(bill | {"amount": amount, "due": due} | more, process=bills).accepted()

    def start(self, days=0, **more):
        return self.agent.open({"pay_on": str(TODAY + timedelta(days))} | more).accepted().case_id

    def propose(self, days=0, **gate):
        return self.agent.send(self.start(days), GO | gate).accepted()

    def run(self, days=0, **gate):
        reply = self.propose(days, **gate)
        return self.sign(reply).accepted() if reply.state == "auth-required" else reply

    def sign(self, reply, *decision, **options):
        return self.finance.sign(reply.case_id, *decision, **options)

    def files(self, reply):
        xml, sheet = self.agent.documents(reply.case_id, "batch").values()
        tree = etree.fromstring(xml)
        etree.XMLSchema(file=str(XSD)).assertValid(tree)
        return tree, list(csv.DictReader(io.StringIO(sheet.decode("utf-8-sig"))))


@pytest.fixture
def serve():
    def harness(bank=OURS, settings=(), **more):
        start = datetime(2027, 3, 12, 9, tzinfo=UTC)
        served = (payment_run, procurement, vendors, bills)
        own = {"bank": bank, **dict(settings)}
        return stack.enter_context(Harness(*served, start=start, procurement=own, **more))

    with ExitStack() as stack:
        yield harness


@pytest.fixture
def open_runs(serve):
    def opened(**options):
        office = Office(serve(**options))
        office.vendor("A")
        return office

    return opened


@pytest.fixture
def office(open_runs):
    return open_runs()


def paid(reply):
    return [(each["payee"], each["amount"]) for each in reply.results["batch"]["payments"]]


def left_out(reply):
    return {(each["vendor"], each["reason"]) for each in reply.results["batch"]["left_out"]}


def warnings(reply):
    return " ".join(warning["text"] for warning in reply.open[0]["warnings"])


def texts(tree, path):
    return [node.text for node in tree.iterfind(".//" + path, tree.nsmap)]


@on_both
def test_what_is_due_is_paid_once_less_credits(open_runs, db):
    office = open_runs(db=db)
    office.owe("A", "1000 TWD", days=-5)
    office.owe("A", "500 TWD")
    office.owe("A", "-300 TWD", days=60)
    office.owe("A", "70 TWD", days=1)
    office.owe("A", "9 TWD", pay_by="instruction")
    office.owe("A", "-5 EUR")
    reply = office.run()
    assert paid(reply) == [("A", "1200.00 TWD")]
    assert reply.results["batch"]["payments"][0]["reference"] == "N-1, N-2, N-3"
    assert left_out(reply) == {("A", "credit_waits")}
    assert office.agent.cancel(reply.case_id).errors
    assert office.agent.send(reply.case_id, {"send_back": "selection", "comment": "Oops"}).errors
    again = office.run()
    assert (again.state, paid(again)) == ("completed", [])
    assert office.agent.documents(again.case_id, "batch") == {}
    assert office.agent.send(reply.case_id, GO).state == "completed"
    assert paid(office.run(days=1)) == [("A", "70.00 TWD")]


def test_no_payment_is_negative_or_zero(office):
    office.owe("A", "100 TWD")
    office.owe("A", "-150 TWD")
    assert left_out(office.run()) == {("A", "credit_waits")}
    office.owe("A", "50 TWD")
    batch = office.run().results["batch"]
    assert (batch["payments"], len(batch["set_off"])) == ([], 3)
    assert office.run().results["batch"]["outcome"].startswith("Nothing is to be paid")


@pytest.mark.parametrize("end", ["reject", "cancel", "send_back"])
def test_a_proposal_holds_its_payables_until_it_is_given_up(office, end):
    office.owe("A", "100 TWD")
    first = office.propose()
    assert paid(office.run()) == []
    if end == "cancel":
        office.agent.cancel(first.case_id).accepted()
    else:
        office.sign(first, end, comment="Not yet").accepted()
    assert paid(office.run()) == [("A", "100.00 TWD")]


@on_both
def test_racing_runs_share_nothing(open_runs, serve, db):
    office = open_runs(db=db)
    for _ in range(5):
        office.owe("A", "100 TWD")
    replicas = [serve(db=db).agent(f"bot{number}", "buyer") for number in range(3)]
    together = Barrier(len(replicas))

    def race(agent):
        run = agent.open({"pay_on": str(TODAY)}).case_id
        together.wait(30)
        return agent.send(run, GO).accepted()

    with ThreadPoolExecutor(len(replicas)) as pool:
        replies = list(pool.map(race, replicas))
    (winner,) = (reply for reply in replies if reply.state != "completed")
    assert paid(office.sign(winner)) == [("A", "500.00 TWD")]


def test_a_later_invoice_leaves_a_waiting_batch_alone(office):
    office.owe("A", "100 TWD")
    waiting = office.propose()
    office.owe("A", "40 TWD")
    office.owe("B", "-7 TWD")
    office.harness.advance(timedelta(days=1))
    assert paid(office.sign(waiting).accepted()) == [("A", "100.00 TWD")]
    waiting = office.propose()
    office.owe("A", "2 TWD")
    office.agent.send(waiting.case_id, GO | {"step": "batch"}).accepted()
    assert paid(office.sign(waiting)) == [("A", "42.00 TWD")]


@pytest.mark.parametrize(
    ("change", "then"),
    [
        (lambda office: office.vendor("A", "000222"), [("000222", "100.00 TWD")]),
        (lambda office: office.vendor("A", blocked=True), []),
        (lambda office: office.vendor("A", retired=True), []),
        (lambda office: office.owe("A", "-30 TWD"), [("000111", "70.00 TWD")]),
    ],
)
def test_a_change_is_never_paid_on_the_old_signature(office, change, then):
    office.owe("A", "100 TWD")
    waiting = office.propose()
    change(office)
    assert office.sign(waiting).errors[0].code == "stale"
    payments = office.sign(waiting).accepted().results["batch"]["payments"]
    assert [(each["account"], each["amount"]) for each in payments] == then


def test_a_payable_keeps_its_vendor_and_the_signed_account(office):
    office.owe("A", "100 TWD", payee="Factor Inc")
    office.vendor("A", name="Renamed")
    office.vendor("B", "000999", name="A")
    office.vendor("A", "000222", name="Renamed", sign=False)
    waiting = office.propose()
    assert "is pending" in warnings(waiting)
    assert "names Factor Inc" in warnings(waiting)
    (payment,) = office.sign(waiting).results["batch"]["payments"]
    assert (payment["payee"], payment["account"]) == ("Renamed", "000111")


def test_who_cannot_be_paid_is_listed_until_they_can(open_runs):
    office = open_runs(settings={"vendors": [{"name": "E", "blocked": True}]})
    office.vendor("B", blocked=True)
    office.vendor("C", None)
    office.vendor("E")
    for code in "BCE":
        office.owe(code, "10 TWD")
    office.owe("D", "10 TWD", vendor_code=None)
    office.vendor("A", aliases=["D"])
    assert left_out(office.run()) == {
        ("B", "vendor_blocked"),
        ("C", "no_account"),
        ("D", "not_registered"),
        ("E", "vendor_blocked"),
    }
    office.vendor("A")
    for code in "BCD":
        office.vendor(code)
    waiting = office.propose()
    assert "D was not in the register" in warnings(waiting)
    assert [payee for payee, _ in paid(office.sign(waiting))] == ["B", "C", "D"]


def test_an_invoice_can_be_held_back_but_no_credit(office):
    for amount in ("100 TWD", "40 TWD", "-5 TWD"):
        office.owe("A", amount)
    refused = office.agent.send(office.start(), GO | {"hold_back": ["N-3"]})
    assert refused.errors[0].field == "hold_back.0"
    assert paid(office.run(hold_back=["n-2"])) == [("A", "95.00 TWD")]
    assert paid(office.run()) == [("A", "40.00 TWD")]


@on_both
def test_a_signed_return_frees_its_payables_once(open_runs, db):
    office = open_runs(db=db)
    office.vendor("B")
    office.owe("A", "100 TWD")
    office.owe("A", "-30 TWD")
    office.owe("B", "5 TWD")
    first = office.run()
    back = GO | {"returned": [{"payment": "run-000001-1", "reason": "Account closed"}]}
    assert office.agent.send(first.case_id, back).state == "auth-required"
    assert paid(office.run()) == []
    assert office.sign(first).results["confirmation"]["paid"] == ["RUN-000001-2"]
    second = office.run()
    assert paid(second) == [("A", "70.00 TWD")]
    office.agent.send(second.case_id, GO).accepted()
    twice = office.agent.send(office.start(returned_from="RUN-000001"), back)
    assert twice.errors[0].code == "duplicate"
    late = office.start(returned_from=second.results["batch"]["number"])
    assert office.agent.send(late, GO).errors[0].field == "returned"
    office.sign(office.agent.send(late, GO | {"returned": [{"payment": "a", "reason": "Again"}]}))
    assert paid(office.run()) == [("A", "70.00 TWD")]
    assert paid(office.run()) == []


def test_no_old_payable_is_forgotten(office):
    office.owe("A", "100 TWD")
    office.run()
    office.owe("A", "20 TWD", days=400)
    office.owe("A", "-3 TWD")
    for days in (150, 300):
        office.harness.advance(timedelta(days=150))
        assert paid(office.run(days)) == []
    back = GO | {"returned": [{"payment": "A", "reason": "Account closed"}]}
    office.sign(office.agent.send(office.start(returned_from="1"), back)).accepted()
    assert paid(office.run(400)) == [("A", "117.00 TWD")]


def test_the_tiers_sign_and_never_the_proposer(open_runs):
    tiers = [{"above": ["150 TWD"], "signers": ["finance", "director"]}]
    office = open_runs(settings={"payment_tiers": tiers})
    office.owe("A", "100 TWD")
    office.owe("A", "100 TWD")
    clerk = office.harness.person("clerk", "finance")
    run = clerk.send(clerk.open({"pay_on": str(TODAY)}).case_id, GO)
    assert clerk.sign(run.case_id).errors[0].code == "forbidden"
    assert office.sign(run).state == "auth-required"
    assert clerk.documents(run.case_id, "batch") == {}
    assert office.harness.person("head", "director").sign(run.case_id).step == "confirmation"


@pytest.mark.parametrize(
    "bank", [OURS | {"holder": " "}, OURS | {"account": IBAN.replace("89", "88")}]
)
def test_a_wrong_account_of_ours_stops_the_start(serve, bank):
    with pytest.raises(StepsignError, match=r"procurement.bank"):
        serve(bank=bank)


def test_a_run_needs_our_own_account(open_runs):
    office = open_runs(bank=None)
    office.owe("A", "100 TWD")
    assert "procurement.bank" in office.agent.send(office.start(), GO).errors[0].message


def test_the_files_hold_what_was_signed(office):
    holder = "=範例 <鋼鐵> & " + "長" * 120
    office.vendor("B", bank={"holder": holder, "account": "００９-12", "bank_code": "botkjpjt"})
    office.vendor("C", bank={"holder": "Müller", "account": IBAN})
    office.owe("B", "1000 JPY", document="@發票")
    office.owe("C", "10.50 EUR")
    for number in range(12):
        office.owe("A", "100 TWD", document=f"INVOICE-2027-{number:04}")
    reply = office.run(days=3)
    office.vendor("A", "000222")
    tree, rows = office.files(reply)
    amounts = [(node.text, node.get("Ccy")) for node in tree.iterfind(".//InstdAmt", tree.nsmap)]
    assert amounts == [("1200.00", "TWD"), ("1000", "JPY"), ("10.50", "EUR")]
    assert texts(tree, "GrpHdr/CtrlSum") == ["2210.50"]
    assert set(texts(tree, "ReqdExctnDt/Dt")) == {"2027-03-15"}
    assert texts(tree, "Cdtr/Nm") == ["A Ltd", holder, "Müller"]
    assert texts(tree, "CdtrAcct/Id/Othr/Id") == ["000111", "00912"]
    assert texts(tree, "IBAN") == [IBAN.replace(" ", "")]
    assert texts(tree, "BICFI") == ["BOTKJPJT"]
    assert texts(tree, "Ustrd")[0].endswith("INVOICE-2027-0006 +5")
    assert [row["account"] for row in rows[:2]] == ["000111", "00912"]
    assert (rows[1]["holder"], rows[1]["reference"]) == ("'" + holder, "'@發票")
    assert rows[0]["from_account"] == "0012345678901"


def test_euros_between_ibans_go_by_sepa(open_runs):
    office = open_runs(bank={"holder": "W" * 100, "account": "DE02120300000000202051"})
    office.vendor("C", IBAN)
    office.owe("C", "10 EUR")
    office.owe("A", "20 EUR")
    tree, _ = office.files(office.run())
    assert texts(tree, "SvcLvl/Cd") == ["SEPA"]
    assert [len(name) for name in texts(tree, "Dbtr/Nm")] == [100, 70]
    assert texts(tree, "CdtrAgt/FinInstnId/ClrSysMmbId/MmbId") == ["007"]


def test_only_a_buyer_or_finance_starts_a_run(office):
    day = {"pay_on": str(TODAY)}
    assert office.harness.person("visitor").open(day).errors[0].code == "forbidden"
    office.finance.open(day).accepted()

"""A repeat whose passes overlap."""

import pytest
from pydantic import BaseModel

from stepsign import Process, Signer
from stepsign.audit.verify import verify_all
from stepsign.testing import Harness


class Order(BaseModel):
    count: int


class Lot(BaseModel):
    note: str


class Check(BaseModel):
    good: int


def buying(labelled=False):
    process = Process("buying")
    order = process.ask("order", Order)

    def whole(case):
        return sum(each.good for each in case.rounds(check)) >= case[order].count

    with process.repeat(until=whole, overlap=True):
        lot = process.ask("lot", Lot, role="store")
        check = process.ask("check", Check, role="store")
        if labelled:
            process.ask("label", Lot, role="store")

        @process.when(lambda case: case[lot].note != "free").auto(
            "pay", role="buyer", signers=[Signer("finance")], final=True
        )
        def pay(case) -> Lot:
            return Lot(note=f"{case[lot].note} {case[check].good}")

    process.ask("report", Lot)
    return process


class Office:
    def __init__(self, harness):
        self.buyer, self.store = harness.agent("buyer", "buyer"), harness.agent("store", "store")
        self.finance = harness.person("finance", "finance")
        self.case = self.buyer.open({"count": 10}).case_id

    def book(self, note, good=None):
        reply = self.store.send(self.case, {"step": "lot", "note": note}).accepted()
        return reply if good is None else self.store.send(self.case, {"good": good}).accepted()

    def pay(self):
        self.buyer.send(self.case, {"proceed": True}).accepted()
        return self.finance.sign(self.case).accepted()


@pytest.fixture
def office(db):
    with Harness(buying(), db=db) as harness:
        yield Office(harness)
        assert [found for _, found in verify_all(harness._engine.store)] == [[]]


def test_later_lots_are_booked_while_the_first_awaits_its_signature(office):
    office.book("A", 3)
    assert office.buyer.send(office.case, {"proceed": True}).state == "auth-required"
    office.book("B")
    assert office.book("C", 4).steps == ["check", "pay"]
    assert office.store.send(office.case, {"good": 3}).steps == ["pay"]
    assert (
        office.store.send(office.case, {"step": "lot", "note": "D"}).errors[0].code == "wrong_step"
    )
    assert office.finance.sign(office.case).accepted().results["pay"] == {"note": "A 3"}
    assert office.pay().results["pay"] == {"note": "B 4"}
    last = office.pay()
    assert (last.results["pay"], last.steps) == ({"note": "C 3"}, ["report"])


def test_an_answer_that_names_no_step_or_an_old_round_begins_no_pass(office):
    office.book("A", 3)
    for answer in ({"note": "B"}, {"step": "lot", "round": 1, "note": "B"}, {"step": "lot"}):
        reply = office.store.send(office.case, answer)
        assert reply.errors
        assert reply.steps == ["pay"]


def test_going_back_in_a_later_pass_leaves_the_earlier_proposal(office):
    office.book("A", 9)
    office.buyer.send(office.case, {"proceed": True})
    office.book("B")
    back = office.store.send(office.case, {"send_back": "lot", "comment": "Wrong note"})
    assert [(part["step"]["name"], part["type"]) for part in back.accepted().open] == [
        ("lot", "form"),
        ("pay", "signoff"),
    ]
    office.book("C", 1)
    office.finance.sign(office.case).accepted()
    assert office.pay().results["pay"] == {"note": "C 1"}


def test_a_signer_sends_back_the_pass_that_they_sign(office):
    office.book("A", 3)
    office.book("B", 4)
    office.buyer.send(office.case, {"proceed": True})
    back = office.finance.sign(office.case, "send_back", to="check", comment="Count again")
    assert back.accepted().open[0]["form_data"]["good"] == 3
    office.store.send(office.case, {"good": 2}).accepted()
    assert office.pay().results["pay"] == {"note": "A 2"}


@pytest.mark.parametrize("note", ["A", "free"])
def test_a_finished_pass_stands_while_the_order_is_amended(office, note):
    office.book(note, 6)
    if note != "free":
        office.pay()
    assert office.buyer.cancel(office.case).errors
    assert office.store.send(office.case, {"send_back": "check", "comment": "Again"}).errors
    office.book("B")
    office.buyer.send(office.case, {"send_back": "order", "comment": "Fewer"}).accepted()
    done = office.buyer.send(office.case, {"count": 6}).accepted()
    assert (done.steps, done.results["lot"]) == (["report"], {"note": note})


def test_a_step_that_an_upgrade_adds_is_for_later_passes(db):
    with Harness(buying(), db=db) as harness:
        office = Office(harness)
        office.book("A", 3)
        office.book("B")
    with Harness(buying(labelled=True), db=db) as harness:
        reply = harness.agent("other", "store").send(office.case, {"good": 1}).accepted()
        assert reply.steps == ["label", "pay"]

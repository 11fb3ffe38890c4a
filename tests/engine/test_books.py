"""Books, aliases, and processes beside one another."""

from datetime import UTC, date, datetime, timedelta

import pytest
from pydantic import BaseModel, Field

from stepsign import Book, DefinitionError, Process, Query, Register, Signer
from stepsign.store.query_reader import QueryReader
from stepsign.testing import Harness
from stepsign.values import Money, Quantity, UnitPrice
from tests.engine.test_what_was_signed import faults

START = datetime(2030, 1, 7, 9, tzinfo=UTC)
DAY = timedelta(days=1)


class Order(BaseModel):
    price: UnitPrice


class Lot(BaseModel):
    count: Quantity
    last: bool = False


class Done(BaseModel):
    note: str


class Line(Book.Entry):
    kind: str = Field(max_length=20)
    price: UnitPrice | None = None
    count: Quantity | None = None
    value: Money | None = None


lines = Book("lines", Line, indexes=[["kind", "posted_on"]])


def shop(posting=True):
    process = Process("shop")
    order = process.ask("order", Order)
    with process.repeat(until=lambda case: case[lot].last):
        lot = process.ask("lot", Lot)
    process.ask("done", Done)
    if posting:
        process.posts(order, to=lines)(lambda _, given: [Line(kind="order", price=given.price)])

        @process.posts(lot, to=lines)
        def arrived(case, given):
            value = Money.rounded(case[order].price.cost(given.count), "EUR")
            return [Line(kind="lot", count=given.count, value=value)]

    return process


def read(office, *where, **options):
    with office._engine.store.reading() as db:
        return QueryReader(db, Process("reader")).entries(lines, *where, **options)


def amend(office, clerk):
    """An order, a lot, and two days later a new price."""
    case = clerk.open({"price": "2.50 EUR/100 piece"}).case_id
    clerk.send(case, {"count": "200 piece"}).accepted()
    office.advance(DAY)
    clerk.send(case, {"send_back": "order", "comment": "A new price"}).accepted()
    office.advance(DAY)
    clerk.send(case, {"price": "3 EUR/100 piece"}).accepted()
    return case


def test_a_book_reads_the_same_for_a_past_day(db):
    with Harness(shop(), db=db, start=START) as office:
        clerk = office.agent("clerk")
        case = amend(office, clerk)
        office.advance(DAY)
        clerk.cancel(case)

        def on(day):
            return [str(e.price or e.value) for e in read(office, as_of=date(2030, 1, day))]

        assert on(6) == []
        assert on(7) == ["2.50 EUR/100 piece", "5.00 EUR"]
        assert on(8) == ["2.50 EUR/100 piece"]
        assert on(9) == ["3.00 EUR/100 piece"]
        assert on(10) == read(office) == []
        (lot,) = read(office, "kind = :kind", kind="lot", voided=True)
        assert (lot.case_id, str(lot.count), lot.voided_on.day) == (case, "200 piece", 8)
        assert faults(office) == []


def test_stored_cases_enter_a_new_book_once_and_as_they_were(db):
    with Harness(shop(posting=False), db=db, start=START) as office:
        amend(office, office.agent("clerk"))
        ledger = office.sql("SELECT hash FROM ledger")
    for _ in range(2):
        with Harness(shop(), db=db, start=START + 9 * DAY) as office:
            found = [(str(e.price or e.value), e.posted_on.day) for e in read(office, voided=True)]
            assert found == [("2.50 EUR/100 piece", 7), ("5.00 EUR", 7), ("3.00 EUR/100 piece", 9)]
            assert len(read(office)) == 1
            assert office.sql("SELECT hash FROM ledger") == ledger
            assert faults(office) == []


@pytest.mark.parametrize(
    "edit",
    [
        "UPDATE lines SET kind = 'gift'",
        "DELETE FROM lines",
        "UPDATE lines SET voided_on = NULL",
        "UPDATE lines SET voided_on = posted_on",
    ],
)
def test_the_audit_finds_an_edit(edit):
    with Harness(shop(), start=START) as office:
        amend(office, office.agent("clerk"))
        with office._engine.store.writing() as db:
            db.exec_driver_sql(edit)
        assert faults(office)[0].startswith("lines (seq ")


def test_a_process_beside_another_reads_its_cases_and_shares_its_settings():
    class Rules(BaseModel):
        greeting: str = ""

    leader = Process("shop", settings=Rules)
    order = leader.ask("order", Order)
    leader.posts(order, to=lines)(lambda _, given: [Line(kind="order")])
    bills = Process("bills", beside=leader)
    prices = Query(lambda db, *_: [db.case(e.case_id)[order].price for e in db.entries(lines)])

    @bills.compute("bill", needs=[prices])
    def bill(case, given: Done) -> Done:
        return Done(note=f"{case.settings(Rules).greeting} {case[prices][0]}")

    with Harness(leader, bills, shop={"greeting": "At"}) as office:
        clerk = office.agent("clerk")
        clerk.open({"price": "2 EUR/kg"})
        assert clerk.open({"note": "x"}, process=bills).results["bill"] == {
            "note": "At 2.00 EUR/kg"
        }


def test_an_alias_finds_its_one_record(db):
    class Vendor(BaseModel):
        code: str
        names: list[str]

    asking = Process("asking")
    vendors = Register(
        "vendors",
        Vendor,
        key="code",
        role="buyer",
        aliases=lambda vendor: vendor.names,
        signers=[Signer("finance")],
        beside=asking,
    )

    @asking.compute("ask")
    def ask(case, given: Done) -> Done:
        return Done(note=found.code if (found := case.find(vendors, given.note)) else "none")

    with Harness(asking) as alone:
        assert alone.agent("clerk").open({"note": "acme"}).results["ask"] == {"note": "none"}
    with Harness(vendors, asking, db=db) as office:
        clerk, finance = office.agent("clerk", "buyer"), office.person("head", "finance")

        def code(name):
            return clerk.open({"note": name}, process=asking).results["ask"]["note"]

        first, second = (clerk.open({"code": c, "names": ["acme"]}).case_id for c in "AB")
        finance.sign(first).accepted()
        assert finance.sign(second).errors[0].code == "duplicate"
        assert code("acme") == "A"
        finance.sign(clerk.open({"code": "A", "names": ["apex"]}).case_id).accepted()
        assert (code("acme"), code("apex")) == ("none", "A")


def test_an_entry_is_flat():
    class Nested(Book.Entry):
        lots: list[Lot]

    with pytest.raises(DefinitionError, match=r"nested\.lots fits no column"):
        Book("nested", Nested)

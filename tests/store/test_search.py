"""What a search finds, and what lists keep of a case."""

import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import date

import pytest
from pydantic import BaseModel
from sqlalchemy import event

from stepsign import Process, Signer, Summary
from stepsign.audit.verify import verify_all
from stepsign.core.case.listing import Listing
from stepsign.engine.search import paging
from stepsign.processes.procurement import procurement
from stepsign.store import case_search, definitions
from stepsign.store.case_search import Filter, Scope
from stepsign.store.search import listings, words
from stepsign.testing import Harness
from stepsign.values import Money
from tests.releases.dumps import restore


class Order(BaseModel):
    title: str = "Order"
    vendor: str = ""
    order_no: str = ""
    total: Money | None = None
    due: date | None = None
    items: list[str] = []


def orders(**options):
    """It declares nothing, unless the options do."""
    process = Process("orders")
    process.ask("order", Order)
    process.ask("invoice", Order, signers=[Signer("manager")], **options)
    process.ask("file", Order)
    return process


def found(client, search):
    engine = client._harness._engine
    page = client._harness._run(engine.queries.page(client._caller, Filter(search=search), 50, ""))
    return [case.id for case in page.cases]


def listing(harness, case_id):
    with harness._engine.store.reading() as connection:
        return listings.read(connection, [case_id])[case_id]


@pytest.mark.parametrize("few", [1_000, 0], ids=["rare words", "common words"])
def test_any_part_is_found_as_people_type_it(db, monkeypatch, few):
    monkeypatch.setattr(words, "FEW", few)
    with Harness(orders(), db=db) as harness:
        ann = harness.agent("ann")
        items = ["熱軋鋼板", "M8x1.25", "INV-2026-000000123", "O'Brien 50×50"]
        order = {"title": "Größe 100%", "vendor": "Müller Łódź", "order_no": "PO-000003"}
        case = ann.open(order | {"items": items}).case_id
        other = ann.open({"order_no": "PO-000004", "items": ["INV-2025-000000123"]}).case_id
        typed = "po-000003|ＰＯ－０００００３|PO000003|PO\u2011000003|MULLER|lodz|ller grösse"
        typed += "|鋼板|钢板|軋|x1.25|100%|inv-2026-000000123|ann 鋼板"
        typed += "|O’Brien|obrien|50x50|M8鋼板|PO-3"
        for search in (*typed.split("|"), case, case[:8], case[11:22].upper()):
            assert found(ann, search) == [case], search
        for search in ("PO-000005", "板鋼", "x1_25", "m%r", "muller PO-4", '"', "\\"):
            assert found(ann, search) == [], search
        assert found(ann, "muller PO-000004") == []
        assert set(found(ann, "PO-0000")) == {case, other}
        assert found(harness.agent("stranger"), "muller") == []


def test_a_listing_follows_proposals_and_send_backs(db):
    with Harness(orders(), db=db) as harness:
        ann, boss = harness.agent("ann"), harness.person("boss", "manager")
        case = ann.open({"vendor": "Alpha", "total": "5 EUR", "due": "2031-02-03"}).case_id
        first = Listing("5.00 EUR", "Alpha", "Order", due=date(2031, 2, 3))
        assert listing(harness, case) == first
        ann.send(case, {"total": "150 EUR", "order_no": "IN-1"})
        ann.send(case, {"step": "invoice", "total": "1500 EUR", "order_no": "IN-2"})
        assert listing(harness, case) == replace(first, amount="1500.00 EUR", reference="IN-2")
        assert (found(ann, "IN-1"), found(ann, "IN-2")) == ([], [case])
        boss.sign(case)
        ann.send(case, {"send_back": "invoice", "comment": "A slip"})
        assert (listing(harness, case), found(ann, "IN-2")) == (first, [case])
        ann.send(case, {"total": "7 EUR", "due": "9999-12-31"})
        boss.sign(case, "reject", comment="No")
        last = replace(first, amount="7.00 EUR", due=None)
        assert listing(harness, case) == last
    with Harness(orders(), db=db) as harness, harness._engine.store.writing() as connection:
        definitions.amend(connection, "orders", listing_rules="older")
    with Harness(orders(), db=db) as harness:  # which lists it anew
        assert listing(harness, case) == last


def test_a_step_changes_only_what_it_names_and_its_new_words_are_found(db):
    process = Process("orders")
    for name in ("first", "same", "other", "last"):
        process.ask(name, Order)
    with Harness(process, db=db) as harness:
        ann = harness.agent("ann")
        case = ann.open({"vendor": "Alpha Steel", "total": "5 EUR"}).case_id
        ann.send(case, {"vendor": "Alpha Steel"})
        assert listing(harness, case) == Listing("5.00 EUR", "Alpha Steel", "Order")
        ann.send(case, {"vendor": "Beta Steel", "items": ["steelwool"]})
        assert listing(harness, case) == Listing("5.00 EUR", "Beta Steel", "Order")
        for search in ("alpha", "beta", "teel", "elwo"):
            assert found(ann, search) == [case], search
        ann.send(case, {})
        assert [row["is_open"] for row in harness.sql("SELECT is_open FROM listings")] == [False]


def test_a_step_that_becomes_hidden_is_found_only_by_the_roles_that_see_it(db):
    with Harness(orders(), db=db) as harness:
        bea = harness.person("bea")
        case = bea.open({}).case_id
        bea.send(case, {"vendor": "Secret", "total": "9 EUR"})
        assert found(harness.person("boss", "manager"), "secret") == [case]
    with Harness(orders(visible_to=["hr"]), db=db) as harness:
        assert found(harness.person("root", "admin"), "secret") == []
        assert found(harness.person("hanna", "hr", "manager"), "secret order") == [case]
        assert found(harness.person("audrey", "auditor"), "secret") == [case]
        assert listing(harness, case) == Listing(purpose="Order")


def test_a_declaration_replaces_the_guess_and_its_mistake_costs_no_answer(db, caplog):
    process = orders(listed=lambda case, order: Summary(party=order.items[0], urgent=True))
    with Harness(process, db=db) as harness:
        ann = harness.agent("ann")
        case = ann.open({"vendor": "Alpha"}).case_id
        assert ann.send(case, {}).state == "auth-required"
        assert "invoice of case" in caplog.text
        ann.send(case, {"step": "invoice", "items": ["Beta"]})
        assert listing(harness, case) == Listing(party="Beta", urgent=True)
        assert (found(ann, "alpha"), found(ann, "beta")) == ([], [case])


def test_sorted_pages_hold_each_case_once_and_blanks_come_last(db):
    with Harness(orders(), db=db) as harness:
        ann, totals = harness.agent("ann"), ["-3 EUR", "9 EUR", "10.5 EUR", "100 EUR", "2 USD"]
        ids = [ann.open({"total": total}).case_id for total in totals]
        blank = sorted(ann.open({}).case_id for _ in range(3))
        with harness._engine.store.reading() as connection:
            for sort, expected in ("amount", ids), ("-amount", ids[::-1]):
                seen, token = [], ""
                while token or not seen:
                    page = paging.page(connection, None, Filter(), 2, token, sort)
                    seen, token = seen + [case.id for case in page.cases], page.next_token
                assert seen == expected + blank


@pytest.mark.parametrize("search", ["PO-000003", "nothing"])
def test_a_search_reads_no_table_whole(db, search):
    with Harness(orders(), db=db) as harness:
        harness.agent("ann").open({"order_no": "PO-000003"})
        with harness._engine.store.reading() as connection:
            sent, is_sqlite = [], connection.dialect.name == "sqlite"
            event.listen(connection, "before_cursor_execute", lambda *call: sent.append(call[2:4]))
            case_search.find(
                connection, Scope("x", ["orders"], ["orders"]), Filter(search=search), 9
            )
            explain = "EXPLAIN QUERY PLAN" if is_sqlite else "EXPLAIN"
            if not is_sqlite:
                connection.exec_driver_sql("SET enable_seqscan = off")  # the tables are tiny
            plans = [
                row[-1]
                for sql, values in sent.copy()
                if sql.startswith("SELECT")
                for row in connection.exec_driver_sql(f"{explain} {sql}", values)
            ]
        assert any("search_terms" in line for line in plans)
        assert not [line for line in plans if "Seq Scan" in line or "SCAN cases" in line]


def test_the_cases_of_a_release_are_listed_and_their_ledgers_stay(tmp_path):
    db, ledger = str(tmp_path / "old.db"), "SELECT * FROM ledger ORDER BY case_id, seq"
    restore(db)
    with closing(sqlite3.connect(db)) as database:
        before = set(database.execute(ledger))
    with Harness(procurement, db=db) as harness:
        buyer, store = harness.person("reader", "buyer"), harness._engine.store
        (case,) = found(buyer, "PO-000001")
        assert listing(harness, case).amount
        with store.reading() as connection:
            for row in harness.sql("SELECT id, headline, opener FROM cases"):  # served or not
                search = f"{row['headline'][1:6]} {row['opener']} {row['id'][3:12]}"
                matches = case_search.find(connection, None, Filter(search=search), 5)
                assert [each.id for each in matches] == [row["id"]]
        assert not any(problems for _, problems in verify_all(store))
    with closing(sqlite3.connect(db)) as database:
        assert before <= set(database.execute(ledger))

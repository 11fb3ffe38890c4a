from contextlib import closing

import pytest
from pydantic import BaseModel

from stepsign import Process
from stepsign.engine.search import paging
from stepsign.store import case_search, count_cache, inbox, statistics
from stepsign.store.case_search import Filter, Scope
from stepsign.store.database import Store
from stepsign.testing import Harness


class Note(BaseModel):
    text: str


desk = Process("desk")
desk.ask("request", Note)
desk.ask("check", Note, role="clerk")
desk.ask("confirm", Note)

NOTE = {"text": "x"}
ONE = Scope("one", ["desk"], ["desk"])
EVERYONE = Scope("clerk", ["desk"], ["desk"])


@pytest.fixture
def harness(db):
    with Harness(desk, db=db) as running:
        yield running


@pytest.fixture
def connection(db, harness):
    with closing(Store(db)) as database, database.reading() as reading:
        yield reading


def test_pages_hold_each_case_once_also_beyond_the_latest(harness, connection, monkeypatch):
    monkeypatch.setattr(case_search, "RECENT", 1)
    one, other = harness.agent("one"), harness.agent("other")
    opened = [(agent, agent.open(NOTE).case_id) for agent in [one] * 8 + [other] * 12 + [one] * 8]
    for wanted in (Filter(), Filter(step="check")):
        found, token = [], ""
        while token or not found:
            page = paging.page(connection, Scope("one", ["desk"], []), wanted, 2, token)
            found += [case.id for case in page.cases]
            token = page.next_token
        assert sorted(found) == sorted(case_id for agent, case_id in opened if agent is one)


@pytest.mark.parametrize("recent", [1, 200])
def test_a_filter_finds_its_cases_among_many_others(harness, connection, monkeypatch, recent):
    monkeypatch.setattr(case_search, "RECENT", recent)
    monkeypatch.setattr(case_search, "GROWTH", 2)
    one = harness.agent("one")
    opened = [one.open(NOTE).case_id for _ in range(16)]
    for case_id in opened[:3]:
        one.cancel(case_id)
    waiting = [one.open(NOTE).case_id for _ in range(9)] + opened[3:]
    for wanted, expected in (
        (Filter(state="canceled"), opened[:3]),
        (Filter("desk", "failed"), []),
        (Filter(is_open=False), opened[:3]),
        (Filter(step="check", own=True), waiting),
    ):
        for sort in ("", "-amount"):
            pages = [paging.page(connection, ONE, wanted, 2, "", sort)]
            while token := pages[-1].next_token:
                pages.append(paging.page(connection, ONE, wanted, 2, token, sort))
            assert sorted(case.id for page in pages for case in page.cases) == sorted(expected)
        assert case_search.count(connection, ONE, wanted, count_cache.CountCache()) == len(expected)


@pytest.mark.parametrize(
    ("counted", "tested", "expected"),
    [(9, 9, {"": 5, "done": 0}), (2, 9, {"": 3, "done": 0}), (2, 3, {"": 3})],
)
def test_a_views_count_stops_early_or_is_left_out(
    harness, connection, monkeypatch, counted, tested, expected
):
    monkeypatch.setattr(case_search, "MAX_COUNTED", counted)
    monkeypatch.setattr(case_search, "MAX_TESTED", tested)
    one = harness.agent("one")
    for case_id in [one.open(NOTE).case_id for _ in range(9)][:4]:
        one.cancel(case_id)
    views, wanted = {"": Filter(), "done": Filter(is_open=False)}, Filter(step="check")
    assert (
        case_search.count_views(connection, EVERYONE, wanted, views, count_cache.CountCache())
        == expected
    )


def test_the_inbox_merges_desks_by_longest_wait(harness, connection, monkeypatch):
    monkeypatch.setattr(inbox, "BATCH", 2)
    clerk = harness.person("clerk", "clerk")
    opened = [clerk.open(NOTE).case_id for _ in range(9)]
    for case_id in opened[::2]:
        clerk.send(case_id, NOTE)
    desks = [inbox.WorkQueue("desk", "clerk"), inbox.WorkQueue("desk", "")]
    found = [(i.since, i.case.id) for i in inbox.items(connection, "clerk", "answer", desks, None)]
    assert found == sorted(found)
    assert sorted(case_id for _, case_id in found) == sorted(opened)


@pytest.mark.parametrize(("seconds", "last"), [(600, 3), (0, 4)])
def test_only_a_large_count_is_kept(harness, connection, monkeypatch, seconds, last):
    monkeypatch.setattr(count_cache, "ALWAYS_FRESH", 2)
    monkeypatch.setattr(count_cache, "KEEP_SECONDS", seconds)
    agent, cache = harness.agent("one"), count_cache.CountCache()
    for expected in (1, 2, 3, last):
        agent.open(NOTE)
        assert case_search.count(connection, EVERYONE, Filter(), cache) == expected
        assert (
            statistics.overview(connection, EVERYONE, 10, cache)[0]["desk", "check"].cases
            == expected
        )
    stranger = Scope("other", ["desk"], [])
    assert case_search.count(connection, stranger, Filter(), cache) == 0
    assert statistics.overview(connection, stranger, 10, cache) == ({}, {})

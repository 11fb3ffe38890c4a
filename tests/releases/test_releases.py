"""Today's code opens the database of each release. make.py writes them."""

import json
import sqlite3
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path

import pytest

from stepsign import create_app
from stepsign.audit.verify import verify_all
from stepsign.auth.accounts import find
from stepsign.cli.loader import load_processes
from stepsign.processes import BUILT_IN
from stepsign.processes.budgets import budgets
from stepsign.processes.procurement import procurement
from stepsign.store.database import Store
from stepsign.testing import Client, Harness
from tests.releases.dumps import restore
from tests.scenario import contains
from tests.web.site import log_in

DUMPS = sorted(Path(__file__).parent.glob("*.sql"))


def known(harness, name, kind):
    """A caller of the release, whose token was thrown away."""
    with harness._engine.store.reading() as connection:
        return Client(harness, find(connection, name, kind))


def faults(db):
    with closing(Store(db)) as database:
        return dict(verify_all(database))


def test_a_release_is_kept():
    assert DUMPS


@pytest.mark.parametrize("dump", DUMPS, ids=lambda dump: dump.stem)
def test_a_release_verifies_reads_as_recorded_and_goes_on(dump, db):
    notes = json.loads(dump.with_suffix(".json").read_bytes())
    with closing(sqlite3.connect(db)) as database:
        database.executescript(f"PRAGMA foreign_keys = ON; {dump.read_bytes().decode()}")
        sound = {case: [] for (case,) in database.execute("SELECT id FROM cases")}
    assert {c["id"] for kept in notes["processes"].values() for c in kept["cases"]} == set(sound)

    made_at = datetime.fromisoformat(notes["made_at"])
    for name, kept in notes["processes"].items():
        served, settings = load_processes(kept.get("served", [name])), kept.get("settings", {})
        made_at += timedelta(seconds=1)  # each upgrade names its backup by the time
        with Harness(*served, start=made_at, db=db, timezone="UTC", **settings) as harness:
            agent = known(harness, kept["agent"], "agent")
            signer = known(harness, kept["signer"], "person")
            for case in kept["cases"]:
                was = agent.get(case["id"])
                read = {"state": was.state, "step": was.step, "results": was.results}
                assert contains(read, case["read"]), f"{name}: {read}"
                if move := case["next"]:
                    now = (
                        signer.sign(case["id"]) if move == "sign" else agent.send(case["id"], move)
                    )
                    assert not now.errors
                    assert now.state in ("input-required", "completed")
                    assert now.step != was.step
    assert faults(db) == sound


@pytest.mark.parametrize("dump", DUMPS, ids=lambda dump: dump.stem)
def test_a_released_order_is_downloadable_and_then_stays_the_same(dump, db):
    notes = restore(db, dump)
    kept, made_at = notes["processes"]["procurement"], datetime.fromisoformat(notes["made_at"])
    with Harness(procurement, start=made_at, db=db) as harness:
        agent = known(harness, kept["agent"], "agent")
        ordered = [c for c in kept["cases"] if "s10_order" in c["read"]["results"]]
        issued = {c["id"]: agent.documents(c["id"], "s10_order") for c in ordered}
        assert issued
    with Harness(procurement, db=db, language="de") as harness:
        agent = known(harness, kept["agent"], "agent")
        for case, documents in issued.items():
            assert len(documents) == 2
            assert agent.documents(case, "s10_order") == documents


@pytest.mark.parametrize("dump", DUMPS, ids=lambda dump: dump.stem)
def test_each_released_case_has_its_page(dump, db):
    processes = load_processes(BUILT_IN)
    restore(db, dump)
    with closing(sqlite3.connect(db)) as database:
        cases = [case for (case,) in database.execute("SELECT id FROM cases")]
    reader = log_in(create_app(*processes, db=db), "reader", "auditor")
    for case in cases:
        assert 'data-status="' in reader.get(f"/ui/cases/{case}").text


def test_a_waiting_award_needs_nothing_more_once_a_budget_exists(db):
    notes = restore(db)
    kept, made_at = notes["processes"]["procurement"], datetime.fromisoformat(notes["made_at"])
    [award] = [c for c in kept["cases"] if (c["read"]["step"], c["next"]) == ("s09_award", "sign")]
    with Harness(budgets, procurement, start=made_at, db=db, timezone="UTC") as harness:
        budget = {"cost_centre": "Works", "year": made_at.year, "amount": "1 EUR", "owner": "olga"}
        change = harness.person("bea", "buyer").open(budget)
        assert harness.person("fred", "finance").sign(change.case_id).state == "completed"
        assert known(harness, kept["signer"], "person").sign(award["id"]).step == "s10_order"

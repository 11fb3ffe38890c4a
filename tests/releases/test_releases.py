"""Today's code opens the database of each release. make.py writes them."""

import json
import sqlite3
from contextlib import closing
from datetime import datetime
from importlib import import_module
from pathlib import Path

import pytest

from stepsign.audit.verify import verify_all
from stepsign.auth.accounts import find
from stepsign.store.database import Store
from stepsign.testing import Client, Harness
from tests.scenario import contains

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
        process = getattr(import_module(f"stepsign.processes.{name}"), name)
        with Harness(process, start=made_at, db=db, timezone="UTC") as harness:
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

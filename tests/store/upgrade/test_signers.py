"""A proposal is half signed when its signers change."""

import json
import sqlite3
from contextlib import closing
from datetime import datetime, timedelta

import pytest
from pydantic import BaseModel

from stepsign import Case, Process, Signer
from stepsign.core.errors import StepsignError
from stepsign.engine import signers as review
from stepsign.engine.configure import configure
from stepsign.processes.procurement import procurement
from stepsign.settings.model import load_settings
from stepsign.store import cases
from stepsign.store.upgrade.plan import plan_for
from stepsign.testing import Harness
from stepsign.values import ValueProblem
from tests.paths import ROOT
from tests.servers import run_command
from tests.store.upgrade.test_upgrades import FIRST, NOTE, SHORT, faults, model, version


class Ask(BaseModel):
    amount: int


class Rules(BaseModel):
    roles: list[str] = ["manager", "director"]
    closed: bool = False


def buying(cfo_above=None):
    process = Process("buy", settings=Rules)
    more = [Signer("cfo", lambda case, asked: asked.amount > cfo_above)] if cfo_above else []

    @process.compute("award", signers=lambda rules: [*map(Signer, rules.roles), *more])
    def award(case: Case, answer: Ask) -> Ask:
        if case.settings(Rules).closed:
            raise ValueProblem("invalid", "Closed.")
        case.claim("plate", field="amount", message="Taken.")
        return answer

    return process


def half_signed(harness):
    case = harness.agent("bot").open({"amount": 50}).case_id
    harness.person("max", "manager").sign(case).accepted()
    return case


def planned(harness, process, **settings):
    [today] = configure([process], load_settings([process], settings)).values()
    with harness._engine.store.reading() as db:
        return review.planned_proposals(db, today, plan_for(db, today, harness.now), harness.now)


def awaited(harness):
    return sorted(row["role"] for row in harness.sql("SELECT role FROM waiting"))


@pytest.mark.parametrize(
    ("cfo_above", "roles", "again"),
    [
        (100, ["manager", "cfo"], ["manager", "cfo"]),
        (100, ["manager"], ["manager"]),
        (10, ["manager", "director"], ["manager", "director", "cfo"]),
        (100, ["manager", "director", "manager"], ["manager", "director", "manager"]),
        (100, [], ["cfo"]),
        (None, [], ["admin"]),
        (200, ["director", "manager"], None),
    ],
)
def test_a_proposal_goes_to_todays_signers(db, cfo_above, roles, again):
    with Harness(buying(100), db=db) as old:
        case = half_signed(old)
        said = f"propose award again, to {', '.join(again or ())}; its signatures are void (1 case)"
        assert planned(old, buying(cfo_above), buy={"roles": roles}) == ([said] if again else [])
    with Harness(buying(cfo_above), db=db, buy={"roles": roles}) as new:
        assert planned(new, buying(cfo_above), buy={"roles": roles}) == []
        assert awaited(new) == sorted(set(again or ["director"]))
        assert [bool(row["void"]) for row in new.sql("SELECT void FROM signatures")] == [
            bool(again)
        ]
        assert len(new.sql("SELECT * FROM definitions")) == 1
        assert len(new.sql("SELECT * FROM claims")) == 1
        for number, role in enumerate(again or ["director"]):
            signer = new.person(f"signer{number}", role)
            assert len(inbox(new, signer)) == 1
            reply = signer.sign(case).accepted()
        assert reply.state == "completed"
        assert faults(new) == []


def inbox(harness, client):
    return harness._run(harness._engine.queries.inbox(client._caller, {}))["signature"].items


def test_the_new_signers_are_told_though_the_step_would_refuse_today(db, monkeypatch):
    sent = []
    monkeypatch.setattr("stepsign.engine.jobs.notifications._send", lambda *a: not sent.append(a))
    with Harness(buying(), db=db) as old:
        half_signed(old)
    notify = {"cfo": ["json://127.0.0.1/cfo"]}
    with Harness(
        buying(), db=db, buy={"roles": ["manager", "cfo"], "closed": True}, notify=notify
    ) as new:
        new.advance(timedelta())
        assert [title for _, title, _ in sent] == ["To sign: Award"]


def test_a_start_with_no_change_reads_no_case(db, monkeypatch):
    with Harness(buying(100), db=db) as old:
        half_signed(old)
    monkeypatch.setattr(cases, "load", None)
    with Harness(buying(100), db=db) as new:
        assert awaited(new) == ["director"]


def test_what_an_old_replica_proposes_meanwhile_is_found_at_its_restart(db):
    with Harness(buying(), db=db) as old, Harness(buying(), db=db, buy={"roles": ["cfo"]}):
        half_signed(old)
    with Harness(buying(), db=db, buy={"roles": ["cfo"]}) as new:
        assert awaited(new) == ["cfo"]


@pytest.mark.parametrize("path", ["award", "request.lines.price"])
def test_what_is_still_declared_cannot_be_removed(db, path):
    Harness(version(), db=db).__exit__()
    with pytest.raises(StepsignError, match=f'or delete buy.removed\\("{path}"\\)'):
        Harness(version(removed=[(path, None)]), db=db)


def test_a_removed_name_may_be_used_anew(db):
    for steps, removed in ((FIRST, []), (SHORT, [("award", None)]), (FIRST, [("award", None)])):
        with Harness(version(steps, removed=removed), db=db) as harness:
            assert list(harness._process._specs) == list(steps)
    renamed = version({"request": model(title=str), "sent": NOTE}, removed=[("sent", None)])
    renamed.renamed("receipt", to="sent")
    Harness(renamed).__exit__()


@pytest.mark.more
def test_a_releases_award_goes_to_the_new_tiers(tmp_path):
    db, tiers = tmp_path / "shop.db", [{"signers": ["manager", "cfo"]}]
    with closing(sqlite3.connect(db)) as database:
        database.executescript((ROOT / "tests/releases/0.1.0.sql").read_text("utf-8"))
    made_at = json.loads((ROOT / "tests/releases/0.1.0.json").read_bytes())["made_at"]
    start = datetime.fromisoformat(made_at)
    with Harness(procurement, db=db, start=start, timezone="UTC") as old:
        assert old.sql("SELECT * FROM ledger WHERE actor IS NULL AND kind = 'proposed'") == []
    flags = ["--db", db, "--procurement.award_tiers", json.dumps(tiers)]
    said = run_command("db", "plan", "procurement", *flags).stdout
    assert "propose s09_award again, to manager, cfo; its signatures are void (1 case)" in said
    settings = {"award_tiers": tiers}
    with Harness(procurement, db=db, start=start, timezone="UTC", procurement=settings) as new:
        [item] = inbox(new, cfo := new.person("cleo", "cfo"))
        cfo.sign(item.case.id).accepted()
        assert new.person("mona", "manager").sign(item.case.id).accepted().step != "s09_award"
        assert faults(new) == []

"""Each test serves one version of a process, then another, on the same database."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from pydantic import create_model

from stepsign import Process, Signer
from stepsign.audit.verify import verify_all
from stepsign.core.errors import StepsignError, Unavailable
from stepsign.engine.messages import Message
from stepsign.testing import Client, Harness
from stepsign.values import Money
from tests.servers import run_command


def model(**fields):
    return create_model("Form", **fields)


REQUEST = model(title=str, lines=list[model(item=str, price=Money)])
NOTE = model(note=str)
ASKED = {"title": "Plate", "lines": [{"item": "SS400", "price": "5.00 EUR"}]}
FIRST = {"request": REQUEST, "award": NOTE, "receipt": NOTE}


def version(steps=FIRST, renamed=(), removed=()):
    process = Process("buy")
    for name, form in steps.items():
        signed = name in ("award", "decision")
        process.ask(name, form, signers=[Signer("manager"), Signer("finance")] if signed else [])
    for old, new in renamed:
        process.renamed(old, to=new)
    for old, target in removed:
        process.removed(old, move_to=target)
    return process


def faults(harness):
    return [fault for _, found in verify_all(harness._engine.store) for fault in found]


def again(harness, client):
    return Client(harness, client._caller)


@pytest.fixture
def waiting(db):
    """A case whose award has one of its two signatures."""
    with Harness(version(), db=db) as old:
        agent, finance = old.agent("agent"), old.person("fay", "finance")
        case = agent.open(ASKED).case_id
        message = Message("buy", "m1", case, data={"note": "cheapest"})
        old._run(old._engine.commands.send(agent._caller, message))
        old.person("max", "manager").sign(case)
    return case, agent, finance, message


def test_a_case_finishes_across_a_new_field_a_new_step_and_a_renamed_step(db, waiting):
    case, agent, finance, message = waiting
    request = model(
        title=str,
        urgent=(bool, False),
        tags=(list[str], []),
        lines=list[model(item=str, price=Money, grade=(str | None, None))],
    )
    steps = {"request": request, "budget": NOTE, "decision": NOTE, "order": NOTE, "receipt": NOTE}
    for _ in range(2):  # the second start finds nothing to do
        with Harness(version(steps, [("award", "decision")]), db=db) as new:
            assert new.sql("SELECT step FROM waiting") == [{"step": "decision"}]
            assert len(new.sql("SELECT * FROM definitions")) == 2
            assert faults(new) == []
    with Harness(version(steps, [("award", "decision")]), db=db) as new:
        repeat = new._run(new._engine.commands.send(agent._caller, message))
        assert list(repeat.case.position.open) == ["decision"]
        assert again(new, finance).sign(case).step == "order"
        agent = again(new, agent)
        agent.send(case, {"note": "sent"})
        done = agent.send(case, {"note": "arrived"})
        assert done.state == "completed"
        assert list(done.results) == ["request", "decision", "order", "receipt"]
        assert new.sql("SELECT note FROM buy_decision") == [{"note": "cheapest"}]
        assert agent.open(ASKED | {"tags": ["steel"]}).step == "budget"
        assert faults(new) == []


def test_renamed_fields_take_their_columns_and_proposals_along(db, waiting):
    case, _, finance, _ = waiting
    request = model(title=str, items=list[model(item=str, cost=Money)])
    steps = {"asking": request, "award": model(reason=str), "receipt": NOTE}
    renames = [
        ("request.lines.price", "cost"),
        ("request.lines", "items"),
        ("request", "asking"),
        ("award.note", "reason"),
    ]
    with Harness(version(steps, renames), db=db) as new:
        assert faults(new) == []
        assert again(new, finance).sign(case).results["award"] == {"reason": "cheapest"}
        rows = new.sql("SELECT items_no, cost_currency FROM buy_asking_items")
        assert rows == [{"items_no": 1, "cost_currency": "EUR"}]
        assert faults(new) == []


def test_cases_move_from_a_removed_step(db, waiting):
    case, agent, _, message = waiting
    steps = {"request": model(title=str), "receipt": NOTE}
    with Harness(
        version(steps, removed=[("award", "receipt"), ("request.lines", None)]), db=db
    ) as new:
        repeat = new._run(new._engine.commands.send(agent._caller, message))
        assert list(repeat.case.position.open) == ["receipt"]
        agent = again(new, agent)
        assert agent.send(case, {"send_back": "request", "comment": "Typo"}).step == "request"
        agent.send(case, {"title": "Plates"})
        assert agent.send(case, {"note": "arrived"}).state == "completed"
        assert new.sql("SELECT item FROM buy_request_lines") == [{"item": "SS400"}]
        assert faults(new) == []


def test_a_proposal_that_holds_a_removed_field_is_voided_on_record(db, waiting):
    case, agent, *_ = waiting
    changed = version(FIRST | {"award": model(score=(int, 0))}, removed=[("award.note", None)])
    with Harness(changed, db=db) as new:
        assert again(new, agent).get(case).state == "input-required"
        assert new.sql("SELECT signer FROM signatures WHERE void") == [{"signer": "max"}]
        assert faults(new) == []


def test_claims_follow_a_rename_and_end_with_a_voided_proposal(db):
    def claiming(step):
        process = Process("buy")
        process.ask("request", REQUEST)
        process.ask(
            step,
            NOTE,
            check=lambda case, given: case.claim(given.note, field="note", message="Taken."),
            signers=[Signer("manager")],
        )
        process.ask("receipt", NOTE)
        if step != "award":
            process.renamed("award", to=step)
        return process

    with Harness(claiming("award"), db=db) as old:
        agent = old.agent("agent")
        agent.send(agent.open(ASKED).case_id, {"note": "INV-1"})
    with Harness(claiming("choice"), db=db) as new:
        assert new.sql("SELECT step FROM claims") == [{"step": "choice"}]
    with Harness(version(SHORT, removed=[("choice", "receipt")]), db=db) as last:
        assert last.sql("SELECT step FROM claims") == []
        assert faults(last) == []


SHORT = {"request": REQUEST, "receipt": NOTE}


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        (version(SHORT | {"decision": NOTE}), 'buy.renamed("award", to="decision")'),
        (version(SHORT | {"audit": REQUEST, "decision": NOTE}), '"award", to="decision"'),
        (version(SHORT | {"audit": NOTE, "decision": NOTE}), '"award", to="NEW_NAME"'),
        (version(FIRST | {"request": model(title=str)}), 'buy.removed("request.lines")'),
        (version(FIRST | {"award": model(note=int)}), "stored as text and is now integer"),
        (
            version(FIRST | {"request": create_model("More", __base__=REQUEST, due=str)}),
            "request.due is required",
        ),
        (version(FIRST | {"award": model(note=str, why=str)}), "no longer reads at award.why"),
        (version(SHORT | {"award": NOTE}), "skip receipt"),
        (version({"award": NOTE} | SHORT), "redo request"),
        (version(SHORT, removed=[("award", None)]), 'buy.removed("award", move_to="STEP")'),
        (version(SHORT, removed=[("award", "request")]), "would redo request"),
        (version(SHORT, [("award", "receipt")]), "has data of its own"),
    ],
)
def test_a_harmful_change_stops_the_start_and_changes_nothing(db, waiting, changed, message):
    with pytest.raises(StepsignError) as stopped:
        Harness(changed, db=db)
    assert message in str(stopped.value)
    with Harness(version(), db=db) as old:
        assert len(old.sql("SELECT * FROM definitions")) == 1
        assert again(old, waiting[2]).sign(waiting[0]).step == "receipt"


def test_declarations_are_harmless_on_a_fresh_database(db):
    process = version(renamed=[("receipt", "award"), ("a.b", "c")], removed=[("old", "award")])
    with Harness(process, db=db) as first:
        agent = first.agent("agent")
        case = agent.open(ASKED).case_id
    with Harness(process, db=db) as second:
        assert again(second, agent).get(case).step == "award"


def test_replicas_that_start_together_upgrade_once(db, waiting):
    def start(_):
        with Harness(version(FIRST | {"report": NOTE}), db=db) as new:
            return len(new.sql("SELECT * FROM definitions"))

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(start, range(3))) == [2, 2, 2]


def test_a_replica_with_the_old_code_writes_nothing(db, waiting):
    case, _, finance, _ = waiting
    with Harness(version(), db=db) as old, Harness(version(FIRST | {"last": NOTE}), db=db) as new:
        with pytest.raises(Unavailable):
            again(old, finance).sign(case)
        assert again(new, finance).sign(case).step == "receipt"
        assert faults(new) == []


def test_sqlite_is_backed_up_before_an_upgrade_alone(tmp_path):
    db = tmp_path / "shop.db"
    with Harness(version(), db=db) as old:
        old.agent("agent").open(ASKED)
    with pytest.raises(StepsignError):
        Harness(version(SHORT), db=db)
    for _ in range(2):
        with Harness(version(FIRST | {"report": NOTE}), db=db):
            pass
    (backup,) = tmp_path.glob("shop.backup-*")
    assert backup.stat().st_mode & 0o777 == 0o600
    with closing(sqlite3.connect(backup)) as copy:
        assert copy.execute("SELECT count(*) FROM definitions, cases").fetchone() == (1,)


def test_a_database_newer_than_the_code_is_refused(db):
    with Harness(version(), db=db) as old, old._engine.store.writing() as connection:
        connection.exec_driver_sql("UPDATE stepsign_version SET version_num = '9999'")
    with pytest.raises(StepsignError, match="Install the newer stepsign"):
        Harness(version(), db=db)


def test_plan_and_backup_while_serving(db, waiting, tmp_path):
    source = tmp_path / "buy.py"
    source.write_text(
        f"import sys; sys.path.append({str(Path(__file__).parent)!r})\n"
        "from test_upgrades import NOTE, SHORT, version\n"
        "buy = version(SHORT | {'decision': NOTE})\n"
    )
    with Harness(version(), db=db) as old:
        plan = run_command("db", "plan", source, "--db", db)
        assert plan.returncode == 1
        assert 'STOPS THE START: award is gone. Declare buy.renamed("award"' in plan.stdout
        assert len(old.sql("SELECT * FROM definitions")) == 1
        copy = tmp_path / "copy"
        made = run_command("db", "backup", copy, "--db", db)
        assert made.returncode == 0, made.stderr
        content = copy.read_bytes()
        assert content.startswith((b"SQLite format 3", b"PGDMP"))
        assert "File exists" in run_command("db", "backup", copy, "--db", db).stderr
        assert copy.read_bytes() == content

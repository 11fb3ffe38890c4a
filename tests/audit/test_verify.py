import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest

from stepsign.audit import rows, verify
from stepsign.audit.chain import Broken
from stepsign.audit.replay import replay
from stepsign.store import ledger

DONE, WAITING = "WHERE case_id = :done", "WHERE id = :waiting"
LINES = "fund_wish_lines"
ALTERATIONS = [
    (f"UPDATE ledger SET payload = replace(payload, 'Bolt', 'Gold') {DONE}", "2 does not match"),
    (f"DELETE FROM ledger {DONE} AND seq = 4", "4 is missing"),
    (f"DELETE FROM ledger {DONE} AND kind = 'completed'", "cases: head"),
    (f"UPDATE ledger SET seq = 99 {DONE} AND seq = 3", "out of place"),
    (f"UPDATE ledger SET actor = 'boss' {DONE} AND seq = 1", "actor is boss"),
    (f"UPDATE ledger SET payload = 'x' {DONE}", "cannot be read"),
    (f"UPDATE {LINES} SET price = '9.50' {DONE}", "price is 9.50, but the ledger says 1.50"),
    (f"DELETE FROM {LINES} {DONE} AND lines_no = 2", "row is missing"),
    (
        f"UPDATE {LINES} SET lines_no = lines_no + 2 {DONE};"
        f"UPDATE {LINES} SET lines_no = 5 - lines_no {DONE}",
        "item is Nut",
    ),
    ("INSERT INTO fund_grant (case_id, round) VALUES (:done, 7)", "not in the ledger"),
    (f"UPDATE fund_grant SET superseded = FALSE {DONE}", "superseded is False"),
    (f"UPDATE entries SET submission = replace(submission, '4.00', '5') {DONE}", "submission"),
    (f"UPDATE entries SET signatures = '{{' {DONE}", "entries: a value cannot be read"),
    (f"UPDATE signatures SET void = FALSE {DONE}", "void is False"),
    (f"UPDATE signatures SET signer = 'bot' {DONE}", "signer is bot"),
    (f"UPDATE cases SET state = 'completed' {WAITING}", "state is completed"),
    (f"UPDATE cases SET opener = 'boss' {WAITING}", "opener is boss"),
    (f"UPDATE cases SET position = replace(position, '3.50 E', '9.50 E') {WAITING}", "proposal"),
    (f"UPDATE case_files SET name = 'other' {DONE}", "name, type or size"),
    (f"DELETE FROM case_files {DONE}", "is missing"),
]


@pytest.mark.parametrize(("sql", "fault"), ALTERATIONS)
def test_an_alteration_is_found_and_names_its_case(office, stepsign, db, sql, fault):
    office.alter(*sql.split(";"))
    altered, other = (office.done, office.waiting)[:: 1 if ":done" in sql else -1]
    code, said = stepsign("audit", "verify", "--db", db)
    assert code == 1
    assert fault in said
    assert f"FAULT in case {altered}" in said
    assert other not in said


def test_an_honest_record_verifies(office, stepsign, db, monkeypatch):
    monkeypatch.setattr(verify, "BATCH", 2)
    office.cashier.sign(office.half_signed(), "reject")
    office.cashier.sign(office.half_signed(), "send_back", to="wish", comment="Again")
    office.bot.send(office.half_signed(), {"amount": "1.00 EUR"})
    office.bot.cancel(office.half_signed())
    assert stepsign("audit", "verify", "--db", db) == (0, "Checked 6 cases: no faults.\n")
    assert stepsign("audit", "verify", office.done[:8], "--db", db)[0] == 0


def test_altered_content_and_a_lost_table(office, stepsign, db):
    office.alter("UPDATE files SET content = substr(content, 2)")
    assert "missing or altered" in stepsign("audit", "verify", "--db", db)[1]
    office.alter("DROP TABLE fund_thanks")
    assert "fund_thanks is missing" in stepsign("audit", "verify", "--db", db)[1]


def test_rows_of_a_vanished_case(office, stepsign, db):
    if "://" in db:
        office.alter("ALTER TABLE cases DISABLE TRIGGER ALL", "DELETE FROM cases WHERE id = :done")
    else:
        with closing(sqlite3.connect(db)) as connection, connection:
            connection.execute("DELETE FROM cases WHERE id = ?", [office.done])
    code, said = stepsign("audit", "verify", "--db", db)
    assert code == 1
    assert f"{office.done}\n  rows remain" in said


def test_a_write_during_the_check_is_no_fault(office):
    with verify.snapshot(office.database) as (connection, tables):
        assert office.cashier.sign(office.waiting).step == "thanks"
        assert rows.case_problems(connection, office.waiting, tables) == []
        assert ledger.read(connection, office.waiting)[-1]["kind"] == "signed"


def test_signatures_are_held_against_the_proposal(office):
    with office.database.reading() as connection:
        events = ledger.read(connection, office.done)[:6]
    proposed, signed, finished = events[2], events[3], events[5]
    finished["data"]["submission"]["result"] = {"booked": True}
    novel = {"kind": "novel", "step": None, "data": {}, "at": datetime.now(UTC).isoformat()}
    with pytest.raises(Broken, match="is not what was signed"):
        replay([*events, novel])
    finished["data"]["statuses"] = None  # as for an effect, of which people sign the plan
    assert replay([*events, novel]).entries[-1].submission.result == {"booked": True}
    with pytest.raises(Broken, match="without its signatures"):
        replay(event for event in events if event is not signed)
    proposed["data"]["submission"]["result"]["amount"] = "9.00 EUR"
    with pytest.raises(Broken, match="digest"):
        replay(events)

"""A harness's client stays as it was let in, like a request that is still on its way."""

from datetime import timedelta

import pytest
from pydantic import BaseModel

from stepsign import Process, Signer
from stepsign.auth import accounts
from stepsign.core.errors import NotFound, Unauthenticated
from stepsign.engine.search import inbox
from tests.engine.test_what_was_signed import faults


class Note(BaseModel):
    text: str


fund = Process("fund")
fund.ask("wish", Note)
fund.ask("grant", Note, role="clerk", signers=[Signer("manager"), Signer("finance")])
NOTE = {"text": "Yes"}


@pytest.fixture
def harness(run):
    return run(fund)


@pytest.fixture
def clerk(harness):
    return harness.agent("clerk", "clerk")


@pytest.fixture
def case(clerk):
    return clerk.send(clerk.open(NOTE).case_id, NOTE).case_id


def admin(harness, command, *args):
    with harness._engine.store.writing() as connection:
        command(connection, *args)


def to_sign(harness, client):
    with harness._engine.store.reading() as connection:
        sections = inbox.sections(connection, harness._engine.processes, client._caller, {})
    return [item.case.id for item in sections["signature"].items]


def test_a_signer_is_checked_as_the_signature_is_written(harness, case):
    revoked, rotated, moved, bare = (harness.person(name, "manager") for name in "abcd")
    admin(harness, accounts.revoke, "a", "person")
    admin(harness, accounts.rotate, "b", "person", harness.now)
    admin(harness, accounts.set_roles, "c", "person", ["clerk"])
    admin(harness, accounts.set_roles, "d", "person", [])
    for client, error in (revoked, Unauthenticated), (rotated, Unauthenticated), (bare, NotFound):
        with pytest.raises(error):
            client.sign(case)
    assert [error.code for error in moved.sign(case).errors] == ["forbidden"]
    assert harness.sql("SELECT * FROM signatures") == []


def test_an_agent_loses_what_its_person_loses(harness):
    harness.person("buyer", "clerk")
    agent = harness.agent("bot", "clerk", acts_for="buyer")
    case = agent.open(NOTE).case_id
    admin(harness, accounts.set_roles, "buyer", "person", [])
    assert [error.code for error in agent.send(case, NOTE).errors] == ["forbidden"]
    admin(harness, accounts.revoke, "buyer", "person")
    for call in (lambda: agent.cancel(case), lambda: agent.open(NOTE)):
        with pytest.raises(Unauthenticated):
            call()


@pytest.mark.parametrize("change", [(accounts.revoke,), (accounts.set_roles, ["clerk"])])
@pytest.mark.parametrize("noticed", [True, False])
def test_a_pending_signature_lapses_with_its_signer(harness, case, change, noticed):
    leaver, other = harness.person("leaver", "manager"), harness.person("other", "manager")
    finance = harness.person("finance", "finance")
    leaver.sign(case).accepted()
    assert to_sign(harness, other) == []
    admin(harness, change[0], "leaver", "person", *change[1:])
    if noticed:
        harness.advance(timedelta())
        assert to_sign(harness, other) == [case]
    else:  # the last signature comes before the worker has looked
        harness._engine.worker.drain = nothing
    assert finance.sign(case).accepted().open[0]["roles"] == ["manager"]
    assert other.sign(case).state == "completed"
    rows = harness.sql("SELECT signer FROM signatures WHERE void")
    assert rows == [{"signer": "leaver"}] and not faults(harness)


async def nothing():
    pass


def test_a_new_token_or_a_finished_step_voids_no_signature(harness, case):
    harness.person("boss", "manager").sign(case)
    admin(harness, accounts.rotate, "boss", "person", harness.now)
    assert harness.person("finance", "finance").sign(case).state == "completed"
    admin(harness, accounts.revoke, "boss", "person")
    harness.advance(timedelta())
    assert harness.sql("SELECT * FROM signatures WHERE void") == []


def test_an_admin_sees_and_cancels(harness, case):
    with pytest.raises(NotFound):
        harness.agent("script", "admin").cancel(case)
    root = harness.person("root", "admin")
    assert root.get(case).state == "auth-required"
    assert root.cancel(case, "Stale").state == "canceled"


def test_an_auditors_refused_calls_leave_no_entry(harness, case):
    auditor, before = harness.person("auditor", "auditor"), harness.sql("SELECT * FROM ledger")
    for answer in NOTE, "words", {"step": "none"}, {"send_back": "wish", "comment": "Why?"}:
        assert auditor.send(case, answer).errors
    assert auditor.sign(case).errors and auditor.cancel(case).errors
    assert harness.sql("SELECT * FROM ledger") == before

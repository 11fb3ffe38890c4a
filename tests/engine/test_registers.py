"""Records that outlive a case."""

import asyncio
import json
from types import SimpleNamespace

import pytest
from pydantic import BaseModel

from stepsign import Case, DefinitionError, Process, Register, Signer, create_app
from stepsign.audit.rows import case_problems
from stepsign.audit.verify import snapshot, verify_all
from stepsign.core.errors import StepsignError
from stepsign.engine.messages import Message
from stepsign.testing import Harness


class Vendor(BaseModel):
    code: str
    name: str
    account: str | None = None


class Payee(BaseModel):
    code: str
    account: str | None = None


def account_changed(case, vendor):
    before = case.record(vendors, vendor.code)
    return vendor.account != (before and before.account)


vendors = Register(
    "vendors", Vendor, key="code", role="buyer", signers=[Signer("finance", when=account_changed)]
)
payments = Process("payments")


@payments.compute("payee")
def payee(case: Case, given: Payee) -> Payee:
    vendor = case.record(vendors, given.code)
    return Payee(code=given.code, account=vendor and vendor.account)


ACME = {"code": "V1", "name": "Acme"}


@pytest.fixture
def office(db):
    with Harness(vendors, payments, db=db) as harness:
        bot, finance = harness.agent("bot", "buyer"), harness.person("fin", "finance")

        def account():
            return bot.open({"code": " ｖ1"}, process=payments).results["payee"]["account"]

        yield SimpleNamespace(**locals())
        assert not any(faults for _, faults in verify_all(harness._engine.store))


def test_a_change_counts_once_it_is_signed_and_the_read_is_recorded(office):
    assert office.bot.open(ACME).state == "completed"
    change = office.bot.open(ACME | {"account": "DE-1"})
    assert office.account() is None
    office.finance.sign(change.case_id).accepted()
    assert office.account() == "DE-1"
    rows = office.harness.sql("SELECT submission FROM entries WHERE step = 'payee'")
    reads = [json.loads(row["submission"])["reads"][0] for row in rows]
    assert sorted((read["key"], read["version"]) for read in reads) == [("v1", 1), ("v1", 2)]


def test_a_change_that_was_overtaken_is_proposed_anew(office):
    change = office.bot.open(ACME | {"account": "DE-1"}).case_id
    office.bot.open(ACME | {"name": "Acme Ltd"}).accepted()
    assert office.finance.sign(change).errors[0].code == "stale"
    assert office.finance.sign(change).results["record"]["version"] == 2


def test_a_retired_record_reads_as_none(office):
    assert office.bot.open(ACME | {"retired": True}).errors[0].field == "code"
    signed = ACME | {"account": "DE-1"}
    office.finance.sign(office.bot.open(signed).case_id)
    office.bot.open(signed | {"retired": True}).accepted()
    assert office.account() is None


def test_only_the_role_changes_a_record(office):
    assert office.harness.agent("other").open(ACME).errors[0].code == "forbidden"


def test_a_retired_record_comes_back_as_its_next_version_under_its_first_spelling(office):
    office.bot.open({"code": "V 1", "name": "Acme"}).accepted()
    office.bot.open({"code": "v  1", "name": "Acme", "retired": True}).accepted()
    back = office.bot.open({"code": "Ｖ\u3000１\u200b", "name": "Acme"}).results["record"]
    assert (back["code"], back["version"], back["retired"]) == ("V 1", 3, False)
    assert office.bot.open(ACME | {"code": "\u200b"}).errors[0].field == "code"


def test_changes_at_once_get_a_version_each(office):
    async def at_once():
        send = office.harness._engine.commands.send
        sent = (Message("vendors", str(n), data=ACME | {"name": str(n)}) for n in range(4))
        return await asyncio.gather(*(send(office.bot._caller, message) for message in sent))

    made = [outcome.case.results["record"] for outcome in office.harness._run(at_once())]
    assert sorted(record["version"] for record in made) == [1, 2, 3, 4]
    assert office.harness.sql("SELECT version FROM records") == [{"version": 4}]


def test_a_proposal_that_read_an_old_version_is_signed_only_if_its_result_holds(db):
    signed = Process("signed")

    def is_known(case, result):
        return case.record(vendors, "other") is None

    @signed.compute("payee", signers=[Signer("finance", when=is_known)])
    def named(case: Case, given: Payee) -> Payee:
        return Payee(code=given.code, account=case.record(vendors, given.code).account)

    with Harness(signed, vendors, db=db) as harness:
        bot, finance = harness.agent("bot", "buyer"), harness.person("fin", "finance")
        bot.open(ACME, process=vendors).accepted()
        first, second = (bot.open({"code": "V1"}).case_id for _ in range(2))
        bot.open(ACME | {"name": "Acme Ltd"}, process=vendors).accepted()
        assert finance.sign(first).state == "completed"
        finance.sign(bot.open(ACME | {"account": "DE-2"}, process=vendors).case_id).accepted()
        assert finance.sign(second).errors[0].code == "stale"
        assert finance.sign(second).results["payee"]["account"] == "DE-2"
        (row,) = harness.sql("SELECT submission FROM entries WHERE case_id = :id", id=second)
        reads = json.loads(row["submission"])["reads"]
        assert [(read["key"], read["version"]) for read in reads] == [("v1", 3), ("other", 0)]


def test_a_register_that_is_read_must_be_served():
    with pytest.raises(DefinitionError, match="payments reads the register vendors"):
        create_app(payments)


def test_a_register_keeps_its_key(db):
    with Harness(vendors, db=db) as harness:
        harness.agent("bot", "buyer").open(ACME).accepted()
    with pytest.raises(StepsignError, match="keeps its key"):
        Harness(Register("vendors", Vendor, key="name", role="buyer"), db=db)


def test_the_audit_notices_each_change_to_the_current_versions(db):
    with Harness(vendors, db=db) as harness:
        bot = harness.agent("bot", "buyer")
        old = bot.open(ACME).case_id
        bot.open(ACME | {"name": "Acme Ltd"}).accepted()
        waiting = bot.open(ACME | {"account": "DE-1"}).case_id
        with snapshot(harness._engine.store) as (connection, tables):
            ids = connection.exec_driver_sql("SELECT id FROM cases").scalars().all()
        for tampering in (
            "DELETE FROM records",
            "UPDATE records SET retired = true",
            "UPDATE records SET key = 'v2'",
            f"UPDATE records SET case_id = '{old}', version = 1",
            f"UPDATE records SET case_id = '{waiting}', version = 3",
        ):
            with harness._engine.store.writing() as connection, connection.begin_nested() as trial:
                connection.exec_driver_sql(tampering)
                found = [p for i in ids for p in case_problems(connection, i, tables)]
                assert found and all(problem.startswith("records") for problem in found), tampering
                trial.rollback()

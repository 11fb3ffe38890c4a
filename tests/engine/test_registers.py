"""Records that outlive a case."""

import json
from types import SimpleNamespace

import pytest
from pydantic import BaseModel

from stepsign import Case, Process, Register, Signer
from stepsign.audit.verify import verify_all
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

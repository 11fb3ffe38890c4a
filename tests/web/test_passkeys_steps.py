"""What the audit makes of a step that went ahead without the approvals that it needs."""

# ruff: noqa: F811

import pytest
from typer.testing import CliRunner

from stepsign import Process, Signer, create_app
from stepsign.cli.audit import audit
from stepsign.core.errors import DefinitionError
from stepsign.processes.invoice import invoice
from stepsign.processes.payment_run import payment_run
from stepsign.processes.procurement import procurement
from stepsign.processes.vendors import vendors
from stepsign.store.tables import people
from stepsign.testing import Harness
from tests.audit.conftest import stepsign  # noqa: F401
from tests.web.test_passkeys import Grant, Wish, office, opened  # noqa: F401


def fund_with(*signers, step="grant"):
    process = Process("fund")
    process.ask("wish", Wish)
    process.ask(step, Grant, signers=signers)
    return process


def run_with(office, process, **amounts):
    """A forger's ledger and rows, which agree: they come from other code on the same database."""
    with Harness(process, db=office.db, start=office.app.open()[0].clock()) as harness:
        bot = harness.agent(f"bot{next(office.numbers)}")
        case = bot.open({"title": "Trip"}).case_id
        bot.send(case, {"payee": "Thief", "fare": "90000 EUR"} | amounts).accepted()
    return case


def forget_the_signers(office):
    office.rewrite(people.account_ledger, "signers_set", lambda e: e["data"].update(steps={}))


def test_a_step_that_finishes_with_no_approval_fails(office, tmp_path):
    case, bundle = run_with(office, fund_with()), tmp_path / "bundle.json"
    assert office.entries(case, "completed")
    fault = "grant went ahead with no approval by manager, finance"
    assert fault in office.faults()
    office.run("audit", "passkeys", "--out", later := tmp_path / "later.json")
    forget_the_signers(office)
    assert office.faults() == ""
    assert "rewritten or cut short since it was pinned" in office.faults(*office.pinned)
    office.run("audit", "export", case, "--out", bundle)
    for pin in office.pinned, ("--passkeys", later):
        assert fault in office.faults(*pin)
        assert fault in office.faults("--bundle", bundle, *pin)


def test_a_step_that_is_given_fewer_signers_fails(office):
    case = run_with(office, fund_with(Signer("manager")), fare="5 EUR")
    with Harness(fund_with(Signer("manager")), db=office.db) as harness:
        harness.person("other", "manager").sign(case).accepted()
    assert "no approval by finance" in office.faults(*office.pinned)


def test_a_step_that_finishes_under_another_name_and_is_renamed_fails(office):
    away, back = fund_with(step="gift"), fund_with()
    away.renamed("grant", to="gift")
    back.renamed("gift", to="grant")
    case = run_with(office, away)
    with Harness(back, db=office.db):
        pass
    assert "grant went ahead with no approval" in office.faults(case, *office.pinned)


@pytest.mark.parametrize("statuses", [None, ["hotel"]])
def test_a_small_approval_does_not_cover_a_large_result(office, statuses):
    def raise_it(entry):
        if entry["step"] == "grant":
            entry["data"]["submission"]["result"]["hotel"] = "90000.00 EUR"
            entry["data"]["statuses"] = statuses

    case = office.proposal(fare="5 EUR")
    for person in office.boss, office.cashier:
        assert office.by_token(person, case).status_code == 200
    office.forge(case, raise_it, "finished")
    assert "another result than was approved" in office.faults(*office.pinned)


def test_an_approval_by_the_proposer_fails(office):
    case = office.proposal()
    office.approve(office.boss, case)
    office.forge(case, lambda entry: entry["actor"].update(acts_for="boss"), "opened")
    assert "boss opened or proposed what they sign" in office.faults(*office.pinned)


def test_steps_from_before_they_had_signers_stand(opened, tmp_path):
    office, pin = opened(process=fund_with(), signing="passkey"), tmp_path / "pin.json"
    run_with(office, fund_with())
    office.process = fund_with(Signer("manager", if_field="not payee or hotel"))
    office.start(signing="passkey")
    office.run("audit", "passkeys", "--out", pin)
    assert office.entries(run_with(office, office.process), "completed")
    assert office.entries(run_with(office, office.process, hotel="1 EUR"), "proposed")
    assert office.faults() == office.faults("--passkeys", pin) == ""
    forged = run_with(office, fund_with(), hotel="1 EUR")
    assert "no approval by manager" in office.faults(forged, "--passkeys", pin)


def test_if_field_names_a_field_of_the_result():
    with pytest.raises(DefinitionError, match=r"if_field=.*payee, fare, hotel"):
        fund_with(Signer("manager", if_field="not hotle"))


def test_the_steps_of_a_purchase_that_move_money_are_pinned(tmp_path):
    tiers = [{"signers": ["manager"]}, {"above": ["9 EUR"], "signers": ["director", "manager"]}]
    db, served = str(tmp_path / "test.db"), (procurement, invoice, payment_run, vendors)
    app = create_app(*served, db=db, signing="passkey", procurement={"award_tiers": tiers})
    app.open()[0].store.close()
    said = CliRunner().invoke(audit, ["passkeys", "--db", db]).stderr.splitlines()
    assert {
        "procurement s09_award: manager",
        "procurement s15_payment: finance if not invoice_later",
        "invoice match: finance",
        "payment_run batch: finance if payments or refunded",
        "vendors record: only the process's code knows when it needs a signer",
    } <= set(said)

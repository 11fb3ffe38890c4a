"""Approvals that a passkey signs, and what the audit makes of forged ones."""

import json
import re
from datetime import UTC, datetime
from itertools import count
from types import SimpleNamespace

import pytest
from pydantic import BaseModel
from sqlalchemy import select
from starlette.testclient import TestClient

from stepsign import Process, Signer, create_app
from stepsign.app import App, system_clock
from stepsign.audit.verify import verify_all
from stepsign.auth import accounts
from stepsign.core.errors import StepsignError
from stepsign.core.hashing import canonical
from stepsign.core.passkeys.rule import Rule
from stepsign.processes.procurement import procurement
from stepsign.settings.model import load_settings
from stepsign.store import ledger
from stepsign.store.identity import ledger as account_ledger
from stepsign.store.identity import passkeys
from stepsign.store.tables import people, system
from stepsign.testing import Harness
from stepsign.values import Money
from tests.audit.conftest import stepsign  # noqa: F401
from tests.releases.dumps import restore
from tests.web.device import PRESENT, Device, text
from tests.web.site import URL, submit


class Wish(BaseModel):
    title: str


class Grant(BaseModel):
    payee: str
    fare: Money | None = None
    hotel: Money | None = None


fund = Process("fund")
fund.ask("wish", Wish)
fund.ask("grant", Grant, signers=[Signer("manager"), Signer("finance")])


def proposal(db, agent="bot", **amounts):
    with Harness(fund, db=db) as harness:
        bot = harness.agent(agent)
        case = bot.open({"title": "Trip"}).case_id
        bot.send(case, {"payee": "Inn"} | (amounts or {"fare": "900 EUR"})).accepted()
    return case


class Office:
    def __init__(self, db, run, process=fund, **settings):
        self.db, self.process, self.people, self.stores = db, process, {}, []
        self.run = lambda *words: run(*words, *([] if "--bundle" in words else ["--db", db]))
        self.numbers = count()
        self.start(**settings)

    def start(self, clock=system_clock, **settings):
        loaded = load_settings([self.process], settings | {"db": self.db})
        self.app = App([self.process], loaded, clock)
        self.store = self.app.open()[0].store
        self.stores.append(self.store)
        for person in self.people.values():
            person.browser = TestClient(self.app, URL, cookies=person.browser.cookies)

    def person(self, name, *roles):
        with self.store.writing() as db:
            token = accounts.add_caller(db, name, "person", roles, datetime.now(UTC))
        found = SimpleNamespace(name=name, browser=TestClient(self.app, URL), token=token)
        found.browser.post("/login", data={"token": token})
        return self.people.setdefault(name, found)

    def post(self, person, path, **values):
        csrf = re.search(r'"csrf" value="(\w+)', person.browser.get("/account").text)[1]
        return person.browser.post(path, data=values | {"csrf": csrf})

    def enrol(self, person, device=None):
        person.device = device or Device()
        made = person.device.fields(person.browser.get("/account"), "create")
        page = self.post(person, "/account/passkeys", label="Phone", **made)
        person.code = (re.findall(r"<code>([0-9A-F-]{19})<", page.text) or [None])[-1]
        return page

    def confirm(self, by, person, code=None):
        signed = by.device.fields(by.browser.get("/account"), "get")
        which = {"id": text(person.device.id), "code": code or person.code}
        return self.post(by, "/account/passkeys/confirm", **which, **signed)

    def proposal(self, **amounts):
        return proposal(self.db, f"bot{next(self.numbers)}", **amounts)

    def approve(self, person, case, signed=None, step="grant", **how):
        page = person.browser.get(f"/inbox/{case}/{step}")
        if signed is None:
            signed = person.device.fields(page, "get", **how)
        ticks = re.findall(r'name="acknowledge" value="(.*?)"', page.text)
        return submit(
            person.browser, page, "digest", decision="approve", acknowledge=ticks, **signed
        )

    def by_token(self, person, case, **more):
        digest = self.entries(case, "proposed")[-1]["data"]["digest"]
        return TestClient(self.app, "http://127.0.0.1", client=("127.0.0.1", 1)).post(
            f"/api/cases/{case}/signatures",
            json={"step": "grant", "digest": digest, "decision": "approve"} | more,
            headers={"Authorization": f"Bearer {person.token}"},
        )

    def entries(self, case, kind):
        with self.store.reading() as db:
            return [entry for entry in ledger.read(db, case) if entry["kind"] == kind]

    def rewrite(self, table, kind, change, **where):
        """As a forger with SQL would: alters entries, and mends the chain. Gives its head."""
        head = ledger.GENESIS
        with self.store.writing() as db:
            for row in db.execute(select(table).filter_by(**where).order_by(table.c.seq)).all():
                entry = json.loads(row.payload)
                if entry["kind"] == kind:
                    change(entry)
                head = ledger.link(head, payload := canonical(entry))
                values = {"payload": payload, "hash": head}
                db.execute(table.update().filter_by(seq=row.seq, **where), values)
        return head

    def forge(self, case, change, kind="signed"):
        head = self.rewrite(system.ledger, kind, change, case_id=case)
        with self.store.writing() as db:
            db.execute(system.cases.update().filter_by(id=case), {"head": head})

    def faults(self, *words):
        code, said = self.run("audit", "verify", *words)
        assert code == ("FAULT" in said), said
        return said if code else ""


@pytest.fixture
def opened(db, stepsign):  # noqa: F811
    offices = []
    yield lambda **settings: offices.append(Office(db, stepsign, **settings)) or offices[-1]
    for store in offices[-1].stores:
        store.close()


@pytest.fixture
def office(opened, tmp_path):
    """Two signers whose passkeys count, and are pinned."""
    office = opened(signing="passkey", signing_above="500 EUR")
    office.boss, office.cashier = office.person("boss", "manager"), office.person("cash", "finance")
    office.enrol(office.boss)
    assert office.run("passkey", "confirm", "Boss", office.boss.code.lower())[0] == 0
    office.enrol(office.cashier)
    assert office.confirm(office.boss, office.cashier).status_code == 200
    office.pinned = "--passkeys", tmp_path / "passkeys.json"
    assert office.run("audit", "passkeys", "--out", office.pinned[1])[0] == 0
    return office


@pytest.mark.parametrize("db", ["sqlite", "postgres"], indirect=True)
def test_signed_approvals_verify_in_the_database_and_in_a_bundle(office, tmp_path):
    case, bundle = office.proposal(), tmp_path / "bundle.json"
    assert office.approve(office.boss, case).status_code == 200
    office.approve(office.cashier, case)
    assert office.entries(case, "completed")
    assert office.faults() == office.faults(*office.pinned) == ""
    assert office.run("passkey", "remove", "boss", office.boss.code)[0] == 0
    office.run("audit", "export", case, "--out", bundle)
    office.run("audit", "passkeys", "--out", later := tmp_path / "later.json")
    assert [key["person"] for key in json.loads(later.read_text())["passkeys"]] == ["cash"]
    later.write_text(later.read_text(), "utf-16")  # as PowerShell's > writes it
    for pin in (), office.pinned, ("--passkeys", later):
        assert office.faults(*pin) == office.faults("--bundle", bundle, *pin) == ""


def test_an_approval_without_a_passkey_gets_403_and_a_link(office):
    case = office.proposal()
    refused = office.by_token(office.boss, case)
    [error] = refused.json()["errors"]
    assert (refused.status_code, error["code"]) == (403, "forbidden")
    assert error["url"] == f"http://localhost/inbox/{case}/grant"
    assert error["url"] in error["message"]
    assert office.approve(office.boss, case, {}).status_code == 403
    with Harness(fund, db=office.db) as unset:  # a replica that lacks the setting
        assert unset.person("other", "manager").sign(case).errors[0].code == "forbidden"
    assert not office.entries(case, "signed")
    assert office.by_token(office.boss, case, decision="reject", comment="No").status_code == 200


@pytest.mark.parametrize(
    ("amounts", "status"),
    [
        ({"fare": "500 EUR"}, 200),
        ({"fare": "500.01 EUR"}, 403),
        ({"fare": "300 EUR", "hotel": "300 EUR"}, 403),
        ({"fare": "1 USD"}, 403),
        ({"payee": "1.00 EUR"}, 403),
    ],
)
def test_only_an_amount_known_to_be_within_the_limit_goes_without(office, amounts, status):
    assert office.by_token(office.boss, office.proposal(**amounts)).status_code == status
    assert office.faults(*office.pinned) == ""


def test_the_rule_adds_up_a_list_and_takes_no_quantity_for_money():
    rule, line = Rule("passkey", "500.00 EUR"), {"net": "-300.00 EUR", "count": "900 PCS"}
    assert not rule.covers({"lines": [line]})
    assert rule.covers({"lines": [line, line]})


@pytest.mark.parametrize(
    "settings", [{"signing_above": "5 EUR"}, {"signing": "passkey", "signing_above": "much"}]
)
def test_a_wrong_limit_stops_the_start(settings):
    with pytest.raises(StepsignError, match="signing_above"):
        create_app(fund, **settings)


def test_the_server_takes_only_the_signers_own_assertion_on_this_proposal(office):
    case, other, boss = office.proposal(), office.proposal(), office.boss
    page = boss.browser.get(f"/inbox/{case}/grant")
    for signed in (
        boss.device.fields(boss.browser.get(f"/inbox/{other}/grant"), "get"),
        office.cashier.device.fields(page, "get"),
        Device().fields(page, "get"),
        boss.device.fields(page, "get", origin="http://localhost:81"),
        boss.device.fields(page, "get", flags=PRESENT),
    ):
        assert office.approve(boss, case, signed).status_code == 403
    for garbled in "{", "[]", '{"id": 1, "response": 2}':
        assert office.approve(boss, case, {"credential": garbled}).status_code == 400
    assert not office.entries(case, "signed")
    assert "client_data" not in str(office.entries(case, "refused"))


def test_an_assertion_counts_once(office):
    case, boss = office.proposal(), office.boss
    signed = boss.device.fields(boss.browser.get(f"/inbox/{case}/grant"), "get")
    office.approve(boss, case, signed)
    office.run("user", "roles", "boss", "--role", "auditor")
    office.approve(office.cashier, case)  # which voids the first
    office.run("user", "roles", "boss", "--role", "manager")
    office.approve(boss, case, signed)
    assert not office.entries(case, "completed")
    office.approve(boss, case)
    assert office.entries(case, "completed")
    assert office.faults(*office.pinned) == ""


def test_a_passkey_counts_once_another_person_confirms_it(office):
    case, boss, lost = office.proposal(), office.boss, office.boss.device
    page = boss.browser.get(f"/inbox/{case}/grant")
    office.enrol(boss)
    assert office.approve(boss, case).status_code == 403
    assert "very first" in office.run("passkey", "confirm", "boss", boss.code)[1]
    own = {"id": text(boss.device.id), "code": boss.code, **lost.fields(page, "get")}
    assert office.post(boss, "/account/passkeys/confirm", **own).status_code == 400
    assert office.post(office.cashier, "/account/passkeys/confirm", **own).status_code == 400
    assert office.confirm(office.cashier, boss, "0000").status_code == 400
    assert office.enrol(office.person("thief"), lost).status_code == 400
    remove = {"path": "/account/passkeys/remove", "id": text(lost.id)}
    assert office.post(office.cashier, **remove).status_code == 400
    assert office.post(boss, **remove).status_code == 200
    assert office.confirm(office.cashier, boss, boss.code.replace("-", " ")).status_code == 200
    assert office.approve(boss, case, lost.fields(page, "get")).status_code == 403
    assert office.approve(boss, case).status_code == 200
    assert office.faults() == ""
    assert "not pinned" in office.faults(*office.pinned)


def test_an_approval_without_an_assertion_fails_also_if_the_rule_is_forged(office, tmp_path):
    case, bundle = office.proposal(), tmp_path / "bundle.json"
    office.approve(office.boss, case)
    office.forge(case, lambda entry: entry["data"].update(assertion=None))
    assert "needs one" in office.faults()
    assert office.run("audit", "export", case)[0] == 1
    office.rewrite(
        people.account_ledger, "signing_set", lambda entry: entry["data"].update(signing="login")
    )
    assert office.faults() == ""
    assert "needs one" in office.faults(*office.pinned)
    office.run("audit", "export", case, "--out", bundle)
    assert "needs one" in office.faults("--bundle", bundle, *office.pinned)


def test_approvals_from_before_the_rule_stand_but_none_can_be_dated_back(opened, tmp_path):
    office, pin = opened(), tmp_path / "passkeys.json"
    boss, old, new = office.person("boss", "manager"), office.proposal(), office.proposal()
    office.by_token(boss, old)
    office.start(signing="passkey")
    office.run("audit", "passkeys", "--out", pin)
    assert json.loads(pin.read_text())["since"]
    assert office.faults("--passkeys", pin) == ""
    with office.store.writing() as db:
        long_ago = datetime(2001, 1, 1, tzinfo=UTC)
        account_ledger.append(db, "signing_set", "x", "x", vars(Rule()), long_ago)
    with Harness(fund, db=office.db, start=long_ago) as forger:
        forger.person("other", "manager").sign(new).accepted()
    assert office.faults(old, "--passkeys", pin) == ""
    assert "needs one" in office.faults(new, "--passkeys", pin)


def test_an_assertion_that_is_moved_fails(office):
    small, large = office.proposal(), office.proposal(fare="90000 EUR")
    office.approve(office.boss, small)
    office.approve(office.boss, large)
    moved = office.entries(small, "signed")[0]["data"]["assertion"]
    office.forge(large, lambda entry: entry["data"].update(assertion=moved))
    assert "is not what the confirmed passkey signed" in office.faults(large)
    assert "is not what the pinned passkey signed" in office.faults(*office.pinned)


def test_one_person_cannot_sign_for_two(office):
    case = office.proposal()
    office.approve(office.boss, case)
    office.approve(office.cashier, case)
    first = office.entries(case, "signed")[0]["data"]
    office.forge(case, lambda entry: entry["data"].update(assertion=first["assertion"]))
    assert "by cash is by a passkey of boss" in office.faults(*office.pinned)
    office.forge(case, lambda entry: entry["data"]["signature"].update(by="boss"))
    assert "a second signature by boss" in office.faults(*office.pinned)


@pytest.mark.parametrize("statuses", [None, ["payee"]])
def test_a_result_that_is_changed_after_its_signatures_fails(office, statuses):
    def change(entry):
        if entry["step"] == "grant":
            entry["data"]["submission"]["result"]["payee"] = "Thief"
            entry["data"]["statuses"] = statuses

    case = office.proposal()
    office.approve(office.boss, case)
    office.approve(office.cashier, case)
    office.forge(case, change, "finished")
    assert "than its signer allowed" in office.faults(*office.pinned)


@pytest.mark.parametrize("name", ["boss", "cash"])
def test_a_key_that_is_swapped_fails(office, name):
    case, victim = office.proposal(), office.people[name]
    own, victim.device = victim.device, Device()
    victim.device.id = own.id

    def swap(entry):
        if entry["account"] == name:
            entry["data"]["public_key"] = text(victim.device.public_key)

    office.rewrite(people.account_ledger, "passkey_enrolled", swap)
    office.approve(victim, case)
    assert "no other person's passkey confirms that of cash" in office.faults()
    said = office.faults(*office.pinned)
    assert f"{name}: the pinned passkey {victim.code} is missing or altered" in said
    assert "is not what the pinned passkey signed" in said
    assert office.run("audit", "passkeys")[0] == 1


@pytest.mark.parametrize("content", [b"", b"\xff", b"[]", b'{"format": "stepsign bundle 1"}'])
def test_another_file_is_not_taken_for_a_pin(stepsign, tmp_path, content):  # noqa: F811
    (path := tmp_path / "pin.json").write_bytes(content)
    code, said = stepsign("audit", "verify", "--passkeys", path)
    assert (code, "as `stepsign audit passkeys` wrote it" in said) == (1, True)


def test_a_released_proposal_completes_with_a_passkey(db, opened):
    notes = restore(db)
    cases = [c for c in notes["processes"]["procurement"]["cases"] if c["next"] == "sign"]
    made_at, began = datetime.fromisoformat(notes["made_at"]), datetime.now(UTC)
    office = opened(
        process=procurement,
        clock=lambda: made_at + (datetime.now(UTC) - began),
        signing="passkey",
        timezone="UTC",
    )
    boss = office.person("boss", "manager", "finance")
    office.enrol(boss)
    office.run("passkey", "confirm", "boss", boss.code)
    assert cases
    for case in cases:
        step = case["read"]["step"]
        office.approve(boss, case["id"], step=step)
        assert office.entries(case["id"], "signed")[-1]["data"]["assertion"]
        assert step in {e["step"] for e in office.entries(case["id"], "finished")}
    assert not any(faults for _, faults in verify_all(office.store))


def test_the_first_start_prints_localhost_and_needs_no_passkey(opened, capsys):
    office = opened(signing="passkey")
    assert "http://localhost:10002/login?link=" in capsys.readouterr().out
    with office.store.reading() as db:
        assert passkeys.enrolments(db).by_id == {}


def test_revoking_a_person_removes_their_passkeys(office):
    case, boss = office.proposal(), office.boss
    office.approve(boss, case)
    office.approve(office.cashier, case)
    page = boss.browser.get(f"/inbox/{(later := office.proposal())}/grant")
    office.run("user", "revoke", "boss")
    assert "boss  " + boss.code not in office.run("passkey", "list")[1]
    boss.browser.post("/login", data={"token": office.run("user", "rotate", "boss")[1].strip()})
    assert office.approve(boss, later, boss.device.fields(page, "get")).status_code == 403
    assert office.faults() == office.faults(*office.pinned) == ""

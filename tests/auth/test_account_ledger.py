"""Each change of an account is in a ledger, and one that is not is found."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from typer.testing import CliRunner

from stepsign.audit.accounts import account_events, account_problems
from stepsign.auth import accounts
from stepsign.cli.audit import audit
from stepsign.cli.identity.accounts import user
from stepsign.store.database import Store
from stepsign.store.identity import accounts as stored
from stepsign.store.identity import deputies
from stepsign.store.upgrade import migrate
from tests.releases.dumps import restore

NOW = datetime(2027, 1, 4, tzinfo=UTC)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """A released database, in which much has happened since."""
    path = tmp_path_factory.mktemp("accounts") / "test.db"
    restore(path)
    with closing(Store(str(path))) as store:
        with store.writing() as db:
            migrate.upgrade(db)
            token = accounts.add_caller(db, "美玲", "person", ["clerk"], NOW)
            stored.withdraw(db, accounts.log_in(db, token, "bearer", NOW))
            accounts.set_roles(db, "美玲", "person", ["buyer"])
            accounts.rotate(db, "美玲", "person", NOW)
            accounts.revoke(db, "quote signer", "person")
            for day, deputy in enumerate(["sales signer", "travel signer"]):
                named = deputies.Deputyship("美玲", deputy, NOW, NOW + timedelta(9))
                deputies.add(db, named, NOW + timedelta(day))
        yield store


def test_released_accounts_are_carried_over_and_honest_changes_verify(store):
    with store.reading() as db:
        assert account_problems(db) == []
        assert len({account.id for account in stored.find(db)} - {None}) == 11
        roles = [e for e in account_events(db) if e["kind"] == "changed"]
    assert [(e["by"], e["data"]) for e in roles] == [("(command line)", {"roles": "buyer"})]


@pytest.mark.parametrize(
    ("sql", "found"),
    [
        ("UPDATE callers SET roles = 'admin' WHERE name = '美玲'", "美玲: roles is 'admin'"),
        ("UPDATE callers SET group_roles = 'admin'", "group_roles is 'admin'"),
        ("UPDATE callers SET email = 'a@example.com'", "email is"),
        ("UPDATE tokens SET caller = 'sales signer'", "token is not as"),
        ("UPDATE tokens SET kind = 'session'", "token is not as"),
        ("DELETE FROM tokens WHERE caller = '美玲'", "token is missing"),
        ("INSERT INTO dids VALUES ('did:key:z', 'sales agent', 1, NULL, NULL)", "the DID"),
        ("UPDATE deputies SET deputy = 'expense signer'", "the deputies"),
        ("DELETE FROM account_ledger WHERE seq = 3", "entry 3 is missing"),
        ("DELETE FROM account_ledger", "not in the ledger"),
        ("UPDATE account_ledger SET actor = 'x'", "differ from its payload"),
        ("UPDATE account_ledger SET payload = replace(payload, 'clerk', 'x')", "its hash"),
    ],
)
def test_a_change_by_sql_is_found_even_after_an_honest_one(store, sql, found):
    with store.writing() as db, db.begin_nested() as trial:
        db.exec_driver_sql(sql)
        stored.change(db, "美玲", {"language": "zh-TW"}, "美玲", NOW)
        assert found in "\n".join(account_problems(db))
        trial.rollback()


def test_the_audit_command_fails_on_a_role_added_by_sql(tmp_path):
    run, db = CliRunner().invoke, ["--db", str(tmp_path / "test.db")]
    run(user, ["add", "mei", *db])
    assert run(audit, ["verify", *db]).exit_code == 0
    with closing(sqlite3.connect(db[1])) as raw, raw:
        raw.execute("UPDATE callers SET roles = 'manager'")
    done = run(audit, ["verify", *db])
    assert (done.exit_code, done.output.splitlines()[0]) == (1, "FAULT in the accounts")

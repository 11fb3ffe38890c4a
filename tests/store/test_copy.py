"""Moving to PostgreSQL, and restoring its backup."""

import json
import sqlite3
import subprocess
from contextlib import closing
from datetime import datetime

import pytest
from pydantic import BaseModel
from sqlalchemy import inspect

from stepsign import Case, Process, Signer
from stepsign.audit.verify import verify_all
from stepsign.cli.db_copy import copy
from stepsign.core.errors import StepsignError
from stepsign.processes.procurement import procurement
from stepsign.store import copy as copying
from stepsign.store.backup import back_up
from stepsign.store.database import Store
from stepsign.store.upgrade import migrate
from stepsign.testing import Client, Harness
from stepsign.values import Money
from tests import postgres
from tests.releases.test_releases import DUMPS, known
from tests.servers import run_command


class Ask(BaseModel):
    item: str
    prices: list[Money]


buy = Process("buy")


@buy.compute("award", signers=[Signer("manager", lambda case, asked: asked.item == "Plate")])
def award(case: Case, answer: Ask) -> Ask:
    return answer.model_copy(update={"item": answer.item.replace("NUL", "\0")})


def fill(db, *items):
    with Harness(buy, db=db) as old:
        old.person("zoe")
        agent, boss = old.agent("bot", acts_for="zoe"), old.person("max", "manager")
        ids = [agent.open({"item": item, "prices": ["0.10 EUR"]}).case_id for item in items]
        return ids, boss, old.sql("SELECT * FROM secrets ORDER BY name")


def edit(path, script):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)


def tables_of(url):
    with closing(Store(url)) as store, store.reading() as connection:
        return inspect(connection).get_table_names()


def is_sound(url):
    with closing(Store(url)) as store:
        return not any(faults for _, faults in verify_all(store))


@pytest.fixture
def source(tmp_path):
    return tmp_path / "source.db"


def test_open_cases_go_on_in_the_copy(source, postgres_db, capsys, monkeypatch):
    # The first release stored a NUL in a result.
    monkeypatch.setattr("stepsign.core.commands.answer.storable", lambda value: value)
    (waiting, _), boss, secrets = fill(source, "Plate", "a NUL")
    edit(
        source,
        f"""CREATE TABLE mine (x);
        UPDATE callers SET rowid = 99 WHERE name = 'zoe';
        INSERT INTO outbox VALUES (7, '{waiting}', 'buy', 'later', 'k', '', '{{}}',
            '2099-01-01 00:00:00.000000', 0, '');""",
    )
    before = source.read_bytes()
    monkeypatch.setattr(copying, "BATCH_ROWS", 2)
    copy(postgres_db, str(source))
    said = capsys.readouterr().out
    assert "buy_award: a NUL became U+FFFD in 1" in said
    assert "The table mine is not stepsign's" in said
    assert source.read_bytes() == before
    with Harness(buy, db=postgres_db) as new:
        assert new.sql("SELECT * FROM secrets ORDER BY name") == secrets
        assert new.sql("SELECT item FROM buy_award") == [{"item": "a \ufffd"}]
        assert new.sql("SELECT nextval('outbox_id_seq') AS id") == [{"id": 8}]
        # The transaction checks the caller's token again.
        assert Client(new, boss._caller).sign(waiting).state == "completed"
    assert is_sound(postgres_db)
    with pytest.raises(StepsignError, match="not empty"):
        copy(postgres_db, str(source))


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("UPDATE buy_award_prices SET value = 'ten'", "buy_award_prices holds a value"),
        ("UPDATE buy_award_prices SET value = '1e200000'", "refuses a row of buy_award_prices"),
        ("DELETE FROM callers WHERE name = 'max'", "refuses a row of tokens"),
    ],
)
def test_a_value_that_is_refused_leaves_the_target_empty(source, postgres_db, script, message):
    fill(source, "Bar")
    edit(source, script)
    with pytest.raises(StepsignError, match=message):
        copy(postgres_db, str(source))
    assert tables_of(postgres_db) == []


def test_a_new_fault_stops_the_copy_and_an_old_one_is_copied(source, postgres_db, monkeypatch):
    fill(source, "Bar")
    with monkeypatch.context() as faulty:
        faulty.setattr(copying, "storable", lambda row: row | {"item": "?"})
        with pytest.raises(StepsignError, match="Nothing was copied"):
            copy(postgres_db, str(source))
    edit(source, "UPDATE buy_award SET item = 'Rod'")
    with pytest.raises(StepsignError, match="the source has faults in 1"):
        copy(postgres_db, str(source))
    assert not is_sound(postgres_db)


def test_an_older_format_is_migrated_apart_from_the_source(source, postgres_db, monkeypatch):
    fill(source, "Bar")
    edit(source, "ALTER TABLE nonces RENAME TO old_nonces")
    before, upgrade = source.read_bytes(), migrate.upgrade

    def catch_up(connection):
        if connection.dialect.name == "sqlite":
            connection.exec_driver_sql("ALTER TABLE old_nonces RENAME TO nonces")
        upgrade(connection)

    monkeypatch.setattr(migrate, "pending", lambda _: ["next"])
    monkeypatch.setattr(migrate, "upgrade", catch_up)
    copy(postgres_db, str(source))
    assert source.read_bytes() == before
    assert "nonces" in tables_of(postgres_db)


@pytest.mark.more
@pytest.mark.parametrize("dump", DUMPS, ids=lambda dump: dump.stem)
def test_a_release_is_copied_and_its_proposals_are_signed(dump, source, postgres_db):
    notes = json.loads(dump.with_suffix(".json").read_bytes())
    edit(source, dump.read_bytes().decode())
    before = source.read_bytes()
    done = run_command("db", "copy", postgres_db, "--db", source)
    assert (done.returncode, "with no faults" in done.stdout) == (0, True), done.stderr
    assert source.read_bytes() == before
    kept, made_at = notes["processes"]["procurement"], datetime.fromisoformat(notes["made_at"])
    with Harness(procurement, start=made_at, db=postgres_db, timezone="UTC") as new:
        signer = known(new, kept["signer"], "person")
        replies = [signer.sign(case["id"]) for case in kept["cases"] if case["next"] == "sign"]
        assert replies
        assert not any(reply.errors for reply in replies)
    assert is_sound(postgres_db)


def test_a_postgres_backup_is_restored(cluster, postgres_db, tmp_path):
    (waiting, _), boss, secrets = fill(postgres_db, "Plate", "Bar")
    with closing(Store(postgres_db)) as store:
        back_up(store, archive := tmp_path / "nightly.dump")
    restored = cluster.create_database()
    program = postgres.binaries() / "pg_restore"
    flags = ["--no-owner", "--single-transaction", f"--dbname={restored}"]
    subprocess.run([program, *flags, archive], check=True)
    with Harness(buy, db=restored) as new:
        assert new.sql("SELECT * FROM secrets ORDER BY name") == secrets
        assert Client(new, boss._caller).sign(waiting).state == "completed"
        assert len(new.sql("SELECT * FROM buy_award")) == 2
    assert is_sound(restored)
    cluster.drop_database(restored)

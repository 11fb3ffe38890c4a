import hashlib
import json
from datetime import datetime
from decimal import Decimal

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from pydantic import BaseModel
from sqlalchemy import inspect, text

from stepsign import Process
from stepsign.core.errors import StepsignError
from stepsign.store.database import Store
from stepsign.store.tables import system
from stepsign.store.upgrade import migrate
from stepsign.testing import Harness
from stepsign.values import Money, Quantity, UnitPrice


class Line(BaseModel):
    quantity: Quantity
    price: UnitPrice
    tags: list[str] = []


class Order(BaseModel):
    total: Money
    lines: list[Line] = []
    share: Decimal | None = None
    at: datetime | None = None
    boxes: int | None = None


shop = Process("shop")
shop.ask("order", Order)

LINE = {"quantity": "0.1 kg", "price": "2.10 EUR/100 piece", "tags": ["鋼板", "'; --"]}
ORDER = {"total": "90071992547409.93 EUR", "lines": [LINE]}


@pytest.fixture
def harness(db):
    with Harness(shop, db=db) as harness:
        yield harness


@pytest.fixture
def database(db):
    database = Store(db)
    yield database
    database.close()


def test_results_fill_typed_tables_with_exact_numbers(harness):
    assert not harness.agent("bot").open(ORDER).errors
    (order,) = harness.sql("SELECT total, total_currency FROM shop_order")
    assert [str(cell) for cell in order.values()] == ["90071992547409.93", "EUR"]
    (line,) = harness.sql(
        "SELECT quantity, quantity_unit, price, price_currency, price_per, price_unit "
        "FROM shop_order_lines"
    )
    assert [str(cell) for cell in line.values()] == ["0.1", "kg", "2.10", "EUR", "100", "piece"]
    tags = harness.sql("SELECT lines_no, value FROM shop_order_lines_tags ORDER BY tags_no")
    assert tags == [{"lines_no": 1, "value": tag} for tag in LINE["tags"]]


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("share", "1e9999"),
        ("share", "1e-9999"),
        ("share", "1." + "1" * 101),
        ("at", "20240115"),
        ("at", "0001-01-01T00:00:00+08:00"),
        ("at", "9999-12-31T23:59:59-08:00"),
        ("boxes", 2**63),
        ("boxes", True),
    ],
)
def test_a_value_that_its_column_would_spoil_is_refused(harness, field, value):
    reply = harness.agent("bot").open(ORDER | {field: value})
    assert [(problem.field, problem.code) for problem in reply.errors] == [(field, "invalid")]
    assert harness.sql("SELECT * FROM shop_order") == []


def test_the_ledger_is_one_chain_that_holds_refusals_too(harness):
    agent = harness.agent("bot")
    agent.send(agent.open({"total": "much"}).case_id, ORDER)
    rows, head = harness.sql("SELECT kind, payload, hash FROM ledger ORDER BY seq"), "0" * 64
    assert [row["kind"] for row in rows] == ["opened", "refused", "finished", "completed"]
    assert json.loads(rows[1]["payload"])["data"]["sent"] == {"total": "much"}
    for row in rows:
        head = hashlib.sha256((head + row["payload"]).encode()).hexdigest()
        assert row["hash"] == head
    assert harness.sql("SELECT seq, head FROM cases") == [{"seq": 4, "head": head}]


@pytest.mark.filterwarnings("ignore:.*expression-based index")  # PostgreSQL compares it
def test_the_migrations_yield_the_declared_schema(database):
    with database.writing() as connection:
        migrate.upgrade(connection)
        options = {"version_table": migrate.VERSION_TABLE, "compare_server_default": True}
        context = MigrationContext.configure(connection, opts=options)
        assert compare_metadata(context, system.metadata) == []
        assert migrate.pending(connection) == []
        for name, table in system.metadata.tables.items():  # Alembic does not compare these
            key = inspect(connection).get_pk_constraint(name)["constrained_columns"]
            assert key == table.primary_key.columns.keys()


def test_a_database_of_a_newer_version_is_refused(database, db):
    with database.writing() as connection:
        migrate.upgrade(connection)
        connection.execute(text("UPDATE stepsign_version SET version_num = '9999'"))
    with pytest.raises(StepsignError, match="Install the newer stepsign"):
        Harness(shop, db=db)


def test_sqlite_writes_with_wal_and_full_fsync(tmp_path):
    database = Store(str(tmp_path / "durable.db"))
    with database.writing() as connection:
        pragmas = ("journal_mode", "synchronous", "fullfsync", "foreign_keys")
        found = [connection.scalar(text(f"PRAGMA {pragma}")) for pragma in pragmas]
    database.close()
    assert found == ["wal", 2, 1, 1]

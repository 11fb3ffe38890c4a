"""Indexes that a process declares on its steps' tables."""

import pytest
from pydantic import BaseModel, Field
from sqlalchemy import inspect

from stepsign import DefinitionError, Process
from stepsign.processes.procurement import procurement
from stepsign.processes.procurement.award.price_warnings import _LATEST_ORDERS
from stepsign.testing import Harness
from stepsign.values import Money


class Line(BaseModel):
    item: str = Field(max_length=100)
    price: Money | None = None


class Order(BaseModel):
    order: int
    note: str = ""
    lines: list[Line] = []


def orders(*indexes, step="placed"):
    process = Process("orders")
    process.ask(step, Order)
    for fields in indexes:
        process.index(step, *fields)
    return process


def indexed(db, *processes):
    with Harness(*processes, db=db) as harness, harness._engine.store.reading() as connection:
        harness.agent(f"bot {len(harness.sql('SELECT name FROM callers'))}").open({"order": 1})
        found = inspect(connection).get_multi_indexes().items()
    return {
        (table, *index["column_names"])
        for (_, table), indexes in found
        for index in indexes
        if index["name"].startswith("ix_declared")
    }


@pytest.mark.filterwarnings("ignore:.*expression-based index")
def test_indexes_follow_the_code_through_upgrades_and_into_a_derived_process(db):
    assert indexed(db, orders(["order"])) == {("orders_placed", "order")}
    renamed = orders(["lines.item"], step="sent")
    renamed.renamed("placed", to="sent")
    assert indexed(db, renamed, renamed.derive("mine")) == {
        ("orders_sent_lines", "item"),
        ("mine_sent_lines", "item"),
    }


@pytest.mark.parametrize(
    ("fields", "told"),
    [
        ([], "one or more"),
        (["number"], "Choose from: order, note, lines"),
        (["order", "lines.item"], "all of one list"),
        (["note"], "max_length"),
        (["lines.price"], "is a money"),
        (["lower(order)"], "takes a free text"),
    ],
)
def test_a_mistake_shows_at_import(fields, told):
    with pytest.raises(DefinitionError, match=told):
        orders(fields)


def test_past_prices_read_only_the_lines_of_their_items(db):
    with Harness(procurement, db=db) as harness, harness._engine.store.writing() as connection:
        query = _LATEST_ORDERS.replace(":this", "''")
        query = query.replace(":items", "('A', 'B')").replace(":lowered", "('a', 'b')")
        explain = "EXPLAIN QUERY PLAN"
        if connection.dialect.name == "postgresql":
            explain = "EXPLAIN"
            connection.exec_driver_sql("SET LOCAL enable_seqscan = off")
            connection.exec_driver_sql("SET LOCAL enable_indexscan = off")  # of a whole empty table
        plan = "\n".join(row[-1] for row in connection.exec_driver_sql(f"{explain} {query}"))
    assert plan.count("ix_declared") == 2, plan

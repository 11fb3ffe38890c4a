import asyncio
import sqlite3
import sys
from contextlib import closing
from datetime import timedelta

import pytest
from mcp import Client, StdioServerParameters

from stepsign import Refused
from stepsign.processes.sales import sales
from stepsign.processes.sales.erp import erp
from stepsign.testing import Harness


def test_the_official_client_reads_a_database_that_is_then_edited(tmp_path):
    file = str(tmp_path / "erp.db")
    arguments = ["-m", "stepsign", "sales", "erp", "--file", file]

    async def talk():
        async with Client(StdioServerParameters(command=sys.executable, args=arguments)) as client:

            async def call(tool, **given):
                return (await client.call_tool(tool, given)).structured_content

            assert (await call("count_orders", status="open"))["count"] == 3
            assert (await client.call_tool("count_orders", {"status": "lost"})).is_error
            assert (await call("get_stock", product="O'Ring"))["stock"] is None
            with closing(sqlite3.connect(file)) as database, database:
                database.execute("INSERT INTO stock VALUES ('O''Ring', '7', 'piece')")
            found = await call("get_stock", product="o'ring")
            assert found["stock"] == "7 piece" and "Sample" in found["source"]

    asyncio.run(talk())


def test_another_database_is_left_alone(tmp_path):
    file = tmp_path / "other.db"
    with closing(sqlite3.connect(file)) as database:
        database.execute("CREATE TABLE mine (x)")
    before = file.read_bytes()
    with pytest.raises(Refused, match="Name a new file"):
        erp(file=str(file))
    assert file.read_bytes() == before


def test_with_no_erp_sales_names_the_setting():
    with Harness(sales) as harness:
        agent = harness.agent("bot")
        case = agent.open({"product": "steel plate", "quantity": "1 sheet"}).case_id
        agent.send(case, {"proceed": True})
        for _ in range(3):
            harness.advance(timedelta(minutes=1))
        reply = agent.get(case)
    assert reply.step == "stock"
    assert "mcp_servers" in reply.errors[0].message and "erp" in reply.errors[0].message

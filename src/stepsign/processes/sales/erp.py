"""A sample ERP: an MCP server on SQLite, whose stock and orders are invented."""

import socket
import sqlite3
from contextlib import closing
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import BaseModel, Field

from stepsign import Problem, Refused

from ..quote.prices import plain

if TYPE_CHECKING:
    from mcp.server.mcpserver import MCPServer

SOURCE = "Sample ERP, with invented data"
Status = Literal["open", "shipped", "canceled"]

_SAMPLE = """
    BEGIN;
    CREATE TABLE stock (product TEXT PRIMARY KEY, amount TEXT NOT NULL, unit TEXT NOT NULL);
    CREATE TABLE orders (id INTEGER PRIMARY KEY, product TEXT NOT NULL, status TEXT NOT NULL);
    INSERT INTO stock VALUES
        ('steel plate', '120', 'sheet'), ('bolt M8', '40000', 'piece'), ('copper wire', '0', 'kg');
    INSERT INTO orders (product, status) VALUES
        ('steel plate', 'open'), ('bolt M8', 'open'), ('copper wire', 'open'),
        ('steel plate', 'shipped'), ('bolt M8', 'shipped'), ('copper wire', 'canceled');
    COMMIT;
"""


class StockLevel(BaseModel):
    product: str
    stock: str | None = Field(description="With its unit. Null for a product that is not listed.")
    source: str = SOURCE


class OrderCount(BaseModel):
    status: Status
    count: int
    source: str = SOURCE


def erp(port: int | None = None, file: str = ":memory:") -> None:
    """Run the sample ERP, an MCP server with invented data: on stdio, or on a --port of loopback.

    With --file its SQLite database is kept there, and can be edited.
    """
    with closing(_opened(file)) as database:
        server = _server(database)
        if port is None:
            server.run()
        else:
            _serve(server, port)


def _opened(file: str) -> sqlite3.Connection:
    try:
        database = sqlite3.connect(file)
        if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
            database.executescript(_SAMPLE)
        database.execute("SELECT amount, unit, status FROM stock, orders LIMIT 0")
    except sqlite3.Error as error:
        fix = f"{file} cannot be the sample ERP's database ({error}). Name a new file."
        raise Refused(Problem("--file", "invalid", fix)) from None
    database.create_function("plain", 1, plain, deterministic=True)
    return database


def _server(database: sqlite3.Connection) -> "MCPServer":
    from mcp.server.mcpserver import MCPServer
    from mcp.types import ToolAnnotations

    server = MCPServer("sample-erp", instructions=SOURCE, log_level="WARNING")
    reading = ToolAnnotations(read_only_hint=True)

    # The tools are async so that they stay in the connection's thread.
    @server.tool(annotations=reading)
    async def get_stock(product: Annotated[str, Field(description="Its name.")]) -> StockLevel:
        """How much of a product is in stock. Sample data."""
        sql = "SELECT product, amount || ' ' || unit FROM stock WHERE plain(product) = ?"
        name, stock = database.execute(sql, [plain(product)]).fetchone() or (product, None)
        return StockLevel(product=name, stock=stock)

    @server.tool(annotations=reading)
    async def count_orders(status: Status) -> OrderCount:
        """How many orders have a status. Sample data."""
        sql = "SELECT COUNT(*) FROM orders WHERE status = ?"
        return OrderCount(status=status, count=database.execute(sql, [status]).fetchone()[0])

    return server


def _serve(server: "MCPServer", port: int) -> None:
    import uvicorn

    try:
        listener = socket.create_server(("127.0.0.1", port))
    except (OSError, OverflowError) as error:
        fix = f"Cannot listen on {port} ({error}). Choose another."
        raise Refused(Problem("--port", "invalid", fix)) from None
    with listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        print(f"Serving the sample ERP at {url}", flush=True)
        app = server.streamable_http_app(stateless_http=True)
        uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])

"""Multiplies the cases of a database in SQL, and varies each copy. A copy would fail an audit.

Each row of a real case becomes one INSERT ... SELECT from `copies`, which has a row for each time
that all the real cases are copied.
"""

import os
import re
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from decimal import Decimal
from math import ceil
from typing import Any

import psycopg

from stepsign.progress import with_progress
from stepsign.store.search.words import TERM

REAL = 36  # cases, without those of the registers
YEARS = 5
FACTORS = range(1, 8)  # of amounts
NEWEST_WHOLE, EVERY_WHOLE = 30, 50  # the copies that have all their rows
# By tag: the first number, how many the real cases use, and how many times as many there are.
POOLS = {"v": (1000, 8, 251), "m": (1000, 24, 199), "k": (100, 4, 53), "p": (100, 3, 67)}
COUNTERS = {"po": "order", "pr": "requisition", "run": "payment_run"}
PAPERS = 300  # numbers of invoices and delivery notes, for each copy

# What any query across cases reads. Every copy has these rows.
ACROSS = {
    *("cases", "waiting", "listed", "listings", "search_terms", "claims", "files", "case_files"),
    *("order_book", "commitments", "payables", "invoice_numbers", "order_settlements"),
    *("short_routes", "expense_claim", "procurement_s01_requisition_lines"),
    *("procurement_s02_assignment", "procurement_s10_order", "procurement_s10_order_orders_lines"),
    *("procurement_s15_payment", "cited_orders"),
}
NEVER = {"outbox", "documents"}  # old deadlines would all fall due at the start
_REAL = "SELECT id FROM cases WHERE process NOT IN ('vendors', 'budgets')"

Row = dict[str, Any]


class _Sqlite:
    def __init__(self, address: str) -> None:
        self.db: Any = sqlite3.connect(address)
        for pragma in ("journal_mode = OFF", "synchronous = OFF", "cache_size = -2000000"):
            self.db.execute(f"PRAGMA {pragma}")

    def tables(self) -> dict[str, dict[str, str]]:
        names = self.db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        info = {name: self.db.execute(f"PRAGMA table_info({name})") for (name,) in names}
        return {name: {row[1]: row[2] for row in rows} for name, rows in info.items()}

    def cast(self, value: str, kind: str) -> str:
        return value

    def day(self, day: str) -> str:
        return f"date('{day}', -(age / 86400) || ' days')"

    def moment(self, moment: str) -> str:
        return f"strftime('%Y-%m-%d %H:%M:%f000', '{moment}', -age || ' seconds')"

    def drop_indexes(self) -> list[str]:
        found = "SELECT name, sql FROM sqlite_master WHERE type = 'index' AND sql IS NOT NULL"
        indexes = dict(self.db.execute(found))
        for name in indexes:
            self.db.execute(f"DROP INDEX {name}")
        return list(indexes.values())

    def finish(self) -> None:
        self.db.commit()
        self.db.execute("PRAGMA journal_mode = WAL")


class _Postgres:
    def __init__(self, address: str) -> None:
        options = "-c synchronous_commit=off -c maintenance_work_mem=1GB -c jit=off -c timezone=UTC"
        self.db: Any = psycopg.connect(address, autocommit=True, options=options)

    def tables(self) -> dict[str, dict[str, str]]:
        found: dict[str, dict[str, str]] = {}
        for table, name, kind in self.db.execute(
            "SELECT table_name, column_name, data_type FROM information_schema.columns "
            "WHERE table_schema = 'public' ORDER BY ordinal_position"
        ):
            found.setdefault(table, {})[name] = kind
        return found

    def cast(self, value: str, kind: str) -> str:
        return f"CAST({value} AS {kind})"

    def day(self, day: str) -> str:
        return f"CAST(DATE '{day}' - age / 86400 AS text)"

    def moment(self, moment: str) -> str:
        return f"TIMESTAMPTZ '{moment}' - age * INTERVAL '1 second'"

    def drop_indexes(self) -> list[str]:
        again: list[str] = []
        for table, name, kind, rule in self.db.execute(
            "SELECT conrelid::regclass, conname, contype, pg_get_constraintdef(oid) "
            "FROM pg_constraint WHERE connamespace = 'public'::regnamespace ORDER BY contype"
        ).fetchall():
            self.db.execute(f"ALTER TABLE {table} DROP CONSTRAINT {name}")
            unchecked = " NOT VALID" * (kind == "f")  # for the rows that are there by then
            again.insert(0, f"ALTER TABLE {table} ADD CONSTRAINT {name} {rule}{unchecked}")
        indexes = "SELECT indexname, indexdef FROM pg_indexes WHERE schemaname = 'public'"
        for name, sql in self.db.execute(indexes).fetchall():
            self.db.execute(f"DROP INDEX {name}")
            again.append(sql)
        return again

    def finish(self) -> None:
        self.db.execute("VACUUM ANALYZE")  # as autovacuum would have by now
        self.db.execute("CHECKPOINT")


class _Varied:
    """The SQL that gives a copy's values."""

    def __init__(self, sql: _Sqlite | _Postgres) -> None:
        self._sql = sql
        self._last = dict(sql.db.execute("SELECT name, last FROM counters").fetchall())
        ids = "|".join(id[:8] for (id,) in sql.db.execute(_REAL))
        self._rules: dict[str, Callable[[str], str]] = {
            r"\b[0-9a-f]{64}\b": lambda found: f"prefix || '{found[8:]}'",
            f"(?i:{ids})": lambda found: "prefix" if found.islower() else "upper(prefix)",
            r"(?i:[vm]\d{4}|[kp]\d{3})(?!\d)": self._tag,
            r"(?i:[nl]\d{7})": lambda found: _numbered(found, 7, PAPERS),
            r"(?i:(?:po|pr|run)-?\d{6})": self._counted,
            r"\d{4}-\d\d-\d\d(?!\d)": sql.day,
            r"\d+\.\d\d(?= EUR)": _multiplied,
            r"(?<=^EUR01)\d{30}$": lambda key: _by_factor(lambda by: f"{int(key) * by:030}"),
        }
        self._any = re.compile("|".join(f"({pattern})" for pattern in self._rules))

    def values(self, row: Row, columns: dict[str, str]) -> str:
        return ", ".join(self._sql.cast(self._of(row, name), of) for name, of in columns.items())

    def _of(self, row: Row, name: str) -> str:
        if (value := row[name]) is None:
            return "NULL"
        if name == "year":
            return f"substr({self._sql.day(row['posted_on'])}, 1, 4)"
        if name == "stem":
            return f"replace(lower({self._text(row['number'])}), '0', '')"
        if name == "term":
            return f"substr({self._text(value)}, 1, {TERM})"
        if name == "context_id":
            return f"prefix || '{value[8:]}'"
        if not isinstance(value, str):
            return f"x'{value.hex()}'" if isinstance(value, bytes) else str(value)
        if f"{name}_currency" in row and name != "rate":
            return _multiplied(value)
        is_moment = re.fullmatch(r"[\d-]{10} [\d:.+]+", value)
        return self._sql.moment(value) if is_moment else self._text(value)

    def _text(self, text: str) -> str:
        parts, at, rules = [], 0, list(self._rules.values())
        for found in self._any.finditer(text):
            parts += [
                _quoted(text[at : found.start()]),
                rules[(found.lastindex or 1) - 1](found[0]),
            ]
            at = found.end()
        return _joined([part for part in (*parts, _quoted(text[at:])) if part != "''"] or ["''"])

    def _tag(self, tag: str) -> str:
        first, used, times = POOLS[tag[0].lower()]
        if not first <= int(tag[1:]) < first + used:
            return f"'{tag}'"  # it only looks like one
        return f"'{tag[0]}' || CAST({tag[1:]} + n % {times} * {used} AS text)"

    def _counted(self, number: str) -> str:
        return _numbered(number, 6, self._last[COUNTERS[number[:-6].rstrip("-").lower()]])


def fill(address: str, size: int) -> None:
    sql = (_Postgres if address.startswith("postgresql:") else _Sqlite)(address)
    with closing(sql.db) as db:
        assert len(db.execute(_REAL).fetchall()) == REAL
        times = ceil(size / REAL) - 1
        statements = list(_inserts(sql))
        _number_copies(db, times)
        statements += [*sql.drop_indexes(), f"UPDATE counters SET last = last * {times + 1}"]
        for statement in with_progress(statements, len(statements), f"Filling {size:,} cases"):
            db.execute(statement)
        sql.finish()
    os.sync()  # or the first steps would wait for all this to reach the disk


def _number_copies(db: Any, times: int) -> None:
    """Copy 1 is the oldest. The ids that `prefix` begins are in no order, as real ones."""
    rows = sorted(
        f"('{n * 2654435761 % 2**32:08x}', {n}, {(times + 1 - n) * YEARS * 365 * 86400 // times}, "
        f"{FACTORS[n % len(FACTORS)]})"
        for n in range(1, times + 1)
    )
    db.execute("CREATE TEMP TABLE copies (prefix text, n integer, age integer, factor integer)")
    db.execute(f"INSERT INTO copies VALUES {', '.join(rows)}")
    whole = f"n > {times - NEWEST_WHOLE} OR n % {EVERY_WHOLE} = 0"
    db.execute(f"CREATE TEMP TABLE whole_copies AS SELECT * FROM copies WHERE {whole}")


def _inserts(sql: _Sqlite | _Postgres) -> Iterator[str]:
    varied = _Varied(sql)
    for table, columns in sql.tables().items():
        source = "copies" if table in ACROSS else "whole_copies"
        for row in _rows(sql, table, list(columns)):
            yield f"INSERT INTO {table} SELECT {varied.values(row, columns)} FROM {source}"


def _rows(sql: _Sqlite | _Postgres, table: str, columns: list[str]) -> list[Row]:
    if table == "search_terms":  # of each word only the whole, which is a tenth of its terms
        found = sql.db.execute(f"SELECT case_id, words FROM listed WHERE case_id IN ({_REAL})")
        terms = {(word[:TERM], id): word for id, words in found for word in words.split()}
        return [{"term": word, "case_id": id} for (_, id), word in sorted(terms.items())]
    key = "id" if table == "cases" else "case_id"
    if table in NEVER or not (key in columns or table == "files"):
        return []
    where = "TRUE" if table == "files" else f"{key} IN ({_REAL})"
    values = ", ".join(sql.cast(f'"{name}"', "text") for name in columns)
    found = sql.db.execute(f"SELECT {values} FROM {table} WHERE {where}")
    return [dict(zip(columns, row, strict=True)) for row in found]


def _numbered(number: str, digits: int, each: int) -> str:
    padded = f"CAST({10**digits + int(number[-digits:])} + n * {each} AS text)"
    return f"'{number[:-digits]}' || substr({padded}, 2)"


def _multiplied(amount: str) -> str:
    return _by_factor(lambda factor: str(Decimal(amount) * factor))


def _by_factor(value: Callable[[int], str]) -> str:
    whens = (f"WHEN {factor} THEN '{value(factor)}'" for factor in FACTORS)
    return f"CASE factor {' '.join(whens)} END"


def _joined(parts: list[str]) -> str:
    """In halves, since SQLite limits the depth of an expression."""
    half = len(parts) // 2
    return f"({_joined(parts[:half])}) || ({_joined(parts[half:])})" if half else parts[0]


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"

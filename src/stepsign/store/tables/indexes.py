"""The indexes that a process declares on its tables. They hold no data of their own."""

from collections.abc import Collection, Iterable

from sqlalchemy import Connection, text

from stepsign.core.hashing import fingerprint
from stepsign.core.schema.indexes import IndexPlan

_PREFIX = "ix_declared_"  # an operator's own indexes are left alone
_PRESENT = {
    "sqlite": "SELECT name, tbl_name FROM sqlite_master WHERE type = 'index'",
    "postgresql": "SELECT indexname, tablename FROM pg_indexes WHERE schemaname = current_schema()",
}


def keep_indexes(db: Connection, tables: Collection[str], declared: Iterable[IndexPlan]) -> None:
    """Make the missing ones, and drop from these tables those that are not declared."""
    wanted = {_PREFIX + fingerprint([p.table, p.columns, *p.lowered])[:16]: p for p in declared}
    rows = db.execute(text(_PRESENT[db.dialect.name]))
    present = {name for name, table in rows if name.startswith(_PREFIX) and table in tables}
    quote = db.dialect.identifier_preparer.quote
    for name in sorted(present - wanted.keys()):
        db.exec_driver_sql(f"DROP INDEX {quote(name)}")
    for name in sorted(wanted.keys() - present):
        plan = wanted[name]
        keys = (f"lower({quote(c)})" if c in plan.lowered else quote(c) for c in plan.columns)
        db.exec_driver_sql(f"CREATE INDEX {name} ON {quote(plan.table)} ({', '.join(keys)})")

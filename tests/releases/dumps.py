"""The database of a release, and the notes that `make.py` kept of its cases."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

FIRST = Path(__file__).with_name("0.1.0.sql")


def restore(db, dump=FIRST):
    """Fills a SQLite file as the release left it. Gives the notes."""
    with closing(sqlite3.connect(db)) as database:
        database.executescript(dump.read_bytes().decode())
    return json.loads(dump.with_suffix(".json").read_bytes())

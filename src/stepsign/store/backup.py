"""A copy of a database at one moment, made while it is in use."""

import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from datetime import datetime
from pathlib import Path

from sqlalchemy import URL

from stepsign.core.errors import StepsignError
from stepsign.store.database import Database


def backup_path(database: Database, now: datetime) -> Path:
    stamp = f"backup-{now:%Y%m%dT%H%M%S.%f}Z"
    if database.path is None:
        return Path(f"stepsign.{stamp}.dump")
    return database.path.with_name(f"{database.path.stem}.{stamp}.db")


def back_up(database: Database, target: Path) -> None:
    """Copies what is committed, to a new file that only its owner can read."""
    try:
        os.close(os.open(target, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
    except OSError as error:
        raise StepsignError(
            f"Cannot write the backup {target}: {error.strerror}. It needs a new file in a "
            "folder that you can write to."
        ) from None
    try:
        with database.reading() as connection:
            if database.path is None:
                _dump(connection.engine.url, target)
            else:
                source = connection.connection.driver_connection
                assert isinstance(source, sqlite3.Connection)
                _copy(source, target)
    except BaseException:
        target.unlink()
        raise


def _copy(source: sqlite3.Connection, target: Path) -> None:
    try:
        with closing(sqlite3.connect(target)) as copy:
            source.backup(copy)
    except sqlite3.Error as error:
        raise StepsignError(f"Cannot write the backup {target}: {error}.") from None


def _dump(url: URL, target: Path) -> None:
    if not (program := shutil.which("pg_dump")):
        raise StepsignError("A backup of PostgreSQL needs pg_dump. Install its client programs.")
    # Other users can read a command line, so the password goes in the environment.
    password = url.password or url.query.get("password")
    public = URL.create(
        "postgresql", url.username, None, url.host, url.port, url.database, url.query
    )
    address = public.difference_update_query(["password"]).render_as_string()
    done = subprocess.run(
        [program, "--format=custom", "--no-password", f"--file={target}", f"--dbname={address}"],
        env=os.environ | ({"PGPASSWORD": str(password)} if password else {}),
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode:
        raise StepsignError(f"pg_dump failed: {done.stderr.strip()}")

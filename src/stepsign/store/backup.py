"""A copy of a database at one moment, made while it is in use."""

import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from stepsign.core.errors import StepsignError
from stepsign.store.database import Store

_ADDRESS = (
    *("host", "hostaddr", "port", "dbname", "user", "options", "channel_binding"),
    *("sslmode", "sslrootcert", "sslcert", "sslkey", "sslcrl"),
)


def backup_path(database: Store, now: datetime) -> Path:
    stamp = f"backup-{now:%Y%m%dT%H%M%S.%f}Z"
    if database.path is None:
        return Path(f"stepsign.{stamp}.dump")
    path = database.path.with_name(f"{database.path.stem}.{stamp}.db")
    # A harness's clock may stand still from one upgrade to the next.
    return backup_path(database, now + timedelta(microseconds=1)) if path.exists() else path


def back_up(database: Store, target: Path) -> None:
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
            source = connection.connection.driver_connection
            if isinstance(source, sqlite3.Connection):
                _copy(source, target)
            else:
                _dump(source, target)
    except BaseException:
        target.unlink()
        raise


def _copy(source: sqlite3.Connection, target: Path) -> None:
    try:
        with closing(sqlite3.connect(target)) as copy:
            source.backup(copy)
    except sqlite3.Error as error:
        raise StepsignError(f"Cannot write the backup {target}: {error}.") from None


def _dump(connection: Any, target: Path) -> None:
    if not (program := shutil.which("pg_dump")):
        raise StepsignError("A backup of PostgreSQL needs pg_dump. Install its client programs.")
    from psycopg.conninfo import make_conninfo

    # Other users can read a command line, so the password goes in the environment.
    password = connection.info.password
    # Only what says where and who: pg_dump may be older than the driver, and know fewer options.
    used = connection.info.get_parameters()
    address = make_conninfo(**{name: used[name] for name in _ADDRESS if name in used})
    done = subprocess.run(
        [program, "--format=custom", "--no-password", f"--file={target}", f"--dbname={address}"],
        env=os.environ | ({"PGPASSWORD": password} if password else {}),
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode:
        raise StepsignError(f"pg_dump failed: {done.stderr.strip()}")

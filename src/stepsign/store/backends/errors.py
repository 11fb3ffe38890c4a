"""Which of a database's errors may pass, so that the same call is worth making again."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import exc

from stepsign.core.errors import Unavailable

_SQLITE = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_INTERRUPT,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_NOMEM,
    sqlite3.SQLITE_PROTOCOL,
    sqlite3.SQLITE_READONLY,
}
# Classes and codes of SQLSTATE.
_POSTGRES = (
    "08",  # a lost connection, and PgBouncer's own errors
    "25006",  # a standby
    "25P03",  # idle in a transaction for too long
    "25P04",  # in a transaction for too long
    "40",  # a deadlock or a serialisation failure
    "53",  # no more disk, memory or connections
    "55006",  # an object in use
    "55P03",  # a lock timeout
    "57",  # a cancellation or a shutdown
    "58",  # input or output failed
)


@contextmanager
def retryable() -> Iterator[None]:
    """Turns such an error into `Unavailable`. Any other is the statement's own fault."""
    try:
        yield
    except exc.TimeoutError as error:  # of the pool
        raise Unavailable from error
    except exc.DBAPIError as error:
        if error.connection_invalidated or _is_transient(error.orig):
            raise Unavailable from error
        raise
    except Exception as error:
        if _is_transient(error):  # straight from the driver
            raise Unavailable from error
        raise


def _is_transient(error: BaseException | None) -> bool:
    if isinstance(error, sqlite3.Error):
        return getattr(error, "sqlite_errorcode", 0) & 0xFF in _SQLITE  # less the extended code
    return str(getattr(error, "sqlstate", "")).startswith(_POSTGRES)

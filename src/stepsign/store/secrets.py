"""Values that are made once for an installation and shared by its replicas."""

from secrets import token_hex

from sqlalchemy import Connection, select

from stepsign.store.backends.dialect import insert_if_absent
from stepsign.store.tables.system import secrets


def secret(connection: Connection, name: str) -> bytes:
    """32 random bytes, made on first use."""
    fresh = {"name": name, "value": token_hex(32)}
    connection.execute(insert_if_absent(connection, secrets), fresh)
    stored = connection.execute(select(secrets.c.value).where(secrets.c.name == name))
    return bytes.fromhex(stored.scalar_one())

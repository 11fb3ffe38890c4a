"""Values that are made once for an installation and shared by its replicas."""

from secrets import token_hex

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from sqlalchemy import Connection, select

from stepsign.store.backends.dialect import insert_if_absent
from stepsign.store.tables.system import secrets


def secret(connection: Connection, name: str) -> bytes:
    """32 random bytes, made on first use, so this needs a writing connection."""
    fresh = {"name": name, "value": token_hex(32)}
    connection.execute(insert_if_absent(connection, secrets), fresh)
    stored = connection.execute(select(secrets.c.value).where(secrets.c.name == name))
    return bytes.fromhex(stored.scalar_one())


def signing_key(connection: Connection) -> Ed25519PrivateKey:
    """The server's key. Each use signs its own prefix, so no signature serves two purposes."""
    return Ed25519PrivateKey.from_private_bytes(secret(connection, "signing key"))


def public_hex(key: Ed25519PrivateKey) -> str:
    return key.public_key().public_bytes_raw().hex()

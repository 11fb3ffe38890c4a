"""Values that are made once for an installation and shared by its replicas."""

from secrets import token_hex

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from sqlalchemy import Connection, select

from stepsign.settings.cipher import Cipher
from stepsign.store import webhooks
from stepsign.store.backends.dialect import insert_if_absent, lock
from stepsign.store.tables.system import secrets


def secret(connection: Connection, name: str, cipher: Cipher) -> bytes:
    """32 random bytes, made on first use, so this needs a writing connection."""
    fresh = {"name": name, "value": cipher.seal(token_hex(32))}
    connection.execute(insert_if_absent(connection, secrets), fresh)
    stored = connection.execute(select(secrets.c.value).where(secrets.c.name == name))
    return bytes.fromhex(cipher.open(stored.scalar_one()))


def signing_key(connection: Connection, cipher: Cipher) -> Ed25519PrivateKey:
    """The server's key. Each use signs its own prefix, so no signature serves two purposes."""
    return Ed25519PrivateKey.from_private_bytes(secret(connection, "signing key", cipher))


def reseal(connection: Connection, cipher: Cipher) -> None:
    """Once a key is set, changed or taken away, rewrites every secret that is stored."""
    lock(connection, "secrets")
    rows = connection.execute(select(secrets)).all()
    if not any(cipher.would_rewrite(row.value) for row in rows):
        return
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("PRAGMA secure_delete = ON")  # or free pages keep the old text
    for name, value in rows:
        sealed = cipher.seal(cipher.open(value))
        connection.execute(secrets.update().filter_by(name=name).values(value=sealed))
    webhooks.reseal(connection, cipher)


def public_hex(key: Ed25519PrivateKey) -> str:
    return key.public_key().public_bytes_raw().hex()

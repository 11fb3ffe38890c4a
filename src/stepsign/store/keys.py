"""The server's Ed25519 key. Each use signs its own prefix, so no signature serves two purposes."""

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from sqlalchemy import Connection

from stepsign.store.secrets import secret


def signing_key(connection: Connection) -> Ed25519PrivateKey:
    """Made on first use, so this needs a writing connection."""
    return Ed25519PrivateKey.from_private_bytes(secret(connection, "signing key"))


def public_hex(key: Ed25519PrivateKey) -> str:
    return key.public_key().public_bytes_raw().hex()

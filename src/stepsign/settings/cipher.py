"""Encrypting the secrets in the database, if the operator has given a key."""

from base64 import urlsafe_b64encode
from contextlib import suppress

from cryptography.fernet import Fernet, InvalidToken
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from pydantic import SecretStr

from stepsign.core.errors import StepsignError

_SEALED = "stepsign-fernet:"
_PLAIN = "stepsign-plain:"  # before a caller's value that starts like one of these two


def fernet(key: bytes) -> Fernet:
    return Fernet(urlsafe_b64encode(HKDF(SHA256(), 32, None, b"stepsign").derive(key)))


class Cipher:
    """Writes with `key`, or in the clear without one. Reads with `old_key` too."""

    def __init__(self, key: SecretStr | None = None, old_key: SecretStr | None = None) -> None:
        self._key, self._old_key = (
            fernet(each.get_secret_value().strip().encode()) if each else None
            for each in (key, old_key)
        )

    def seal(self, text: str) -> str:
        if self._key:
            return _SEALED + self._key.encrypt(text.encode()).decode()
        return _PLAIN + text if text.startswith((_SEALED, _PLAIN)) else text

    def open(self, stored: str) -> str:
        if not stored.startswith(_SEALED):
            return stored.removeprefix(_PLAIN)
        for key in filter(None, (self._key, self._old_key)):
            with suppress(InvalidToken):
                return key.decrypt(stored.removeprefix(_SEALED).encode()).decode()
        raise StepsignError(
            "The database's secrets are encrypted. Set STEPSIGN_ENCRYPTION_KEY to the key that "
            "they were encrypted with."
        )

    def would_rewrite(self, stored: str) -> bool:
        return bool(self._old_key or (self._key and not stored.startswith(_SEALED)))

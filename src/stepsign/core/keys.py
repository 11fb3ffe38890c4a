"""The key of a register's record, which may have several fields."""

from collections.abc import Mapping

Key = str | int | tuple[str | int, ...]


def key_text(key: Key) -> str:
    """A key of several fields reads `Works / 2027`."""
    return " / ".join(map(str, key)) if isinstance(key, tuple) else str(key)


def key_in(values: Mapping[str, object], fields: str) -> str:
    """`fields` are separated by spaces."""
    return key_text(tuple(str(values.get(name, "")) for name in fields.split()))

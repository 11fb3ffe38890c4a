"""Pickles for another interpreter. What it cannot import, such as a script, is sent by value."""

import sys
from functools import cache, lru_cache
from io import BytesIO
from typing import Any

import cloudpickle

_CACHED = type(cache(len))


def dumps(value: object) -> bytes:
    _Pickler(saved := BytesIO()).dump(value)
    return saved.getvalue()


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, _CACHED):  # pickle looks for these by name, which many lack
            return _cached, (value.__wrapped__, value.cache_parameters())
        if callable(value):
            _note_module(getattr(value, "__module__", None))
        return super().reducer_override(value)


def _cached(function: Any, parameters: dict[str, Any]) -> Any:
    return lru_cache(**parameters)(function)


def _note_module(name: str | None) -> None:
    """`stepsign serve FILE` loads a module under a name that is not its file's."""
    module = sys.modules.get(name or "")
    file = getattr(module, "__file__", None) or ""
    if name and file.endswith(".py") and name.rpartition(".")[2] not in file:
        cloudpickle.register_pickle_by_value(module)

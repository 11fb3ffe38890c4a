"""Reading one attached file, with its name in each refusal and warning."""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar

from stepsign import File, LiveCase

from .errors import located, naming

T = TypeVar("T")
Fields = dict[str, Any]


async def read_file(case: LiveCase, file: File, reader: Callable[[bytes], T]) -> T:
    with naming(file.name):
        return await asyncio.to_thread(reader, await case.read(file))


def warn_of(case: LiveCase, file: File, notes: list[str]) -> None:
    for note in notes:
        case.warn(located(file.name, note))

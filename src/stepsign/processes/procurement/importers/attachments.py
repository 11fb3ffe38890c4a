"""Reading one attached file, with its name in each refusal and warning."""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar

from stepsign import File, LiveCase, Problem, Refused
from stepsign.values import ValueProblem

from .errors import unreadable

T = TypeVar("T")
Fields = dict[str, Any]


async def read_file(case: LiveCase, file: File, reader: Callable[[bytes], T]) -> T:
    try:
        return await asyncio.to_thread(reader, await case.read(file))
    except ValueProblem as problem:
        raise unreadable(f"{file.name}: {problem}", problem.code) from None
    except Refused as refused:
        named = (Problem(p.field, p.code, f"{file.name}: {p.message}") for p in refused.problems)
        raise Refused(*named) from None


def warn_of(case: LiveCase, file: File, notes: list[str]) -> None:
    for note in notes:
        case.warn(f"{file.name}: {note}")

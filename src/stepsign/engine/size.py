"""Which work is too long for the event loop, or for a transaction."""

import asyncio
import sys
from collections.abc import Callable
from itertools import chain
from typing import Any, TypeVar

from pydantic import BaseModel

from stepsign.core.case.state import CaseState
from stepsign.core.case.view import StepContext
from stepsign.core.commands.base import Command
from stepsign.engine.messages import Outcome

T = TypeVar("T")

LARGE = 2_000  # values: the quotes of about 75 lines. Below it, a thread costs more than it saves.
LARGE_BODY = 50_000  # bytes of a request
# A small step gives up the interpreter's lock at each statement and each socket call. Beside a
# busy thread it waits this long to get it back, every time. Python's default is 5 ms.
SWITCH_SECONDS = 0.0001

_PLAIN = frozenset({str, int, bool, type(None)})


def is_large(*things: object) -> bool:
    """Whether cases, commands or JSON hold many values. It counts no further than it must."""
    pending: list[Any] = list(things)
    count = 0
    while pending:
        value = pending.pop()
        if isinstance(value, dict):
            value = value.values()
        elif isinstance(value, (list, tuple)):
            pass
        elif isinstance(value, CaseState):
            results = [each.result for each in value.submissions]
            count += len(results)
            value = list(chain.from_iterable(map(dict.values, results)))  # there may be many rounds
        elif isinstance(value, (StepContext, BaseModel, Command)):
            value = vars(value).values()
        else:
            continue
        if (count := count + len(value)) > LARGE:
            return True
        pending += [member for member in value if type(member) not in _PLAIN]
    return False


async def compute(work: Callable[..., T], *arguments: object) -> T:
    """Do large work in a thread, so that other callers are served meanwhile."""
    sys.setswitchinterval(SWITCH_SECONDS)
    return await asyncio.to_thread(work, *arguments)


async def compute_if(large: bool, work: Callable[..., T], *arguments: object) -> T:
    return await compute(work, *arguments) if large else work(*arguments)


async def build_reply(build: Callable[..., T], outcome: Outcome, *arguments: object) -> T:
    """Build what a caller is told. A large case's forms, hints and results take long."""
    large = is_large(outcome.case) if outcome.large is None else outcome.large
    return await compute_if(large, build, outcome, *arguments)

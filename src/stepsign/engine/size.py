"""Which work is too long for the event loop, or for a transaction."""

import asyncio
import sys
from collections.abc import Callable
from typing import Any, TypeVar

from pydantic import BaseModel

from stepsign.core.case.state import CaseState
from stepsign.core.case.view import StepContext
from stepsign.core.commands.base import Command
from stepsign.engine.messages import Outcome

T = TypeVar("T")

LARGE = 2_000  # values: the quotes of about 75 lines. Below it, a thread costs more than it saves.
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
        elif isinstance(value, (BaseModel, Command, StepContext)):
            value = vars(value).values()
        elif isinstance(value, CaseState):
            value = [each.result for each in value.submissions]
        elif not isinstance(value, (list, tuple)):
            continue
        if (count := count + len(value)) > LARGE:
            return True
        pending += [member for member in value if type(member) not in _PLAIN]
    return False


async def compute(work: Callable[..., T], *arguments: object) -> T:
    """Do large work in a thread, so that other callers are served meanwhile."""
    sys.setswitchinterval(SWITCH_SECONDS)
    return await asyncio.to_thread(work, *arguments)


async def build_reply(build: Callable[..., T], outcome: Outcome, *arguments: object) -> T:
    """Build what a caller is told. A large case's forms, hints and results take long."""
    if is_large(outcome.case):
        return await compute(build, outcome, *arguments)
    return build(outcome, *arguments)

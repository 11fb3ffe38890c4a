"""Which case a message is for."""

import hmac
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection

from stepsign.core import permissions
from stepsign.core.actors import Caller
from stepsign.core.case.state import CaseState
from stepsign.core.commands.addressing import is_bare_proceed
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.errors import BadRequest, NotFound, Refused, refusal
from stepsign.core.hashing import canonical, fingerprint
from stepsign.engine.messages import Message
from stepsign.store import case_search, cases
from stepsign.store.case_cache import CaseCache

MAX_CANDIDATES = 100


@dataclass(frozen=True)
class Target:
    case: CaseState  # not stored yet if its `seq` is 0
    key: str  # the same for a message and its repeats
    opens: bool
    repeated: CaseState | None  # what the first of them left


def route(
    connection: Connection,
    recent: CaseCache,
    process: ConfiguredProcess,
    caller: Caller,
    message: Message,
    salt: bytes,
    now: datetime,
) -> Target:
    opens = message.case_id is None and not _continues(process, message)
    name = message.opening_key if opens and message.opening_key else message.id
    key = fingerprint([caller.actor.name, name, message.content])
    if opens:
        case = _opened(connection, process, caller, message, salt, now)
    elif message.case_id is None:
        case = _singled_out(connection, process, caller, message, key)
    else:
        stored, answered = recent.load_for(connection, message.case_id, key)
        case = _checked(stored, process, caller, message.context_id)
        if not answered:
            return Target(case, key, opens, None)
    return Target(
        case, key, opens, cases.after_message(connection, case, key) if case.seq else None
    )


def needs_search(process: ConfiguredProcess, message: Message) -> bool:
    """Whether its case must be singled out from many, which is no work for the event loop."""
    return message.case_id is None and _continues(process, message)


def _continues(process: ConfiguredProcess, message: Message) -> bool:
    """Some clients drop the task id. That must not open a second case."""
    data = message.data or {}
    if "send_back" in data or data.get("round") not in (None, 1, "1"):
        return True
    if (step := data.get("step")) is not None:
        return bool(step != process.first.name)
    pointed = message.context_id or message.references
    return is_bare_proceed(data) and bool(pointed or process.first.trigger != "auto")


def _checked(
    case: CaseState | None, process: ConfiguredProcess, caller: Caller, context_id: str | None
) -> CaseState:
    if case is None or case.process != process.name or not permissions.sees(process, caller, case):
        raise NotFound
    if context_id and context_id != case.context_id:
        raise BadRequest("contextId is not that of this task. Leave it out.")
    return case


def _opened(
    connection: Connection,
    process: ConfiguredProcess,
    caller: Caller,
    message: Message,
    salt: bytes,
    now: datetime,
) -> CaseState:
    """The id follows from the opening, so a repeat finds its case, also while it is being made."""
    case_id, context_id = ids_of(salt, caller, message)
    return cases.load(connection, case_id) or CaseState(
        case_id,
        process.name,
        process.version,
        message.context_id or context_id,
        caller.actor,
        now,
        now,
        position=message.start,
    )


def ids_of(salt: bytes, caller: Caller, message: Message) -> tuple[str, str]:
    """Those of the case and the context that a message opens."""
    opening: object = message.opening_key or [message.id, message.content, message.context_id]
    if caller.by_server:  # no caller can name such a case beforehand
        opening = [opening, "server"]
    seed = hmac.digest(
        salt, canonical([message.process, caller.actor.name, opening]).encode(), "sha256"
    )
    case_id, context_id = (str(uuid.UUID(bytes=half, version=4)) for half in (seed[:16], seed[16:]))
    return case_id, context_id


def pointed_at(
    connection: Connection, process: ConfiguredProcess, caller: Caller, message: Message
) -> Iterator[list[CaseState]]:
    """The cases that a message refers to, and then the caller's own in its context."""
    searches = []
    if message.references:
        searches.append(case_search.Filter(process.name, ids=message.references[:MAX_CANDIDATES]))
    if message.context_id:
        mine = case_search.Filter(
            process.name, context_id=message.context_id, opener=caller.actor.name
        )
        searches.append(mine)
    for wanted in searches:
        found = case_search.find(connection, None, wanted, MAX_CANDIDATES)
        yield [case for case in found if permissions.sees(process, caller, case)]


def _singled_out(
    connection: Connection, process: ConfiguredProcess, caller: Caller, message: Message, key: str
) -> CaseState:
    for found in pointed_at(connection, process, caller, message):
        answered = [case for case in found if cases.after_message(connection, case, key)]
        candidates = answered or [case for case in found if not case.position.ending]
        if len(candidates) > 1:  # such a client's greeting has opened a case of its own
            candidates = [case for case in candidates if not _unanswered(process, case)]
        if len(candidates) == 1:
            return cases.with_entries(connection, candidates[0])
    raise not_singled_out(process)


def not_singled_out(process: ConfiguredProcess) -> Refused:
    fix = process.catalogue.text(
        "This continues a case, but nothing singles out one open case of yours. Send it with the "
        "task's id, or open a new case by answering {step}.",
        step=process.first.name,
    )
    return refusal("taskId", "wrong_step", fix)


def _unanswered(process: ConfiguredProcess, case: CaseState) -> bool:
    """It waits at a first form that was never answered, so nothing can continue it."""
    open_step = case.position.open.get(process.first.name)
    return bool(
        open_step
        and open_step.round == 1
        and not open_step.proposal
        and process.first.trigger != "auto"
    )

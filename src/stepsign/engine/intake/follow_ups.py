"""Words with no task id: whether they go on with a case, or open one."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from sqlalchemy import Connection

from stepsign.core.actors import Caller
from stepsign.core.case.state import CaseState
from stepsign.core.commands.answer import AddToDraft, Answer
from stepsign.core.commands.base import Command
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.errors import Problem
from stepsign.engine.intake.routing import Target, not_singled_out, pointed_at
from stepsign.engine.messages import Message
from stepsign.i18n.text import Text
from stepsign.store import cases


def may_follow(caller: Caller, message: Message, opening: Target) -> bool:
    in_words = not message.data and bool(message.text.strip() or message.files or message.links)
    pointed = bool(message.references or message.context_id) and not message.opening_key
    return in_words and pointed and not (message.problems or caller.by_server or opening.case.seq)


def candidates(
    connection: Connection, process: ConfiguredProcess, caller: Caller, message: Message, key: str
) -> list[Target]:
    """The case that took this message before, or else those that it may be meant for."""
    found = list(pointed_at(connection, process, caller, message))
    for case in (case for each in found for case in each):
        if repeated := cases.after_message(connection, case, key):
            return [Target(case, key, False, repeated)]
    for each in found:
        waiting = [case for case in each if _waits(case, message)]
        waiting = [case for case in waiting if case.position.state == "input-required"] or waiting
        waiting = [case for case in waiting if not _is_blank(process, case)] or waiting[:1]
        if waiting:
            return [
                Target(cases.with_entries(connection, c), key, False, None) for c in waiting[:2]
            ]
    return []


async def choose(
    process: ConfiguredProcess,
    message: Message,
    opening: Target,
    waiting: list[Target],
    as_opening: Callable[[], Awaitable[Command]],
) -> tuple[Message, Target]:
    """`as_opening` gives what the message would do to a new case."""
    if waiting[0].case.id not in message.references and _is_whole(process, await as_opening()):
        return message, opening
    if len(waiting) > 1:
        raise not_singled_out(process)
    if any(step.proposal for step in waiting[0].case.position.open.values()):
        fix = Text(
            "Words do not change what waits for a signature. To change it, send the whole answer "
            "as JSON. To open another case, begin a new conversation."
        )
        message = replace(message, problems=(Problem("", "wrong_step", fix),))
    return message, waiting[0]


def _waits(case: CaseState, message: Message) -> bool:
    named = message.untold or case.id in message.references
    return not case.position.ending and (named or case.position.state == "input-required")


def _is_blank(process: ConfiguredProcess, case: CaseState) -> bool:
    """Such as a greeting opens."""
    first = case.position.open.get(process.first.name)
    return bool(first and first.round == 1 and not (first.draft and first.draft.values)) and (
        case.position.state == "input-required"
    )


def _is_whole(process: ConfiguredProcess, opening: Command) -> bool:
    """Whether it lacks nothing that a sentence would state, though a value may be wrong."""
    first = process.first
    if not (isinstance(opening, AddToDraft) and first.free_text):
        return isinstance(opening, Answer) or first.trigger not in ("human", "agent", "search")
    if opening.answer or not opening.kept:
        return bool(opening.answer)
    kinds = first.free_text.fields
    stated = {path.partition(".")[0] for path in kinds if kinds[path] != "currency"}
    missing = {p.field.partition(".")[0] for p in opening.kept.wanted if p.code == "missing"}
    return bool(opening.kept.values) and not missing & stated

"""The calls that MCP offers as tools and ANP as methods, in neither's terms.

A refusal is a result with `errors`. A call that no case can take raises one of `http.errors`.
"""

import json
import time
import uuid
from base64 import b64decode
from collections.abc import Awaitable, Callable
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, Generic

from stepsign.core.actors import Caller
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.definition.forms import form_schema
from stepsign.core.definition.register import Register
from stepsign.core.errors import BadRequest, Ended, NotFound, Problem, Refused
from stepsign.core.files import File, file_of
from stepsign.core.hashing import Json
from stepsign.engine.agents.queue import Wanted
from stepsign.engine.engine import Engine
from stepsign.engine.messages import Message, Outcome
from stepsign.engine.queries import Filter
from stepsign.engine.size import build_reply
from stepsign.engine.views import brief, case_json, reports
from stepsign.engine.views.brief_text import narrate_briefly
from stepsign.engine.views.data_parts import approvals, approvals_in, open_parts, step_label, way_of
from stepsign.engine.views.text import narrate
from stepsign.freetext.model_text import objects_in, without_reasoning
from stepsign.http.body import Malformed, Unacceptable, parse_json
from stepsign.i18n.text import Text
from stepsign.protocols.arguments import (
    WAIT_SECONDS,
    A,
    Answering,
    Canceling,
    Counting,
    Detailed,
    Getting,
    Listing,
    ListingRecords,
    Reporting,
    Reserving,
    Sending,
    Start,
    read_arguments,
    schema_of,
)

CASE_SCHEMA: Json = {
    "type": "object",
    "properties": {
        "case_id": {"description": "The case's id. Null if a refusal opened none."},
        "state": {"description": "input-required, working, auth-required, or how it ended."},
        "open": {
            "type": "array",
            "items": {"type": "object"},
            "description": "For each open step: its form, its progress, or the link for signers.",
        },
        "results": {"type": "object", "description": "The result of each finished step."},
        "items": {"type": "object", "description": "Of steps with items: each round's result."},
        "warnings": {"type": "object", "description": "What finished steps warned of, by step."},
        "approvals": {
            "type": "array",
            "items": {"type": "object"},
            "description": "What signers wrote as they approved: step, round, by and comment.",
        },
        "errors": {
            "type": "array",
            "items": {"type": "object"},
            "description": "Why the call was refused: field, code and message.",
        },
    },
    "required": ["case_id", "state", "open", "results"],
}


@dataclass(frozen=True)
class Result:
    data: Json
    text: str  # the same, for a client that shows only text

    @classmethod
    def of(cls, data: Json) -> "Result":
        return cls(data, json.dumps(data, ensure_ascii=False))


Run = Callable[[Engine, Caller, str, A], Awaitable[Result]]


@dataclass(frozen=True)
class Operation(Generic[A]):
    name: str
    description: str
    arguments: type[A]
    run: Run[A]
    read_only: bool = False

    @cached_property
    def schema(self) -> Json:
        return schema_of(self.arguments)

    def applies_to(self, process: ConfiguredProcess) -> bool:
        if self.arguments is Reporting:
            return bool(process.reports)
        return self.arguments is not ListingRecords or isinstance(process.definition, Register)

    async def __call__(self, engine: Engine, caller: Caller, base_url: str, given: Json) -> Result:
        return await self.run(engine, caller, base_url, read_arguments(self.arguments, given))


OPERATIONS: dict[str, Operation[Any]] = {}


def _operation(arguments: type[A], read_only: bool = False) -> Callable[[Run[A]], Run[A]]:
    """Callers see the function's name and its docstring."""

    def register(run: Run[A]) -> Run[A]:
        description = " ".join((run.__doc__ or "").split())
        OPERATIONS[run.__name__] = Operation(run.__name__, description, arguments, run, read_only)
        return run

    return register


def described(process: ConfiguredProcess) -> Json:
    steps = [
        step_label(process, name)
        | way_of(process, spec)
        | {
            "role": spec.role,
            "signers": [signer.role for signer in process.signers.get(name, ())],
        }
        for name, spec in process.steps.items()
    ]
    return {
        "name": process.name,
        "title": process.texts.title,
        "description": process.texts.description,
        "version": process.version,
        "steps": steps,
        "form": form_schema(process, process.first, False),
    }


def case_result(outcome: Outcome, base_url: str) -> Result:
    if outcome.brief:
        return _brief_result(outcome, base_url)
    case, parts = outcome.case, open_parts(outcome, base_url)
    data: Json = {
        "case_id": case.id,
        "process": case.process,
        "state": case.position.state,
        "open": parts,
        "results": case.results,
    }
    latest = {entry.step: entry.submission for entry in case.standing if entry.submission}
    if warned := {step: done.warnings for step, done in latest.items() if done.warnings}:
        data["warnings"] = {step: list(map(asdict, warnings)) for step, warnings in warned.items()}
    for entry in sorted(case.standing, key=lambda entry: entry.round):
        if entry.step in case.position.items and (done := entry.submission) and not done.hidden:
            item = {"round": entry.round, "result": done.result}
            data.setdefault("items", {}).setdefault(entry.step, []).append(item)
    if said := approvals_in(case):
        data["approvals"] = said
    if case.position.parent:
        data["parent"] = case.position.parent.case_id
    if outcome.problems:
        data["errors"] = [asdict(problem) for problem in outcome.problems]
    if case.position.reason:
        data["reason"] = case.position.reason
    if case.position.standing:
        data["standing"] = list(case.position.standing)
    return Result(data, f"Case {case.id}: {case.position.state}\n{narrate(outcome, parts)}")


def _brief_result(outcome: Outcome, base_url: str) -> Result:
    case, parts = outcome.case, brief.brief_parts(outcome, base_url)
    done = [(e, e.submission) for e in brief.finished(outcome) if e.submission]
    data: Json = {
        "case_id": case.id,
        "state": case.position.state,
        "open": parts,
        "results": {entry.step: brief.pruned(each.result) for entry, each in done},
    }
    rest = {
        "warnings": {entry.step: list(map(asdict, each.warnings)) for entry, each in done},
        "approvals": [{"step": e.step} | said for e, _ in done for said in approvals(e.signatures)],
        "reason": case.position.reason,
        "standing": case.position.standing,
    }
    text = narrate_briefly(outcome, parts)
    if outcome.problems:
        data["errors"] = brief.errors_of(outcome)
        for part in parts:
            part.pop("errors", None)
    named = "" if outcome.since else f"Case {case.id}: {case.position.state}\n"
    return Result(data | brief.pruned(rest), named + text)


async def _reply(outcome: Outcome, url: str, given: Detailed) -> Result:
    return await build_reply(case_result, replace(outcome, brief=given.detail == "brief"), url)


@_operation(Detailed, read_only=True)
async def list_processes(engine: Engine, caller: Caller, url: str, given: Detailed) -> Result:
    """List the business processes that are served, each with its steps and its first form."""
    if given.detail == "brief":
        named = ((name, each.texts) for name, each in engine.processes.items())
        return Result.of({"processes": [{"name": n, "title": words.title} for n, words in named]})
    return Result.of({"processes": [described(process) for process in engine.processes.values()]})


@_operation(Start)
async def start_case(engine: Engine, caller: Caller, url: str, given: Start) -> Result:
    """Open a new case of a process, and answer its first step or get that step's form. If the
    answer is refused, the case is open all the same: mend it with answer_step.
    """
    message = _message(_process(engine, given.process), given.answer, given)
    try:
        outcome = await _send(engine, caller, replace(message, opening_key=given.key or None))
    except Refused:
        fix = "This answers a later step, so it opens no case. Use answer_step with the case_id."
        errors = [asdict(Problem("answer", "wrong_step", fix))]
        nothing: Json = {"case_id": None, "state": None, "open": [], "results": {}}
        return Result(nothing | {"errors": errors}, f"Refused. {fix}")
    return await _reply(outcome, url, given)


@_operation(Answering)
async def answer_step(engine: Engine, caller: Caller, url: str, given: Answering) -> Result:
    """Answer one open step of a case, and get the next. A refused answer moves nothing, and
    `errors` says how to mend it. Where people must sign, the result has the `url` for them. To redo
    an earlier step, answer {"send_back": NAME, "comment": WHY}.
    """
    seen = await engine.queries.get(caller, given.case_id)
    message = replace(_message(seen.process, given.answer, given), case_id=given.case_id)
    try:
        outcome = await _send(engine, caller, message)
    except Ended as ended:
        problem = Problem("case_id", "wrong_step", str(ended))
        outcome = replace(await engine.queries.get(caller, given.case_id), problems=(problem,))
    return await _reply(outcome, url, given)


@_operation(Getting, read_only=True)
async def get_case(engine: Engine, caller: Caller, url: str, given: Getting) -> Result:
    """Get a case as it is now: its state, its open steps with their forms, and its results."""
    seen = await engine.queries.get(caller, given.case_id)
    outcome = await engine.commands.settled(caller, seen, WAIT_SECONDS if given.wait else 0)
    return await _reply(outcome, url, given)


@_operation(Listing, read_only=True)
async def list_cases(engine: Engine, caller: Caller, url: str, given: Listing) -> Result:
    """List the cases that you may see, the last changed first, a page at a time."""
    wanted = replace(_filter(engine, given), search=given.search)
    if given.mine:
        if given.search:
            raise BadRequest("search: leave it out with mine.")
        steps = Wanted(given.process, given.state, given.step, given.triggers)
        how = given.limit, given.page, min(given.wait, WAIT_SECONDS), given.seen
        return Result.of(await engine.queue.waiting(caller, steps, *how))
    if given.wait or given.triggers or given.seen:
        raise BadRequest("mine: set it to true to use wait, triggers or seen.")
    found = await engine.queries.summaries(caller, wanted, given.limit, given.page)
    return Result.of(found | {"cases": [{"case_id": c.pop("id"), **c} for c in found["cases"]]})


@_operation(Reserving)
async def reserve_work(engine: Engine, caller: Caller, url: str, given: Reserving) -> Result:
    """Where several workers share a queue: reserve a step before you do it, and again to keep it.
    Leave it alone if `reserved` is false.
    """
    seen = await engine.queries.get(caller, given.case_id)
    address = {"step": given.step, "round": given.round}
    held = await engine.queue.reserve(caller, seen, address, given.worker, given.seconds)
    return Result.of({"reserved": held})


@_operation(Canceling)
async def cancel_case(engine: Engine, caller: Caller, url: str, given: Canceling) -> Result:
    """Cancel a case for good, and undo what it has booked. Refused after a final step."""
    outcome = await engine.commands.cancel(caller, given.case_id, given.reason)
    return await _reply(outcome, url, given)


@_operation(Counting, read_only=True)
async def count_cases(engine: Engine, caller: Caller, url: str, given: Counting) -> Result:
    """Count the cases that you may see, by process, state or open step."""
    return Result.of({"count": await engine.queries.count(caller, _filter(engine, given))})


@_operation(ListingRecords, read_only=True)
async def list_records(engine: Engine, caller: Caller, url: str, given: ListingRecords) -> Result:
    """List a register's current records in the order of their keys, or get one by its key. To add
    or change one, start a case of the register with the whole record, less its `version`.
    """
    name, size = register_named(engine, caller, given.process).name, given.limit
    if given.key:
        found = list(filter(None, [await engine.queries.version(caller, name, given.key)]))
    else:
        found = await engine.queries.records(caller, name, given.page, size + 1, given.search)
    records = [
        {"record": each.values, "case_id": each.case_id, "updated_at": each.at.isoformat()}
        for each in found[:size]
    ]
    next_page = found[size - 1].key if found[size:] else None
    return Result.of({"records": records, "next_page": next_page})


@_operation(Reporting, read_only=True)
async def get_report(engine: Engine, caller: Caller, url: str, given: Reporting) -> Result:
    """Get a report across all cases as of a day, such as open orders or payables by age: a page of
    rows, and the totals of all rows in each currency. With no `report`, list those you may see.
    """
    served = [_process(engine, given.process)] if given.process else engine.processes.values()
    if not given.report:
        return Result.of(reports.listed(served, caller))
    process, report = reports.named(engine.processes, caller, given.process, given.report)
    try:
        asked = reports.Asked.of(process, report, engine.clock(), given.as_of, given.since)
    except BadRequest as error:
        raise BadRequest(f"{error.field}: {error}", error.field) from None
    skip = int(given.page or 0)
    rows, tally = await engine.queries.report_page(asked, skip, given.limit)
    next_page = str(skip + given.limit) if skip + given.limit < tally.count else None
    return Result.of(asked.as_json(rows, tally) | {"next_page": next_page})


def register_named(engine: Engine, caller: Caller, name: str) -> ConfiguredProcess:
    if name not in engine.queries.registers(caller):
        raise NotFound(Text("There is no such register, or you may not see it."))
    return engine.processes[name]


def _process(engine: Engine, name: str) -> ConfiguredProcess:
    if name not in engine.processes:
        raise BadRequest(f"process: choose from {', '.join(engine.processes)}.")
    return engine.processes[name]


def _filter(engine: Engine, given: Counting) -> Filter:
    """A misspelt name must not pass for "there are none"."""
    processes = [_process(engine, given.process)] if given.process else engine.processes.values()
    if given.state and given.state not in case_json.STATES:
        raise BadRequest(f"state: choose from {', '.join(case_json.STATES)}.")
    if given.step and not any(given.step in process.steps for process in processes):
        raise BadRequest("step: there is no such step. list_processes names them.")
    return Filter(given.process, given.state, given.step)


def _message(process: ConfiguredProcess, answer: object, given: Sending) -> Message:
    problems: list[Problem] = []
    if isinstance(answer, str) and (written := objects_in(answer := without_reasoning(answer))):
        try:
            answer = parse_json(written[0])
        except (Malformed, Unacceptable) as error:
            problems.append(Problem("answer", "invalid", str(error)))
    if not isinstance(answer, dict | str | None):
        problems.append(Problem("answer", "invalid", "Send one JSON object: one call, one step."))
    files: dict[File, bytes] = {}
    for index, attached in enumerate(given.files):
        try:
            content = b64decode("".join(attached.base64.split()), validate=True)
        except ValueError:
            fix = "Give the file's bytes in standard base64, with no data: prefix."
            raise BadRequest(f"files.{index}.base64: {fix}") from None
        files[file_of(attached.name, attached.media_type, content)] = content
    return Message(
        process.name,
        given.key or str(uuid.uuid4()),
        data=answer if isinstance(answer, dict) else {} if files else None,
        text=answer if isinstance(answer, str) else "",
        files=files,
        problems=tuple(problems),
    )


async def _send(engine: Engine, caller: Caller, message: Message) -> Outcome:
    """Checking the answer may fetch pages, and that time counts towards the wait."""
    deadline = time.monotonic() + WAIT_SECONDS
    outcome = await engine.commands.send(caller, message, 0)
    return await engine.commands.settled(caller, outcome, max(0, deadline - time.monotonic()))

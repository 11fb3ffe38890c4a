"""From a message or a verdict to the decision that runs in its transaction."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime

from pydantic import BaseModel
from sqlalchemy import Connection

from stepsign.core.actors import Caller
from stepsign.core.case import signatures
from stepsign.core.case.attachments import gather, last_answer
from stepsign.core.case.change import Change
from stepsign.core.case.state import CaseState, Notes, Proposal, Run, Slot
from stepsign.core.case.view import Worksheet
from stepsign.core.commands import decide, effects
from stepsign.core.commands.addressing import Attempt, aim, fields_of
from stepsign.core.commands.send_back import go_back, send_back
from stepsign.core.definition.configured import Setup
from stepsign.core.definition.dependencies import Counter, Prepare, Query
from stepsign.core.definition.forms import read_answer
from stepsign.core.definition.steps import Spec
from stepsign.core.errors import Problem, Refused, refusal
from stepsign.core.hashing import Json, canonical
from stepsign.core.schema.fields import layout_of
from stepsign.engine.drafts import Drafting
from stepsign.engine.live_case import LiveCase
from stepsign.engine.messages import Message
from stepsign.engine.routing import Route
from stepsign.store import claims
from stepsign.store.backends.dialect import lock
from stepsign.store.query_reader import QueryReader

Decision = Callable[[Connection, Change], None]
Enliven = Callable[[CaseState, Worksheet], LiveCase]

_LEFT_OUT = "An earlier answer had the file {file}. This one leaves it out."
_REPLACED = "An earlier answer had another file named {file}. This one replaces it."


class Overtaken(Exception):
    """Another message added to the draft first. This one is read again, on top of that."""

    def __init__(self, case: CaseState) -> None:
        self.case = case


async def on_message(
    setup: Setup, caller: Caller, message: Message, found: Route, enliven: Enliven, now: datetime
) -> Decision:
    """The prepare phase: all that can be done before the transaction."""
    data = message.data
    if message.problems:
        return _refusing(Refused(*message.problems))
    slots = found.case.position.open.values()
    if data is None and [slot.run and slot.run.status for slot in slots] == ["asking"]:
        data = {"answer": message.text}
    unanswered = _unanswered(found) if data is None else None
    waiting = [setup.first.name] if found.opens else found.case.position.open
    specs = [setup.steps[name] for name in waiting]
    if unanswered and not any(spec.read or spec.free_text for spec in specs):
        return unanswered
    data = data or {}
    if "send_back" in data:
        return lambda _, change: go_back(change, caller, data, found.case)
    case = decide.begin(setup, found.case, caller, now).case
    sheet = Worksheet(caller.actor, list(message.files), contents=dict(message.files))
    live = enliven(case, sheet)
    try:
        address = {"step": setup.first.name, "round": 1} if found.opens else data
        spec = aim(setup, case, caller, address)
        slot = case.position.open[spec.name]
        fields = _after_run(slot.run, fields_of(data)) if slot.run else fields_of(data)
        if spec.free_text and not slot.run:
            drafting = Drafting(spec, spec.free_text, slot, live)
            if not slot.proposal:
                return await _on_draft(drafting, fields, message, sheet)
            fields = drafting.with_form(fields, sheet.files).values  # text replaces no proposal
        if not slot.run:
            keep = () if unanswered else message.keep  # words alone send no file again
            fields = _with_files(spec, slot, fields, keep, live, sheet)
        if spec.read and not slot.run:
            fields = await spec.read(live, dict(fields), message.text)
        if unanswered and not fields:
            return unanswered
        return await _answering(spec, slot, fields, live, sheet)
    except Refused as refused:
        return _refusing(refused)


def _with_files(
    spec: Spec,
    slot: Slot,
    fields: Json,
    keep: Sequence[str] | None,
    live: LiveCase,
    sheet: Worksheet,
) -> Json:
    """Give the step its files, kept and new, and tell signers of those that are left out."""
    bodies = {file.sha256: body for file, body in sheet.contents.items()}
    fields, sheet.files = gather(layout_of(spec.form), fields, sheet.files, last_answer(slot), keep)
    sheet.contents = {file: bodies[file.sha256] for file in sheet.files if file.sha256 in bodies}
    names, hashes = {f.name for f in sheet.files}, {f.sha256 for f in sheet.files}
    for file in slot.earlier_files:
        if file.sha256 not in hashes:
            live.warn(live.text(_REPLACED if file.name in names else _LEFT_OUT, file=file.name))
    return fields


async def _answering(
    spec: Spec, slot: Slot, fields: Json, live: LiveCase, sheet: Worksheet
) -> Decision:
    answer, sheet.files = read_answer(spec, fields, sheet.files, (), live.conventions)
    for need in spec.needs:
        if isinstance(need, Prepare):
            sheet.facts[need] = await need._run(live, answer)
    if sheet.warnings or sheet.claims:
        sheet.early = Notes(tuple(sheet.warnings), tuple(sheet.claims.items()))
    attempt = Attempt(spec, answer)

    def decision(connection: Connection, change: Change) -> None:
        decide.check_race(change, spec.name, slot.stamp)
        _look_up(connection, change, spec, answer, sheet)
        decide.answer(change, attempt, sheet)

    return decision


async def _on_draft(
    drafting: Drafting, given: Json, message: Message, sheet: Worksheet
) -> Decision:
    """Add a message to the step's draft, and answer the step with that if it is complete."""
    spec, slot = drafting.spec, drafting.slot
    in_words = not given and bool(message.data is None or message.text or message.files)
    if in_words:
        draft = await drafting.with_text(message.text, sheet.files)
    else:
        draft = drafting.with_form(given, sheet.files)
    answering: Decision | None = None
    problems: tuple[Problem, ...] | None = None
    if draft:
        sheet.files = list(draft.files)
        try:
            fields = _with_files(spec, slot, draft.values, message.keep, drafting.live, sheet)
            fields = await _read(drafting, fields, given, message.text)
            answering = await _answering(spec, slot, fields, drafting.live, sheet)
        except Refused as refused:
            problems = refused.problems
    gaps = all(problem.code == "missing" for problem in problems or ())
    kept = drafting.wanting(draft or drafting.start(), problems)

    def decision(connection: Connection, change: Change) -> None:
        now = decide.check_race(change, spec.name, slot.stamp)
        if now.draft != slot.draft:
            raise Overtaken(change.before)
        errors = () if in_words and gaps else problems or ()
        if answering:
            change.put(spec.name, replace(now, draft=None))
            try:
                answering(connection, change)
                return
            except Refused as refused:
                if not in_words:
                    raise
                errors = refused.problems
        # Words are kept even if refused: their sender has no form to send again.
        if in_words or (gaps and (given or message.files)):
            change.log("drafted", spec.name, round=slot.round, draft=kept)
            change.put(spec.name, replace(now, draft=kept))
            change.contents = {f: body for f, body in message.files.items() if f in kept.files}
        if errors:
            decide.refuse(change, errors, message.data)

    return decision


async def _read(drafting: Drafting, values: Json, given: Json, text: str) -> Json:
    """A list that the step reads from a file replaces the draft's, and is never mixed with it."""
    if drafting.spec.read is None:
        return values
    lists = {k: v for k, v in values.items() if isinstance(v, list) and k not in given}
    rest = {k: v for k, v in values.items() if k not in lists}
    return lists | await drafting.spec.read(drafting.live, rest, text)


def on_verdict(caller: Caller, verdict: decide.Verdict) -> Decision:
    def decision(connection: Connection, change: Change) -> None:
        proposal = decide.proposal_for(change, caller, verdict)
        comment = verdict.comment or ""
        if verdict.decision == "reject":
            decide.reject(change, verdict.step, comment)
        elif verdict.decision == "send_back":
            send_back(change, caller, verdict.to or verdict.step, comment, "to")
        else:
            signed = decide.approve(change, caller, verdict, proposal)
            if not signatures.missing_roles(signed):
                _finish_signed(connection, change, change.setup.steps[verdict.step], signed)

    return decision


def _after_run(run: Run, fields: Json) -> Json:
    if run.status == "asking" and fields.keys() != {"answer"}:  # the question gave a form
        return {"answer": canonical(fields)} if fields else fields
    if run.status == "failed" and fields == run.plan.answer:
        return {"proceed": True}
    return fields


def _unanswered(found: Route) -> Decision:
    if found.opens:
        return lambda *_: None
    return _refusing(refusal("", "missing", "Answer with one JSON object, as the form shows."))


def _refusing(refused: Refused) -> Decision:
    def decision(*_: object) -> None:
        raise refused

    return decision


def _finish_signed(connection: Connection, change: Change, spec: Spec, proposal: Proposal) -> None:
    signed = proposal.submission
    sheet = Worksheet(signed.by, list(signed.files), early=proposal.early)
    sheet.warnings, sheet.claims = list(sheet.early.warnings), dict(sheet.early.claims)
    for need in spec.needs:
        if isinstance(need, Prepare):
            if need._name not in proposal.prepared:
                raise refusal("", "stale", "The step has new checks since then. Send it back.")
            sheet.facts[need] = need._adapter.validate_python(proposal.prepared[need._name])
    answer, _ = read_answer(spec, signed.answer, (), signed.files, change.view().conventions)
    _look_up(connection, change, spec, answer, sheet)
    if decide.recheck(change, spec, proposal, answer, sheet):
        effects.carry_out(change, spec, signed, proposal.signatures)


def _look_up(
    connection: Connection, change: Change, spec: Spec, answer: BaseModel, sheet: Worksheet
) -> None:
    """Run a step's queries and read its counters."""
    process = change.setup.name
    queries = [need for need in spec.needs if isinstance(need, Query)]
    if queries:
        # Answers to this step take turns, so that each query sees the one before it.
        lock(connection, f"queries {process} {spec.name}")
    for counter in sorted((n for n in spec.needs if isinstance(n, Counter)), key=lambda n: n.name):
        sheet.counters[counter] = claims.last_number(connection, process, counter.name)
    for query in queries:
        reader = QueryReader(connection, process)
        sheet.facts[query] = query._run(reader, change.view(sheet), answer)

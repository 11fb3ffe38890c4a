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
from stepsign.core.case.state import CaseState, EffectRun, OpenStep, PreparedNotes, Proposal
from stepsign.core.case.view import StepContext
from stepsign.core.commands import decide, effects
from stepsign.core.commands.addressing import Attempt, aim, fields_of
from stepsign.core.commands.send_back import go_back, send_back
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.definition.dependencies import Counter, Prepare, Query
from stepsign.core.definition.forms import read_answer
from stepsign.core.definition.steps import StepSpec
from stepsign.core.errors import Problem, Refused, refusal
from stepsign.core.hashing import Json, canonical
from stepsign.core.schema.fields import layout_of
from stepsign.engine.drafts import Drafting
from stepsign.engine.live_case import LiveCase
from stepsign.engine.messages import Message
from stepsign.engine.routing import Target
from stepsign.store import claims
from stepsign.store.backends.dialect import lock
from stepsign.store.query_reader import QueryReader

Decision = Callable[[Connection, Change], None]
Enliven = Callable[[CaseState, StepContext], LiveCase]

_LEFT_OUT = "An earlier answer had the file {file}. This one leaves it out."
_REPLACED = "An earlier answer had another file named {file}. This one replaces it."


class DraftConflict(Exception):
    """Another message added to the draft first. This one is read again, on top of that."""

    def __init__(self, case: CaseState) -> None:
        self.case = case


async def on_message(
    process: ConfiguredProcess,
    caller: Caller,
    message: Message,
    found: Target,
    enliven: Enliven,
    now: datetime,
) -> Decision:
    """The prepare phase: all that can be done before the transaction."""
    data = message.data
    if message.problems:
        return _refusing(Refused(*message.problems))
    open_steps = found.case.position.open.values()
    if data is None and [open_step.run and open_step.run.status for open_step in open_steps] == [
        "asking"
    ]:
        data = {"answer": message.text}
    unanswered = _unanswered(found) if data is None else None
    waiting = [process.first.name] if found.opens else found.case.position.open
    specs = [process.steps[name] for name in waiting]
    if unanswered and not any(spec.read or spec.free_text for spec in specs):
        return unanswered
    data = data or {}
    if "send_back" in data:
        return lambda _, change: go_back(change, caller, data, found.case)
    case = decide.begin(process, found.case, caller, now).case
    context = StepContext(caller.actor, list(message.files), contents=dict(message.files))
    live = enliven(case, context)
    try:
        address = {"step": process.first.name, "round": 1} if found.opens else data
        spec = aim(process, case, caller, address)
        open_step = case.position.open[spec.name]
        fields = _after_run(open_step.run, fields_of(data)) if open_step.run else fields_of(data)
        if spec.free_text and not open_step.run:
            drafting = Drafting(spec, spec.free_text, open_step, live)
            if not open_step.proposal:
                return await _on_draft(drafting, fields, message, context)
            fields = drafting.with_form(fields, context.files).values  # text replaces no proposal
        if not open_step.run:
            keep = () if unanswered else message.keep  # words alone send no file again
            fields = _with_files(spec, open_step, fields, keep, live, context)
        if spec.read and not open_step.run:
            fields = await spec.read(live, dict(fields), message.text)
        if unanswered and not fields:
            return unanswered
        return await _answering(spec, open_step, fields, live, context)
    except Refused as refused:
        return _refusing(refused)


def _with_files(
    spec: StepSpec,
    open_step: OpenStep,
    fields: Json,
    keep: Sequence[str] | None,
    live: LiveCase,
    context: StepContext,
) -> Json:
    """Give the step its files, kept and new, and tell signers of those that are left out."""
    bodies = {file.sha256: body for file, body in context.contents.items()}
    fields, context.files = gather(
        layout_of(spec.form), fields, context.files, last_answer(open_step), keep
    )
    context.contents = {
        file: bodies[file.sha256] for file in context.files if file.sha256 in bodies
    }
    names, hashes = {f.name for f in context.files}, {f.sha256 for f in context.files}
    for file in open_step.earlier_files:
        if file.sha256 not in hashes:
            live.warn(live.text(_REPLACED if file.name in names else _LEFT_OUT, file=file.name))
    return fields


async def _answering(
    spec: StepSpec, open_step: OpenStep, fields: Json, live: LiveCase, context: StepContext
) -> Decision:
    answer, context.files = read_answer(spec, fields, context.files, (), live.conventions)
    for need in spec.needs:
        if isinstance(need, Prepare):
            context.facts[need] = await need._run(live, answer)
    if context.warnings or context.claims:
        context.early = PreparedNotes(tuple(context.warnings), tuple(context.claims.items()))
    attempt = Attempt(spec, answer)

    def decision(connection: Connection, change: Change) -> None:
        decide.check_race(change, spec.name, open_step.stamp)
        _look_up(connection, change, spec, answer, context)
        decide.answer(change, attempt, context)

    return decision


async def _on_draft(
    drafting: Drafting, given: Json, message: Message, context: StepContext
) -> Decision:
    """Add a message to the step's draft, and answer the step with that if it is complete."""
    spec, open_step = drafting.spec, drafting.open_step
    in_words = not given and bool(message.data is None or message.text or message.files)
    if in_words:
        draft = await drafting.with_text(message.text, context.files)
    else:
        draft = drafting.with_form(given, context.files)
    answering: Decision | None = None
    problems: tuple[Problem, ...] | None = None
    if draft:
        context.files = list(draft.files)
        try:
            fields = _with_files(
                spec, open_step, draft.values, message.keep, drafting.live, context
            )
            fields = await _read(drafting, fields, given, message.text)
            answering = await _answering(spec, open_step, fields, drafting.live, context)
        except Refused as refused:
            problems = refused.problems
    gaps = all(problem.code == "missing" for problem in problems or ())
    kept = drafting.wanting(draft or drafting.start(), problems)

    def decision(connection: Connection, change: Change) -> None:
        now = decide.check_race(change, spec.name, open_step.stamp)
        if now.draft != open_step.draft:
            raise DraftConflict(change.before)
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
            change.log("drafted", spec.name, round=open_step.round, draft=kept)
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
                _finish_signed(connection, change, change.process.steps[verdict.step], signed)

    return decision


def _after_run(run: EffectRun, fields: Json) -> Json:
    if run.status == "asking" and fields.keys() != {"answer"}:  # the question gave a form
        return {"answer": canonical(fields)} if fields else fields
    if run.status == "failed" and fields == run.plan.answer:
        return {"proceed": True}
    return fields


def _unanswered(found: Target) -> Decision:
    if found.opens:
        return lambda *_: None
    return _refusing(refusal("", "missing", "Answer with one JSON object, as the form shows."))


def _refusing(refused: Refused) -> Decision:
    def decision(*_: object) -> None:
        raise refused

    return decision


def _finish_signed(
    connection: Connection, change: Change, spec: StepSpec, proposal: Proposal
) -> None:
    signed = proposal.submission
    context = StepContext(signed.by, list(signed.files), early=proposal.early)
    context.warnings, context.claims = list(context.early.warnings), dict(context.early.claims)
    for need in spec.needs:
        if isinstance(need, Prepare):
            if need._name not in proposal.prepared:
                raise refusal("", "stale", "The step has new checks since then. Send it back.")
            context.facts[need] = need._adapter.validate_python(proposal.prepared[need._name])
    answer, _ = read_answer(spec, signed.answer, (), signed.files, change.view().conventions)
    _look_up(connection, change, spec, answer, context)
    if decide.recheck(change, spec, proposal, answer, context):
        effects.carry_out(change, spec, signed, proposal.signatures)


def _look_up(
    connection: Connection, change: Change, spec: StepSpec, answer: BaseModel, context: StepContext
) -> None:
    """Run a step's queries and read its counters."""
    process = change.process.name
    queries = [need for need in spec.needs if isinstance(need, Query)]
    if queries:
        # Answers to this step take turns, so that each query sees the one before it.
        lock(connection, f"queries {process} {spec.name}")
    for counter in sorted((n for n in spec.needs if isinstance(n, Counter)), key=lambda n: n.name):
        context.counters[counter] = claims.last_number(connection, process, counter.name)
    for query in queries:
        reader = QueryReader(connection, process)
        context.facts[query] = query._run(reader, change.view(context), answer)

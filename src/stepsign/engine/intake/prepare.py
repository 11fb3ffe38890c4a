"""From a message to its command: all the work that can be done before the transaction."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial

from stepsign.core.actors import Caller
from stepsign.core.case.attachments import gather, last_answer
from stepsign.core.case.state import EffectRun, OpenStep, PreparedNotes
from stepsign.core.case.view import StepContext
from stepsign.core.commands.addressing import fields_of, resolve_step
from stepsign.core.commands.answer import AddToDraft, Answer
from stepsign.core.commands.base import Command, Open, Refuse, begin
from stepsign.core.commands.next_pass import open_if_named
from stepsign.core.commands.send_back import SendBack
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.definition.dependencies import Prepare
from stepsign.core.definition.forms import read_answer
from stepsign.core.definition.steps import StepSpec
from stepsign.core.errors import Problem, Refused
from stepsign.core.hashing import Json, canonical
from stepsign.core.schema.fields import layout_of
from stepsign.engine.intake.drafts import DraftEditor
from stepsign.engine.intake.routing import Target
from stepsign.engine.live_case import LiveCase, LiveServices
from stepsign.engine.messages import Message
from stepsign.engine.size import compute_if, is_large
from stepsign.i18n.text import Text


async def prepare(
    process: ConfiguredProcess,
    caller: Caller,
    message: Message,
    found: Target,
    live_services: LiveServices,
    now: datetime,
) -> Command:
    data = message.data
    if message.problems:
        return Refuse(message.problems)
    runs = [step.run and step.run.status for step in found.case.position.open.values()]
    if data is None and runs == ["asking"]:
        data = {"answer": message.text}
    unanswered = _unanswered(found) if data is None else None
    waiting = [process.first.name] if found.opens else found.case.position.open
    specs = [process.step(name) for name in waiting]
    if unanswered and not any(spec.read or spec.free_text for spec in specs):
        return unanswered
    data = data or {}
    change = begin(process, found.case, caller, now)
    early = "send_back" not in data and open_if_named(change, data.get("step"))
    case = change.case
    context = StepContext(caller.actor, list(message.files), contents=dict(message.files))
    live = LiveCase(live_services, case, context)
    try:
        if "send_back" in data:
            return SendBack.read(data, case.position, message.asked_at)
        address = {"step": process.first.name, "round": 1} if found.opens else data
        spec = resolve_step(process, case, caller, address)
        open_step, context.spec = case.position.open[spec.key], spec
        fields = _after_run(open_step.run, fields_of(data)) if open_step.run else fields_of(data)
        if spec.free_text and not open_step.run:
            editor = DraftEditor(spec, spec.free_text, open_step, live)
            if not open_step.proposal:
                return await _on_draft(editor, fields, message, context)
            fields = editor.with_form(fields, context.files).values  # text replaces no proposal
        if not open_step.run:
            keep = () if unanswered else message.keep  # words alone send no file again
            fields = _with_files(spec, open_step, fields, keep, live, context)
        if spec.read and not open_step.run:
            fields = await spec.read(live, dict(fields), message.text)
        if unanswered and not fields:
            return unanswered
        answer = await _answering(spec, open_step, fields, live, context)
        any_pass = early or (process.starts_pass(data.get("step")) and "round" not in data)
        return replace(answer, stamp=None) if any_pass else answer
    except Refused as refused:
        return Refuse(refused.problems)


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
        if file.sha256 in hashes:
            continue
        if file.name in names:
            warning = live.text(
                "An earlier answer had another file named {file}. This one replaces it.",
                file=file.name,
            )
        else:
            warning = live.text(
                "An earlier answer had the file {file}. This one leaves it out.", file=file.name
            )
        live.warn(warning)
    return fields


async def _answering(
    spec: StepSpec, open_step: OpenStep, fields: Json, live: LiveCase, context: StepContext
) -> Answer:
    read = partial(read_answer, spec, fields, context.files, (), live.conventions)
    answer, context.files = await compute_if(is_large(fields), read)
    if shown := open_step.preview:  # what it noted goes before the signers too
        context.warnings += shown.warnings
        context.texts |= live._state.position.texts
    for need in spec.needs:
        if isinstance(need, Prepare):
            context.facts[need] = await need._run(live, answer)
    if context.warnings or context.claims:
        context.early = PreparedNotes(tuple(context.warnings), tuple(context.claims.items()))
    return Answer(spec, open_step.stamp, answer, context)


async def _on_draft(
    editor: DraftEditor, given: Json, message: Message, context: StepContext
) -> Command:
    """Add a message to the step's draft, and answer the step with that if it is complete."""
    spec, open_step = editor.spec, editor.open_step
    in_words = not given and bool(message.data is None or message.text or message.files)
    if in_words:
        draft = await editor.with_text(message.text, context.files)
    else:
        draft = editor.with_form(given, context.files)
    answering: Answer | None = None
    problems: tuple[Problem, ...] | None = None
    if draft:
        context.files = list(draft.files)
        try:
            fields = _with_files(spec, open_step, draft.values, message.keep, editor.live, context)
            fields = await _read(editor, fields, given, message.text)
            answering = await _answering(spec, open_step, fields, editor.live, context)
        except Refused as refused:
            problems = refused.problems
    gaps = all(problem.code == "missing" for problem in problems or ())
    kept = None
    # Words are kept even if refused: their sender has no form to send again.
    if in_words or (gaps and (given or message.files)):
        kept = editor.wanting(draft or editor.start(), problems)
    errors = () if in_words and gaps else problems or ()
    return AddToDraft(
        spec.key, open_step, answering, errors, kept, in_words, message.files, message.data
    )


async def _read(editor: DraftEditor, values: Json, given: Json, text: str) -> Json:
    """A list that the step reads from a file replaces the draft's, and is never mixed with it."""
    if editor.spec.read is None:
        return values
    lists = {k: v for k, v in values.items() if isinstance(v, list) and k not in given}
    rest = {k: v for k, v in values.items() if k not in lists}
    return lists | await editor.spec.read(editor.live, rest, text)


def _after_run(run: EffectRun, fields: Json) -> Json:
    if run.status == "asking" and fields.keys() != {"answer"}:  # the question gave a form
        return {"answer": canonical(fields)} if fields else fields
    if run.status == "failed" and fields == run.plan.answer:
        return {"proceed": True}
    return fields


def _unanswered(found: Target) -> Command:
    fix = Text("Answer with one JSON object, as the form shows.")
    return Open() if found.opens else Refuse((Problem("", "missing", fix),))

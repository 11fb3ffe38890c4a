"""A case as one caller may see it: without what `visible_to` hides from them."""

from dataclasses import replace

from stepsign.core import permissions
from stepsign.core.actors import Caller
from stepsign.core.case.state import (
    CaseState,
    HiddenStep,
    HiddenSubmission,
    OpenStep,
    Signature,
    StepRecord,
    Submission,
    step_of,
)
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.hashing import Json
from stepsign.i18n.text import sources_in


def seen_by(process: ConfiguredProcess, caller: Caller, case: CaseState) -> CaseState:
    closed = {
        name for name in process.hidden_steps if not permissions.sees_step(process, caller, name)
    }
    if not closed:
        return case
    position, shown, hidden = case.position, set[str](), set[str]()

    def entry_of(entry: StepRecord) -> StepRecord:
        if entry.step not in closed or not (done := entry.submission):
            return entry
        if permissions.took_part(caller, done, entry.signatures):
            shown.add(entry.step)
            return entry
        hidden.add(entry.step)
        return replace(entry, submission=_hidden(done), signatures=_bare(entry.signatures))

    def open_step_of(key: str, step: OpenStep) -> OpenStep:
        if step_of(key) not in closed:
            return step
        if permissions.sees_open_step(process, caller, case, key):
            shown.add(step_of(key))
            return step
        hidden.add(step_of(key))
        return _hidden_step(step)

    entries = tuple(map(entry_of, case.entries))
    open_steps = {key: open_step_of(key, step) for key, step in position.open.items()}
    hidden |= closed - shown
    position = replace(
        position,
        open=open_steps,
        reason="" if position.ended_at in hidden else position.reason,
        undoing=tuple(
            replace(undo, result=None, error=undo.error and "…") if undo.step in hidden else undo
            for undo in position.undoing
        ),
    )
    position = replace(position, texts=dict(sources_in(position.notes, position.texts)))
    return replace(case, entries=entries, position=position, hidden=frozenset(hidden), whole=case)


def ledger_entry(case: CaseState, entry: Json) -> Json:
    """Who did what and when stays. A refusal of no one step may be a hidden step's."""
    unplaced = entry["kind"] == "refused" and entry["step"] is None
    if entry["step"] in case.hidden or (unplaced and case.hidden):
        kept = {name: value for name, value in entry["data"].items() if name == "round"}
        return entry | {"data": kept, "hidden": True}
    return entry


def shows_file(case: CaseState, sha256: str) -> bool:
    """Where anything is hidden, a file is served only if something that is shown holds it."""
    if not case.hidden:
        return True
    held = [
        (entry.submission.files, entry.submission.result)
        for entry in case.entries
        if entry.submission
    ]
    return sha256 in repr([held, case.position.open])


def _hidden_step(step: OpenStep) -> OpenStep:
    proposal, run, preview = step.proposal, step.run, step.preview
    if proposal:
        submission, signatures = _hidden(proposal.submission), _bare(proposal.signatures)
        # The digest of a few guessable values would give them away.
        proposal = type(proposal)(
            submission, proposal.roles, "", {}, signatures, proposal.escalated
        )
    if run:
        run = type(run)(run.key, _hidden(run.plan), _bare(run.signatures), run.since, run.status)
    if preview:
        preview = type(preview)(preview.key, preview.since, preview.loading, preview.value and {})
    return replace(
        HiddenStep(**vars(step)),
        proposal=proposal,
        run=run,
        preview=preview,
        returned=None,
        draft=None,
        failure=(),
        files=(),
        event_key=step.event_key and "…",
    )


def _hidden(submission: Submission) -> Submission:
    return HiddenSubmission(submission.by, submission.at, {}, {})


def _bare(signatures: tuple[Signature, ...]) -> tuple[Signature, ...]:
    return tuple(replace(each, comment="", acknowledged=()) for each in signatures)

"""A case as one caller may see it: without what `visible_to` hides from them."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from stepsign.core import permissions
from stepsign.core.actors import Caller
from stepsign.core.case.state import (
    CHILD,
    CaseState,
    HiddenStep,
    HiddenSubmission,
    OpenStep,
    Sight,
    Signature,
    StepRecord,
    Submission,
    step_of,
)
from stepsign.core.case.view import Case
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.hashing import Json
from stepsign.i18n.text import sources_in


def seen_by(process: ConfiguredProcess, caller: Caller, case: CaseState) -> CaseState:
    """Of a step that their roles do not show, a caller sees the rounds in which they take part."""
    closed = {
        name for name in process.hidden_steps if not permissions.sees_step(process, caller, name)
    }
    if not closed:
        return case
    position, rounds = case.position, dict(_rounds(process, caller, case, closed))
    own = {
        round
        for round, shown in rounds.items()
        if shown and not permissions.answered_in_name_only(process, caller, case, *round)
    }
    sight = Sight(caller.actor.name, frozenset(process.steps.keys() - closed), frozenset(own))
    hidden = closed - {step for step, _ in own} | {step for step, _ in rounds.keys() - own}

    def entry_of(entry: StepRecord) -> StepRecord:
        if not (done := entry.submission) or not _hides(sight, entry.step, entry.round):
            return entry
        return replace(entry, submission=_hidden(done), signatures=_bare(entry.signatures))

    end = position.ended_at
    hides_reason = end is not None and _hides(sight, end, position.rounds.get(end, 0))
    position = replace(
        position,
        open={
            key: _hidden_step(step) if _hides(sight, step_of(key), step.round) else step
            for key, step in position.open.items()
        },
        reason="" if hides_reason else position.reason,
        letters=tuple(s for s in position.letters if not _hides(sight, s.step, s.round)),
        undoing=tuple(
            replace(undo, result=None, error=undo.error and "…")
            if _hides(sight, undo.step, undo.round)
            else undo
            for undo in position.undoing
        ),
    )
    return replace(
        case,
        entries=tuple(map(entry_of, case.entries)),
        position=replace(position, texts=dict(sources_in(position.notes, position.texts))),
        hidden=frozenset(hidden),
        sight=sight,
        whole=case,
    )


def ledger_entry(case: CaseState, entry: Json) -> Json:
    """Who did what and when stays."""
    if case.sight is None or _shows_entry(case, case.sight, entry):
        return entry
    kept = {name: value for name, value in entry["data"].items() if name == "round"}
    return entry | {"data": kept, "hidden": True}


def shows_file(shown: Iterable[Json], sha256: str) -> bool:
    """Whether the ledger as shown holds the file. To write its hash in a field is not enough."""
    return any(_holds_file(entry["data"], sha256) for entry in shown if entry["kind"] != "refused")


def items(process: ConfiguredProcess, case: CaseState, step: str) -> list[object]:
    """The list of a step's for_each. It is empty if it is made from a result that is hidden."""
    block, opened = process.steps[step].each, case.position.items.get(step)
    if not (block and opened):
        return []
    view = Case(process, case, opened.listed_at)
    try:
        listed = list(block._list(view))
    except Exception:  # the process's own code misses a result that was sent back
        return []
    concealed = (e.seq for e in case.entries if e.submission and e.submission.hidden)
    return listed if view._read.keys().isdisjoint(concealed) else []


def _rounds(
    process: ConfiguredProcess, caller: Caller, case: CaseState, closed: set[str]
) -> Iterator[tuple[tuple[str, int], bool]]:
    """Each round of these steps, and whether the caller sees it. The last word on a round holds."""
    position, name = case.position, caller.actor.name
    voided = {(step, n) for step, n, party in position.voided_parties if party == name}
    for step, round, _ in position.voided_parties:
        if step in closed:
            yield (step, round), (step, round) in voided
    for entry in case.entries:
        if entry.step in closed and (done := entry.submission):
            yield (entry.step, entry.round), permissions.took_part(caller, done, entry.signatures)
    for key, open_step in position.open.items():
        if step_of(key) in closed:
            shown = permissions.sees_open_step(process, caller, case, key)
            yield (step_of(key), open_step.round), shown


def _hides(sight: Sight, step: str, round: int) -> bool:
    """Also a step that an upgrade has removed: it may have been a hidden one."""
    return step not in sight.steps and (step, round) not in sight.rounds


def _shows_entry(case: CaseState, sight: Sight, entry: Json) -> bool:
    kind, step, data, actor = entry["kind"], entry["step"], entry["data"], entry["actor"] or {}
    by_parent = case.position.parent is not None and entry["seq"] == 2  # it follows `opened`
    is_own = sight.reader in (actor.get("name"), actor.get("acts_for")) and not by_parent
    if is_own and kind in ("refused", "drafted", "sent_back"):
        return True
    if kind == "refused":
        # One that names no step is filed under the open one, and may be meant for a hidden one.
        sent = data["sent"] or {}
        named = [sent[field] for field in ("step", "to", "send_back") if sent.get(field)]
        return bool(named) and all(str(each) in sight.steps for each in named)
    if step is None or step in sight.steps:
        return True
    if "round" in data:
        return (step, data["round"]) in sight.rounds
    if kind == case.position.ending:
        return (step, case.position.rounds.get(step)) in sight.rounds
    # A step that an upgrade has renamed is in neither set under its old name.
    return step not in case.hidden and any(step == name for name, _ in sight.rounds)


def _holds_file(value: object, sha256: str) -> bool:
    if isinstance(value, dict):
        return (value.get("sha256") == sha256 and "media_type" in value) or _holds_file(
            list(value.values()), sha256
        )
    return isinstance(value, list) and any(_holds_file(each, sha256) for each in value)


def _hidden_step(step: OpenStep) -> OpenStep:
    proposal, run, preview = step.proposal, step.run, step.preview
    if proposal:
        submission, signatures = _hidden(proposal.submission), _bare(proposal.signatures)
        # The digest of a few guessable values would give them away.
        proposal = type(proposal)(
            submission, proposal.roles, "", {}, signatures, proposal.escalated
        )
    if run:
        plan, memo = _hidden(run.plan), {CHILD: "…"} if run.child else {}
        run = type(run)("…", plan, _bare(run.signatures), run.since, run.status, memo=memo)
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

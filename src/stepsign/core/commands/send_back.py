"""Returning a case to a step that has been answered."""

from collections import Counter
from dataclasses import replace

from stepsign.core.actors import Caller
from stepsign.core.case.change import Change
from stepsign.core.case.state import CaseState, Returned
from stepsign.core.commands.addressing import check_may_answer
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.errors import refusal
from stepsign.core.hashing import Json

MAX_COMMENT = 4_000


def go_back(change: Change, caller: Caller, data: Json, seen: CaseState) -> None:
    """A caller returns to a step of their own, to answer it anew."""
    if change.case.position != seen.position:
        raise refusal("send_back", "wrong_step", "Another message moved the case first.")
    to, comment = data["send_back"], data.get("comment")
    if extra := data.keys() - {"send_back", "comment", "step", "round"}:
        raise refusal(min(extra), "invalid", "Send only send_back and comment. Then answer anew.")
    if not isinstance(comment, str) or not 0 < len(comment.strip()) <= MAX_COMMENT:
        raise refusal("comment", "missing", f"Say why, in at most {MAX_COMMENT} characters.")
    if isinstance(to, str) and to in change.process.steps:
        check_may_answer(change.process, change.case, caller, change.process.steps[to])
    send_back(change, caller, to, comment.strip(), "send_back")


def targets_of(process: ConfiguredProcess, case: CaseState) -> list[str]:
    """The steps that the case can return to, nearest first."""
    open_steps, steps = case.position.open, process.steps
    targets = [name for name, open_step in open_steps.items() if open_step.proposal]
    if any(open_step.run and steps[name].irreversible for name, open_step in open_steps.items()):
        return targets
    for entry in reversed(case.standing):
        spec = steps.get(entry.step)
        if entry.submission and spec and (spec.final or spec.irreversible):
            break
        if entry.submission and spec:
            targets.append(entry.step)
    return list(dict.fromkeys(targets))


def send_back(change: Change, caller: Caller, to: object, comment: str, field: str) -> None:
    targets = targets_of(change.process, change.case)
    if not isinstance(to, str) or to not in targets:
        choice = f"Choose from: {', '.join(targets)}." if targets else "There is none to go to."
        rule = "Go back to an answered step, not across a final one or an effect with no undo."
        raise refusal(field, "invalid", f"{rule} {choice}")
    stage_of, open_steps = change.process.stage_of, change.case.position.open
    if to in open_steps and (proposal := open_steps[to].proposal):
        undone, previous, same_pass = [], proposal.submission, True
    else:
        standing = change.case.standing
        start, previous = next(
            (index, entry.submission)
            for index, entry in reversed(list(enumerate(standing)))
            if entry.step == to and entry.submission
        )
        # Steps side by side with the target do not depend on it, so they stand.
        beside = start + 1
        # In a repeat block, one that has run more often by then belongs to the next pass.
        passes = Counter(entry.step for entry in standing[:beside])
        siblings = {
            s.name for s in change.process.stages[stage_of[to]] if passes[s.name] < passes[to]
        }
        while beside < len(standing) and standing[beside].step in siblings:
            siblings.remove(standing[beside].step)
            beside += 1
        undone = [standing[start], *standing[beside:]]
        same_pass = beside == len(standing) and to not in open_steps
    rounds = [{"step": entry.step, "round": entry.round} for entry in undone]
    seq = change.log("sent_back", to, comment=comment, superseded=rounds)
    for name in list(open_steps):
        if name == to or not (same_pass and stage_of[name] == stage_of[to]):
            change.close(name)
    change.supersede(undone, seq)
    change.open(change.process.steps[to])
    returned = Returned(caller.actor.name, comment, previous.answer, previous.files)
    files = open_steps[to].earlier_files if to in open_steps and open_steps[to].proposal else ()
    change.put(to, replace(change.case.position.open[to], returned=returned, files=files))

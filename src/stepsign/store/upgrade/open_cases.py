"""Carrying one case over to a changed process. Nothing here writes."""

from dataclasses import replace
from datetime import datetime

from pydantic import ValidationError

from stepsign.core.case import events
from stepsign.core.case.change import Change
from stepsign.core.case.renames import Renaming
from stepsign.core.case.state import CaseState, Submission
from stepsign.core.definition.forms import read_answer
from stepsign.core.definition.migrations import within
from stepsign.core.errors import Refused, StepsignError
from stepsign.store.upgrade.diff import Plan


class Stranded(StepsignError):
    """Why a case cannot be carried over, and what to declare."""


def carry(plan: Plan, case: CaseState, now: datetime) -> Change:
    """The change starts from the case under its new names."""
    felt = []
    for rename in plan.renames:
        entries = tuple(map(Renaming(rename).entry, case.entries))
        after = replace(case, position=Renaming(rename).position(case.position), entries=entries)
        if after != case:
            felt.append(rename)
        case = after
    change = Change(plan.process, case, None, now)
    for rename in felt:
        message = f"{rename.path} → {rename.new_path}"
        change.log(events.Renamed(rename.name(rename.step), rename, message))
    _check_results(plan, case)
    _check_effects(plan, case)
    if case.position.open:
        _check_final(plan, case)
        _check_proposals(plan, change)
        _place(plan, change)
    return change


def _check_results(plan: Plan, case: CaseState) -> None:
    for entry in case.entries:
        if not entry.submission or not (spec := plan.process.steps.get(entry.step)):
            continue
        try:
            spec.result.model_validate(entry.submission.result, extra="ignore")
        except ValidationError as error:
            for detail in error.errors():
                path = _path(entry.step, ".".join(map(str, detail["loc"])))
                if detail["type"] == "missing":
                    raise Stranded(
                        f"{path} is required, and stored results lack it. Give it a default, "
                        "such as `| None = None`."
                    ) from None
                if not case.position.ending:
                    raise Stranded(
                        f"{path} no longer takes a stored value ({detail['msg']}). Loosen the "
                        "model, and put the new rule in the step's check."
                    ) from None


def _check_effects(plan: Plan, case: CaseState) -> None:
    running = [step for step, open_step in case.position.open.items() if open_step.run]
    for step in (*running, *(undo.step for undo in case.position.undoing)):
        spec = plan.process.steps.get(step)
        if not spec or not spec.effect:
            raise Stranded(
                f"The effect of {step} is under way or being undone. Keep it until that is settled."
            )


def _check_final(plan: Plan, case: CaseState) -> None:
    for entry in case.standing:
        if (
            entry.submission
            and entry.step in plan.was.final
            and entry.step not in plan.process.steps
        ):
            raise Stranded(
                f"{entry.step} cannot be undone, and without it open cases could be sent back "
                "across it. Keep it until they have ended, under when() if no new case needs it."
            )


def _check_proposals(plan: Plan, change: Change) -> None:
    for step, open_step in change.case.position.open.items():
        if not open_step.proposal or step not in plan.process.steps:
            continue
        unread = _unread(change, step, open_step.proposal.submission)
        for path, message in unread.items():
            if not any(within(path, removed) for removed in plan.removed):
                raise Stranded(
                    f"A proposal that waits for signatures no longer reads at {path}. {message} "
                    "Give a new field a default; for one that is gone, declare "
                    f"{plan.declare('renamed', path, to='NEW_NAME')} or "
                    f"{plan.declare('removed', path)}."
                )
        if unread:
            change.void(step)


def _unread(change: Change, step: str, signed: Submission) -> dict[str, str]:
    spec = change.process.steps[step]
    try:
        read_answer(spec, signed.answer, (), signed.files, change.view().conventions)
    except Refused as refused:
        return {_path(step, problem.field): problem.message for problem in refused.problems}
    return {}


def _place(plan: Plan, change: Change) -> None:
    """Leave the case at one stage of the new process, with nothing skipped or to do again."""
    process, open_steps = plan.process, change.case.position.open
    old = {step: index for index, stage in enumerate(plan.was.stages) for step in stage}
    here = old[next(iter(open_steps))]
    gone = [step for step in open_steps if step not in process.steps]
    staying = [step for step in open_steps if step in process.steps]
    target = staying[0] if staying else plan.removed.get(gone[0])
    if target not in process.steps or target is None:
        raise Stranded(
            f"Cases wait at {gone[0]}. Name a step of the process for them: "
            f"{plan.declare('removed', gone[0], move_to='STEP')}."
        )
    stage = process.stage_of[target]
    done = {entry.step for entry in change.case.standing}
    for step in (step for step in process.steps if step in old):
        new = process.stage_of[step]
        if step in open_steps:
            error = "lose their place at" if new != stage else ""
        elif old[step] > here:
            error = "skip" if staying and new <= stage else ""
        else:
            again = new > stage if staying else new >= stage
            error = "redo" if again and step in done else ""
        if error and staying:
            raise Stranded(
                f"The new order would make cases at {target} {error} {step}. Keep the order until "
                f"they have passed, or give the moved step a new name and declare "
                f"{plan.declare('removed', step, move_to='STEP')}."
            )
        if error:
            raise Stranded(
                f"Cases moved from {gone[0]} to {target} would redo {step}. Name a later step: "
                f"{plan.declare('removed', gone[0], move_to='STEP')}."
            )
    for step in gone:
        change.close(step)
        change.log(events.Moved(step, target, f"{step} → {target}"))
    if not staying:
        change.advance(stage - 1)
        return
    for spec in process.stages[stage]:
        if spec.name not in old and (spec.when is None or spec.when(change.view())):
            change.log(events.Added(spec.name))
            change.open(spec)


def _path(step: str, field: str) -> str:
    return ".".join([step, *(part for part in field.split(".") if part and not part.isdigit())])

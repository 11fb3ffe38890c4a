"""Carrying one case over to a changed process. Nothing here writes."""

from dataclasses import replace
from datetime import datetime

from pydantic import ValidationError

from stepsign.core.case import events, passes
from stepsign.core.case.change import Change
from stepsign.core.case.renames import Renaming
from stepsign.core.case.state import CaseState, Submission, step_of
from stepsign.core.definition.forms import read_answer
from stepsign.core.definition.migrations import within
from stepsign.core.definition.steps import StepSpec
from stepsign.core.errors import Refused, StepsignError
from stepsign.store.upgrade.diff import Plan, blocks_of, waits_for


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
        _check_blocks(plan, case)
        _extend_blocks(plan, change)
        _extend_passes(plan, change)
        _change_waits(plan, change)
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
    running = [step_of(key) for key, open_step in case.position.open.items() if open_step.run]
    for step in (*running, *(undo.step for undo in case.position.undoing)):
        spec = plan.process.steps.get(step)
        child = spec.child.name if spec and spec.child else None
        if not spec or not spec.effect or child != plan.was.calls.get(step):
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
    for key, open_step in change.case.position.open.items():
        if not open_step.proposal or (step := step_of(key)) not in plan.process.steps:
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
            change.void(key)


def _unread(change: Change, step: str, signed: Submission) -> dict[str, str]:
    spec = change.process.steps[step]
    try:
        read_answer(spec, signed.answer, (), signed.files, change.view().conventions)
    except Refused as refused:
        return {_path(step, problem.field): problem.message for problem in refused.problems}
    return {}


def _check_blocks(plan: Plan, case: CaseState) -> None:
    """An open step stays in or out of its for_each, whose steps keep their order."""
    process, known = plan.process, plan.was.results
    for step in map(step_of, case.position.open):
        was = next((block for block in plan.was.blocks if step in block), [])
        kept = [name for name in was if name in process.steps]
        spec = process.steps.get(kept[0] if kept else step)
        block = process.block(spec) if spec and spec.each else []
        if kept != [each.name for each in block if each.name in known]:
            raise Stranded(
                f"Cases wait at {step}, so no step can enter, leave or move within its for_each. "
                "Give such a step a new name, and declare the old one removed."
            )


def _extend_blocks(plan: Plan, change: Change) -> None:
    """A step that is added to a for_each reads the list as its neighbours do."""
    for block in blocks_of(plan.process):
        items = change.case.position.items
        if listed := next((items[spec.name] for spec in block if spec.name in items), None):
            for name in (spec.name for spec in block if spec.name not in items):
                change.log(events.Added(name))
                change.move(items=change.case.position.items | {name: listed})


def _extend_passes(plan: Plan, change: Change) -> None:
    """The passes that are beyond a step which is added to their repeat have skipped it."""
    for name, block in plan.process.overlapping.items():
        known = [spec.name for spec in block if spec.name in plan.was.results]
        if known and name not in known:
            spec = plan.process.steps[name]
            before = [each.name for each in block[: block.index(spec)] if each.name in known]
            begun = not before and known[0] in change.case.position.open
            for _ in range(len(passes.done(change.case, (before or known[:1])[-1])) + begun):
                change.skip(spec)


def _change_waits(plan: Plan, change: Change) -> None:
    """An open step that has lost or gained its gate, or has become a wait or an event."""
    for key, was in change.case.position.open.items():
        if was.proposal or was.run or (step := step_of(key)) not in plan.process.steps:
            continue
        spec = plan.process.step(key)
        if (kind := waits_for(spec)) != plan.was.ungated.get(step):
            change.log(events.Moved(step, step, f"{step} → {kind or 'message'}"))
            change.open(spec, again=bool(was.returned or was.failure))
            new = change.case.position.open[key]
            change.put(key, replace(was, due=new.due, event_key=new.event_key, stamp=new.stamp))


def _place(plan: Plan, change: Change) -> None:
    """Leave the case at one stage of the new process, with nothing skipped or to do again."""
    process, keys = plan.process, list(change.case.position.open)
    open_steps = [step_of(key) for key in keys]
    if len(keys) > 1 and all(key in process.overlapping for key in keys):
        return
    old = _stages(plan.was.stages, plan.was.blocks)
    stage_of = _stages(_names(process.stages), _names(blocks_of(process)))
    here = old[open_steps[0]]
    gone = [step for step in open_steps if step not in process.steps]
    # A for_each goes on for as long as one of its steps does.
    block = next((block for block in plan.was.blocks if open_steps[0] in block), [])
    staying = [step for step in (*open_steps, *block) if step in process.steps]
    target = staying[0] if staying else _move_to(plan, gone[0])
    stage = stage_of[target]
    done = {entry.step for entry in change.case.standing}
    for step in (step for step in process.steps if step in old):
        new = stage_of[step]
        if step in open_steps or step in block:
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
    if block and staying:
        _move_items(plan, change, process.block(process.steps[target]))
        return
    for key in (key for key in keys if step_of(key) in gone):
        change.close(key)
        change.log(events.Moved(key, target, f"{step_of(key)} → {target}"))
    if not staying:
        change.advance(stage - 1)
        return
    for spec in process.stages[stage]:
        if spec.name not in old and (spec.when is None or spec.when(change.view())):
            change.log(events.Added(spec.name))
            change.open(spec)


def _move_items(plan: Plan, change: Change, block: list[StepSpec]) -> None:
    """An item at a removed step goes to another of its block, or else has ended."""
    names, last = [spec.name for spec in block], plan.process.stage_of[block[-1].name]
    for key, open_step in change.case.position.open.items():
        if (step := step_of(key)) in names:
            continue
        target, round = _move_to(plan, step), open_step.round
        rest = block[names.index(target) :] if target in names else []
        done = {entry.step for entry in change.case.standing if entry.round == round}
        if any(s.name in done for s in rest) or (not rest and plan.process.stage_of[target] < last):
            raise Stranded(
                f"Items moved from {step} to {target} would redo it. Name a later step: "
                f"{plan.declare('removed', step, move_to='STEP')}."
            )
        change.close(key)
        change.log(events.Moved(step, target, f"{step} → {target}"))
        change.open_next(rest, round)
    change.advance(last)


def _move_to(plan: Plan, gone: str) -> str:
    if (target := plan.removed.get(gone)) is None or target not in plan.process.steps:
        raise Stranded(
            f"Cases wait at {gone}. Name a step of the process for them: "
            f"{plan.declare('removed', gone, move_to='STEP')}."
        )
    return target


def _stages(stages: list[list[str]], blocks: list[list[str]]) -> dict[str, int]:
    """By step. A for_each counts as one stage."""
    found = {step: index for index, stage in enumerate(stages) for step in stage}
    return found | {step: found[block[0]] for block in blocks for step in block}


def _names(groups: list[list[StepSpec]]) -> list[list[str]]:
    return [[spec.name for spec in group] for group in groups]


def _path(step: str, field: str) -> str:
    return ".".join([step, *(part for part in field.split(".") if part and not part.isdigit())])

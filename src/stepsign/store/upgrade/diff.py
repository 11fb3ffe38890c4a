"""The difference between an installed process and its code. Nothing here reads a case."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise

from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.definition.migrations import Removal, Rename, within
from stepsign.core.definition.register import STEP, Register
from stepsign.core.definition.steps import StepSpec
from stepsign.core.schema.fields import Field, layout_of
from stepsign.store.definitions import Layouts, Outline

Fields = tuple[Field, ...]


@dataclass
class Plan:
    process: ConfiguredProcess
    installed: Layouts  # the tables before
    tables: Layouts  # and after
    was: Outline  # under today's names
    renames: list[Rename] = field(default_factory=list)
    removed: dict[str, str | None] = field(default_factory=dict)  # by path: where cases move to
    changes: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    unused: bool = False  # there is no case, so the tables are made anew

    def declare(self, method: str, path: str, **named: str) -> str:
        arguments = [f'"{path}"', *(f'{name}="{value}"' for name, value in named.items())]
        return f"{self.process.name}.{method}({', '.join(arguments)})"


def outline_of(process: ConfiguredProcess) -> Outline:
    return Outline(
        [[spec.name for spec in stage] for stage in process.stages],
        {name: layout_of(spec.form) for name, spec in process.steps.items()},
        process.layouts,
        [(past.path, past.to) for past in process.definition._history if isinstance(past, Rename)],
        {name: spec.role for name, spec in process.steps.items() if spec.role},
        [name for name, spec in process.steps.items() if spec.final or spec.irreversible],
        process.definition._key if isinstance(process.definition, Register) else "",
        {name: kind for name, spec in process.steps.items() if (kind := waits_for(spec))},
        {name: spec.child.name for name, spec in process.steps.items() if spec.child},
        [[spec.name for spec in block] for block in blocks_of(process)],
    )


def waits_for(spec: StepSpec) -> str | None:
    """None where it is a message."""
    return "event" if spec.event else "time" if spec.until else None if spec.gate else "nothing"


def blocks_of(process: ConfiguredProcess) -> list[list[StepSpec]]:
    items = [spec for spec in process.steps.values() if spec.each]
    return [block for spec in items if (block := process.block(spec))[0] is spec]


def compare(process: ConfiguredProcess, installed: Layouts, was: Outline) -> Plan:
    plan, wanted = Plan(process, installed, installed, was), outline_of(process)
    applied = Counter(was.renames)
    history = process.definition._history
    for index, past in enumerate(history):
        later = [each for each in history[index + 1 :] if isinstance(each, Rename)]
        if isinstance(past, Removal):
            plan.removed[_finally(past.path, later)] = past.move_to and _finally(
                past.move_to, later
            )
        elif applied[past.path, past.to]:
            applied[past.path, past.to] -= 1
        else:
            _rename(plan, past, later, wanted)
    _compare_results(plan, wanted)
    key = [_finally(f"{STEP}.{name}", plan.renames).partition(".")[2] for name in was.key.split()]
    if key != wanted.key.split():
        plan.errors.append("A register keeps its key. For another key, declare a new register.")
    old_forms, new_forms = kinds(plan.was.forms), kinds(wanted.forms)
    for step in wanted.forms:
        own_form = step in plan.was.forms and wanted.forms[step] != wanted.results[step]
        if own_form and _part(old_forms, step) != _part(new_forms, step):
            plan.changes.append(f"change the form of {step}")
        if step in plan.was.forms and plan.was.ungated.get(step) != wanted.ungated.get(step):
            plan.changes.append(f"have {step} wait for: {wanted.ungated.get(step, 'a message')}")
    if _order(plan.was, wanted) != _order(wanted, plan.was):
        plan.changes.append("change the order of the steps")
    plan.tables = plan.tables | {
        step: _merged(plan.tables.get(step, ()), fields) for step, fields in wanted.results.items()
    }
    return plan


def still_declared(process: ConfiguredProcess, past: list[Outline]) -> list[str]:
    """An error for each removal of something that the code has, unless its name is used anew."""
    wanted, history, errors = outline_of(process), process.definition._history, []
    # A form and a result may share a name that only one of them gives up.
    declared = kinds(wanted.forms).keys() & kinds(wanted.results).keys()
    for index, removal in enumerate(history):
        later = [each for each in history[index + 1 :] if isinstance(each, Rename)]
        if not isinstance(removal, Removal) or _finally(removal.path, later) not in declared:
            continue
        path = _finally(removal.path, later)
        had = [bool({removal.path, path} & kinds(each.results).keys()) for each in past]
        came_back = (True, False) in pairwise(had)
        if not came_back and not any(within(removal.path, each.new_path) for each in later):
            errors.append(
                f"{path} is declared removed, but the process still has it. Take it out of the "
                f'code, or delete {process.name}.removed("{removal.path}").'
            )
    return errors


def kinds(layouts: Layouts) -> dict[str, str]:
    """The kind of every step and field, by path."""

    def walk(path: str, fields: Fields) -> Iterator[tuple[str, str]]:
        for each in fields:
            inner, kind = each, each.kind
            while inner.kind == "list":
                inner = inner.fields[0]
                kind += f" of {inner.kind}"
            yield f"{path}.{each.name}", kind
            yield from walk(f"{path}.{each.name}", inner.fields)

    return {
        path: kind
        for step, fields in layouts.items()
        for path, kind in [(step, "step"), *walk(step, fields)]
    }


def renamed(layouts: Layouts, rename: Rename, applies: bool) -> Layouts:
    def walk(fields: Fields, path: list[str]) -> Fields:
        return tuple(follow(each, path[1:]) if each.name == path[0] else each for each in fields)

    def follow(each: Field, rest: list[str]) -> Field:
        if not rest:
            return replace(each, name=rename.to)
        if each.kind == "list":
            return replace(each, fields=(follow(each.fields[0], rest),))
        return replace(each, fields=walk(each.fields, rest))

    if not applies or rename.step not in layouts:
        return layouts
    if not rename.fields:
        return rename.keys(layouts)
    return layouts | {rename.step: walk(layouts[rename.step], rename.fields)}


def _rename(plan: Plan, rename: Rename, later: list[Rename], wanted: Outline) -> None:
    old, new = _finally(rename.path, later), _finally(rename.new_path, later)

    def applies(stored: Layouts, code: Layouts) -> bool:
        # A form and a result may share a name that only one of them gives up.
        kept = old in kinds(code) and new not in kinds(code)
        return rename.path in kinds(stored) and not kept

    was = plan.was
    in_answer, in_result = applies(was.forms, wanted.forms), applies(plan.tables, wanted.results)
    if not in_answer and not in_result:
        return
    if rename.new_path in kinds(plan.tables if in_result else was.forms):
        plan.errors.append(
            f"{rename.path} cannot become {rename.new_path}, which has data of its own. "
            "Choose another name."
        )
        return
    rename = replace(rename, in_answer=in_answer, in_result=in_result)
    plan.renames.append(rename)
    plan.changes.append(f"rename {rename.path} to {rename.to}")
    plan.tables = renamed(plan.tables, rename, in_result)
    plan.was = replace(
        was,
        stages=[[rename.name(step) for step in stage] for stage in was.stages],
        forms=renamed(was.forms, rename, in_answer),
        results=renamed(was.results, rename, in_result),
        roles=rename.keys(was.roles),
        final=[rename.name(step) for step in was.final],
        ungated=rename.keys(was.ungated),
        calls=rename.keys(was.calls),
        blocks=[[rename.name(step) for step in block] for block in was.blocks],
    )


def _compare_results(plan: Plan, wanted: Outline) -> None:
    stored, old, new = kinds(plan.tables), kinds(plan.was.results), kinds(wanted.results)
    added = _outermost(new, old)
    plan.changes += [f"add {path} ({new[path]})" for path in added]
    for path in _outermost(old, new):
        if path in plan.removed:
            plan.changes.append(f"remove {path}; its data stays")
            continue
        guess = _new_name(path, added, old, new)
        move = {} if "." in path else {"move_to": "STEP"}
        plan.errors.append(
            f"{path} is gone. Declare {plan.declare('renamed', path, to=guess)} or "
            f"{plan.declare('removed', path, **move)}."
        )
    plan.errors += [
        f"{path} is stored as {stored[path]} and is now {kind}. Give the field a new name, and "
        f"declare {plan.declare('removed', path)}."
        for path, kind in new.items()
        if stored.get(path, kind) != kind
    ]


def _new_name(path: str, added: list[str], old: dict[str, str], new: dict[str, str]) -> str:
    """People paste the suggestion, so where several would fit it names none."""

    def inside(paths: dict[str, str], outer: str) -> set[str]:
        return {each.removeprefix(outer) for each in _part(paths, outer)}

    parent = path.rpartition(".")[0]
    alike = [p for p in added if p.rpartition(".")[0] == parent and new[p] == old[path]]
    if len(alike) > 1:
        alike = [p for p in alike if inside(new, p) == inside(old, path)]
    return alike[0].rpartition(".")[2] if len(alike) == 1 else "NEW_NAME"


def _outermost(paths: dict[str, str], others: dict[str, str]) -> list[str]:
    """The paths that `others` lacks, less those inside one of them."""
    lacking = dict.fromkeys(path for path in paths if path not in others)
    return [path for path in lacking if path.rpartition(".")[0] not in lacking]


def _part(paths: dict[str, str], step: str) -> dict[str, str]:
    return {path: kind for path, kind in paths.items() if within(path, step)}


def _order(outline: Outline, other: Outline) -> list[set[str]]:
    return [shared for stage in outline.stages if (shared := set(stage) & other.results.keys())]


def _finally(path: str, renames: list[Rename]) -> str:
    for rename in renames:
        path = rename.name(path)
    return path


def _merged(stored: Fields, wanted: Fields) -> Fields:
    """The wanted fields, and after them the stored ones that are no longer wanted."""
    rest = {each.name: each for each in stored}
    merged = []
    for each in wanted:
        old = rest.pop(each.name, None)
        same = old and old.kind == each.kind
        merged.append(
            replace(each, fields=_merged(old.fields, each.fields)) if old and same else each
        )
    return (*merged, *rest.values())

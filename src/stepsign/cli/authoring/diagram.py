"""A process in a few words for each step, and as a Mermaid flowchart."""

import ast
import inspect
import linecache
import re
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.definition.register import Register
from stepsign.core.definition.steps import Deadline, Signer, StepSpec

_KINDS = {"human": "form", "agent": "agent's form", "search": "search", "auto": "automatic"}


def openings(process: ConfiguredProcess) -> list[str]:
    """What opens a case, beside a message."""
    return [f"on the schedule {each.cron}" for each in process.definition._schedules]


def notes(process: ConfiguredProcess, spec: StepSpec) -> list[str]:
    """What a step is, and when it runs."""
    found, at = _facts(process, spec), process.stage_of[spec.name]
    if spec.when:
        found.append(f"only if {_condition(spec.when)}")
    if spec.each:
        found.append(_for_each(spec))
    if beside := [other.name for other in process.stages[at] if other is not spec]:
        found.append(f"beside {', '.join(beside)}")
    blocks = (block for block in process.repeats if block.first <= at <= block.last)
    return found + [f"repeats until {_condition(block.until)}" for block in blocks]


def mermaid(process: ConfiguredProcess) -> list[str]:
    lines = ["flowchart TD"]
    entries: list[str] = []  # the node at which each stage begins
    ends: list[str] = []  # arrows that wait for their target

    def reach(node: str, shape: str) -> None:
        lines.extend([f"  {node}{shape}", *(f"  {arrow} {node}" for arrow in ends)])
        ends[:] = [f"{node} -->"]

    def step(spec: StepSpec) -> str:
        number = process.numbers[spec.name]
        if spec.when:
            reach(f"if{number}", f"{{{_label(f'if {_condition(spec.when)}')}}}")
            ends[:] = [f"if{number} -->|yes|"]
        reach(
            f"s{number}", f"[{_label(process.texts.step(spec.name).title, *_facts(process, spec))}]"
        )
        if spec.when:
            ends.append(f"if{number} -->|no|")
        return f"if{number}" if spec.when else f"s{number}"

    for number, opening in enumerate(openings(process)):
        lines.append(f"  clock{number}([{_label(opening)}])")
        ends.append(f"clock{number} -->")
    for index, stage in enumerate(process.stages):
        items = process.block(stage[0]) if stage[0].each else []
        if stage == items[:1]:
            reach(f"each{index}", f"[[{_label(_for_each(stage[0]))}]]")
        if len(stage) == 1:
            entries.append(step(stage[0]))
        else:
            entries.append(fork := f"fork{index}")
            reach(fork, '(["side by side"])')
            branches = []
            for spec in stage:
                ends[:] = [f"{fork} -->"]
                step(spec)
                branches += ends
            ends[:] = branches
            reach(f"join{index}", '(["all done"])')
        if stage == items[-1:]:
            reach(f"join{index}", '(["all items done"])')
        for block in (block for block in process.repeats if block.last == index):
            reach(f"until{index}", f"{{{_label(f'until {_condition(block.until)}')}}}")
            lines.append(f"  until{index} -->|again| {entries[block.first]}")
            ends[:] = [f"until{index} -->|done|"]
    reach("done", '(["completed"])')
    return lines


def _facts(process: ConfiguredProcess, spec: StepSpec) -> list[str]:
    found = [_kind(process, spec), *map(_signer, process.signers[spec.name])]
    if spec.visible_to is not None:
        found.append(f"visible to {', '.join(spec.visible_to) or 'those who take part'}")
    deadlines = dict.fromkeys(map(_deadline, spec.deadlines))
    return [*found, *deadlines, *(["final"] if spec.final else [])]


def _kind(process: ConfiguredProcess, spec: StepSpec) -> str:
    if spec.until:
        return f"waits until {_source(inspect.unwrap(spec.until), 'its time')}"
    if spec.event:
        return f"event, from {spec.role}"
    kind = "effect" if spec.effect else _KINDS[spec.trigger]
    if spec.child:
        kind = f"calls {spec.child.name}"
    elif isinstance(register := process.definition, Register):
        kind = f"register, with the key {' and '.join(register._key_fields)}"
    if not (spec.gate or spec.name in process.people_only):
        return f"{kind}, with no gate"
    return f"{kind}, by {spec.role or 'the opener'}{_person(spec.person)}"


def _signer(signer: Signer[Any]) -> str:
    when = _condition(signer.when) if signer.when else None
    conditions = " and ".join(filter(None, [signer.if_field, when]))
    condition = conditions and f" if {conditions}"
    return f"{signer.role}{_person(signer.person)} signs{condition}"


def _person(person: Callable[..., object] | None) -> str:
    return f" ({_source(person, 'a named person')})" if person else ""


def _for_each(spec: StepSpec) -> str:
    assert spec.each
    return f"for each of {_source(spec.each._list, 'its items')}"


def _deadline(deadline: Deadline) -> str:
    what = f"escalates to {deadline.escalate_to}" if deadline.escalate_to else "reminds"
    what, span = "expires" if deadline.expire else what, deadline.after
    when = f"after {span}" if isinstance(span, timedelta) else "when due"
    return f"{what} {when.removesuffix(', 0:00:00')}"


def _condition(function: Callable[..., bool]) -> str:
    return _source(function, "its condition holds")


def _source(function: Callable[..., object], otherwise: str) -> str:
    """A function's name, or a lambda's body if it is the only one on its line."""
    if not inspect.isfunction(function) or function.__name__ in ("when", "until"):
        return otherwise
    if function.__name__ != "<lambda>":
        return function.__name__.replace("_", " ").strip()
    code = function.__code__
    nodes = ast.walk(ast.parse("".join(linecache.getlines(code.co_filename))))
    found = [n for n in nodes if isinstance(n, ast.Lambda) and n.lineno == code.co_firstlineno]
    return ast.unparse(found[0].body) if len(found) == 1 else otherwise


def _label(*rows: str) -> str:
    """As character codes, punctuation is read neither as Mermaid nor as HTML or Markdown."""
    coded = (re.sub(r"[^\w ,.]|_", lambda mark: f"#{ord(mark[0])};", row) for row in rows)
    return f'"{"<br>".join(coded)}"'

"""Declaring a process. Every mistake that can be seen here fails at import."""

from __future__ import annotations

import inspect
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Never, TypeVar, Unpack, get_type_hints, overload

from pydantic import BaseModel

from stepsign.core.definition import free_text, validation
from stepsign.core.definition.documents import Report
from stepsign.core.definition.migrations import Removal, Rename
from stepsign.core.definition.steps import (
    Check,
    Condition,
    Effect,
    EffectOptions,
    Gate,
    Options,
    SignedOptions,
    Signers,
    Step,
    StepSpec,
)
from stepsign.core.errors import DefinitionError, Refused
from stepsign.core.schema.fields import layout_of
from stepsign.core.schema.tables import plan_tables

if TYPE_CHECKING:
    from stepsign.core.case.view import Case

M = TypeVar("M", bound=BaseModel)
F = TypeVar("F", bound=Callable[..., None])
Absent = TypeVar("Absent")  # None where a step may be skipped, else Never


@dataclass(frozen=True)
class Repeat:
    first: int  # indexes of stages
    last: int
    until: Condition


class Steps(Generic[Absent]):
    """The ways to declare a step. Each returns a handle that is typed by the step's result."""

    def __init__(self, process: Process, when: Condition | None) -> None:
        self._process = process
        self._when = when

    def step(self, name: str, result: type[M]) -> Step[M | Absent]:
        """A handle alone. Bind it later: give it to `ask` or its like in place of a name."""
        validation.check_name("step", name)
        self._process._check_unused(name)
        self._process._unbound[name] = result, self._when
        return Step(self._process.name, name)

    def ask(
        self,
        name: str | Step[M | None],
        form: type[M],
        *,
        check: Check[M] | None = None,
        signers: Signers[M] = (),
        **options: Unpack[Options],
    ) -> Step[M | Absent]:
        """A form whose answer is the result, unless `check(case, answer)` yields problems."""
        if check is not None:
            validation.check_function(f"check= of {name}", check, "case", "answer")

        def work(case: Case, answer: M) -> M:
            found: object = check(case, answer) if check else None
            if not isinstance(found, Iterable | None):  # False must not pass for no problems
                raise DefinitionError(
                    f"check= of {name} gave {found!r}. Yield a Problem for each fault."
                )
            if problems := list(found or ()):
                raise Refused(*problems)
            return answer

        return self._declare(name, form, form, work, signers, options)

    @overload
    def compute(
        self, name: str, **options: Unpack[SignedOptions]
    ) -> Callable[[Callable[[Case, Any], M]], Step[M | Absent]]: ...
    @overload
    def compute(
        self, name: Step[M | None], **options: Unpack[SignedOptions]
    ) -> Callable[[Callable[[Case, Any], M]], object]: ...
    def compute(
        self, name: str | Step[Any], *, signers: Signers[Any] = (), **options: Unpack[Options]
    ) -> Callable[[Any], Any]:
        """Decorates `(case, answer: Form) -> Result`: a form, and a result worked out from it."""
        validation.check_called("compute", name)

        def declare(work: Callable[[Case, Any], M]) -> Step[M | Absent]:
            (form,), result = _signature(work, "(case: Case, answer: Form) -> Result", {2})
            return self._declare(name, form, result, work, signers, options)

        return declare

    @overload
    def auto(
        self, name: str, **options: Unpack[SignedOptions]
    ) -> Callable[[Callable[..., M]], Step[M | Absent]]: ...
    @overload
    def auto(
        self, name: Step[M | None], **options: Unpack[SignedOptions]
    ) -> Callable[[Callable[..., M]], object]: ...
    def auto(
        self, name: str | Step[Any], *, signers: Signers[Any] = (), **options: Unpack[Options]
    ) -> Callable[[Any], Any]:
        """Decorates `(case) -> Result`, run when released. A second parameter is a `Gate`."""
        validation.check_called("auto", name)

        def declare(work: Callable[..., M]) -> Step[M | Absent]:
            gate, result, gated = _gated(name, work)
            return self._declare(name, gate, result, gated, signers, options)

        return declare

    @overload
    def effect(
        self, name: str, **options: Unpack[EffectOptions]
    ) -> Callable[[Callable[..., Awaitable[M]]], Step[M | Absent]]: ...
    @overload
    def effect(
        self, name: Step[M | None], **options: Unpack[EffectOptions]
    ) -> Callable[[Callable[..., Awaitable[M]]], object]: ...
    def effect(
        self,
        name: str | Step[Any],
        *,
        plan: Callable[..., BaseModel] | None = None,
        undo: Callable[[Any, str, Any], Awaitable[None]] | None = None,
        repeatable: bool = True,
        timeout: float = 60,
        attempts: int = 4,
        signers: Signers[Any] = (),
        **options: Unpack[Options],
    ) -> Callable[[Any], Any]:
        """Decorates `async (case, key) -> Result`: work outside the database, behind a gate.

        `plan` is written like an automatic step. People sign what it gives, and the effect gets
        that as a third parameter. `undo` is `async (case, key, result or None)`.
        """
        validation.check_called("effect", name)
        if undo and (not inspect.iscoroutinefunction(undo) or options.get("final")):
            raise DefinitionError(
                f"undo= of {name} takes an `async def (case, key, result)`, on a step that is not "
                "final."
            )
        if timeout <= 0 or attempts < 1:
            raise DefinitionError(f"Give {name} a timeout above 0 seconds and 1 or more attempts.")

        def declare(run: Callable[..., Awaitable[M]]) -> Step[M | Absent]:
            shape = "(case: LiveCase, key: str) -> Result"
            given, result = _signature(run, shape, {2, 3}, awaited=True)
            gate, planned, work = _gated(name, plan or _no_plan)
            if given[1:] not in ([], [planned]):
                raise DefinitionError(f"The third parameter of {name} is what its plan= returns.")
            call = run if given[1:] else lambda case, key, _: run(case, key)
            effect = Effect(call, planned, undo, repeatable, timeout, attempts if repeatable else 1)
            return self._declare(name, gate, result, work, signers, options, effect)

        return declare

    def _declare(
        self,
        name: str | Step[Any],
        form: Any,
        result: Any,
        work: Callable[[Case, Any], BaseModel],
        signers: Signers[Any],
        options: Options,
        effect: Effect | None = None,
    ) -> Step[Any]:
        if unknown := options.keys() - Options.__annotations__.keys():
            raise DefinitionError(
                f"The step {name} has no option {min(unknown)}. "
                f"The options are signers, {', '.join(Options.__annotations__)}."
            )
        when = self._when
        if isinstance(name, Step):
            when, name = self._bind(name, result), name.name
        self._process._add(StepSpec(name, form, result, work, when, signers, effect, **options))
        return Step(self._process.name, name)

    def _bind(self, step: Step[Any], result: Any) -> Condition | None:
        """Returns the condition that the handle was declared with."""
        process = self._process
        if step.process != process.name or step.name not in process._unbound:
            raise DefinitionError(
                f"The step {step} is bound already, or is not from {process.name}.step(). "
                "Bind each handle once, in its own process."
            )
        declared, when = process._unbound[step.name]
        if result is not declared:
            raise DefinitionError(
                f"The step {step} is declared to give {declared!r}, but gives {result!r}. "
                "Use one model in both places."
            )
        if self._when:
            raise DefinitionError(
                f"Put the condition of {step} on its handle: when(...).step(...)."
            )
        del process._unbound[step.name]
        return when


class Process(Steps[Never]):
    """Named steps, run in the order in which they are declared, or their handles bound."""

    def __init__(
        self,
        name: str,
        *,
        title: str = "",
        description: str = "",
        skill: str = "",
        settings: type[BaseModel] | None = None,
        texts: Path | None = None,
    ) -> None:
        """`settings` is a model of the process's own settings; `texts` holds LANGUAGE.toml."""
        super().__init__(self, None)
        validation.check_name("process", name)
        self.name = name
        self._title = title or name.replace("_", " ").capitalize()
        self._description = description
        self._skill = skill or name  # its id on the Agent Card
        self._settings = settings
        self._texts = texts
        self._specs: dict[str, StepSpec] = {}
        self._unbound: dict[str, tuple[type[BaseModel], Condition | None]] = {}  # by `step`
        self._stages: list[list[StepSpec]] = []
        self._together_if: dict[int, Callable[[Any], bool]] = {}  # by stage
        self._repeats: list[Repeat] = []
        self._blocks: list[str] = []
        self._tables: set[str] = set()
        self._history: list[Rename | Removal] = []
        self._reports: list[Report] = []
        self._commands: list[Callable[..., None]] = []

    def report(self, make: Report) -> Report:
        """Decorates `(db: Database, text, timezone) -> list[Chart]`: figures across all cases."""
        validation.check_function("A report", make, "db", "text", "timezone")
        self._reports.append(make)
        return make

    def command(self, function: F) -> F:
        """Decorates a plain typed function, which becomes `stepsign PROCESS its-name`."""
        validation.check_function("A command", function)
        self._commands.append(function)
        return function

    def renamed(self, old: str, *, to: str) -> None:
        """Declare that a `"step"` or `"step.field"` has a new name. Its data follows it."""
        self._history.append(Rename(old, to))

    def removed(self, old: str, *, move_to: str | None = None) -> None:
        """Declare that a `"step"` or `"step.field"` is gone. Its data stays; open cases move."""
        self._history.append(Removal(old, move_to))

    def when(self, condition: Condition) -> Steps[None]:
        """Declare a step that is skipped, and then reads as None, unless `condition(case)`."""
        validation.check_function("The condition of when()", condition, "case")
        return Steps(self, condition)

    @contextmanager
    def side_by_side(self, *, when: Callable[[Any], bool] | None = None) -> Iterator[None]:
        """The steps declared inside open together, or in order unless `when(settings)`."""
        if when is not None:
            validation.check_function("when= of side_by_side()", when, "settings")
            if self._settings is None:
                raise DefinitionError("when= reads the settings. Give the process `settings=`.")
            self._together_if[len(self._stages)] = when
        with self._block("side_by_side", forbidden_in={"side_by_side"}):
            self._stages.append([])
            yield

    @contextmanager
    def repeat(self, *, until: Condition) -> Iterator[None]:
        """The steps declared inside run again, a round at a time, until `until(case)`."""
        validation.check_function("until= of repeat()", until, "case")
        first = len(self._stages)
        with self._block("repeat", forbidden_in={"side_by_side", "repeat"}):
            yield
        if all(spec.when for stage in self._stages[first:] for spec in stage):
            raise DefinitionError(
                "A repeat block of conditional steps alone could go round without stopping. "
                "Give it one step that always runs."
            )
        self._repeats.append(Repeat(first, len(self._stages) - 1, until))

    @contextmanager
    def _block(self, kind: str, forbidden_in: set[str]) -> Iterator[None]:
        if outer := forbidden_in.intersection(self._blocks):
            raise DefinitionError(f"Move the {kind} block out of the {min(outer)} block.")
        if not self._specs:
            raise DefinitionError(f"Declare the step that opens a case before the {kind} block.")
        before = len(self._specs)
        self._blocks.append(kind)
        try:
            yield
        finally:
            self._blocks.pop()
        if len(self._specs) == before:
            raise DefinitionError(f"The {kind} block is empty. Declare its steps inside it.")

    def _check_unused(self, name: str) -> None:
        if name in self._specs or name in self._unbound:
            raise DefinitionError(f"{self.name} has two steps named {name}. Rename one.")

    def _check_bound(self) -> None:
        if self._unbound:
            raise DefinitionError(
                f"The step {min(self._unbound)} of {self.name} is never bound. Give its handle to "
                "ask, compute, auto or effect."
            )

    def _add(self, spec: StepSpec) -> None:
        validation.check_name("step", spec.name)
        self._check_unused(spec.name)
        if not self._specs and (spec.role or spec.when or spec.preview):
            raise DefinitionError(
                f"The first step, {spec.name}, is answered by whoever opens a case. Remove its "
                "role, condition or preview."
            )
        validation.check_options(spec)
        for shown in spec.show:
            if not isinstance(shown, Step) or shown.process != self.name:
                raise DefinitionError(f"show= of {spec.name} takes steps of {self.name} alone.")
            if shown.name in self._unbound:
                raise DefinitionError(f"show= of {spec.name} takes earlier steps, not {shown}.")
        validation.check_models(spec)
        if spec.free_text is not None:
            free_text.check(spec.free_text, spec.name, spec.form)
        plans = plan_tables(f"{self.name}_{spec.name}", layout_of(spec.result))
        tables = {plan.name for plan in plans}
        if taken := tables & self._tables:
            raise DefinitionError(
                f"Two steps would share the table {min(taken)}. Rename {spec.name} or the list."
            )
        validation.check_needs(spec)
        if spec.role is not None:
            validation.check_role(spec.role)
        if not callable(spec.signers):
            validation.check_signers(spec.name, spec.signers)
        elif self._settings is None:
            raise DefinitionError(
                f"The signers of {spec.name} are a function of the settings. Give the process "
                "`settings=`, or list the signers."
            )
        self._specs[spec.name] = spec
        self._tables |= tables
        if "side_by_side" in self._blocks:
            self._stages[-1].append(spec)
        else:
            self._stages.append([spec])


def _no_plan(case: object, gate: Gate) -> Gate:
    return gate


def _gated(name: object, work: Callable[..., Any]) -> tuple[Any, Any, Callable[[Case, Any], Any]]:
    """The gate and the result of a function of the case, and it as a function of both."""
    forms, result = _signature(work, "(case: Case) -> Result", {1, 2})
    if not forms:
        return Gate, result, lambda case, _: work(case)
    if not (isinstance(forms[0], type) and issubclass(forms[0], Gate)):
        raise DefinitionError(f"The form of the automatic step {name} must subclass Gate.")
    return forms[0], result, work


def _signature(
    work: Callable[..., Any], shape: str, sizes: set[int], *, awaited: bool = False
) -> tuple[list[Any], Any]:
    """The types of the parameters after the case, and of the result."""
    hints = get_type_hints(work)
    names = list(inspect.signature(work).parameters)
    typed = all(name in hints for name in [*names[1:], "return"])
    if len(names) not in sizes or not typed or inspect.iscoroutinefunction(work) != awaited:
        written = f"{'async ' * awaited}def {work.__name__}{shape}"
        raise DefinitionError(f"Write it as `{written}`, with those annotations.")
    return [hints[name] for name in names[1:]], hints["return"]

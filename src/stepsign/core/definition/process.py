"""Declaring a process. Every mistake that can be seen here fails at import."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any, Never, TypeVar

from pydantic import BaseModel

from stepsign.core.definition import deriving, free_text, validation
from stepsign.core.definition.book import Book, E, Posting
from stepsign.core.definition.dependencies import Database
from stepsign.core.definition.documents import Charts, Report
from stepsign.core.definition.migrations import Removal, Rename
from stepsign.core.definition.step_kinds import Steps
from stepsign.core.definition.steps import (
    Condition,
    Item,
    Schedule,
    Step,
    StepSpec,
)
from stepsign.core.definition.summaries import Summary
from stepsign.core.errors import DefinitionError
from stepsign.core.schema.fields import layout_of
from stepsign.core.schema.indexes import IndexPlan, plan_index
from stepsign.core.schema.tables import plan_tables

if TYPE_CHECKING:
    from stepsign.core.case.view import Case

R = TypeVar("R", bound=Charts | Report[Any])
F = TypeVar("F", bound=Callable[..., None])
S = TypeVar("S", bound=Callable[..., Summary])
T = TypeVar("T")


@dataclass(frozen=True)
class Repeat:
    first: int  # indexes of stages
    last: int
    until: Condition
    overlap: bool = False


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
        beside: Process | None = None,
    ) -> None:
        """`settings` is a model of the process's own settings; `texts` holds LANGUAGE.toml.

        It shares the settings, claims, counters and translations of a process that it is `beside`.
        """
        if beside is not None and (settings or not isinstance(beside, Process)):
            raise DefinitionError(f"Give {name} a process in beside=, and then no settings=.")
        super().__init__(self, None)
        validation.check_name("process", name)
        self.name = name
        self._title = title or name.replace("_", " ").capitalize()
        self._description = description
        self._skill = skill or name  # its id on the Agent Card
        self._beside = beside
        self._settings: type[BaseModel] | None = beside._settings if beside else settings
        self._texts = texts
        self._specs: dict[str, StepSpec] = {}
        self._unbound: dict[str, tuple[type[BaseModel], Condition | None]] = {}  # by `step`
        self._stages: list[list[StepSpec]] = []
        self._together_if: dict[int, Callable[[Any], bool]] = {}  # by stage
        self._repeats: list[Repeat] = []
        self._blocks: list[str] = []
        self._base: Process | None = None  # that it is derived from
        self._items: list[Item[Any]] = []
        self._schedules: list[Schedule] = []
        self._tables: set[str] = set()
        self._indexes: list[tuple[str, tuple[str, ...]]] = []  # each a step, and its fields
        self._history: list[Rename | Removal] = []
        self._postings: list[Posting] = []
        self._reports: list[Charts | Report[Any]] = []
        self._summary: Callable[[Database, Case], Summary] | None = None
        self._commands: list[Callable[..., None]] = []

    def report(self, make: R) -> R:
        """Figures across all cases: a `Report`, or `(db, text, timezone) -> list[Chart]`."""
        validation.check_report(make, self._reports)
        self._reports.append(make)
        return make

    def summary(self, make: S) -> S:
        """Decorates `(case) -> Summary`, or `(db, case)`: what a case's page begins with."""
        validation.check_function("A summary", make)
        if [*inspect.signature(make).parameters][:1] == ["db"]:
            validation.check_function("A summary", make, "db", "case")
            self._summary = make
        else:
            validation.check_function("A summary", make, "case")
            self._summary = lambda db, case: make(case)
        return make

    def posts(
        self, step: Step[T | None], *, to: Book[E]
    ) -> Callable[[Callable[[Case, T], Iterable[E]]], Callable[[Case, T], Iterable[E]]]:
        """Decorates `(case, result) -> entries`, which join the book when the step finishes."""
        if (
            not isinstance(step, Step)
            or step.process not in self._family
            or not isinstance(to, Book)
        ):
            raise DefinitionError(f"Write posts(STEP, to=BOOK), with a step of {self.name}.")

        def declare(entries: Callable[[Case, T], Iterable[E]]) -> Callable[[Case, T], Iterable[E]]:
            validation.check_function(f"What {step} posts", entries, "case", "result")
            self._postings.append(Posting(step.name, to, entries))
            return entries

        return declare

    def command(self, function: F) -> F:
        """Decorates a plain typed function, which becomes `stepsign PROCESS its-name`."""
        validation.check_function("A command", function)
        self._commands.append(function)
        return function

    def derive(
        self,
        name: str,
        *,
        drop: Collection[str | Step[Any]] = (),
        forms: Mapping[Any, type[BaseModel]] | None = None,
        title: str = "",
    ) -> Process:
        """A process of these steps, less those in `drop`, and with larger `forms` by step.

        A step is given by its name or its handle. Add steps with `after=`. The new process shares
        this one's handles, claims and counters.
        """
        self._check_bound()
        if isinstance(drop, str | Step) or not isinstance(forms or {}, Mapping):
            raise DefinitionError('Write drop= as a list, and forms= as {"step": Form}.')
        dropped = set(map(str, drop))
        forms = {str(step): form for step, form in (forms or {}).items()}
        if unknown := {*dropped, *forms} - self._specs.keys():
            raise self._no_step(min(unknown))
        if both := dropped & forms.keys():
            raise DefinitionError(f"{min(both)} is in drop= and in forms=. Take it out of one.")
        postings = [posting for posting in self._postings if posting.step not in dropped]
        others: dict[str, object] = {
            "A posting": postings,
            "A repeat block": self._repeats,
            "A report": self._reports,
            "A command": self._commands,
        }
        deriving.check_droppable(self._family, [*self._specs.values()], dropped, others)
        made = Process(
            name,
            title=title,
            description=self._description,
            settings=self._settings,
            texts=self._texts,
        )
        made._base, made._items, made._reports = self, [*self._items], [*self._reports]
        made._postings, made._beside = postings, self._beside
        made._indexes = [index for index in self._indexes if index[0] not in dropped]
        made._history, made._commands = [*self._history], [*self._commands]
        made._schedules, made._summary = [*self._schedules], self._summary
        places = []  # of each stage here: how many stand before it there
        for index, stage in enumerate(self._stages):
            places.append(len(made._stages))
            kept = [spec for spec in stage if spec.name not in dropped]
            if kept and index in self._together_if:
                made._together_if[len(made._stages)] = self._together_if[index]
            made._stages += [[]] if kept else []
            for spec in kept:
                spec = replace(spec, show=[step for step in spec.show if step.name not in dropped])
                spec = deriving.with_form(spec, forms[spec.name]) if spec.name in forms else spec
                made._stages[-1].append(made._checked(spec))
        places.append(len(made._stages))
        repeats = (
            replace(r, first=places[r.first], last=places[r.last + 1] - 1) for r in self._repeats
        )
        made._repeats = [repeat for repeat in repeats if repeat.first <= repeat.last]
        for repeat in made._repeats:
            validation.check_repeat(made._stages[repeat.first : repeat.last + 1], repeat.overlap)
        return made

    def schedule(
        self, cron: str, *, answer: Callable[[date], BaseModel | dict[str, Any]] | None = None
    ) -> None:
        """Open a case at these times, in the server's time zone. `answer(today)` answers step 1."""
        validation.check_cron(cron)
        first = self._first("schedule()")
        if answer is not None:
            validation.check_function("answer= of schedule()", answer, "today")
        elif not validation.is_bare_gate(first):
            raise DefinitionError(
                f"No one is there to answer {first.name} when the schedule opens a case. Give "
                f"schedule() answer=lambda today: {first.form.__name__}(...)."
            )
        if any(cron == each.cron for each in self._schedules):
            raise DefinitionError(f"{self.name} has the schedule {cron!r} twice. Remove one.")
        self._schedules.append(Schedule(cron, answer))

    def index(self, step: str | Step[Any], *fields: str) -> None:
        """Let queries find a step's rows by these fields. `"lines.item"` is a field of a list."""
        if str(step) not in self._specs:
            raise DefinitionError(f"{self.name} has no step {step}. Declare it before its index.")
        self._plan_index(str(step), fields)
        self._indexes.append((str(step), fields))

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
        with self._block("side_by_side", forbidden_in={"side_by_side", "for_each"}):
            self._stages.append([])
            yield

    @contextmanager
    def repeat(self, *, until: Condition, overlap: bool = False) -> Iterator[None]:
        """The steps declared inside run again, a round at a time, until `until(case)`.

        With `overlap`, an answer that names the first step need not wait for the others.
        """
        validation.check_function("until= of repeat()", until, "case")
        first = len(self._stages)
        with self._block("repeat", forbidden_in={"side_by_side", "repeat", "for_each"}):
            yield
        validation.check_repeat(self._stages[first:], overlap)
        self._repeats.append(Repeat(first, len(self._stages) - 1, until, overlap))

    @contextmanager
    def for_each(self, items: Callable[[Case], Sequence[T]]) -> Iterator[Item[T]]:
        """The steps declared inside run for each of `items(case)`, all items at once."""
        validation.check_function("The list of for_each()", items, "case")
        with self._block("for_each", forbidden_in={"side_by_side", "repeat", "for_each"}):
            self._items.append(item := Item(len(self._items), items))
            yield item

    @contextmanager
    def _block(self, kind: str, forbidden_in: set[str]) -> Iterator[None]:
        if outer := forbidden_in.intersection(self._blocks):
            other = ", or into a process that you call()" if "for_each" in (kind, *outer) else ""
            raise DefinitionError(f"Move the {kind} block out of the {min(outer)} block{other}.")
        self._first(f"the {kind} block")
        before = len(self._specs)
        self._blocks.append(kind)
        try:
            yield
        finally:
            self._blocks.pop()
        if len(self._specs) == before:
            raise DefinitionError(f"The {kind} block is empty. Declare its steps inside it.")

    def _plan_index(self, step: str, fields: tuple[str, ...]) -> IndexPlan:
        return plan_index(f"{self.name}_{step}", self._specs[step].result, fields)

    def _index_plans(self) -> list[IndexPlan]:
        return [self._plan_index(*index) for index in self._indexes]

    def _first(self, before: str) -> StepSpec:
        if not self._specs:
            raise DefinitionError(f"Declare the step that opens a case before {before}.")
        return next(iter(self._specs.values()))

    def _no_step(self, name: str) -> DefinitionError:
        listed = ", ".join(self._specs)
        return DefinitionError(f"{self.name} has no step {name}. Choose from this list: {listed}.")

    def _check_unused(self, name: str) -> None:
        if name in self._specs or name in self._unbound:
            raise DefinitionError(f"{self.name} has two steps named {name}. Rename one.")

    def _check_bound(self) -> None:
        if self._unbound:
            raise DefinitionError(
                f"The step {min(self._unbound)} of {self.name} is never bound. Give its handle to "
                "ask, compute, auto or effect."
            )

    def _add(self, spec: StepSpec, after: str | Step[Any] | None = None) -> None:
        validation.check_name("step", spec.name)
        self._check_unused(spec.name)
        if not self._specs and (spec.role or spec.when or spec.preview):
            raise DefinitionError(
                f"The first step, {spec.name}, is answered by whoever opens a case. Remove its "
                "role, condition or preview."
            )
        if self._specs and spec.opened_by:
            raise DefinitionError(f"opened_by= is for the first step. Give {spec.name} a role=.")
        if not self._specs and (spec.event or spec.person or not spec.gate):
            raise DefinitionError(
                f"The first step, {spec.name}, opens a case, so it needs a message from anyone. "
                "To open cases by the clock, use schedule()."
            )
        if after is not None:
            self._insert(spec, str(after))
        elif "side_by_side" in self._blocks:
            self._stages[-1].append(self._checked(spec))
        else:
            each = self._items[-1] if "for_each" in self._blocks else None
            self._stages.append([self._checked(replace(spec, each=each))])

    def _insert(self, spec: StepSpec, after: str) -> None:
        """It joins the block that the step before it is in."""
        if self._blocks:
            raise DefinitionError(f"{spec.name} is in a `with` block. Move it out, or drop after=.")
        if after not in self._specs:
            raise self._no_step(after)
        before = self._specs[after]
        at = next(index for index, stage in enumerate(self._stages) if before in stage)
        self._stages.insert(at + 1, [self._checked(replace(spec, each=before.each))])
        self._specs = {each.name: each for stage in self._stages for each in stage}
        self._together_if = {i + (i > at): when for i, when in self._together_if.items()}
        self._repeats = [
            replace(r, first=r.first + (r.first > at), last=r.last + (r.last >= at))
            for r in self._repeats
        ]

    @property
    def _family(self) -> list[str]:
        """Its name, and those of the processes that it is derived from."""
        return [self.name, *(self._base._family if self._base else ())]

    @property
    def _leader(self) -> Process:
        """Whose claims and counters it uses."""
        return above._leader if (above := self._base or self._beside) else self

    def _checked(self, spec: StepSpec) -> StepSpec:
        """Takes the step's name and tables. Its place is for the caller to give."""
        validation.check_options(spec)
        validation.check_models(spec)
        validation.check_flow(spec)
        for shown in spec.show:
            if not isinstance(shown, Step) or shown.process not in self._family:
                raise DefinitionError(f"show= of {spec.name} takes steps of {self.name} alone.")
            if shown.name in self._unbound:
                raise DefinitionError(f"show= of {spec.name} takes earlier steps, not {shown}.")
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
            validation.check_signers(spec, spec.signers)
        elif self._settings is None:
            raise DefinitionError(
                f"The signers of {spec.name} are a function of the settings. Give the process "
                "`settings=`, or list the signers."
            )
        self._specs[spec.name] = spec
        self._tables |= tables
        return spec


def with_children(processes: Sequence[Process]) -> list[Process]:
    """A process that is called is served too."""
    found = list(processes)
    for process in found:
        found += dict.fromkeys(
            s.child for s in process._specs.values() if s.child not in (None, *found)
        )
    return found

"""The kinds of step, and how each is declared."""

from __future__ import annotations

import inspect
from collections.abc import Awaitable, Callable, Iterable
from datetime import date, datetime, time, timedelta
from functools import wraps
from typing import (
    TYPE_CHECKING,
    Any,
    Generic,
    Protocol,
    TypeVar,
    Unpack,
    get_type_hints,
    overload,
)

from pydantic import BaseModel

from stepsign.core.definition import validation
from stepsign.core.definition.calls import Called, Opening
from stepsign.core.definition.steps import (
    Awaited,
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
    Waited,
    as_answer,
)
from stepsign.core.errors import DefinitionError, Refused

if TYPE_CHECKING:
    from stepsign.core.case.view import Case

M = TypeVar("M", bound=BaseModel)
Absent = TypeVar("Absent")  # None where a step may be skipped, else Never


class Declared(Protocol):
    """A process, as its steps know it."""

    name: str
    _specs: dict[str, StepSpec]
    _unbound: dict[str, tuple[type[BaseModel], Condition | None]]

    def _check_unused(self, name: str) -> None: ...
    def _add(self, spec: StepSpec, after: str | Step[Any] | None = None) -> None: ...


class Steps(Generic[Absent]):
    """The ways to declare a step. Each returns a handle that is typed by the step's result."""

    def __init__(self, process: Declared, when: Condition | None) -> None:
        self._process = process
        self._when = when

    def step(self, name: str, result: type[M]) -> Step[M | Absent]:
        """A handle alone. Bind it later: give it to `ask` or its like in place of a name."""
        validation.check_name("step", name)
        self._process._check_unused(name)
        self._process._unbound[name] = result, self._when
        return Step(self._process.name, name, result)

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
        return self._declare(name, form, form, _checked(name, check), signers, options)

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

    def event(
        self,
        name: str | Step[M | None],
        form: type[M],
        *,
        key: Callable[[Case], object],
        keep: timedelta = timedelta(days=7),
        check: Check[M] | None = None,
        signers: Signers[M] = (),
        **options: Unpack[Options],
    ) -> Step[M | Absent]:
        """Waits for a holder of `role` to post the form to /events/PROCESS/STEP/KEY.

        One that comes before the case waits for it is kept for `keep`.
        """
        validation.check_function(f"key= of {name}", key, "case")
        if not options.get("role"):
            raise DefinitionError(f"Give the event {name} the role= that its sender holds.")
        if not (isinstance(keep, timedelta) and keep > timedelta()):
            raise DefinitionError(f"Write keep= of {name} as a span, such as timedelta(days=7).")
        work = _checked(name, check)
        return self._declare(name, form, form, work, signers, options, event=Awaited(key, keep))

    def wait(
        self, name: str, *, until: Callable[[Case], date], **options: Unpack[Options]
    ) -> Step[Waited | Absent]:
        """Goes on by itself at a moment, or when a day begins in the server's time zone."""
        validation.check_function(f"until= of {name}", until, "case")
        if options.get("gate") or "signers" in options:
            raise DefinitionError(
                f"The wait {name} goes on by itself. Put the gate or the signers on the next step."
            )

        @wraps(until)
        def moment(case: Case) -> datetime:
            if not isinstance(given := until(case), date):
                raise DefinitionError(f"until= of {name} must give a date or a datetime.")
            at = given if isinstance(given, datetime) else datetime.combine(given, time())
            return at if at.tzinfo else case._in_time_zone(at)

        def work(case: Case, _: Gate) -> Waited:
            return Waited(until=min(moment(case), case.now))  # `until` may count from now

        return self._declare(name, Gate, Waited, work, (), options | {"gate": False}, until=moment)

    def call(
        self,
        name: str,
        process: Declared,
        *,
        answer: Callable[[Case], BaseModel | dict[str, Any]],
        signers: Signers[Any] = (),
        **options: Unpack[Options],
    ) -> Step[Called | Absent]:
        """Opens a case of `process`, with `answer(case)` for its first step, and awaits its end."""
        validation.check_function(f"answer= of {name}", answer, "case")
        if not getattr(process, "_specs", None):
            raise DefinitionError(f"Give the call {name} a Process, with its steps declared.")
        if process is self._process:
            raise DefinitionError(
                f"Through {name}, {self._process.name} would call itself. Use repeat() instead."
            )

        def work(case: Case, _: Gate) -> Opening:
            return Opening(answer=as_answer(answer(case)))

        effect = Effect(_by_the_engine, Opening, _by_the_engine, True, timeout=600, attempts=10)
        options.setdefault("gate", False)
        return self._declare(name, Gate, Called, work, signers, options, effect, child=process)

    def _declare(
        self,
        name: str | Step[Any],
        form: Any,
        result: Any,
        work: Callable[[Case, Any], BaseModel],
        signers: Signers[Any],
        options: Options,
        effect: Effect | None = None,
        **kind: Any,
    ) -> Step[Any]:
        if unknown := options.keys() - Options.__annotations__.keys():
            raise DefinitionError(
                f"The step {name} has no option {min(unknown)}. "
                f"The options are signers, {', '.join(Options.__annotations__)}."
            )
        when = self._when
        if isinstance(name, Step):
            when, name = self._bind(name, result), name.name
        kind |= {"decider" if option == "trigger" else option: v for option, v in options.items()}
        after = kind.pop("after", None)
        self._process._add(StepSpec(name, form, result, work, when, signers, effect, **kind), after)
        return Step(self._process.name, name, result)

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


def _checked(name: object, check: Check[M] | None) -> Callable[[Case, M], M]:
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

    return work


async def _by_the_engine(*_: object) -> Any:
    raise AssertionError("The engine opens and cancels a child case itself.")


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

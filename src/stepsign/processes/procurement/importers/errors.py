"""How a reader words its warnings and turns a file down."""

from collections.abc import Awaitable, Callable, Coroutine, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from decimal import Decimal
from functools import wraps
from importlib import import_module
from types import ModuleType
from typing import Concatenate, ParamSpec, TypeVar

from pydantic import SkipValidation, ValidationError

from stepsign import Case, LiveCase, Problem, Refused
from stepsign.values import ValueProblem

P = ParamSpec("P")
T = TypeVar("T")
Translatable = SkipValidation[str]  # validation would leave a plain string

_case: ContextVar[Case | None] = ContextVar("case", default=None)


def in_case(
    step: Callable[Concatenate[LiveCase, P], Awaitable[T]],
) -> Callable[Concatenate[LiveCase, P], Coroutine[None, None, T]]:
    """While a step's function runs, `text` is its `case.text`."""

    @wraps(step)
    async def run(case: LiveCase, /, *args: P.args, **kwargs: P.kwargs) -> T:
        with texts_of(case):
            return await step(case, *args, **kwargs)

    return run


@contextmanager
def texts_of(case: Case) -> Iterator[None]:
    token = _case.set(case)
    try:
        yield
    finally:
        _case.reset(token)


def text(template: str, /, **values: object) -> str:
    """In English where there is no case, as in a command."""
    if case := _case.get():
        return case.text(template, **values)
    for name, value in values.items():
        if isinstance(value, list):
            values[name] = ", ".join(value)
        elif isinstance(value, Decimal):
            values[name] = f"{value:f}"
    return template.format(**values)


def located(place: str, note: str) -> str:
    return text("{place}: {note}", place=place, note=note)


def joined(sentences: Sequence[str]) -> str:
    """By halves, so that many sentences do not nest deeply."""
    if not (half := len(sentences) // 2):
        return sentences[0]
    first, second = joined(sentences[:half]), joined(sentences[half:])
    return text("{first} {second}", first=first, second=second)


def message_of(error: ValidationError) -> str:
    if case := _case.get():
        return case.text("{error}", error=error)
    detail = error.errors()[0]
    message: str = detail.get("ctx", {}).get("message", detail["msg"])
    return message


def unreadable(message: str, code: str = "invalid", field: str = "file") -> Refused:
    return Refused(Problem(field, code, message))


@contextmanager
def naming(file: str) -> Iterator[None]:
    """Puts the file's name before each refusal."""
    try:
        yield
    except ValueProblem as problem:
        raise unreadable(located(file, problem.message), problem.code) from None
    except Refused as refused:
        named = (
            Problem(p.field or "file", p.code, located(file, p.message)) for p in refused.problems
        )
        raise Refused(*named) from None


def library(name: str) -> ModuleType:
    try:
        return import_module(name)
    except ImportError as error:
        hint = text(
            "This needs {library}. In the environment that has stepsign, run: "
            "pip install 'stepsign[documents]'",
            library=name,
        )
        raise unreadable(hint) from error

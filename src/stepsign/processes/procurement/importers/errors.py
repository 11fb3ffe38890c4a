"""How a reader words its warnings and turns a file down."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from importlib import import_module
from types import ModuleType

from pydantic import SkipValidation
from pydantic_core import ErrorDetails

from stepsign import Problem, Refused
from stepsign.values import ValueProblem

Translate = Callable[..., str]  # `case.text`, or `english` where there is no case
Translatable = SkipValidation[str]  # validation would leave a plain string


def english(template: str, /, **values: object) -> str:
    for name, value in values.items():
        if isinstance(value, list):
            values[name] = ", ".join(value)
        elif isinstance(value, Decimal):
            values[name] = f"{value:f}"
    return template.format(**values)


def located(place: str, note: str, text: Translate) -> str:
    return text("{place}: {note}", place=place, note=note)


def joined(sentences: Sequence[str], text: Translate) -> str:
    """By halves, so that many sentences do not nest deeply."""
    if not (half := len(sentences) // 2):
        return sentences[0]
    first, second = joined(sentences[:half], text), joined(sentences[half:], text)
    return text("{first} {second}", first=first, second=second)


def message_of(detail: ErrorDetails) -> str:
    message: str = detail.get("ctx", {}).get("message", detail["msg"])
    return message


def unreadable(message: str, code: str = "invalid", field: str = "file") -> Refused:
    return Refused(Problem(field, code, message))


@contextmanager
def naming(file: str, text: Translate) -> Iterator[None]:
    """Puts the file's name before each refusal."""
    try:
        yield
    except ValueProblem as problem:
        raise unreadable(located(file, problem.message, text), problem.code) from None
    except Refused as refused:
        named = (Problem(p.field, p.code, located(file, p.message, text)) for p in refused.problems)
        raise Refused(*named) from None


def library(name: str, text: Translate) -> ModuleType:
    try:
        return import_module(name)
    except ImportError as error:
        hint = text(
            "This needs {library}. In the environment that has stepsign, run: "
            "pip install 'stepsign[documents]'",
            library=name,
        )
        raise unreadable(hint) from error

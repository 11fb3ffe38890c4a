"""How a reader turns a file down."""

from collections.abc import Callable
from types import ModuleType

from stepsign import Problem, Refused
from stepsign.extras import require

# `case.text`, or `str.format` for English.
Say = Callable[..., str]


def unreadable(message: str, code: str = "invalid", field: str = "file") -> Refused:
    return Refused(Problem(field, code, message))


def library(name: str) -> ModuleType:
    try:
        return require(name, "documents")
    except Exception as error:  # its text is the install command
        raise unreadable(str(error)) from error

"""Reading one attached file, with its name in each refusal and warning."""

from collections.abc import Callable
from typing import Any, TypeVar, TypeVarTuple

from stepsign import Case, File, LiveCase

from .errors import located, naming, texts_of

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")
Fields = dict[str, Any]

FILE_SECONDS = 60


async def read_file(
    case: LiveCase, file: File, reader: Callable[[bytes, *Arguments], T], *arguments: *Arguments
) -> T:
    """The reader runs in a child process, as a file may be made to keep it busy."""
    content = await case.read(file)
    with texts_of(case), naming(file.name):
        return await case.isolate(_read, case, reader, (content, *arguments), seconds=FILE_SECONDS)


def _read(case: Case, reader: Callable[..., T], arguments: tuple[Any, ...]) -> T:
    with texts_of(case):
        return reader(*arguments)


def warn_of(case: LiveCase, file: File, notes: list[str]) -> None:
    for note in notes:
        case.warn(located(file.name, note))

"""Which registers a process's code names, so that one that is not served shows at the start."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType

from stepsign.core.definition.dependencies import Query
from stepsign.core.definition.process import Process
from stepsign.core.definition.register import Register
from stepsign.core.definition.steps import Signer


def registers_named(process: Process) -> set[str]:
    """In its steps' functions, and in those that they name. `module.register` is not seen."""
    found: set[str] = set()
    seen: dict[int, object] = {}
    todo: list[object] = [[s.work, s.when, s.signers, s.needs] for s in process._specs.values()]
    todo += [process._check] if isinstance(process, Register) else []
    while todo:
        if id(value := todo.pop()) in seen:
            continue
        seen[id(value)] = value
        if isinstance(value, Register):
            found.add(value.name)
        todo += _reached_from(value)
    return found


def _reached_from(value: object) -> Iterator[object]:
    if isinstance(value, FunctionType):
        yield from (value.__globals__.get(name) for name in _names(value.__code__))
        for cell in value.__closure__ or ():
            with suppress(ValueError):  # it has no value yet
                yield cell.cell_contents
    elif isinstance(value, list | tuple):
        yield from value
    elif isinstance(value, partial):
        yield from (value.func, *value.args, *value.keywords.values())
    elif isinstance(value, Signer | Query):
        yield from vars(value).values()


def _names(code: CodeType) -> Iterator[str]:
    """Also those in its lambdas and comprehensions."""
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names(inner)

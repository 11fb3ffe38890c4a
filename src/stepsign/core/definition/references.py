"""The steps and registers that a step's code reads: those that it and its helpers name."""

import dis
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import is_dataclass
from functools import lru_cache, partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import TypeVar

from stepsign.core.definition.dependencies import Prepare, Query
from stepsign.core.definition.documents import Report
from stepsign.core.definition.steps import StepSpec

T = TypeVar("T")


def named_by(start: object, *kinds: type[T], built_in: bool = True) -> set[T]:
    """What is looked up by a computed name is missed. The `built_in` code is slow to search."""
    found: set[T] = set()
    packages: set[str] = set()  # those of the declared functions, which may be installed ones
    seen: dict[int, object] = {}
    waiting: list[tuple[object, bool]] = [(start, True)]
    while waiting:
        value, declared = waiting.pop()
        if id(value) in seen:
            continue
        seen[id(value)] = value
        if isinstance(value, kinds):
            found.add(value)
        elif isinstance(value, FunctionType | type):
            package = _package(value.__module__)
            skipped = package == "stepsign" or (package.startswith("stepsign.") and not built_in)
            if declared and not skipped and isinstance(value, FunctionType):
                packages.add(package)
            waiting += [(each, declared) for each in _enclosed(value)]
            if package in packages or not (skipped or _is_library(value.__module__)):
                waiting += [(each, False) for each in _named(value)]
        else:
            waiting += [(each, declared) for each in _members(value)]
    return found


def _package(module: str | None) -> str:
    parts = (module or "").split(".")
    return ".".join(parts[:3]) if parts[:2] == ["stepsign", "processes"] else parts[0]


def _is_library(module: str) -> bool:
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    return _package(module) in sys.stdlib_module_names or "-packages" in file


def _members(value: object) -> list[object]:
    if isinstance(value, list | tuple | set | frozenset):
        return list(value)
    if isinstance(value, dict):
        return list(value.values())
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, property):
        return [value.fget]
    if isinstance(value, StepSpec):  # what it only shows can go
        shown = ("show", "summary", "child")
        return [member for name, member in vars(value).items() if name not in shown]
    if isinstance(value, Prepare | Query | Report) or (
        is_dataclass(value) and hasattr(value, "__dict__")
    ):
        return list(vars(value).values())
    return [value.__wrapped__] if callable(value) and hasattr(value, "__wrapped__") else []


def _enclosed(value: FunctionType | type) -> Iterator[object]:
    if isinstance(value, FunctionType):
        yield value.__defaults__
        for cell in value.__closure__ or ():
            with suppress(ValueError):  # it has no value yet
                yield cell.cell_contents


@lru_cache(maxsize=4096)
def _instructions(code: CodeType) -> list[dis.Instruction]:
    return list(dis.get_instructions(code))


def _named(value: FunctionType | type) -> Iterator[object]:
    if isinstance(value, type):
        yield from (getattr(member, "func", member) for member in vars(value).values())
        return
    codes = [value.__code__]
    for code in codes:
        codes += [inner for inner in code.co_consts if isinstance(inner, CodeType)]
        held: object = None
        for instruction in _instructions(code):
            if instruction.opname == "LOAD_GLOBAL":
                held = value.__globals__.get(instruction.argval)
            elif instruction.opname in ("LOAD_ATTR", "LOAD_METHOD") and isinstance(
                held, ModuleType
            ):
                held = vars(held).get(instruction.argval)
            elif instruction.opname == "LOAD_CONST":
                held = instruction.argval
            elif instruction.opname != "EXTENDED_ARG":
                held = None
            yield held

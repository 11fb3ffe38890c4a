"""Finding processes by built-in name or in a file."""

import importlib
import importlib.util
import sys
import traceback
from collections.abc import Sequence
from pathlib import Path

from stepsign.core.errors import DefinitionError, StepsignError
from stepsign.core.process import Process
from stepsign.processes import BUILT_IN


def load_processes(names: Sequence[str]) -> list[Process]:
    """With no names, all the built-in processes."""
    return list(dict.fromkeys(p for name in names or BUILT_IN for p in _load(name)))


def _load(name: str) -> list[Process]:
    if name in BUILT_IN:
        return [getattr(importlib.import_module(f"stepsign.processes.{name}"), name)]
    if name.partition(".")[0] in BUILT_IN and not name.endswith(".py"):
        return _load_part(name)
    path = Path(name).resolve()
    module_name = f"stepsign_process_{len(sys.modules)}"
    spec = importlib.util.spec_from_file_location(module_name, path)
    if not path.is_file() or spec is None or spec.loader is None:
        raise StepsignError(
            f"{name} is neither a .py file nor a built-in process ({', '.join(BUILT_IN)})."
        )
    module = sys.modules[module_name] = importlib.util.module_from_spec(spec)
    sys.path.append(str(path.parent))  # for the files beside it
    try:
        spec.loader.exec_module(module)
    except DefinitionError as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)]
        raise DefinitionError(f"{name}, line {frames[-1].lineno}: {error}") from None
    if not (found := [value for value in vars(module).values() if isinstance(value, Process)]):
        raise StepsignError(f'{name} declares no process. Add one: leave = Process("leave")')
    return found


def _load_part(name: str) -> list[Process]:
    """The process in a module of a built-in one, such as `travel.flight`."""
    try:
        values = list(vars(importlib.import_module(f"stepsign.processes.{name}")).values())
    except ModuleNotFoundError:
        values = []
    if not (found := [value for value in values if isinstance(value, Process)]):
        raise StepsignError(f"{name} is not a part of a built-in process, as travel.flight is.")
    return found

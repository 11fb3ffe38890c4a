"""Finding processes by built-in name or in a file."""

import importlib
import importlib.util
import symtable
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from stepsign.core.definition.process import Process
from stepsign.core.errors import DefinitionError, StepsignError
from stepsign.processes import BUILT_IN


def load_processes(names: Sequence[str]) -> list[Process]:
    """With no names, all the built-in processes."""
    return list(dict.fromkeys(p for name in names or BUILT_IN for p in _load(name)))


@contextmanager
def located(names: Sequence[str]) -> Iterator[None]:
    """Tells what an author's code raises by its file and line, with no traceback."""
    shown = {Path(name).resolve(): name for name in names if name.endswith(".py")}
    folders = {path.parent for path in shown}
    try:
        yield
    except _Placed:
        raise
    except Exception as error:
        frames = [(Path(f.filename), f.lineno) for f in traceback.extract_tb(error.__traceback__)]
        own = [(path, line) for path, line in frames if _is_own(path, folders)]
        if not own:
            raise
        path, line = own[-1]
        kind = "" if isinstance(error, StepsignError) else f"{type(error).__name__}: "
        raise _Placed(f"{shown.get(path, path)}, line {line}: {kind}{error}") from None


class _Placed(DefinitionError):
    """Its text has the file and line."""


def _is_own(path: Path, folders: set[Path]) -> bool:
    # A virtual environment, or stepsign itself, may lie in the author's folder.
    libraries = (Path(sys.prefix, "lib"), Path(sys.base_prefix, "lib"), Path(__file__).parents[1])
    inside = not folders.isdisjoint(path.parents)
    return path.parent in folders or (inside and not any(map(path.is_relative_to, libraries)))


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
    with located([name]):
        try:
            spec.loader.exec_module(module)
        except SyntaxError as error:
            where = name if error.filename in (None, str(path)) else error.filename
            if error.filename is None or "(unicode error) 'utf-8'" in error.msg:
                error.msg += ". Save the file as UTF-8."
            raise _Placed(f"{where}, line {error.lineno or 1}: {error.msg}") from None
    if not (found := [value for value in vars(module).values() if isinstance(value, Process)]):
        raise StepsignError(f'{name} declares no process. Add one: leave = Process("leave")')
    bases = [process._base for process in found]
    if not any(bases):
        return found
    # A process that the file only imports, to derive from it, is not one of the file's.
    symbols = symtable.symtable(importlib.util.decode_source(path.read_bytes()), name, "exec")
    own = [vars(module).get(s.get_name()) for s in symbols.get_symbols() if s.is_assigned()]
    return [p for p in found if p not in bases or any(p is value for value in own)]


def _load_part(name: str) -> list[Process]:
    """The process in a module of a built-in one, such as `travel.flight`."""
    try:
        values = list(vars(importlib.import_module(f"stepsign.processes.{name}")).values())
    except ModuleNotFoundError:
        values = []
    if not (found := [value for value in values if isinstance(value, Process)]):
        raise StepsignError(f"{name} is not a part of a built-in process, as travel.flight is.")
    return found

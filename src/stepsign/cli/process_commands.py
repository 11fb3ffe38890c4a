"""The commands that a process brings. It is loaded only when one of them is asked for."""

import inspect
from collections.abc import Callable
from contextlib import ExitStack
from functools import wraps
from typing import Any, get_type_hints

import typer

from stepsign.cli.common import Db, settings_with
from stepsign.cli.loader import load_processes
from stepsign.cli.reports import command_of
from stepsign.core.definition.dependencies import Database
from stepsign.core.definition.documents import Report
from stepsign.core.definition.process import Process
from stepsign.core.errors import StepsignError
from stepsign.values import Conventions, ValueProblem


def commands_of(name: str) -> Any:
    group = typer.Typer(name=name, no_args_is_help=True, rich_markup_mode=None)
    seen: list[object] = []
    for process in load_processes([name]):
        for function in process._commands:
            # A derived process has its base's commands, and runs them on its own tables.
            own = f"{process.name}_{function.__name__}".replace("_", "-")
            group.command(own if function in seen else None)(_supplied(function, process))
            seen.append(function)
        for report in (each for each in process._reports if isinstance(each, Report)):
            own = f"{process.name}_{report.name}".replace("_", "-")
            group.command(own if report.name in seen else None)(command_of(process, report))
            seen.append(report.name)
    if not group.registered_commands:
        raise StepsignError(f"{name} has no commands. To run it: stepsign serve {name}")
    return typer.main.get_group(group)


def _supplied(function: Callable[..., None], process: Process) -> Callable[..., None]:
    """The function as Typer sees it: without the parameters that we supply."""
    hints = get_type_hints(function, include_extras=True)
    databases = [name for name, hint in hints.items() if hint is Database]
    conventions = [name for name, hint in hints.items() if hint is Conventions]

    @wraps(function)
    def run(**given: Any) -> None:
        given |= {name: settings_with().conventions for name in conventions}
        with ExitStack() as stack:
            if databases:
                from stepsign.cli.database import existing
                from stepsign.store.query_reader import QueryReader

                database = stack.enter_context(existing(given.pop("db")))
                reader = QueryReader(stack.enter_context(database.reading()), process)
                given |= dict.fromkeys(databases, reader)
            try:
                function(**given)
            except ValueProblem as problem:
                raise StepsignError(problem.message) from None

    only = inspect.Parameter.KEYWORD_ONLY
    shown = [
        parameter.replace(kind=only, annotation=hints.get(name, str))
        for name, parameter in inspect.signature(function).parameters.items()
        if name not in databases + conventions
    ]
    if databases:
        shown.append(inspect.Parameter("db", only, default=None, annotation=Db))
    vars(run)["__signature__"] = inspect.Signature(shown)
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in shown}
    return run

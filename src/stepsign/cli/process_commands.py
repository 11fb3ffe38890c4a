"""The commands that a process brings. It is loaded only when one of them is asked for."""

import inspect
from collections.abc import Callable
from contextlib import ExitStack
from functools import wraps
from typing import Any, get_type_hints

import typer
from typer.core import TyperGroup

from stepsign.cli.common import Db, settings_with
from stepsign.core.errors import StepsignError
from stepsign.processes import BUILT_IN


class WithProcesses(TyperGroup):
    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name in BUILT_IN or cmd_name.endswith(".py"):
            return _commands_of(cmd_name)
        return super().get_command(ctx, cmd_name)


def _commands_of(name: str) -> Any:
    from stepsign.cli.loader import load_processes

    group = typer.Typer(name=name, no_args_is_help=True, rich_markup_mode=None)
    for process in load_processes([name]):
        for function in process._commands:
            group.command()(_supplied(function, process.name))
    if not group.registered_commands:
        raise StepsignError(f"{name} has no commands. To run it: stepsign serve {name}")
    return typer.main.get_group(group)


def _supplied(function: Callable[..., None], process: str) -> Callable[..., None]:
    """The function as Typer sees it: without the parameters that we supply."""
    from stepsign.core.definition.dependencies import Database
    from stepsign.values import Conventions, ValueProblem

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

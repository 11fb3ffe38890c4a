"""The command line. A command's module is imported only when it is run, so help comes at once."""

import sys
from collections.abc import Iterator, Mapping
from importlib import import_module
from io import TextIOWrapper
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from stepsign.core.errors import StepsignError
from stepsign.processes import BUILT_IN

# Each is the function or group of that name in the module.
COMMANDS = {
    "new": ("authoring.new", "Write a small process and its test into this folder."),
    "check": ("authoring.check", "Check a process, and print its steps and tables."),
    "serve": ("serve", "Serve processes to agents and people."),
    "mcp": ("mcp", "Serve MCP on stdio, for an assistant."),
    "demo": ("demo", "Watch a scripted agent run a case, and sign for it."),
    "run": ("run", "Work through a case with any A2A agent."),
    "work": ("work", "Do the steps that are an agent's, with a language model."),
    "sign": ("sign", "Show what waits for your signature, and approve it."),
    "deputy": ("identity.people", "Name who answers and signs for you while you are away."),
    "hand-over": ("identity.people", "Give a leaver's open cases to someone else."),
    "cases": ("cases", "List cases, the latest change first."),
    "show": ("cases", "Show a case, and all that happened."),
    "register": ("registers.register", "Import a register's records from a sheet."),
    "discover": ("discover", "List other organisations' agents."),
    "audit": ("audit", "Check the record, and export it."),
    "db": ("db", "Plan an upgrade, back up, and move to PostgreSQL."),
    "did": ("identity.did", "Decentralised identifiers: keys and signatures."),
    "user": ("identity.accounts", "People: they answer steps and sign."),
    "passkey": ("identity.passkeys", "People's passkeys: list, confirm the first, and remove."),
    "agent": ("identity.accounts", "Agents: they answer steps and never sign."),
}
TAKE_ANY_SETTING = ("authoring.check", "serve", "mcp")


class _Commands(Mapping[str, Any]):
    def __getitem__(self, name: str) -> Any:
        if name in BUILT_IN or name.endswith(".py"):
            return import_module("stepsign.cli.process_commands").commands_of(name)
        module, summary = COMMANDS[name]
        found = getattr(import_module(f"stepsign.cli.{module}"), name.replace("-", "_"))
        holder = typer.Typer(rich_markup_mode=None)
        if isinstance(found, typer.Typer):
            holder.add_typer(found, name=name, help=summary, no_args_is_help=True)
        else:
            settings = {"ignore_unknown_options": name in TAKE_ANY_SETTING}
            holder.command(context_settings=settings)(found)
        return typer.main.get_group(holder).commands[name]

    def __iter__(self) -> Iterator[str]:
        return iter(COMMANDS)

    def __len__(self) -> int:
        return len(COMMANDS)


class _Root(TyperGroup):
    def __init__(self, **options: Any) -> None:
        options["commands"] = _Commands()
        super().__init__(**options)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version  # slow to import

        print(f"stepsign {version('stepsign')}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version and exit.")
    ] = False,
) -> None:
    """Those that come before a command."""


app = typer.Typer(
    cls=_Root,
    callback=_options,
    epilog=f"A process's own commands: stepsign PROCESS --help, where PROCESS is a .py file or "
    f"one of: {', '.join(BUILT_IN)}.",
    help="Agents do the legwork of a business process; people sign for it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def main() -> None:
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # a pipe on Windows would refuse Chinese
    try:
        app(prog_name="stepsign")
    except StepsignError as error:
        sys.exit(f"stepsign: {error}")

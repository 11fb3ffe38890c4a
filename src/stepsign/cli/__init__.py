"""The command line. Commands import what they need when run, so that help comes at once."""

import sys
from io import TextIOWrapper

import typer

from stepsign.cli import (
    accounts,
    audit,
    cases,
    check,
    db,
    demo,
    did,
    discover,
    mcp,
    new,
    run,
    serve,
    sign,
)
from stepsign.cli.process_commands import WithProcesses
from stepsign.core.errors import StepsignError
from stepsign.processes import BUILT_IN

app = typer.Typer(
    cls=WithProcesses,
    epilog=f"A process's own commands: stepsign PROCESS --help, where PROCESS is a .py file or "
    f"one of: {', '.join(BUILT_IN)}.",
    help="Agents do the legwork of a business process; people sign for it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(new.new)
app.command(context_settings={"ignore_unknown_options": True})(check.check)
app.command(context_settings={"ignore_unknown_options": True})(serve.serve)
app.command(context_settings={"ignore_unknown_options": True})(mcp.mcp)
app.command()(demo.demo)
app.command()(run.run)
app.command()(sign.sign)
app.command()(cases.cases)
app.command()(cases.show)
app.command()(discover.discover)
app.add_typer(audit.audit, name="audit")
app.add_typer(db.db, name="db")
app.add_typer(did.did, name="did")
app.add_typer(accounts.user, name="user")
app.add_typer(accounts.agent, name="agent")


def main() -> None:
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # a pipe on Windows would refuse Chinese
    try:
        app(prog_name="stepsign")
    except StepsignError as error:
        sys.exit(f"stepsign: {error}")

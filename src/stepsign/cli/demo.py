"""`stepsign demo`."""

from importlib import import_module
from typing import Annotated

import typer
from rich.console import Console

from stepsign.demo.display import Display
from stepsign.demo.script import PROGRAMMED, load_script

INTERRUPTED = 130


def demo(
    name: Annotated[
        str, typer.Argument(metavar="NAME", help="procurement, quote, network, vendors or month.")
    ] = "procurement",
    unattended: Annotated[
        bool, typer.Option("--unattended", help="Let sample signers give the signatures.")
    ] = False,
) -> None:
    """Watch a scripted agent run a case on the board, and sign for it in the inbox.

    It runs on a temporary database, reaches only this machine and keeps nothing.
    """
    try:
        _run(name, unattended)
    except KeyboardInterrupt:
        typer.echo("\nStopped. The demo has kept nothing.", err=True)
        raise typer.Exit(INTERRUPTED) from None


def _run(name: str, unattended: bool) -> None:
    display = Display(Console())
    with display.running():  # these imports take seconds
        if name in PROGRAMMED:
            import_module(f"stepsign.demo.{name}").run(display, unattended)
        else:
            script = load_script(name)
            import_module("stepsign.demo.runner").run(script, display, unattended)

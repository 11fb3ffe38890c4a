"""`stepsign demo`."""

from importlib import import_module
from typing import Annotated

import typer

INTERRUPTED = 130


def demo(
    name: Annotated[
        str, typer.Argument(metavar="NAME", help="procurement, quote or network.")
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
    from rich.console import Console

    from stepsign.demo.script import PROGRAMMED, load_script

    console = Console()
    if name in PROGRAMMED:
        with console.status("Starting"):
            module = import_module(f"stepsign.demo.{name}")
        module.play(console, unattended)
        return
    script = load_script(name)
    with console.status("Starting"):  # these imports take seconds
        from stepsign.cli.loader import load_processes
        from stepsign.demo.runner import play

    play(script, load_processes([script.process]), console, unattended)

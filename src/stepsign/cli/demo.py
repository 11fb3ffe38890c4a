"""`stepsign demo`."""

import sys
from typing import Annotated, Any

import typer

from stepsign.cli.sign import show_proposal
from stepsign.core.errors import StepsignError

INTERRUPTED = 130


def demo(
    name: Annotated[str, typer.Argument(metavar="NAME", help="Which demo.")] = "procurement",
    unattended: Annotated[
        bool, typer.Option("--unattended", help="Let sample signers give the signatures.")
    ] = False,
) -> None:
    """Watch a scripted agent run a case, and sign for it.

    It runs on a temporary database, reaches only this machine and keeps nothing.
    """
    try:
        _run(name, unattended)
    except (KeyboardInterrupt, typer.Abort):
        typer.echo("\nStopped. The demo has kept nothing.", err=True)
        raise typer.Exit(INTERRUPTED) from None


def _run(name: str, unattended: bool) -> None:
    from stepsign.demo.script import load_script

    script = load_script(name)
    if not (unattended or sys.stdin.isatty()):
        raise StepsignError(
            "The demo asks for your signatures, but its input is not a terminal. "
            "Run it in one, or add --unattended to let sample signers give them."
        )

    from rich.console import Console

    console = Console()
    with console.status("Starting"):  # these imports take seconds
        from stepsign.cli.loading import load_processes
        from stepsign.demo.play import play
        from stepsign.demo.signing import Signers, sample_signers

    def ask(case: dict[str, Any], part: dict[str, Any]) -> bool:
        console.rule(style="yellow")
        # The earlier steps have just gone by on the screen.
        show_proposal(console, case, part | {"show": []})
        console.rule(style="yellow")
        return typer.confirm(f"Approve as {part['roles'][0]}? No rejects the case.", default=None)

    roles = script.signing_roles
    signers = sample_signers(roles) if unattended else Signers({"you": roles}, ask)
    play(script, load_processes([script.process]), signers, console)

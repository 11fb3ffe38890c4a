"""`stepsign run`: talk to an A2A agent at a terminal."""

import shlex
from contextlib import closing
from typing import Annotated

import typer

from stepsign.cli.terminal.agent import Agent
from stepsign.cli.terminal.console import Terminal
from stepsign.cli.terminal.conversation import Conversation


def run(
    url: Annotated[str, typer.Argument(help="Such as http://127.0.0.1:10002/agents/expense")],
    case: Annotated[str | None, typer.Option(metavar="ID", help="Resume this case.")] = None,
    token: Annotated[
        str | None, typer.Option(envvar="STEPSIGN_TOKEN", help="Sent only to the URL's origin.")
    ] = None,
) -> None:
    """Work through a case with any A2A agent, one prompt at a time."""
    terminal = Terminal()
    with closing(Agent(url, (token or "").strip(), terminal.note)) as agent:
        conversation = Conversation(agent, terminal)
        try:
            status = conversation.hold(case)
        except EOFError:
            status = 1 if conversation.open_case else 0
        except KeyboardInterrupt:
            terminal.say("")
            status = 130
        finally:
            if left := conversation.open_case:
                command = shlex.join(["stepsign", "run", url, "--case", left])
                terminal.say(f"\nThe case is kept. To resume it:\n{command}")
    raise typer.Exit(status)

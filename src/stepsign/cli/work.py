"""`stepsign work`: a ready agent."""

import asyncio
import signal
from typing import Annotated

import typer

from stepsign.cli.common import settings_with
from stepsign.cli.display import plain
from stepsign.core.errors import StepsignError
from stepsign.extras import require
from stepsign.protocols.mcp.stdio_proxy import endpoint


def work(
    url: Annotated[str, typer.Argument(help="The server, such as http://127.0.0.1:10002")],
    model: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Such as gemini-2.5-flash. Or: STEPSIGN_MODEL"),
    ] = None,
    model_url: Annotated[
        str | None, typer.Option(metavar="URL", help="An OpenAI-compatible server that has it.")
    ] = None,
    token: Annotated[
        str, typer.Option(envvar="STEPSIGN_TOKEN", help="An agent's. Or: STEPSIGN_TOKEN")
    ] = "",
    watch: Annotated[bool, typer.Option("--watch", help="Keep waiting for work.")] = False,
    gates: Annotated[bool, typer.Option("--gates", help="Release the `auto` steps too.")] = False,
    leave: Annotated[
        list[str] | None, typer.Option(metavar="STEP", help="Never do this step. Repeatable.")
    ] = None,
    process: Annotated[str, typer.Option(metavar="NAME", help="Only this process.")] = "",
    tool: Annotated[
        list[str] | None,
        typer.Option(metavar="SERVER.TOOL", help="Offer just these tools of mcp_servers."),
    ] = None,
    budget: Annotated[int, typer.Option(min=1, help="Model and tool calls for each case.")] = 100,
) -> None:
    """Do the open steps that are an agent's to do, with a language model.

    It searches with the mcp_servers of the settings. It never answers a `human` step, and cannot
    sign. The exit status is 1 if it had to leave a step unfinished.
    """
    require("langchain_core", "llm")
    from stepsign.agent import start  # slow
    from stepsign.agent.worker import Orders

    if not (token.isascii() and token.strip().isprintable()):
        raise StepsignError("STEPSIGN_TOKEN is not a token. Make one: stepsign agent add NAME")
    server, _, named = url.strip().partition("/agents/")  # as `stepsign run` takes it
    orders = Orders(budget, watch, gates, process or named.partition("/")[0], leave or ())
    settings = settings_with(model=model, model_url=model_url)
    address = endpoint(server).copy_with(query=None)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell ignores it after &
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    try:
        worker = asyncio.run(start.work(address, token.strip(), settings, orders, tool or (), _say))
    except KeyboardInterrupt:
        raise typer.Exit(0 if watch else 130) from None
    raise typer.Exit(1 if worker.left else 0)


def _say(line: str) -> None:
    """Pages and the model wrote parts of it."""
    print(plain(" ".join(line.split())).plain, flush=True)

"""`stepsign discover`: other organisations' agents."""

import asyncio
import json
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Annotated

import typer
from rich.console import Console

from stepsign.cli.common import settings_with
from stepsign.cli.display import plain, rendered
from stepsign.core.errors import StepsignError
from stepsign.protocols.anp.client import crawl
from stepsign.protocols.anp.dht.service import look_up
from stepsign.settings.network import capability, peer_address


def discover(
    url: Annotated[
        str | None, typer.Argument(help="A site, a page of its list of agents, or one ad.json.")
    ] = None,
    capability: Annotated[
        str | None, typer.Option(metavar="WORD", help="Find who publishes this, with no directory.")
    ] = None,
    bootstrap: Annotated[
        list[str] | None,
        typer.Option(
            metavar="HOST:PORT", help="A node to start from. [default: network.bootstrap]"
        ),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """List the agents that another server describes, or those that publish a capability."""
    if url is not None and capability is None and not bootstrap:
        _crawl(url, as_json)
    elif url is None and capability is not None:
        _look_up(capability, bootstrap or settings_with().network.bootstrap, as_json)
    else:
        raise StepsignError(
            "Say where to look, in one of two ways: stepsign discover https://example.com, or "
            "stepsign discover --capability WORD --bootstrap HOST:PORT"
        )


def _look_up(typed: str, bootstrap: list[str], as_json: bool) -> None:
    if not bootstrap:
        raise StepsignError("Name a node with --bootstrap HOST:PORT. None is built in.")
    try:
        word = capability(typed)
    except ValueError as error:
        raise StepsignError(f"--capability: {error}.") from None
    try:
        peers = [peer_address(each) for each in bootstrap]
    except ValueError as error:
        raise StepsignError(f"--bootstrap: {error}.") from None
    found = [
        record.model_dump() | {"expires": datetime.fromtimestamp(record.expires, UTC).isoformat()}
        for record in asyncio.run(look_up(peers, word))
    ]
    if as_json:
        typer.echo(json.dumps({"agents": found}, indent=2))
        return
    for agent in found:  # a record holds printable characters only
        typer.echo(
            f"{agent['did']}\n  endpoint      {agent['endpoint']}\n"
            f"  capabilities  {', '.join(agent['capabilities'])}\n"
            f"  expires       {agent['expires']}\n"
        )
    typer.echo(f"Agents found: {len(found)}")


def _crawl(url: str, as_json: bool) -> None:
    found = asyncio.run(crawl(url, settings_with().allow_hosts))
    if as_json:
        typer.echo(json.dumps(asdict(found), indent=2))  # ASCII, so it holds no control code
    else:
        console = Console()
        for agent in found.agents:
            console.print(plain(agent.name, "bold"))
            rows = {
                "about": agent.summary or None,
                "did": agent.did or None,
                "description": agent.url,
                "endpoints": agent.endpoints,
                "methods": ", ".join(agent.methods) or None,
                "people sign": agent.human_authorization,
            }
            console.print(rendered(rows), "")
        console.print(f"Agents found: {len(found.agents)}", highlight=False)
    for problem in found.problems:
        Console(stderr=True).print(plain(f"{problem.url}: {problem.message}"), soft_wrap=True)
    if found.problems and not found.agents:
        raise typer.Exit(1)

"""`stepsign discover`: other organisations' agents."""

import json
from typing import Annotated

import typer

from stepsign.cli.common import settings_with
from stepsign.core.errors import StepsignError


def discover(
    url: Annotated[
        str | None, typer.Argument(help="A site, a page of its list of agents, or one ad.json.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """List the agents that another server describes."""
    if url is None:
        raise StepsignError("Say where to look: stepsign discover https://example.com")
    _crawl(url, as_json)


def _crawl(url: str, as_json: bool) -> None:
    import asyncio
    from dataclasses import asdict

    from rich.console import Console

    from stepsign.cli.display import plain, rendered
    from stepsign.protocols.anp.crawl import crawl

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

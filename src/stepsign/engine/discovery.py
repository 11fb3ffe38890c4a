"""An agent that the settings name by a capability, among the DIDs that an admin trusts."""

from collections.abc import AsyncGenerator
from contextlib import AsyncExitStack, aclosing
from dataclasses import replace
from typing import TYPE_CHECKING

from stepsign.core.hashing import Json
from stepsign.outbound import a2a
from stepsign.outbound.a2a import Agent, AgentError, Peer

if TYPE_CHECKING:
    from stepsign.engine.engine import Engine


async def find(
    engine: "Engine", peer: Peer, chosen: Json | None, stack: AsyncExitStack
) -> tuple[Agent, Json]:
    """The first that serves its card, with its `did` and `endpoint`. A chosen DID is never left."""
    entry = engine.settings.agents[peer.name]
    if chosen and chosen["did"] not in entry.trusted:
        raise AgentError(
            f"The task is with {chosen['did']}, no longer in agents.{peer.name}.trusted."
        )
    failure = AgentError(
        f"No DID of agents.{peer.name}.trusted publishes {entry.capability}. "
        "See who does: stepsign discover --capability WORD"
    )
    async with aclosing(_places(engine, peer.name, chosen)) as places:
        async for place in places:
            # No admin named this host, so it goes through the guard as a caller's URL does.
            reached = a2a.connect(replace(peer, url=place["endpoint"]), engine.http)
            try:
                return await stack.enter_async_context(reached), place
            except AgentError as error:
                failure = AgentError(f"{place['did']} publishes {place['endpoint']}. {error}")
    raise failure


async def _places(engine: "Engine", name: str, chosen: Json | None) -> AsyncGenerator[Json, None]:
    """While the chosen one answers where it did, the network is not needed."""
    entry = engine.settings.agents[name]
    if chosen:
        yield chosen
    dids = [chosen["did"]] if chosen else entry.trusted
    for record in await engine.network.find(str(entry.capability), dids):
        if (place := {"did": record.did, "endpoint": record.endpoint}) != chosen:
            yield place

"""An agent that the settings name by a capability, among the DIDs that an admin trusts."""

from collections.abc import AsyncGenerator
from contextlib import AsyncExitStack, aclosing
from dataclasses import replace

from stepsign.core.hashing import Json
from stepsign.engine.outbound import Outbound
from stepsign.i18n.joining import sentences
from stepsign.i18n.text import Text
from stepsign.outbound import a2a
from stepsign.outbound.a2a import Agent, AgentError, Peer


async def find(
    outbound: Outbound, peer: Peer, chosen: Json | None, stack: AsyncExitStack
) -> tuple[Agent, Json]:
    """The first that serves its card, with its `did` and `endpoint`. A chosen DID is never left."""
    entry = outbound.agents[peer.name]
    if chosen and chosen["did"] not in entry.trusted:
        raise AgentError(
            Text(
                "The task is with {did}, no longer in agents.{name}.trusted.",
                did=chosen["did"],
                name=peer.name,
            )
        )
    failure = AgentError(
        Text(
            "No DID of agents.{name}.trusted publishes {capability}. "
            "See who does: stepsign discover --capability WORD",
            name=peer.name,
            capability=entry.capability,
        )
    )
    async with aclosing(_places(outbound, peer.name, chosen)) as places:
        async for place in places:
            # No admin named this host, so it goes through the guard as a caller's URL does.
            reached = a2a.connect(replace(peer, url=place["endpoint"]), outbound.http)
            try:
                return await stack.enter_async_context(reached), place
            except AgentError as error:
                where = Text("{did} publishes {endpoint}.", **place)
                failure = AgentError(sentences(where, str(error)))
    raise failure


async def _places(outbound: Outbound, name: str, chosen: Json | None) -> AsyncGenerator[Json, None]:
    """While the chosen one answers where it did, the network is not needed."""
    entry = outbound.agents[name]
    if chosen:
        yield chosen
    dids = [chosen["did"]] if chosen else entry.trusted
    for did, endpoint in await outbound.find(str(entry.capability), dids):
        if (place := {"did": did, "endpoint": endpoint}) != chosen:
            yield place

"""Putting a letter's questions to the party's A2A agent, signed with our DID."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from itertools import count

from pydantic import RootModel

from stepsign.core.case.letters import Sent
from stepsign.core.definition.letters import Ask
from stepsign.core.errors import refusal
from stepsign.core.hashing import Json, fingerprint
from stepsign.engine.agents import delegation
from stepsign.engine.outbound import Outbound
from stepsign.extras import require
from stepsign.i18n.text import Text
from stepsign.outbound import a2a

SECONDS = 20  # for each request
POLLS = (0.1, 0.25, 0.5, 1, 2, 4, 8, 15, 30)


@asynccontextmanager
async def asking(outbound: Outbound, case_id: str, sent: Sent) -> AsyncIterator[Ask]:
    """Each attempt sends the same message ids, so the agent can tell a repeat."""
    require("http_message_signatures", "anp")
    name, turns = sent.party, count()

    async def ask(data: Json) -> Json:
        message_id = fingerprint([case_id, sent.number, next(turns)])[:32]
        try:
            task = await agent.send(data, message_id, message_id)
        except a2a.Declined as declined:
            raise refusal("", "failed", str(declined)) from None
        for seconds in POLLS:
            if task.state == "working":
                await asyncio.sleep(seconds)
                task = await agent.get(task.id)
        if task.state == "working":
            raise a2a.AgentError(Text("The agent {name} is working.", name=name))
        if task.state == "auth-required":
            raise a2a.AgentError(Text("The agent {name} waits for a person.", name=name))
        if not task.ended:
            with suppress(a2a.AgentError):
                await agent.cancel(task.id)
        delegation.check_answered(name, task)
        if task.state != "completed":
            asked = Text("The agent {name} refused: {said}", name=name, said=task.said.words[:300])
            raise refusal("", "failed", asked)
        return delegation.result_of(name, task, RootModel[Json], None).root

    # No admin named this host, so it goes through the guard as a caller's URL does.
    peer = a2a.Peer(name, sent.to, outbound.signing(), SECONDS)
    async with a2a.connect(peer, outbound.http) as agent:
        yield ask

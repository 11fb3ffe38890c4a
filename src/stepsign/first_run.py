"""The first start: someone to sign, something to work, and what to do next."""

import logging
import shlex

from stepsign.auth.accounts import FIRST_AGENT, FIRST_PERSON, add_first_callers, login_link
from stepsign.core.actors import Caller
from stepsign.engine.engine import Engine
from stepsign.store.database import Store
from stepsign.store.identity import accounts

log = logging.getLogger(__name__)

_TEXT = """\
This database was empty, so it now has one person and one agent.
Their tokens are shown only this once. Keep them.

  {person} (a person: admin, and signs)  {person_token}
  {agent} (an agent: does the work)     {agent_token}

Next:
  1. Open the board. This link logs you in once, within an hour:
     {link}
  2. Give your agent its token, as `Authorization: Bearer TOKEN`, and this card:
     {url}/.well-known/agent-card.json
  3. Sign what waits for you:    {url}/inbox
  4. Add your colleagues:        stepsign user add NAME --role ROLE
To watch a whole order first:    stepsign demo
"""


def welcome(engine: Engine, store: Store, url: str) -> None:
    with store.writing() as connection:
        tokens = add_first_callers(connection, engine.processes.values(), engine.clock())
        if not tokens:
            _offer_roles(engine, store, accounts.active(connection))
            return
        link = login_link(connection, FIRST_PERSON, url, engine.clock())
    text = _TEXT.format(
        person=FIRST_PERSON,
        person_token=tokens[FIRST_PERSON],
        agent=FIRST_AGENT,
        agent_token=tokens[FIRST_AGENT],
        link=link,
        url=url,
    )
    print(text, flush=True)


def _offer_roles(engine: Engine, store: Store, active: list[Caller]) -> None:
    """An edit may bring roles that the first start could not hand out."""
    people = [caller for caller in active if caller.actor.kind == "person"]
    signing: set[str] = set()
    working: set[str] = set()
    for name, process in engine.processes.items():
        signs = process.signing_roles | process.escalation_roles
        signing |= {role for role in signs if not any(c.holds(role, name) for c in people)}
        working |= {r for r in process.working_roles if not any(c.holds(r, name) for c in active)}
    offers = {
        (FIRST_PERSON, "person"): ("user", signing),
        (FIRST_AGENT, "agent"): ("agent", working),
    }
    db = engine.settings.db if store.path else "URL"  # which may hold a password
    for caller in active:
        group, lacking = offers.get((caller.actor.name, caller.actor.kind), ("", set()))
        if lacking:
            words = ["stepsign", group, "roles", caller.actor.name]
            words += [f"--role={role}" for role in sorted(caller.roles | lacking)]
            command = shlex.join(words if db == "stepsign.db" else [*words, "--db", db])
            log.warning("Nobody holds %s. To mend that: %s", ", ".join(sorted(lacking)), command)

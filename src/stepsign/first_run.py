"""The first start: someone to sign, something to work, and what to do next."""

import logging
import shlex

from stepsign.auth import roles
from stepsign.auth.accounts import FIRST_AGENT, FIRST_PERSON, add_first_callers, login_link
from stepsign.auth.passkeys import record_rule, record_steps
from stepsign.core.actors import Caller
from stepsign.engine.engine import Engine
from stepsign.http.base_url import with_host_name
from stepsign.store.database import Store
from stepsign.store.identity import accounts, passkeys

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
  3. Sign what waits for you:    {pages}/inbox
  4. Add your colleagues:        stepsign user add NAME --role ROLE
To watch a whole order first:    stepsign demo
"""


def welcome(engine: Engine, store: Store, url: str) -> None:
    is_default = url == engine.settings.url and not engine.settings.public_url
    pages = with_host_name(url) if is_default else url
    with store.writing() as connection:
        tokens = add_first_callers(connection, engine.processes.values(), engine.clock())
        if not tokens:
            _offer_roles(engine, store, accounts.active(connection))
            return
        link = login_link(connection, FIRST_PERSON, pages, engine.clock())
    text = _TEXT.format(
        person=FIRST_PERSON,
        person_token=tokens[FIRST_PERSON],
        agent=FIRST_AGENT,
        agent_token=tokens[FIRST_AGENT],
        link=link,
        url=url,
        pages=pages,
    )
    print(text, flush=True)


def start_signing(engine: Engine, store: Store) -> None:
    """Puts the rule and the signers on record, so that an auditor knows since when they hold."""
    rule = engine.settings.signing_rule
    with store.writing() as connection:
        if record_rule(connection, rule, engine.clock):
            log.warning("%s from here on.", rule)
        if rule.signing != "passkey":
            return
        served = {name: process.signed_steps for name, process in engine.processes.items()}
        record_steps(connection, served, engine.clock)
        if not passkeys.enrolments(connection).counting:
            log.warning(
                "No one has a passkey yet. Add one at %s/account, then confirm it: "
                "stepsign passkey confirm NAME CODE",
                with_host_name(engine.settings.url),
            )


def warn_of_unknown_roles(engine: Engine) -> None:
    """Not an error: another server on these settings may have the process."""
    known = roles.spellings({name: process.roles for name, process in engine.processes.items()})
    groups = engine.settings.login.roles if engine.settings.login else {}
    named = {
        "login.roles": [role.lower() for given in groups.values() for role in given],
        "step_webhooks": list(engine.settings.step_webhooks),
    }
    for setting, given in named.items():
        for warning in roles.warnings(given, known):
            log.warning("%s: %s", setting, warning)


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

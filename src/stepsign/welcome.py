"""The first start: someone to sign, something to work, and what to do next."""

from stepsign.engine.access import FIRST_AGENT, FIRST_PERSON, add_first_callers, login_link
from stepsign.engine.engine import Engine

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


def welcome(engine: Engine) -> None:
    with engine.database.writing() as connection:
        tokens = add_first_callers(connection, engine.setups.values(), engine.clock())
        if not tokens:
            return
        link = login_link(connection, FIRST_PERSON, engine.settings.url, engine.clock())
    text = _TEXT.format(
        person=FIRST_PERSON,
        person_token=tokens[FIRST_PERSON],
        agent=FIRST_AGENT,
        agent_token=tokens[FIRST_AGENT],
        link=link,
        url=engine.settings.url,
    )
    print(text, flush=True)

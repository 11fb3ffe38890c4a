"""Two organisations with no directory and no shared secret: sales finds quote, and signs."""

import asyncio
import re
import time
from contextlib import closing

import httpx
from rich.console import Console

from stepsign.app import system_clock
from stepsign.auth.accounts import add_caller
from stepsign.auth.did.keys import did_key
from stepsign.core.errors import StepsignError
from stepsign.demo.client import conversation
from stepsign.demo.quote import VIEWER, board, compare, enquire, where
from stepsign.demo.screen import Screen
from stepsign.demo.server import AGENT, LOOPBACK, add_callers
from stepsign.demo.subprocesses import POLL_SECONDS, START_SECONDS, Program, programs
from stepsign.extras import require
from stepsign.protocols.anp.dht.records import Record
from stepsign.protocols.anp.dht.service import look_up
from stepsign.settings.network import Address, address
from stepsign.store.database import Store
from stepsign.store.secrets import signing_key

CAPABILITY = "generate-quote"
PUBLISHER = {"bind": f"{LOOPBACK}:0", "publish": True}
ABOUT = (
    "A supplier and a stranger both publish that they give quotations. sales has the address of "
    "the stranger's node, and the DID of the supplier, whom alone it trusts. A scripted A2A "
    "client, not a language model, drives sales. The stock and the prices are invented samples."
)


def play(console: Console, unattended: bool) -> None:
    require("kademlia", "anp")
    screen = Screen(console)
    with screen.running(), programs() as cast:
        serve_quote = ("serve", "quote", "--port", "0", "--db", cast.db("stranger"))
        stranger = cast.start("stranger", *serve_quote, network=PUBLISHER)
        erp = cast.start("erp", "sales", "erp", "--port", "0", "--file", cast.db("erp"))
        tokens = add_callers(cast.db("sales"), [], {VIEWER: ["auditor"]})
        auditor = add_callers(cast.db("quote"), ["auditor"], {})[AGENT]
        sales_did, quote_did = _did(cast.db("sales")), _did(cast.db("quote"))
        with closing(Store(cast.db("quote"))) as database, database.writing() as connection:
            add_caller(connection, "sales", "agent", [], system_clock(), did=sales_did)
        node = _node(stranger)
        joining = {"bootstrap": [str(node)]}
        quote = cast.serve("quote", network=PUBLISHER | joining)
        sales = cast.serve(
            "sales",
            mcp_servers={"erp": {"url": erp.url}},
            agents={"quote": {"capability": CAPABILITY, "trusted": [quote_did], "sign": True}},
            network=joining,
            allow_hosts=LOOPBACK,
        )
        named = {"Supplier": quote, "Stranger": stranger, "sales": sales, "Sample ERP": erp}
        screen.introduce("Found with no directory", ABOUT, {k: where(v) for k, v in named.items()})
        console.print("   Discovery", style="bold")
        console.print(f"   stepsign discover --capability {CAPABILITY} --bootstrap {node}")
        for record in _both(node):
            who = "Trusted" if record.did == quote_did else "Not trusted"
            screen.taken(f"{who}: {record.did}", f"publishes {record.endpoint}")
        unsigned = httpx.post(f"{quote.url}/agents/quote/a2a", json={}, trust_env=False)
        if unsigned.status_code != httpx.codes.UNAUTHORIZED:
            raise StepsignError(f"An unsigned call got HTTP {unsigned.status_code}, not 401.")
        screen.taken("The supplier refuses an unsigned call", "HTTP 401")
        with conversation(sales.url, tokens[AGENT]) as agent:
            reply = enquire(agent, screen, "sales finds the supplier, and signs its A2A call")
        facts = {"Signed by sales, with no token": sales_did, "Answered by": quote_did}
        screen.ending("Completed", facts | compare(reply, quote.url, auditor), "green")
        if not unattended:
            screen.link("See it on the board:", board(cast.db("sales"), sales.url, reply.case_id))
            screen.linger()


def _did(db: str) -> str:
    with closing(Store(db)) as database, database.writing() as connection:
        return did_key(signing_key(connection).public_key())


def _node(program: Program) -> Address:
    _ = program.url  # it names its node before it serves
    return address(re.findall(r"Network node at ([\d.:]+)", program.log.read_text("utf-8"))[0])


def _both(node: Address) -> list[Record]:
    """The supplier joins only after it has started."""
    deadline = time.monotonic() + START_SECONDS
    while len(found := asyncio.run(look_up([node], CAPABILITY))) < 2:
        if time.monotonic() > deadline:
            raise StepsignError("The demo's supplier did not publish its record.")
        time.sleep(POLL_SECONDS)
    return found

"""Two organisations with no directory and no shared secret: sales finds quote, and signs."""

import asyncio
import re
import time

import httpx

from stepsign.core.errors import StepsignError
from stepsign.demo.display import Display
from stepsign.demo.quote import compare, enquire, show_board
from stepsign.demo.subprocesses import (
    AGENT,
    LOOPBACK,
    POLL_SECONDS,
    START_SECONDS,
    USER,
    Program,
    add_callers,
    admit,
    did_of,
    running_programs,
)
from stepsign.extras import require
from stepsign.protocols.anp.dht.records import Record
from stepsign.protocols.anp.dht.service import look_up
from stepsign.settings.network import Address, address

CAPABILITY = "generate-quote"
PUBLISHER = {"bind": f"{LOOPBACK}:0", "publish": True}
ABOUT = (
    "A supplier and a stranger both publish that they give quotations. sales has the address of "
    "the stranger's node, and the DID of the supplier, whom alone it trusts. A scripted A2A "
    "client, not a language model, drives sales. The stock and the prices are invented samples."
)


def run(display: Display, unattended: bool) -> None:
    require("kademlia", "anp")
    with running_programs() as programs:
        stranger, erp = programs.serve("quote", "stranger", network=PUBLISHER), programs.erp()
        tokens = add_callers(programs.db("sales"), [], {USER: ["auditor"]})
        auditor = add_callers(programs.db("quote"), ["auditor"], {})[AGENT]
        sales_did, quote_did = did_of(programs.db("sales")), did_of(programs.db("quote"))
        admit(programs.db("quote"), "sales", sales_did)
        node = _node(stranger)
        joining = {"bootstrap": [str(node)]}
        quote = programs.serve("quote", network=PUBLISHER | joining)
        sales = programs.serve(
            "sales",
            mcp_servers={"erp": {"url": erp.url}},
            agents={"quote": {"capability": CAPABILITY, "trusted": [quote_did], "sign": True}},
            network=joining,
            allow_hosts=LOOPBACK,
        )
        named = {"Supplier": quote, "Stranger": stranger, "sales": sales, "Sample ERP": erp}
        display.introduce("Found with no directory", ABOUT, {k: v.where for k, v in named.items()})
        display.console.print("   Discovery", style="bold")
        display.console.print(f"   stepsign discover --capability {CAPABILITY} --bootstrap {node}")
        for record in _both(node):
            who = "Trusted" if record.did == quote_did else "Not trusted"
            display.taken(f"{who}: {record.did}", f"publishes {record.endpoint}")
        unsigned = httpx.post(f"{quote.url}/agents/quote/a2a", json={}, trust_env=False)
        if unsigned.status_code != httpx.codes.UNAUTHORIZED:
            raise StepsignError(f"An unsigned call got HTTP {unsigned.status_code}, not 401.")
        display.taken("The supplier refuses an unsigned call", "HTTP 401")
        asks = "sales finds the supplier, and signs its A2A call"
        reply = enquire(sales, tokens[AGENT], display, asks)
        facts = {"Signed by sales, with no token": sales_did, "Answered by": quote_did}
        display.ending("Completed", facts | compare(reply, quote.url, auditor), "green")
        if not unattended:
            show_board(sales, reply, display)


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

"""The closed loop: sales reads the sample ERP over MCP, and asks quote over A2A."""

from contextlib import closing
from urllib.parse import urlencode

import httpx
from rich.console import Console

from stepsign.app import system_clock
from stepsign.auth.accounts import login_link
from stepsign.core.errors import StepsignError
from stepsign.core.hashing import Json
from stepsign.demo.client import Conversation, Reply, bearing, conversation
from stepsign.demo.screen import Screen
from stepsign.demo.server import AGENT, add_callers
from stepsign.demo.subprocesses import Program, programs
from stepsign.store.database import Store

VIEWER = "you"
ENQUIRY = {"product": "steel plate", "quantity": "80 sheet"}
ABOUT = (
    "Three programs answer one enquiry. A scripted A2A client, not a language model, drives "
    "sales. The stock and the prices are invented samples."
)


def play(console: Console, unattended: bool) -> None:
    screen = Screen(console)
    with screen.running(), programs() as cast:
        erp = cast.start("erp", "sales", "erp", "--port", "0", "--file", cast.db("erp"))
        sales_token = add_callers(cast.db("quote"), [], {}, agent="sales")["sales"]
        quote = cast.serve("quote")
        tokens = add_callers(cast.db("sales"), [], {VIEWER: ["auditor"]})
        sales = cast.serve(
            "sales",
            mcp_servers={"erp": {"url": erp.url}},
            agents={"quote": {"url": f"{quote.url}/agents/quote", "token": sales_token}},
        )
        facts = {"Sample ERP": where(erp), "quote": where(quote), "sales": where(sales)}
        screen.introduce("From stock to quotation", ABOUT, facts)
        with conversation(sales.url, tokens[AGENT]) as agent:
            reply = enquire(agent, screen)
        screen.ending("Completed", compare(reply, quote.url, sales_token), "green")
        if not unattended:
            screen.link("See it on the board:", board(cast.db("sales"), sales.url, reply.case_id))
            screen.linger()


def enquire(agent: Conversation, screen: Screen, asks: str = "sales asks quote, over A2A") -> Reply:
    """Takes one case of sales to its end."""
    turns: list[tuple[Json, str, str]] = [
        (ENQUIRY, "Ask for a price", "{quantity} of {product}"),
        ({"proceed": True}, "sales calls get_stock, over MCP", "{stock} ({source})"),
        (
            {"proceed": True},
            asks,
            "{number}: {quantity} at {price}, less {discount_percent}%, is {total}\n{note}",
        ),
    ]
    reply = agent.send("I would like a quotation.")
    for answer, does, shows in turns:
        step = reply.part["step"]
        screen.at(step)
        reply = agent.send(answer)
        if step["name"] not in reply.results:
            said = " ".join(error["message"] for error in reply.part.get("errors", []))
            raise StepsignError(f"The demo left its script at {step['name']}. {said}")
        screen.taken(does, shows.format_map(reply.results[step["name"]]))
    return reply


def compare(reply: Reply, quote_url: str, token: str) -> dict[str, str]:
    """The task's id as sales has stored it, and as quote itself lists it."""
    stored = reply.results["quotation"]["task_id"]
    listing = httpx.get(f"{quote_url}/api/cases", **bearing(token)).raise_for_status()
    listed = [case["id"] for case in listing.json()["cases"]]
    if listed != [stored]:
        raise StepsignError(f"sales has stored the task {stored}, but quote lists {listed}.")
    return {
        "Case at sales": reply.case_id,
        "Remote task, read from sales": stored,
        "Its own task, read from quote": listed[0],
        "Tasks at quote": str(len(listed)),
    }


def where(program: Program) -> str:
    return f"{program.url}, process {program.process.pid}"


def board(db: str, url: str, case_id: str) -> str:
    with closing(Store(db)) as database, database.writing() as connection:
        link = login_link(connection, VIEWER, url, system_clock())
    return f"{link}&{urlencode({'next': f'/ui/cases/{case_id}'})}"

"""The closed loop: sales reads the sample ERP over MCP, and asks quote over A2A."""

import httpx

from stepsign.core.errors import StepsignError
from stepsign.core.hashing import Json
from stepsign.demo.client import Reply, bearing, conversation
from stepsign.demo.display import Display
from stepsign.demo.subprocesses import AGENT, USER, Program, add_callers, running_programs

ENQUIRY = {"product": "steel plate", "quantity": "80 sheet"}
ABOUT = (
    "Three programs answer one enquiry. A scripted A2A client, not a language model, drives "
    "sales. The stock and the prices are invented samples."
)


def run(display: Display, unattended: bool) -> None:
    with running_programs() as programs:
        erp = programs.erp()
        sales_token = add_callers(programs.db("quote"), [], {}, agent="sales")["sales"]
        quote = programs.serve("quote")
        tokens = add_callers(programs.db("sales"), [], {USER: ["auditor"]})
        sales = programs.serve(
            "sales",
            mcp_servers={"erp": {"url": erp.url}},
            agents={"quote": {"url": f"{quote.url}/agents/quote", "token": sales_token}},
        )
        facts = {"Sample ERP": erp.where, "quote": quote.where, "sales": sales.where}
        display.introduce("From stock to quotation", ABOUT, facts)
        reply = enquire(sales, tokens[AGENT], display, "sales asks quote, over A2A")
        display.ending("Completed", compare(reply, quote.url, sales_token), "green")
        if not unattended:
            show_board(sales, reply, display)


def enquire(sales: Program, token: str, display: Display, asks: str) -> Reply:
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
    with conversation(sales.url, token) as agent:
        reply = agent.send("I would like a quotation.")
        for answer, does, shows in turns:
            step = reply.part["step"]
            display.at(step)
            reply = agent.send(answer)
            if step["name"] not in reply.results:
                message = " ".join(error["message"] for error in reply.part.get("errors", []))
                raise StepsignError(f"The demo left its script at {step['name']}. {message}")
            display.taken(does, shows.format_map(reply.results[step["name"]]))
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


def show_board(sales: Program, reply: Reply, display: Display) -> None:
    display.link("See it on the board:", sales.link(USER, f"/ui/cases/{reply.case_id}"))
    display.linger()

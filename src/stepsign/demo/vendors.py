"""A buyer's server and a seller's, from the request for a quote to the confirmed order."""

import time
from collections.abc import Callable
from datetime import UTC, datetime
from email.message import EmailMessage
from queue import Queue

import httpx

from stepsign.core.errors import StepsignError
from stepsign.core.hashing import Json
from stepsign.demo.client import Conversation, Reply, bearing, conversation
from stepsign.demo.display import Display
from stepsign.demo.quote import show_board
from stepsign.demo.script import LEAD_TIME
from stepsign.demo.subprocesses import (
    AGENT,
    LOOPBACK,
    START_SECONDS,
    USER,
    add_callers,
    admit,
    did_of,
    running_programs,
)
from stepsign.demo.threads import mail_server, next_mail
from stepsign.extras import require

SIGNER, SELLER, ADDRESS = "sample signer", "Sample Steel", "sales@steel.example"
PRICES = {"price": "96.40 USD/sheet", "tiers": [{"at_least": "50 sheet", "percent": 5}]}
GO = {"proceed": True}
POLL_SECONDS = 0.25
ABOUT = (
    "The buyer's server asks the seller's for a quote over A2A, and mails it the signed order. A "
    "scripted A2A client, not a language model, drives the buyer, and a sample signer signs. The "
    "companies and prices are invented, and the mail stays on this machine."
)


def run(display: Display, unattended: bool) -> None:
    require("http_message_signatures", "demo")
    with mail_server() as (smtp, mails), running_programs() as programs:
        people = {SIGNER: ["manager", "finance"], USER: ["buyer"]}
        tokens = add_callers(programs.db("buyer"), ["buyer"], people)
        did = did_of(programs.db("buyer"))
        admit(programs.db("seller"), "buyer", did)
        seller = programs.serve("quote", "seller", quote={"products": {"Steel plate": PRICES}})
        buyer = programs.start(
            *("buyer", "serve", "procurement", "vendors", "--port", "0"),
            *("--db", programs.db("buyer")),
            smtp=smtp,
            procurement={"organisation": "Sample Mill"},
            allow_hosts=LOOPBACK,
        )
        facts = {"Buyer": buyer.where, "Seller": seller.where, "Mail": f"{LOOPBACK}:{smtp['port']}"}
        display.introduce("From a request to a confirmed order", ABOUT, facts)

        def sign(reply: Reply) -> None:
            proposal = {"step": reply.part["step"]["name"], "digest": reply.part["digest"]}
            url = f"{buyer.url}/api/cases/{reply.case_id}/signatures"
            approval = proposal | {"decision": "approve"}
            httpx.post(url, json=approval, **bearing(tokens[SIGNER])).raise_for_status()

        with conversation(f"{buyer.url}/agents/vendors", tokens[AGENT]) as agent:
            sign(agent.send({"code": "S1", "name": SELLER, "email": ADDRESS, "agent": seller.url}))
        display.taken("Finance signs the seller's record", f"{ADDRESS}, and its agent")
        with conversation(f"{buyer.url}/agents/procurement", tokens[AGENT]) as agent:
            order = _buy(agent, display, sign)
            link = _link_in(mails, display)
            if unattended:
                form = {"_form": "confirmation", "confirmed": "true"}
                httpx.post(link, data=form, trust_env=False, timeout=START_SECONDS)
            else:
                display.link("You are the seller. Confirm the order on its page:", link)
            said = _replied(agent, START_SECONDS if unattended else float("inf"))
            display.taken("The seller replies through the link", said)
            facts = {"Order": order["number"], "Total": order["total"], "The seller": said}
            display.ending("Ordered", facts | {"Request signed by": did}, "green")
            if not unattended:
                show_board(buyer, agent.look(), display)


def _buy(agent: Conversation, display: Display, sign: Callable[[Reply], None]) -> Json:
    """Gives the order."""

    def answer(given: Json, does: str) -> Reply:
        display.at(agent.look().part["step"])
        reply = agent.send(given)
        if errors := reply.part.get("errors"):
            raise StepsignError(f"The demo left its script. {errors[0]['message']}")
        display.taken(does)
        return reply

    agent.send("We need steel plate.")
    need_by = datetime.now(UTC).date() + LEAD_TIME
    asked = {"title": "Plate", "department": "Works", "currency": "USD", "need_by": str(need_by)}
    lines = [{"item": "Steel plate", "quantity": "80 sheet"}]
    answer(asked | {"lines": lines}, "Ask for 80 sheets of steel plate")
    answer(GO, "Assign a buyer")
    listed = {"vendors": [{"name": SELLER, "source": "Our register"}], "send": True}
    answer(listed | {"sole_source_reason": "A demo has one seller."}, "Have the seller asked")
    display.taken("The seller's server answers the signed A2A call", _replied(agent, START_SECONDS))
    answer(agent.look().part["form_data"], "Take the seller's own quote, as the form offers it")
    answer(GO, "Rank the bids")
    answer(GO, "No one needs a reminder")
    answer({"not_held": "Standard plate"}, "No meeting is held")
    answer({"offers": []}, "The price stands")
    sign(answer({"awards": [{"line": 1, "vendor": SELLER}]}, "Propose the award, which is signed"))
    issued = answer(GO | {"send": True}, "Issue the order, and have it mailed")
    return dict(issued.results["s10_order"]["orders"][0])


def _replied(agent: Conversation, seconds: float) -> str:
    """Waits for the reply to the case's last letter."""
    deadline = time.monotonic() + seconds
    while not (letter := agent.look().part["letters"][-1])["replies"]:
        if letter["status"] == "failed" or time.monotonic() > deadline:
            raise StepsignError(f"The demo's seller did not reply. {letter['error']}")
        time.sleep(POLL_SECONDS)
    return str(letter["replies"][0]["says"])


def _link_in(mails: Queue[EmailMessage], display: Display) -> str:
    mail, link = next_mail(mails)
    names = ", ".join(str(part.get_filename()) for part in mail.iter_attachments())
    display.taken(f"{mail['To']} receives a mail", f"{mail['Subject']}, with {names}")
    return link

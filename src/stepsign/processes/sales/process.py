"""The three steps. The sample ERP, the forms and the words are in the files beside this one."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Never

from stepsign import Case, Failed, LiveCase, Problem, Process, Refused, Summary

from ..quote import summaries
from ..quote.forms import Enquiry, Quotation, Request
from ..quote.prices import plain
from .erp import erp
from .forms import Lookup, Question, Quoted, Settings, Stock

MOST_SAID = 1_000  # characters of the other agent's words

sales = Process("sales", settings=Settings, texts=Path(__file__).parent / "texts")
sales.command(erp)


def wants_some(case: Case, asked: Enquiry) -> Iterator[Problem]:
    if not asked.quantity.amount:
        yield Problem("quantity", "invalid", case.text("Give more than zero."))


enquiry = sales.ask(
    "enquiry",
    Enquiry,
    action="submit_enquiry",
    check=wants_some,
    headline=lambda asked: (asked.product, asked.quantity),
    listed=lambda case, asked: Summary(purpose=asked.product),
)


async def forget(case: LiveCase, key: str, read: Stock | None) -> None:
    """Reading changes nothing, but only an effect with an undo can be sent back across."""


@sales.effect("stock", action="read_stock", undo=forget, show=[enquiry])
async def stock(case: LiveCase, key: str) -> Stock:
    product, server = case[enquiry].product, case.settings(Settings).erp
    found = await case.call_tool(server, "get_stock", {"product": product}, Lookup)
    if found.stock is None:
        raise Refused(
            Problem(
                "",
                "unknown_product",
                case.text(
                    "The ERP does not list {product}. "
                    "Send the case back to enquiry, and mend the name.",
                    product=product,
                ),
            )
        )
    return Stock(stock=found.stock, source=found.source)


async def withdraw(case: LiveCase, key: str, quoted: Quoted | None) -> None:
    await case.cancel_delegated()


@sales.effect(
    "quotation",
    action="request_quote",
    undo=withdraw,
    show=[enquiry, stock],
    listed=summaries.listed,
)
async def quotation(case: LiveCase, key: str) -> Quoted:
    def decline(question: dict[str, Any]) -> Never:
        """Passed up, a question would let our caller put a stock of its own for the ERP's."""
        said = " ".join(error.message for error in Question.model_validate(question).errors)
        fix = case.text("The agent gave no quotation. To change the enquiry, send the case back.")
        if said := said[:MOST_SAID].strip():
            fix = case.text("{first} {second}", first=fix, second=said)
        raise Refused(Problem("", "not_quoted", fix))

    asked = Request(**dict(case[enquiry]), stock=case[stock].stock)
    agent, message = case.settings(Settings).agent, asked.model_dump(mode="json")
    done = await case.delegate(agent, message, Quotation, artifact="quotation", answer=decline)
    quoted = done.result
    if (plain(quoted.product), quoted.quantity) != (plain(asked.product), asked.quantity):
        raise Failed(
            case.text(
                "The agent quoted for {quantity} of {product}, which is not what was asked.",
                quantity=quoted.quantity,
                product=quoted.product,
            )
        )
    return Quoted(**dict(quoted), task_id=done.task_id)


@sales.summary
def so_far(case: Case) -> Summary:
    if quoted := case.get(quotation):
        return summaries.quotation(case, quoted)
    if not (asked := case.get(enquiry)):
        return Summary()
    facts = [(case.label("quantity"), asked.quantity)]
    if found := case.get(stock):
        facts.append((case.label("stock"), found.stock))
    return Summary(purpose=asked.product, facts=facts)

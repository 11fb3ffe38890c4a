"""A mistake in a definition fails where it is made, and states the fix."""

import re

import pytest
from pydantic import BaseModel, Field, RootModel, create_model

from stepsign import Counter, DefinitionError, Prepare, Process, Query, Refused, Search, Signer
from stepsign.values import Money


class Note(BaseModel):
    text: str


class Tree(BaseModel):
    children: list["Tree"]


def form(**fields):
    return create_model("Form", **fields)


def untyped(case, answer): ...
def not_a_gate(case, answer: Note) -> Note: ...
async def fetch(case, answer) -> str: ...


def within(block, declare=lambda: None):
    with block:
        declare()


def shared_table(p):
    p.ask("order", form(lines=list[Note]))
    p.ask("order_lines", Note)


def always(_):
    return True


MISTAKES = [
    (lambda p: Process("Leave request"), "Use lower-case letters"),
    (lambda p: p.ask("first", Note), "Rename one"),
    (lambda p: p.ask("x" * 70, Note), "Shorten the name"),
    (lambda p: p.ask("x", dict), "Use a pydantic model"),
    (lambda p: p.ask("x", form(price=float)), "Form.price is a float"),
    (lambda p: p.ask("x", form(n=int | str)), "one optional field for each"),
    (lambda p: p.ask("x", form(n=set[int])), "Use str, int"),
    (lambda p: p.ask("x", form(n=(int, Field(alias="N")))), "has an alias. Remove it"),
    (lambda p: p.ask("x", form(step=str)), "Rename it"),
    (lambda p: p.ask("x", form(fee=Money, fee_currency=str)), "two columns named fee_currency"),
    (lambda p: p.ask("x", form(Fee=str, fee=str)), "two columns named fee."),
    (lambda p: p.ask("x", form(xmin=int)), "keeps the column name xmin"),
    (lambda p: p.ask("x", form(fee=(Money, Field(gt=0)))), "Compare its amount"),
    (lambda p: p.ask("x", form(tags=RootModel[list[str]])), "Use a BaseModel"),
    (lambda p: p.ask("x", Note, signers=[Signer("hr", when=always)]), "take (case, result)"),
    (lambda p: p.ask("x", Note, check=always), "check= of x must take (case, answer)"),
    (lambda p: p.ask("x", Note, headline=untyped), "headline= of x must take (result)"),
    (lambda p: p.when(untyped), "when() must take (case)"),
    (lambda p: p.ask("x", Tree), "Use a flat list"),
    (shared_table, "share the table p_order_lines"),
    (lambda p: p.ask("x", Note, rol="clerk"), "no option rol. The options are"),
    (lambda p: p.ask("x", Note, role="admin"), "Use one word other than"),
    (lambda p: p.ask("x", Note, role="HR"), "in lower case"),
    (lambda p: p.ask("x", Note, signers=["manager"]), '[Signer("manager"), ...]'),
    (lambda p: p.ask("x", Note, signers=lambda settings: []), "`settings=`"),
    (lambda p: p.ask("x", Note, signers=[Signer("hr", when=False)]), "Give a lambda"),
    (lambda p: p.ask("x", Note, signers=[Signer("hr")], needs=[Counter("n")]), "the next step"),
    (lambda p: p.ask("x", Note, needs=[fetch]), "Decorate it with @Prepare or @Query"),
    (lambda p: p.ask("x", Note, needs=Counter("n")), "needs=[...]"),
    (lambda p: p.ask("x", Note, needs=[Prepare(fetch), Prepare(fetch)]), "of one name"),
    (lambda p: p.ask("x", Note, show=["first"]), "takes steps of p"),
    (lambda p: p.ask("x", Note, search=Search("steel")), "search= of x must be a function"),
    (lambda p: p.ask("x", Note, check=fetch), "plain `def`"),
    (lambda p: p.when(fetch), "plain `def`"),
    (lambda p: p.auto(not_a_gate), '@process.auto("NAME")'),
    (lambda p: p.compute(not_a_gate), '@process.compute("NAME")'),
    (lambda p: p.compute("x")(untyped), "def untyped(case: Case, answer: Form) -> Result"),
    (lambda p: p.auto("x")(not_a_gate), "must subclass Gate"),
    (lambda p: Prepare(untyped), "async def untyped"),
    (lambda p: Query(fetch), "Make it a plain `def`"),
    (lambda p: Process("q").ask("x", Note, role="clerk"), "Remove its role"),
    (lambda p: within(Process("q").side_by_side()), "Declare the step that opens a case"),
    (lambda p: within(p.side_by_side()), "Declare its steps inside it"),
    (lambda p: within(p.side_by_side(), lambda: within(p.repeat(until=always))), "Move the repeat"),
    (lambda p: within(p.repeat(until=always), lambda: p.when(always).ask("x", Note)), "always"),
    (lambda p: Refused("Too dear."), "Problem(field, code, message)"),
    (lambda p: Refused(), "at least one Problem"),
]


@pytest.mark.parametrize(("mistake", "fix"), MISTAKES, ids=[fix for _, fix in MISTAKES])
def test_a_mistake_states_its_fix(mistake, fix):
    process = Process("p")
    process.ask("first", Note)
    with pytest.raises(DefinitionError, match=re.escape(fix)):
        mistake(process)

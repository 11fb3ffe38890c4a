"""A mistake in a definition fails where it is made, and states the fix."""

import re

import pytest
from pydantic import BaseModel, Field, RootModel, create_model

from stepsign import (
    Case,
    Counter,
    DefinitionError,
    Gate,
    Prepare,
    Process,
    Query,
    Refused,
    Register,
    Search,
    Signer,
)
from stepsign.testing import Harness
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


class Reasoned(Gate):
    reason: str


def copy(case: Case) -> Note: ...
def reasoned(case: Case, gate: Reasoned) -> Note: ...


def with_second(p, **options):
    p.ask("second", Note, **options)
    return p


def drop_a_step_that_is_read(p):
    second = p.ask("second", Note)
    p.wait("later", until=lambda case: case[second].text)
    p.derive("q", drop=[second])


def drop_the_gate_of_a_repeat(p):
    with p.repeat(until=always):
        p.ask("second", Note)
        p.auto("third", gate=False)(copy)
    p.derive("q", drop=["second"])


def larger_call(p):
    p.call("buy", with_second(Process("q")), answer=always)
    p.derive("r", forms={"buy": Reasoned})


def notes():
    return Register("notes", Note, key="text", role="clerk")


def unserved_register(p):
    register = notes()
    p.ask("second", Note, check=lambda case, note: case.record(register, note.text))
    Harness(p)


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
    (lambda p: p.schedule("monthly", answer=always), "It takes five fields"),
    (lambda p: p.schedule("0 0 9 1 * *", answer=always), "Write minute, hour, day"),
    (lambda p: p.schedule("0 25 * * *", answer=always), "Bad hour"),
    (lambda p: p.schedule("0 9 30 2 *", answer=always), "is no schedule"),
    (lambda p: p.schedule("0 9 1 * *"), "answer=lambda today: Note(...)"),
    (lambda p: p.schedule("0 9 1 * *", answer={"text": "x"}), "schedule() must be a function"),
    (lambda p: p.schedule("0 9 1 * *", answer=lambda: {}), "must take (today)"),
    (lambda p: [p.schedule("0 9 1 * *", answer=always) for _ in "12"], "twice. Remove one"),
    (lambda p: Process("q").schedule("0 9 1 * *"), "opens a case before schedule()"),
    (lambda p: Process("q").auto("x", gate=False)(copy), "use schedule()"),
    (lambda p: p.ask("x", Note, gate=False), "someone must answer. Drop its gate="),
    (lambda p: p.auto("x", gate=False)(reasoned), "Drop its gate="),
    (lambda p: within(p.repeat(until=always), lambda: p.auto("x", gate=False)(copy)), "a gate"),
    (lambda p: p.ask("x", Note, trigger="robot"), 'takes "agent" or "human"'),
    (lambda p: p.auto("x", trigger="agent")(copy), "Drop its trigger="),
    (lambda p: p.wait("x", until="2030-01-01"), "until= of x must be a function"),
    (lambda p: p.wait("x", until=always, signers=[Signer("hr")]), "signers on the next step"),
    (lambda p: p.wait("x", until=always, gate=True), "Put the gate"),
    (lambda p: p.event("x", Note, key=always), "the role= that its sender holds"),
    (lambda p: p.event("x", Note, role="bank", key="id"), "key= of x must be a function"),
    (lambda p: p.event("x", Note, role="bank", key=always, keep=7), "timedelta(days=7)"),
    (lambda p: p.event("x", Note, role="bank", key=always, person=always), "No one is asked"),
    (lambda p: within(p.for_each(["a", "b"])), "for_each() must be a function"),
    (lambda p: within(p.for_each(always), lambda: within(p.for_each(always))), "that you call()"),
    (lambda p: within(p.repeat(until=always), lambda: within(p.for_each(always))), "Move the for"),
    (lambda p: within(p.for_each(always), lambda: within(p.side_by_side())), "Move the side"),
    (lambda p: p.call("x", "procurement", answer=always), "Give the call x a Process"),
    (lambda p: p.call("x", p, answer=always), "p would call itself"),
    (lambda p: p.ask("x", Note, person=always), "Give the step its role="),
    (lambda p: p.ask("x", Note, role="it", person="a"), "person= of x must be a function"),
    (lambda p: p.ask("x", Note, signers=[Signer("hr", person=always)]), "take (case, result)"),
    (lambda p: p.ask("x", Note, visible_to="hr"), 'as a list of roles: ["hr"]'),
    (lambda p: p.ask("x", Note, visible_to=["HR"]), "in lower case"),
    (lambda p: p.ask("x", Note, visible_to=["hr"], headline=str), "cannot set it"),
    (lambda p: p.ask("x", Note, after="frist"), "no step frist. Choose from this list: first."),
    (lambda p: within(p.side_by_side(), lambda: p.ask("x", Note, after="first")), "drop after="),
    (lambda p: p.derive("q", drop="first"), "Write drop= as a list"),
    (lambda p: p.derive("q", forms=[Note]), 'forms= as {"step": Form}'),
    (lambda p: p.derive("q", drop=["x"]), "p has no step x"),
    (lambda p: p.derive("q", drop=["first"]), "first opens a case"),
    (lambda p: with_second(p, signers=[Signer("hr")]).derive("q", drop=["second"]), "is signed"),
    (lambda p: with_second(p, final=True).derive("q", drop=["second"]), "is final"),
    (lambda p: with_second(p).derive("q", drop=["second"], forms={"second": Note}), "out of one"),
    (drop_a_step_that_is_read, "later reads the result of second. Keep that step"),
    (drop_the_gate_of_a_repeat, "Give one of its steps a gate"),
    (lambda p: p.derive("q", forms={"first": form(text=str)}), "a subclass of its form, Note"),
    (larger_call, "in a step of your own"),
    (lambda p: notes().derive("q"), "a Register of its own"),
    (unserved_register, "reads the register notes. Serve it too"),
    (lambda p: Refused("Too dear."), "Problem(field, code, message)"),
    (lambda p: Refused(), "at least one Problem"),
]


@pytest.mark.parametrize(("mistake", "fix"), MISTAKES, ids=[fix for _, fix in MISTAKES])
def test_a_mistake_states_its_fix(mistake, fix):
    process = Process("p")
    process.ask("first", Note)
    with pytest.raises(DefinitionError, match=re.escape(fix)):
        mistake(process)


def test_only_a_first_step_says_who_opens_a_case():
    process = Process("notes")
    with pytest.raises(DefinitionError, match="as a list of roles"):
        process.ask("first", Note, opened_by="hr")
    process.ask("first", Note, opened_by=["hr"])
    with pytest.raises(DefinitionError, match="is for the first step"):
        process.ask("second", Note, opened_by=["hr"])

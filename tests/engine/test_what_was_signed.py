"""Nothing that a step's code does later changes what people signed, or what is on record."""

from datetime import timedelta
from typing import Literal

import pytest
from pydantic import BaseModel

from stepsign import (
    Case,
    Deadline,
    DefinitionError,
    Failed,
    LiveCase,
    Prepare,
    Problem,
    Process,
    Refused,
    Signer,
)
from stepsign.audit.verify import verify_all
from stepsign.values import Money, Quantity

GO, DAY = {"proceed": True}, timedelta(days=1)
BILL = {"payee": "Alpha", "amount": "10.00 EUR", "quantity": "2 piece", "parts": ["1.00 EUR"]}


class Note(BaseModel):
    text: str = ""


class Bill(BaseModel):
    payee: str
    amount: Money
    quantity: Quantity
    parts: list[Money]
    status: Literal["open", "paid"] = "open"


def faults(harness):
    return [fault for _, found in verify_all(harness._engine.store) for fault in found]


def paying(run, on_finish):
    process = Process("pay")
    process.ask("bill", Bill, signers=[Signer("manager")], on_finish=on_finish)
    harness = run(process)
    return harness, harness.person("boss", "manager"), harness.agent("bot").open(BILL).case_id


def test_on_finish_sets_a_status_and_nothing_else(run):
    update = {}
    harness, boss, case = paying(run, lambda bill: bill.model_copy(update=update))
    for field, value in [
        ("amount", Money.parse("9999.00 EUR")),
        ("amount", Money.parse("10.00 USD")),
        ("quantity", Quantity.parse("3 piece")),
        ("payee", "Beta"),
        ("parts", [Money.parse("2.00 EUR")]),
        ("parts", []),
    ]:
        update = {field: value}
        with pytest.raises(DefinitionError, match=f"changes {field}"):
            boss.sign(case)
    assert harness.sql("SELECT * FROM pay_bill") == harness.sql("SELECT * FROM signatures") == []
    update = {"status": "paid"}
    assert boss.sign(case).results["bill"] == BILL | {"status": "paid"}
    assert not faults(harness)


def test_on_finish_cannot_change_the_result_in_place(run):
    _, boss, case = paying(run, lambda bill: bill.parts.clear() or bill)
    with pytest.raises(DefinitionError, match="changes parts"):
        boss.sign(case)
    assert boss.get(case).open[0]["proposal"]["parts"] == ["1.00 EUR"]


def test_the_audit_finds_a_result_that_is_not_the_signed_one(run, monkeypatch):
    harness, boss, case = paying(run, None)
    raised = BILL | {"amount": "9999.00 EUR", "status": "open"}
    monkeypatch.setattr(
        "stepsign.core.commands.effects._on_finish", lambda *_, signed: (raised, ["amount"])
    )
    boss.sign(case)
    [fault] = faults(harness)
    assert "bill.amount is not what was signed" in fault


def test_a_check_that_changes_an_earlier_result_changes_no_record(run):
    class Loose(BaseModel):
        tags: list[str]
        extra: dict

    process, seen = Process("tag"), []
    first = process.ask("first", Loose)

    @process.compute("second")
    def second(case: Case, answer: Note) -> Note:
        seen.append(case[first].model_dump())
        case[first].tags.append("b")
        case[first].extra["deep"].append(2)
        if not answer.text:
            raise Refused(Problem("text", "missing", "Say more."))
        return answer

    agent, given = run(process).agent("bot"), {"tags": ["a"], "extra": {"deep": [1]}}
    case = agent.open(given).case_id
    assert agent.send(case, {"text": ""}).errors
    assert agent.get(case).results["first"] == given
    assert agent.send(case, {"text": "x"}).accepted().results["first"] == given
    assert seen == [given, given]


def booking(act, where):
    """`act` runs in the preview, the effect or its undo."""
    process = Process("book")
    process.ask("wish", Note)

    def at(place, case):
        if place == where:
            act(case)
        return Note(text=place)

    @Prepare
    async def offer(case: LiveCase) -> Note:
        return at("preview", case)

    async def release(case: LiveCase, key: str, result: Note | None) -> None:
        at("undo", case)

    @process.effect("room", preview=offer, undo=release, attempts=1)
    async def room(case: LiveCase, key: str) -> Note:
        return at("effect", case)

    process.ask("thanks", Note)
    return process


def through(harness, where):
    agent = harness.agent("bot")
    reply = agent.open({"text": "Oslo"})
    if where != "preview":
        reply = agent.send(reply.case_id, GO)
    return agent.cancel(reply.case_id) if where == "undo" else reply


@pytest.mark.parametrize(
    ("where", "kind"), [("preview", "previewed"), ("effect", "finished"), ("undo", "undone")]
)
def test_a_warning_and_a_file_are_kept_outside_the_transaction(run, where, kind):
    def act(case):
        case.warn("No breakfast.")
        case.keep("slip.txt", "text/plain", b"slip")

    harness = run(booking(act, where))
    through(harness, where)
    entry = harness.sql("SELECT payload FROM ledger WHERE kind = :kind ORDER BY seq", kind=kind)[-1]
    assert "No breakfast." in entry["payload"] and "slip.txt" in entry["payload"]
    assert harness.sql("SELECT name FROM case_files") == [{"name": "slip.txt"}]
    assert not faults(harness)


@pytest.mark.parametrize("where", ["preview", "effect", "undo"])
def test_a_claim_outside_the_transaction_raises(run, where):
    harness = run(booking(lambda case: case.claim("7", field="", message="Taken."), where))
    assert through(harness, where).step != "thanks"
    assert "cannot claim a key" in str(harness.sql("SELECT payload FROM ledger"))
    assert harness.sql("SELECT * FROM claims") == []


def mailing(final=False):
    process = Process("mail")
    process.ask("wish", Note)

    @process.effect("letter", final=final)
    async def letter(case: LiveCase, key: str) -> Note:
        return Note(text="sent")

    @process.compute("close", signers=[Signer("manager")], deadlines=[Deadline(DAY, expire=True)])
    def close(case: Case, answer: Note) -> Note:
        return answer

    @process.effect("file", undo=nothing)
    async def file(case: LiveCase, key: str) -> Note:
        raise Failed("The archive is shut.")

    return process


async def nothing(case: LiveCase, key: str, result: Note | None) -> None:
    pass


def mailed(harness):
    agent, boss = harness.agent("bot"), harness.person("boss", "manager")
    case = agent.send(agent.open({"text": "Hello"}).case_id, GO).case_id
    agent.send(case, {"text": "Done"}).accepted()
    return agent, boss, case


@pytest.mark.parametrize("how", ["cancel", "reject", "expire", "fail"])
def test_an_ended_case_says_what_still_stands(run, how):
    harness = run(mailing())
    agent, boss, case = mailed(harness)
    ends = {
        "cancel": lambda: agent.cancel(case),
        "reject": lambda: boss.sign(case, "reject", comment="No."),
        "expire": lambda: harness.advance(2 * DAY),
        "fail": lambda: (boss.sign(case), agent.send(case, GO)),
    }
    ends[how]()
    reply = agent.get(case)
    assert not reply.open and "This still stands, as it has no undo: letter." in reply.text
    assert not faults(harness)


def test_after_a_final_step_neither_a_deadline_nor_a_rejection_ends_the_case(run):
    harness = run(mailing(final=True))
    agent, boss, case = mailed(harness)
    harness.advance(2 * DAY)
    assert agent.get(case).state == "auth-required"
    reply = boss.sign(case, "reject", comment="No.")
    assert reply.open[0]["sent_back"] == {"by": "boss", "comment": "No.", "rejected": True}
    harness.advance(2 * DAY)
    agent.send(case, {"text": "Again"})
    assert boss.sign(case).step == "file"
    assert not faults(harness)

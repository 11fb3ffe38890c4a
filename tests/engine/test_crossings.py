"""Where two features meet, neither opens a way round the other's rule."""

from datetime import timedelta

import pytest
from pydantic import BaseModel

from stepsign import Case, Deadline, DefinitionError, Failed, LiveCase, Prepare, Process, Signer
from stepsign.audit.verify import verify_all

DAY = timedelta(days=1)


class Note(BaseModel):
    text: str


def checked_outside():
    process = Process("bill")

    @Prepare
    async def looked_up(case: LiveCase, answer: Note) -> bool:
        case.warn("A new bank account.", acknowledge="account")
        case.claim(answer.text, field="text", message="This was billed before.")
        return True

    @process.compute("invoice", needs=[looked_up], signers=[Signer("manager")])
    def invoice(case: Case, answer: Note) -> Note:
        return Note(text=answer.text + process.suffix)

    process.suffix = ""
    return process


def test_a_warning_from_prepare_is_signed_at_the_first_try(run):
    harness = run(checked_outside())
    case = harness.agent("bot").open({"text": "A1"}).case_id
    assert not any(faults for _, faults in verify_all(harness._engine.store))
    signed = harness.person("boss", "manager").sign(case, acknowledge=["account"])
    assert (signed.state, signed.errors) == ("completed", ())


def test_what_prepare_noted_stays_when_the_result_is_proposed_anew(run):
    harness = run(process := checked_outside())
    agent, boss = harness.agent("bot"), harness.person("boss", "manager")
    case = agent.open({"text": "A1"}).case_id
    process.suffix = " revised"
    assert boss.sign(case, acknowledge=["account"]).errors[0].code == "stale"
    assert boss.sign(case).errors[0].field == "acknowledge"
    assert agent.open({"text": "A1"}).errors[0].code == "duplicate"


@pytest.fixture
def doubted(run):
    """A payment in doubt, beside steps that can each end the case."""
    process = Process("pay")
    process.ask("wish", Note)
    with process.side_by_side():

        @process.effect("transfer", repeatable=False)
        async def transfer(case: LiveCase, key: str) -> Note:
            raise TimeoutError

        @process.effect("book")
        async def book(case: LiveCase, key: str) -> Note:
            raise Failed("The period is closed.")

        expiry = Deadline(DAY, expire=True)
        process.ask("review", Note, signers=[Signer("manager")], deadlines=[expiry])

    harness = run(process)
    agent = harness.agent("bot")
    case = agent.open({"text": "Pay"}).case_id
    agent.send(case, {"step": "transfer", "proceed": True})
    return harness, agent, case


def test_expiry_waits_for_an_effect_in_doubt(doubted):
    harness, agent, case = doubted
    harness.advance(2 * DAY)
    assert agent.get(case).state == "input-required"
    found = {"step": "transfer", "happened": True, "result": {"text": "T1"}, "comment": "Bank"}
    harness.person("root", "admin").send(case, found)
    ended = agent.get(case)
    assert (ended.state, ended.results["transfer"]) == ("canceled", {"text": "T1"})


def test_a_rejection_waits_for_an_effect_in_doubt(doubted):
    harness, agent, case = doubted
    agent.send(case, {"step": "review", "text": "Fine"})
    reply = harness.person("boss", "manager").sign(case, "reject", comment="No")
    assert reply.state == "input-required" and "Await its outcome" in reply.errors[0].message


def test_a_failure_beside_an_effect_in_doubt_ends_no_case(doubted):
    _, agent, case = doubted
    reply = agent.send(case, {"step": "book", "proceed": True})
    assert reply.state == "input-required" and "The period is closed." in reply.text


def test_on_finish_must_give_the_steps_result(run):
    process = Process("memo")
    process.ask("note", Note, on_finish=lambda note: None)
    with pytest.raises(DefinitionError, match="on_finish= of note must return a Note"):
        run(process).agent("bot").open({"text": "Hello"})


def test_the_first_round_written_as_text_opens_a_case(run):
    process = Process("memo")
    process.ask("note", Note)
    reply = run(process).agent("bot").open({"step": "note", "round": "1", "text": "Hello"})
    assert reply.state == "completed"

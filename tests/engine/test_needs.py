"""What a step takes from beyond its case: prepared facts, files, counters and claims."""

import pytest
from pydantic import BaseModel

from stepsign import Case, Counter, File, LiveCase, Prepare, Problem, Process, Refused, Signer
from stepsign.core.definition.forms import read_answer
from stepsign.core.files import file_of
from stepsign.values import Conventions


class Bill(BaseModel):
    number: str
    scan: File | None = None


class Filed(BaseModel):
    serial: int = 0
    content: str = ""


@Prepare
async def content(case: LiveCase, answer: Bill) -> str:
    text = (await case.read(answer.scan)).decode() if answer.scan else ""
    if text == "blurred":
        raise Refused(Problem("scan", "invalid", "Scan it again."))
    return text


serials = Counter("serial")
numbered, signed = Process("numbered"), Process("signed")


@numbered.compute("bill", needs=[serials])
def number(case: Case, answer: Bill) -> Filed:
    serial = case.draw(serials)
    if answer.number == "bad":
        raise Refused(Problem("number", "invalid", "Not that one."))
    case.claim(answer.number, field="number", message="It is filed already.")
    return Filed(serial=serial)


@signed.compute("bill", needs=[content], signers=[Signer("manager")])
def hold(case: Case, answer: Bill) -> Filed:
    case.claim(answer.number, field="number", message="It is filed already.")
    return Filed(content=case[content])


def codes(reply):
    return [problem.code for problem in reply.errors]


def test_a_counter_has_no_gap_after_a_refusal_or_a_duplicate(run):
    harness = run(numbered)
    agent = harness.agent("bot")
    replies = [agent.open({"number": number}) for number in ("a", "bad", "a", "b")]
    assert [codes(reply) for reply in replies] == [[], ["invalid"], ["duplicate"], []]
    rows = harness.sql("SELECT serial FROM numbered_bill ORDER BY serial")
    assert [row["serial"] for row in rows] == [1, 2]


@pytest.mark.parametrize("release", ["replace", "cancel", "reject", "send_back"])
def test_a_claim_holds_from_the_proposal_until_that_is_void(run, release):
    harness = run(signed)
    agent, manager = harness.agent("bot"), harness.person("manager", "manager")
    case = agent.open({"number": "a"}).case_id
    assert codes(agent.send(case, {"number": "a"})) == []
    agent.open({"number": "taken"})
    assert codes(agent.send(case, {"number": "taken"})) == ["duplicate"]
    assert codes(agent.open({"number": "a"})) == ["duplicate"]
    if release == "replace":
        agent.send(case, {"number": "b"})
    elif release == "cancel":
        agent.cancel(case)
    else:
        manager.sign(case, release)
    assert codes(agent.open({"number": "a"})) == []


def test_a_file_is_read_before_the_transaction_and_kept_once_if_taken(run):
    harness = run(signed)
    agent, manager = harness.agent("bot"), harness.person("manager", "manager")
    assert codes(agent.open({"number": "a"}, files={"a.txt": b"blurred"})) == ["invalid"]
    assert codes(agent.open({"number": "a", "scan": "absent.txt"})) == ["invalid"]
    for number in "ab":
        case = agent.open({"number": number}, files={"發票.txt": b"sharp"}).case_id
    assert manager.sign(case).results["bill"]["content"] == "sharp"
    assert [bytes(row["content"]) for row in harness.sql("SELECT content FROM files")] == [b"sharp"]


def test_an_answer_that_was_sent_back_may_name_its_file_again(run):
    harness = run(signed)
    agent, manager = harness.agent("bot"), harness.person("manager", "manager")
    case = agent.open({"number": "a", "scan": "a.txt"}, files={"a.txt": b"sharp"}).case_id
    kept = manager.sign(case, "send_back").open[0]["form_data"]
    assert agent.send(case, kept).open[0]["proposal"]["content"] == "sharp"


def test_two_files_of_one_name_are_ambiguous():
    files = [file_of("scan.txt", "", body) for body in (b"one", b"two")]
    with pytest.raises(Refused, match="same name"):
        read_answer(signed._specs["bill"], {"scan": "scan.txt"}, files, (), Conventions())

from datetime import timedelta

import pytest
from pydantic import BaseModel

from stepsign import Deadline, Process, Signer

DAY = timedelta(days=1)


class Note(BaseModel):
    text: str


review = Process("review")
review.ask("request", Note)
review.ask(
    "opinion",
    Note,
    role="clerk",
    signers=[Signer("manager")],
    deadlines=[
        Deadline(DAY),
        Deadline(lambda case: case.now + 3 * DAY, escalate_to="director"),
        Deadline(lambda case: None),
        Deadline(9 * DAY, expire=True),
    ],
)


@pytest.fixture
def harness(run):
    return run(review)


def kinds(harness):
    return [row["kind"] for row in harness.sql("SELECT kind FROM ledger ORDER BY seq")]


def test_a_step_is_reminded_of_escalated_and_expired_but_never_answered(harness):
    agent = harness.agent("bot")
    case = agent.open({"text": "a"}).case_id
    for _ in range(8):
        harness.advance(DAY)
    assert kinds(harness) == ["opened", "finished", "reminded", "escalated"]
    assert agent.get(case).step == "opinion"
    harness.advance(DAY)
    reply = agent.get(case)
    assert (reply.state, list(reply.results)) == ("canceled", ["request"])
    assert "Expired" in reply.text


def test_escalation_lets_another_role_answer_and_later_sign(harness):
    one, other = harness.person("one", "director"), harness.person("other", "director")
    case = harness.agent("bot").open({"text": "a"}).case_id
    assert one.send(case, {"text": "b"}).errors[0].code == "forbidden"
    harness.advance(3 * DAY)
    assert one.send(case, {"text": "b"}).state == "auth-required"
    harness.advance(2 * DAY)
    assert other.sign(case).errors[0].code == "forbidden"
    one.send(case, {"text": "a new proposal buys no time"})
    harness.advance(DAY)
    assert one.sign(case).errors[0].code == "forbidden"
    assert other.sign(case).state == "completed"
    assert harness.sql("SELECT * FROM outbox") == []


def test_a_case_with_no_first_answer_expires(harness):
    agent = harness.agent("bot")
    empty, answered = agent.open("Hello").case_id, agent.open("Hello again").case_id
    harness.advance(6 * DAY)
    agent.send(answered, {"text": "a"})
    harness.advance(DAY)
    assert (agent.get(empty).state, agent.get(answered).state) == ("canceled", "input-required")

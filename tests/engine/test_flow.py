"""Conditions, steps side by side, repeats, sending back and cancelling."""

import pytest
from pydantic import BaseModel

from stepsign import Case, Process
from stepsign.core.errors import StepsignError


class Count(BaseModel):
    n: int


job = Process("job")
start = job.ask("start", Count)
extra = job.when(lambda case: case[start].n > 5).ask("extra", Count)
with job.side_by_side():
    left = job.ask("left", Count)
    right = job.ask("right", Count)
with job.repeat(until=lambda case: sum(r.n for r in case.rounds(deliver)) >= case[start].n):
    deliver = job.ask("deliver", Count)
    job.ask("pay", Count, role="cashier", final=True)


@job.auto("report")
def report(case: Case) -> Count:
    return case[extra] or Count(n=len(case.rounds(deliver)))


laps = Process("laps")
laps.ask("start", Count)
with laps.repeat(until=lambda case: len(case.rounds(lap)) == 2), laps.side_by_side():
    lap = laps.ask("lap", Count)
    laps.when(lambda case: case[lap].n if case.get(lap) else True).ask("drink", Count)


def codes(reply):
    return [problem.code for problem in reply.errors]


def steps(reply):
    return [part["step"]["name"] for part in reply.open]


def walk(agent, *names, n=2):
    reply = agent.open({"n": n})
    for name in names:
        reply = agent.send(reply.case_id, {"step": name, "n": 1})
        assert not reply.errors
    return reply


def back(agent, case, to):
    return agent.send(case, {"send_back": to, "comment": "A mistake."})


@pytest.fixture
def harness(run):
    return run(job)


@pytest.fixture
def agent(harness):
    return harness.agent("bot", "cashier")


def test_a_conditional_step_opens_or_is_skipped_with_no_row(harness, agent):
    assert steps(walk(agent, n=6)) == ["extra"]
    assert steps(walk(agent, n=5)) == ["left", "right"]
    assert harness.sql("SELECT * FROM job_extra") == []


def test_steps_side_by_side_go_in_any_order_and_must_be_named(agent):
    case = walk(agent).case_id
    assert codes(agent.send(case, {"n": 1})) == ["missing"]
    assert codes(agent.send(case, {"step": "deliver", "n": 1})) == ["wrong_step"]
    assert steps(agent.send(case, {"step": "right", "n": 1})) == ["left"]
    assert steps(agent.send(case, {"n": 1})) == ["deliver"]


def test_a_block_repeats_and_the_case_stops_before_an_automatic_step(agent):
    case = walk(agent, "left", "right", "deliver", "pay").case_id
    assert codes(agent.send(case, {"round": 1, "n": 1})) == ["wrong_step"]
    agent.send(case, {"round": 2, "n": 1})
    reply = agent.send(case, {"n": 1})
    assert (reply.step, "report" in reply.results) == ("report", False)
    assert codes(agent.send(case, {"proceed": False})) == ["invalid"]
    reply = agent.send(case, {"proceed": True})
    assert (reply.state, reply.results["report"]) == ("completed", {"n": 2})


def test_a_step_skipped_right_after_its_own_answer_reads_as_absent(run):
    agent = run(laps).agent("bot")
    case = walk(agent).case_id
    agent.send(case, {"step": "lap", "n": 0})
    reply = agent.send(case, {"n": 7})
    assert (steps(reply), "drink" in reply.results) == (["lap"], False)
    assert 'Done: drink {"n": 7}' in reply.text


def test_a_step_is_for_its_role_or_else_the_opener(harness, agent):
    opener = harness.agent("opener")
    case = walk(opener, "left", "right").case_id
    assert codes(agent.send(case, {"n": 1})) == ["forbidden"]
    opener.send(case, {"n": 1})
    assert codes(opener.send(case, {"n": 1})) == ["forbidden"]
    assert not agent.send(case, {"n": 1}).errors
    with pytest.raises(StepsignError, match="no such case"):
        harness.person("stranger").get(case)


def test_sending_back_supersedes_rows_and_judges_conditions_anew(harness, agent):
    case = walk(agent, "left").case_id
    reply = back(agent, case, "start")
    assert (reply.results, reply.open[0]["form_data"]["n"]) == ({}, 2)
    assert steps(agent.send(case, {"n": 9})) == ["extra"]
    rows = harness.sql("SELECT n, superseded FROM job_start ORDER BY round")
    assert rows == [{"n": 2, "superseded": True}, {"n": 9, "superseded": False}]
    assert harness.sql("SELECT superseded FROM job_left") == [{"superseded": True}]


def test_sending_back_leaves_the_step_beside_it_standing(agent):
    case = walk(agent, "left", "right", "deliver").case_id
    reply = back(agent, case, "left")
    assert (steps(reply), set(reply.results)) == (["left"], {"start", "right"})
    assert steps(agent.send(case, {"n": 1})) == ["deliver"]


def test_sending_back_undoes_the_next_pass_of_the_step_beside_it(run):
    harness = run(laps)
    agent = harness.agent("bot")
    case = walk(agent, "lap", "drink", "lap").case_id
    assert steps(back(agent, case, "drink")) == ["drink"]
    assert harness.sql("SELECT round FROM laps_lap WHERE NOT superseded") == [{"round": 1}]
    assert steps(agent.send(case, {"n": 1})) == ["lap", "drink"]


def test_nothing_is_sent_back_or_cancelled_across_a_final_step(agent):
    case = walk(agent, "left", "right", "deliver", "pay").case_id
    for step in ("start", "deliver", "pay", "report", "nowhere"):
        assert codes(back(agent, case, step)) == ["invalid"]
    assert codes(agent.cancel(case)) == ["forbidden"]
    agent.send(case, {"n": 1})
    assert steps(back(agent, case, "deliver")) == ["deliver"]


def test_the_opener_or_an_admin_cancels_for_good(harness, agent):
    case = walk(harness.agent("opener")).case_id
    assert codes(agent.cancel(case)) == ["forbidden"]
    assert harness.person("admin", "admin", "auditor").cancel(case).state == "canceled"
    with pytest.raises(StepsignError, match="takes no more messages"):
        agent.send(case, {"n": 1})
    assert agent.cancel(walk(agent).case_id).state == "canceled"
    assert harness.sql("SELECT * FROM waiting") == []


def test_people_only_refuses_agents_and_the_row_says_who_answered(run):
    harness = run(job, people_only=["extra"])
    person, agent = harness.person("buyer"), harness.agent("bot", acts_for="buyer")
    case = walk(agent, n=6).case_id
    assert codes(agent.send(case, {"n": 1})) == ["forbidden"]
    assert not person.send(case, {"n": 1}).errors
    assert codes(back(agent, case, "extra")) == ["forbidden"]
    assert harness.sql("SELECT entered_by_kind AS k FROM job_extra") == [{"k": "person"}]


def test_a_misspelt_people_only_step_stops_the_start(run):
    with pytest.raises(StepsignError, match="no served process has a step extar"):
        run(job, people_only=["extar"])

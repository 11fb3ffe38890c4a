from datetime import timedelta

import pytest
from pydantic import BaseModel

from stepsign import Case, Database, Problem, Process, Query, Refused, Signer
from stepsign.values import Day, Quantity, UnitPrice


class Wish(BaseModel):
    n: int
    valid_until: Day | None = None


class Grant(BaseModel):
    n: int
    granted_before: int


@Query
def grants(db: Database, case: Case, answer: Wish) -> int:
    return len(db.select(Wish, "SELECT n FROM fund_grant WHERE NOT superseded"))


fund = Process("fund")
fund.ask("wish", Wish)
SIGNERS = [Signer("manager"), Signer("finance", when=lambda case, grant: grant.n > 5)]


@fund.compute("grant", role="clerk", needs=[grants], signers=SIGNERS)
def grant(case: Case, answer: Wish) -> Grant:
    if answer.valid_until and answer.valid_until < case.today:
        raise Refused(Problem("valid_until", "invalid", "It has expired."))
    if answer.n == 3:
        case.warn("Three is unusual.", acknowledge="three")
    return Grant(n=answer.n, granted_before=case[grants])


fund.ask("thanks", Wish)


def codes(reply):
    return [problem.code for problem in reply.errors]


@pytest.fixture
def harness(run):
    return run(fund)


@pytest.fixture
def clerk(harness):
    return harness.agent("clerk", "clerk")


@pytest.fixture
def manager(harness):
    return harness.person("manager", "manager")


def propose(clerk, n, **more):
    return clerk.send(clerk.open({"n": n}).case_id, {"n": n, **more}).case_id


def test_a_proposal_is_no_result_until_it_is_signed(harness, clerk, manager):
    case = propose(clerk, 1)
    assert clerk.get(case).state == "auth-required"
    assert codes(clerk.send(case, {"proceed": True})) == ["wrong_step"]
    assert harness.sql("SELECT * FROM fund_grant") == []
    assert manager.sign(case).step == "thanks"
    assert harness.sql("SELECT entered_by FROM fund_grant") == [{"entered_by": "clerk"}]


def test_two_roles_need_two_people_whichever_signs_first(harness, clerk, manager):
    both, case = harness.person("both", "manager", "finance"), propose(clerk, 6)
    assert both.sign(case).state == "auth-required"
    assert codes(both.sign(case)) == ["forbidden"]
    assert manager.sign(case).step == "thanks"


def test_a_filled_role_takes_no_second_signature(harness, clerk, manager):
    case = propose(clerk, 6)
    assert manager.sign(case).open[0]["roles"] == ["finance"]
    assert codes(harness.person("deputy", "manager").sign(case)) == ["forbidden"]


@pytest.mark.parametrize("through_agents", [False, True])
@pytest.mark.parametrize("decision", ["approve", "reject", "send_back"])
def test_no_agent_opener_or_proposer_decides(harness, through_agents, decision):
    people = [harness.person(name, "clerk", "manager") for name in ("opener", "proposer")]
    agents = [
        harness.agent(f"{name} bot", "clerk", acts_for=name) for name in ("opener", "proposer")
    ]
    opener, proposer = agents if through_agents else people
    case = proposer.send(opener.open({"n": 1}).case_id, {"n": 1}).case_id
    for caller in (*people, harness.agent("outsider", "manager")):
        reply = caller.sign(case, decision)
        assert (codes(reply), reply.state) == (["forbidden"], "auth-required")
    assert "stepsign user add NAME --role manager" in reply.open[0]["notice"]
    assert "notice" not in harness.person("third", "manager").get(case).open[0]


def test_only_the_proposer_replaces_a_proposal_and_that_voids_signatures(harness, clerk, manager):
    case = propose(clerk, 6)
    signed = manager.sign(case).open[0]
    assert codes(harness.agent("other", "clerk").send(case, {"n": 7})) == ["forbidden"]
    assert clerk.send(case, {"n": "many"}).open[0]["signed_by"] == ["manager"]
    replaced = clerk.send(case, {"n": 7}).open[0]
    assert (replaced["signed_by"], replaced["roles"]) == ([], ["manager", "finance"])
    assert replaced["digest"] != signed["digest"]
    assert harness.sql("SELECT void FROM signatures") == [{"void": True}]


def test_the_checks_run_again_at_the_last_signature(harness, clerk, manager):
    case = propose(clerk, 1, valid_until=str(harness.now.date() + timedelta(days=2)))
    harness.advance(timedelta(days=5))
    assert [problem.field for problem in manager.sign(case).errors] == ["valid_until"]
    assert harness.sql("SELECT * FROM signatures") == []


def test_a_result_that_has_changed_since_is_proposed_anew(clerk, manager):
    first, second = propose(clerk, 1), propose(clerk, 1)
    manager.sign(first)
    reply = manager.sign(second)
    assert (codes(reply), reply.open[0]["proposal"]["granted_before"]) == (["stale"], 1)
    assert manager.sign(second).step == "thanks"


def test_a_warning_must_be_acknowledged_by_name(clerk, manager):
    case = propose(clerk, 3)
    assert codes(manager.sign(case, acknowledge=["all"])) == ["missing"]
    assert manager.sign(case, acknowledge=["three"]).step == "thanks"


def test_a_signer_rejects_or_sends_back(clerk, manager):
    assert manager.sign(propose(clerk, 1), "reject").state == "rejected"
    assert manager.sign(propose(clerk, 1), "send_back", to="wish").step == "wish"
    form = manager.sign(propose(clerk, 1), "send_back", comment="Less.").open[0]
    assert (form["step"]["name"], form["sent_back"]["comment"]) == ("grant", "Less.")


def test_going_back_across_a_signed_step_needs_its_signature_again(harness, clerk, manager):
    case = propose(clerk, 1)
    manager.sign(case)
    clerk.send(case, {"send_back": "grant", "comment": "More."})
    assert harness.sql("SELECT void FROM signatures") == [{"void": True}]
    assert clerk.send(case, {"n": 2}).state == "auth-required"


def test_three_decimals_are_not_thousands_when_a_german_answer_is_read_again(run):
    class Offer(BaseModel):
        mass: Quantity
        price: UnitPrice

    process = Process("offer")
    process.ask("offer", Offer, signers=[Signer("manager")])
    harness = run(process, decimal_mark=",")
    reply = harness.agent("bot").open({"mass": "1,125 kg", "price": "2,125 EUR/kg"})
    signed = harness.person("manager", "manager").sign(reply.case_id)
    assert signed.results == {"offer": {"mass": "1.125 kg", "price": "2.125 EUR/kg"}}

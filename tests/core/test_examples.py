from datetime import UTC, datetime, timedelta

import pytest

from examples.contract_review import review
from examples.leave import calendar, leave
from stepsign.testing import Ended, Harness, NotFound

MONDAY = datetime(2030, 1, 7, 9, tzinfo=UTC)
DRAFT = {"party": "Carrier", "terms": "Renews for ever", "value": "9000 EUR"}


@pytest.mark.parametrize(("days", "roles"), [(5, ["manager"]), (6, ["manager", "hr"])])
def test_leave_is_booked_once_all_have_signed(days, roles):
    calendar.clear()
    with Harness(leave, start=MONDAY) as harness:
        agent = harness.agent("assistant")
        assert agent.open({"first_day": "2030-01-04", "days": days}).errors[0].field == "first_day"
        case = agent.open({"first_day": "2030-02-04", "days": days}).accepted().case_id
        for role in roles:
            assert agent.get(case).state == "auth-required"
            harness.person(role, role).sign(case).accepted()
        assert not calendar
        assert agent.send(case, {"proceed": True}).state == "completed"
        assert [asked.days for asked in calendar.values()] == [days]


def test_a_contract_is_sent_back_and_then_escalated():
    with Harness(review, start=MONDAY) as harness:
        agent = harness.agent("assistant")
        legal, finance, director = (harness.person(r, r) for r in ("legal", "finance", "director"))
        case = agent.open(DRAFT).case_id

        def release():
            assert agent.get(case).steps == ["legal", "finance"]
            for step in ("legal", "finance"):
                agent.send(case, {"step": step, "proceed": True}).accepted()

        release()
        with pytest.raises(AssertionError, match=r"step=.*at legal, finance"):
            finance.sign(case)
        finance.sign(case, step="finance").accepted()
        assert legal.sign(case, "send_back", to="draft", comment="End it").steps == ["draft"]
        agent.send(case, DRAFT | {"terms": "One year"}).accepted()
        release()  # the first signature is void
        legal.sign(case, step="legal").accepted()
        assert director.sign(case).errors[0].code == "forbidden"
        harness.advance(timedelta(days=3))
        assert harness.now == MONDAY + timedelta(days=3)
        director.sign(case).accepted()
        assert agent.send(case, {"reference": "C-1"}).state == "completed"
        with pytest.raises(Ended):
            agent.send(case, {"reference": "C-2"})


def test_the_harness_says_what_went_wrong():
    with pytest.raises(ValueError, match="time zone"):
        Harness(review, start=MONDAY.replace(tzinfo=None))
    with Harness(review) as harness:
        agent = harness.agent("assistant")
        reply = agent.open({"party": "Carrier"})
        with pytest.raises(AssertionError, match=r"(?s)at draft.*terms \(missing\)"):
            reply.accepted()
        with pytest.raises(AssertionError, match=r"no signature.*input-required at draft"):
            agent.sign(reply.case_id)
        with pytest.raises(NotFound):
            harness.person("stranger").get(reply.case_id)
        with pytest.raises(ValueError, match="forward"):
            harness.advance(timedelta(days=-1))

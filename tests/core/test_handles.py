"""Handles that are declared first and bound later."""

import pytest
from pydantic import BaseModel

from stepsign import Case, DefinitionError, Process
from stepsign.testing import Harness


class Asked(BaseModel):
    days: int


class Hours(BaseModel):
    hours: int


def test_steps_run_in_the_order_of_binding_and_keep_their_conditions():
    leave = Process("leave")
    total = leave.step("total", Hours)
    cover = leave.when(lambda case: case[request].days > 5).step("cover", Asked)
    request = leave.step("request", Asked)

    def count(case: Case) -> Hours:
        return Hours(hours=8 * case[request].days)

    leave.ask(request, Asked)
    leave.ask(cover, Asked)
    leave.auto(total)(count)
    with Harness(leave) as harness:
        agent = harness.agent("agent")
        assert agent.open({"days": 6}).step == "cover"
        short = agent.open({"days": 2})
        assert agent.send(short.case_id, {"proceed": True}).results["total"] == {"hours": 16}


def start(process):
    with Harness(process):
        pass


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda p, step: start(p), "later of leave is never bound"),
        (lambda p, step: [p.ask(step, Hours), p.ask(step, Hours)], "later is bound already"),
        (lambda p, step: p.ask(step, Asked), "declared to give .*Hours.* but gives .*Asked"),
        (lambda p, step: Process("other").ask(step, Hours), r"not from other\.step"),
        (lambda p, step: p.ask("later", Hours), "two steps named later"),
        (lambda p, step: p.step("later", Hours), "two steps named later"),
        (lambda p, step: p.when(bool).ask(step, Hours), "condition of later on its handle"),
        (lambda p, step: p.ask("early", Hours, show=[step]), "takes earlier steps"),
    ],
)
def test_a_handle_is_bound_once_and_to_its_own_result(use, message):
    leave = Process("leave")
    leave.ask("request", Asked)
    with pytest.raises(DefinitionError, match=message):
        use(leave, leave.step("later", Hours))

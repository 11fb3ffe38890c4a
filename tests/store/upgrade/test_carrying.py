"""What a case needs, beside its rows, to carry on after an upgrade."""

from datetime import timedelta

import pytest
from pydantic import BaseModel

from stepsign import Deadline, LiveCase, Prepare, Process
from stepsign.core.errors import StepsignError
from stepsign.testing import Harness


class Note(BaseModel):
    text: str


@Prepare
async def offer(case: LiveCase) -> Note:
    return Note(text="Today's offer")


def version(**steps):
    process = Process("buy")
    process.ask("request", Note)
    for name, options in steps.items():
        process.ask(name, Note, **options)
    return process


def opened(db, process, answers=0):
    with Harness(process, db=db) as old:
        agent = old.agent("bot")
        case = agent.open({"text": "Plate"}).case_id
        for _ in range(answers):
            agent.send(case, {"text": "Done"})
    return case


def test_a_moved_case_gets_its_preview_and_its_deadline(db):
    case = opened(db, version(old={}))
    expiry = Deadline(timedelta(days=1), expire=True)
    changed = version(new={"preview": offer, "deadlines": [expiry]})
    changed.removed("old", move_to="new")
    with Harness(changed, db=db) as new:
        auditor = new.person("ada", "auditor")
        new.advance(timedelta())
        assert auditor.get(case).open[0]["preview"] == {"text": "Today's offer"}
        new.advance(timedelta(days=2))
        assert auditor.get(case).state == "canceled"


def test_a_waiting_step_goes_to_the_inbox_of_its_new_role(db):
    opened(db, version(check={"role": "buyer"}))
    with Harness(version(check={"role": "clerk"}), db=db) as new:
        assert new.sql("SELECT role FROM waiting") == [{"role": "clerk"}]


def test_a_final_step_stays_while_an_open_case_is_past_it(db):
    opened(db, version(pay={"final": True}, report={}), answers=1)
    changed = version(report={})
    changed.removed("pay")
    with pytest.raises(StepsignError, match="pay cannot be undone"):
        Harness(changed, db=db)

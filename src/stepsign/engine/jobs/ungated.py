"""Running the steps that no message releases."""

import logging
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import takewhile

from stepsign.core.actors import SERVER
from stepsign.core.case.state import CaseState, StepRecord, step_of
from stepsign.core.commands.release import Release, RestoreGate
from stepsign.core.errors import Problem, Unavailable
from stepsign.engine.intake.prepare import prepare
from stepsign.engine.intake.routing import Target
from stepsign.engine.live_case import LiveServices
from stepsign.engine.messages import Message
from stepsign.i18n.text import Text
from stepsign.store import cases
from stepsign.store.jobs.outbox import Job

log = logging.getLogger(__name__)

MAX_ROUNDS = 200  # of one step in an hour, with no one's answer or signature between them


@dataclass(frozen=True)
class Ungated:
    _services: LiveServices

    async def run(self, job: Job) -> None:
        own, key = self._services.transactions, job.payload["step"]
        case = await own.store.read(lambda db: cases.load(db, job.case_id))
        if not case or not (step := case.position.open.get(key)) or not step.is_due(own.clock()):
            return
        if _rounds_alone(case, key, own.clock()) >= MAX_ROUNDS:
            endless = Text(
                "{step} has run {most} times in an hour by itself. Check why before it goes on.",
                step=key,
                most=MAX_ROUNDS,
            )
            await own.run(case, RestoreGate(key, step.stamp, (Problem("", "failed", endless),)))
            return
        data = {"step": step_of(key), "round": step.round, "proceed": True}
        message, target = (
            Message(case.process, job.key, case.id, data),
            Target(case, job.key, False, None),
        )
        try:
            answer = await prepare(
                own.processes[case.process], SERVER, message, target, self._services, own.clock()
            )
            await own.run(case, Release(key, step.stamp, answer), SERVER)
        except Unavailable:
            raise
        except Exception:  # the step's own code failed, and would again
            log.exception("%s failed", key, extra={"case": case.id})
            problem = Problem("", "failed", Text("It failed. The server's log has the cause."))
            await own.run(case, RestoreGate(key, step.stamp, (problem,)))


def _rounds_alone(case: CaseState, key: str, now: datetime) -> int:
    """An item's key is no step's name, so the items of a list do not count."""

    def alone(entry: StepRecord) -> bool:
        answered = entry.submission and entry.submission.by != SERVER.actor
        return not (answered or entry.signatures) and now - entry.finished_at < timedelta(hours=1)

    return sum(entry.step == key for entry in takewhile(alone, reversed(case.entries)))

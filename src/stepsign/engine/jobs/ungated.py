"""Running the steps that no message releases."""

import logging
from dataclasses import dataclass

from stepsign.core.actors import SERVER
from stepsign.core.case.state import step_of
from stepsign.core.commands.release import Release, RestoreGate
from stepsign.core.errors import Problem, Unavailable
from stepsign.engine.live_case import LiveServices
from stepsign.engine.messages import Message
from stepsign.engine.prepare import prepare
from stepsign.engine.routing import Target
from stepsign.i18n.text import Text
from stepsign.store import cases
from stepsign.store.outbox import Job

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Ungated:
    _services: LiveServices

    async def run(self, job: Job) -> None:
        own, key = self._services.transactions, job.payload["step"]
        case = await own.store.read(lambda db: cases.load(db, job.case_id))
        if not case or not (step := case.position.open.get(key)) or not step.is_due(own.clock()):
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

"""Running a case's previews, effects, undos and deadlines."""

import asyncio
import logging
from collections.abc import Callable
from typing import TYPE_CHECKING

from pydantic import BaseModel

from stepsign.core.case.change import Change
from stepsign.core.case.state import CaseState, EffectRun
from stepsign.core.case.view import StepContext
from stepsign.core.commands import deadlines, effects, previews
from stepsign.core.definition.steps import Effect, StepSpec
from stepsign.core.errors import DefinitionError, Failed, Problem, Refused, StepsignError
from stepsign.engine.jobs.scheduling import jobs_of
from stepsign.engine.live_case import LiveCase, QuestionAsked
from stepsign.store import cases
from stepsign.store.database import Unavailable
from stepsign.store.outbox import Job

if TYPE_CHECKING:
    from stepsign.engine.engine import Engine

log = logging.getLogger(__name__)

RECORD_RETRY_SECONDS = 1
PREVIEW_SECONDS = 60


class Effects:
    def __init__(self, engine: "Engine") -> None:
        self._engine = engine
        engine.worker.handlers |= {"effect": self.run, "undo": self.undo, "deadline": self.fire}
        engine.worker.handlers["preview"] = self.preview

    async def preview(self, job: Job) -> None:
        if not (case := await self._wanted(job)) or not (found := previews.loading(case, job.lane)):
            return
        value, cause = None, ""
        try:
            if not (fetch := self._engine.processes[case.process].steps[found[0]].preview):
                raise DefinitionError(f"{found[0]} no longer has a preview.")
            async with asyncio.timeout(PREVIEW_SECONDS):
                shown = await fetch._run(LiveCase(self._engine, case, StepContext()))
            value = fetch._adapter.dump_python(shown, mode="json", warnings="error")
        except Exception as error:
            cause = _cause(job, error)
        await self._record(case, lambda change: previews.settle(change, job.lane, value, cause))

    async def run(self, job: Job) -> None:
        if (case := await self._wanted(job)) and (found := effects.running(case, job.lane)):
            step, run = found
            await self._attempt(job, case, self._engine.processes[case.process].steps[step], run)

    async def undo(self, job: Job) -> None:
        case = await self._wanted(job)
        if case is None:
            return
        undo, key = case.position.undoing[0], job.lane
        spec = self._engine.processes[case.process].steps.get(undo.step)
        try:
            if not (spec and spec.effect and spec.effect.undo):
                raise DefinitionError(f"{undo.step} no longer has an undo. Declare it again.")
            result = None if undo.result is None else spec.result.model_validate(undo.result)
            live = LiveCase(self._engine, case, StepContext(), undo.trace)
            async with asyncio.timeout(spec.effect.timeout):
                await spec.effect.undo(live, key, result)
        except Exception as error:
            cause = _cause(job, error)
            await self._record(case, lambda change: effects.undone(change, key, cause))
            raise
        await self._record(case, lambda change: effects.undone(change, key))

    async def fire(self, job: Job) -> None:
        if case := await self._wanted(job):
            await self._record(case, deadlines.fire)

    async def _attempt(self, job: Job, case: CaseState, spec: StepSpec, run: EffectRun) -> None:
        effect, key = spec.effect, run.key
        context = StepContext(run.plan.by, list(run.plan.files))

        def finished(change: Change) -> None:
            change.contents = context.contents
            effects.succeed(change, key, result)

        try:
            if effect is None:
                raise DefinitionError(f"{spec.name} is no longer an effect. Declare it again.")
            if job.attempts > effect.attempts:
                raise StepsignError("The server stopped while this was running.")
            live = LiveCase(self._engine, case, context, run.trace, resumable=effect.repeatable)
            result = await _call(spec, effect, live, run)
            await self._record(case, finished)  # runs the author's code too, such as a condition
        except QuestionAsked as asking:
            asked = asking.args
            await self._record(case, lambda change: effects.stop(change, key, "asking", *asked))
        except (Refused, Failed) as no:
            fatal = isinstance(no, Failed)
            problems = no.problems if isinstance(no, Refused) else (Problem("", "failed", str(no)),)
            await self._record(case, lambda change: effects.decline(change, key, problems, fatal))
        except Exception as error:
            cause = _cause(job, error)
            if effect and job.attempts < effect.attempts:
                again = f"{cause} Trying again."
                await self._record(case, lambda change: effects.note(change, key, again, {}))
                raise
            safe = effect is None or effect.repeatable
            await self._record(
                case,
                lambda change: effects.stop(change, key, "failed" if safe else "in_doubt", cause),
            )

    async def _wanted(self, job: Job) -> CaseState | None:
        while True:
            try:
                case = await self._engine.database.read(lambda db: cases.load(db, job.case_id))
            except Unavailable:  # giving up here would count as an attempt that was cut off
                await asyncio.sleep(RECORD_RETRY_SECONDS)
            else:
                wanted = case and job.key in jobs_of(self._engine.processes[case.process], case)
                return case if wanted else None

    async def _record(self, case: CaseState, decide: Callable[[Change], None]) -> None:
        """An outcome in hand is worth waiting for the database."""
        while True:
            try:
                await self._engine.commit(case, None, lambda _, change: decide(change))
            except Unavailable:
                await asyncio.sleep(RECORD_RETRY_SECONDS)
            else:
                return


async def _call(spec: StepSpec, effect: Effect, live: LiveCase, run: EffectRun) -> BaseModel:
    plan = effect.plan.model_validate(run.plan.result, extra="ignore")
    async with asyncio.timeout(effect.timeout):
        result = await effect.run(live, run.key, plan)
    if not isinstance(result, spec.result):
        raise DefinitionError(f"The effect {spec.name} must return a {spec.result.__name__}.")
    return result


def _cause(job: Job, error: Exception) -> str:
    """What callers are told. Any other error's text may hold secrets, and goes to the log."""
    if isinstance(error, StepsignError):
        return str(error)
    if isinstance(error, TimeoutError):
        return "There was no answer in time."
    log.error("%s failed", job.kind, exc_info=error, extra={"case": job.case_id})
    return "It failed. The server's log has the cause."

"""Running a case's previews, effects, undos and deadlines."""

import asyncio
import logging

from pydantic import BaseModel

from stepsign.core.case.state import CHILD, CaseState, EffectMemory, EffectRun
from stepsign.core.case.view import StepContext
from stepsign.core.commands import deadlines, effects, previews
from stepsign.core.commands.base import Command
from stepsign.core.commands.effect_outcomes import (
    Decline,
    EndUndo,
    KeepResult,
    NoteProgress,
    Pause,
    Stop,
    WithdrawQuestion,
)
from stepsign.core.commands.void_signatures import VoidSignatures
from stepsign.core.definition.steps import Effect, StepSpec, for_item
from stepsign.core.errors import (
    DefinitionError,
    Failed,
    Problem,
    Refused,
    StepsignError,
    Unavailable,
)
from stepsign.core.schema.fields import as_model
from stepsign.engine.jobs.children import ChildRejected, Children
from stepsign.engine.live_case import LiveCase, LiveServices, QuestionAsked, RetryLater
from stepsign.i18n.text import Text
from stepsign.store import cases
from stepsign.store.jobs.outbox import Job
from stepsign.store.jobs.scheduling import jobs_of

log = logging.getLogger(__name__)

RECORD_RETRY_SECONDS = 1
PREVIEW_SECONDS = 60


class Effects:
    def __init__(self, services: LiveServices, children: Children) -> None:
        self._children = children
        self._services = services
        self._transactions = services.transactions
        self._processes = services.transactions.processes

    async def preview(self, job: Job) -> None:
        if not (case := await self._wanted(job)) or not (found := previews.loading(case, job.lane)):
            return
        value, cause, context = None, "", StepContext(detached=True)
        try:
            context.spec = self._processes[case.process].step(found[0])
            if not (fetch := context.spec.preview):
                raise DefinitionError(f"{found[0]} no longer has a preview.")
            async with asyncio.timeout(PREVIEW_SECONDS):
                shown = await fetch._run(LiveCase(self._services, case, context))
            value = fetch._adapter.dump_python(shown, mode="json", warnings="error")
        except Exception as error:
            cause = _cause(job, error)
        await self._record(case, previews.KeepPreview(job.lane, value, cause, context))

    async def run(self, job: Job) -> None:
        if (case := await self._wanted(job)) and (found := effects.running(case, job.lane)):
            step, run = found
            await self._attempt(job, case, self._processes[case.process].step(step), run)

    async def resume_parent(self, job: Job) -> None:
        case = await self._transactions.store.read(lambda db: cases.load(db, job.case_id))
        if case and (found := effects.running(case, job.lane)) and found[1].status == "running":
            await self._attempt(job, case, self._processes[case.process].step(found[0]), found[1])

    async def watch_question(self, job: Job) -> None:
        """Someone else may answer another agent's question, or end its task."""
        from stepsign.engine.agents import delegation  # the SDK's client is slow to import

        if (case := await self._wanted(job)) and (
            found := effects.running(case, job.payload["effect"])
        ):
            run = found[1]
            kept = run.memo[str(run.asked_by)]
            if await delegation.still_asks(self._services.outbound, kept):
                raise RetryLater(delegation.pause_for(kept, self._transactions.clock()))
            await self._record(case, WithdrawQuestion(run.key, run.since))

    async def undo(self, job: Job) -> None:
        case = await self._wanted(job)
        if case is None:
            return
        undo, key = case.position.undoing[0], job.lane
        spec = self._processes[case.process].steps.get(undo.step)
        context = StepContext(detached=True)
        try:
            if not (spec and spec.effect and spec.effect.undo):
                raise DefinitionError(f"{undo.step} no longer has an undo. Declare it again.")
            result = None if undo.result is None else as_model(spec.result, undo.result)
            context.spec = for_item(spec, undo.round) if spec.each else spec
            live = LiveCase(self._services, case, context, undo.trace)
            async with asyncio.timeout(spec.effect.timeout):
                if not spec.child:
                    await spec.effect.undo(live, key, result)
                elif id := await self._children.cancel(case, key, spec.child.name):
                    live.warn(Text("The case {id} could not be cancelled, and stands.", id=id))
        except Exception as error:
            await self._record(case, EndUndo(key, undo.late, _cause(job, error)))
            raise
        await self._record(case, EndUndo(key, undo.late, context=context))

    async def fire(self, job: Job) -> None:
        if case := await self._wanted(job):
            await self._record(case, deadlines.Expire())

    async def void_signatures(self, job: Job) -> None:
        if case := await self._transactions.store.read(lambda db: cases.load(db, job.case_id)):
            await self._record(case, VoidSignatures())

    async def _attempt(self, job: Job, case: CaseState, spec: StepSpec, run: EffectRun) -> None:
        effect, key = spec.effect, run.key
        context = StepContext(run.plan.by, list(run.plan.files), spec=spec, detached=True)

        try:
            if effect is None:
                raise DefinitionError(f"{spec.name} is no longer an effect. Declare it again.")
            if job.attempts > effect.attempts:
                raise StepsignError(Text("The server stopped while this was running."))
            live = LiveCase(self._services, case, context, run.trace, resumable=effect.repeatable)
            result = await (
                self._child(case, spec, run) if spec.child else _call(spec, effect, live, run)
            )
            if result is None:
                return  # the child's end brings a new job
            round, trace = case.position.open[spec.key].round, EffectMemory(key, live._memo)
            # This runs the author's code too, such as a condition.
            await self._record(case, KeepResult(spec.name, round, trace, result, context))
        except RetryLater:
            if spec.irreversible and not run.paused:
                await self._record(case, Pause(key))
            raise
        except QuestionAsked as asking:
            await self._record(case, Stop(key, "asking", *asking.args))
        except Refused as refused:
            rejected = isinstance(refused, ChildRejected)
            await self._record(case, Decline(key, refused.problems, fatal=False, rejected=rejected))
        except Failed as error:
            await self._record(case, Decline(key, (Problem("", "failed", str(error)),), fatal=True))
        except Exception as error:
            cause = _cause(job, error)
            if effect and job.attempts < effect.attempts:
                again = Text("{cause} Trying again.", cause=cause)
                await self._record(case, NoteProgress(key, again, {}))
                raise
            safe = effect is None or effect.repeatable
            await self._record(case, Stop(key, "failed" if safe else "in_doubt", cause))

    async def _child(self, case: CaseState, spec: StepSpec, run: EffectRun) -> BaseModel | None:
        assert spec.child
        if run.child:
            return self._children.result(await self._children.load(run.child))
        child = await self._children.open(case, run.key, spec.child.name, run.plan.result["answer"])
        await self._record(case, NoteProgress(run.key, None, {CHILD: child.id}))
        return self._children.result(child)

    async def _wanted(self, job: Job) -> CaseState | None:
        while True:
            try:
                case = await self._transactions.store.read(lambda db: cases.load(db, job.case_id))
            except Unavailable:  # giving up here would count as an attempt that was cut off
                await asyncio.sleep(RECORD_RETRY_SECONDS)
            else:
                wanted = case and job.key in jobs_of(self._processes[case.process], case)
                return case if wanted else None

    async def _record(self, case: CaseState, command: Command) -> None:
        """An outcome in hand is worth waiting for the database."""
        while True:
            try:
                await self._transactions.run(case, command)
            except Unavailable:
                await asyncio.sleep(RECORD_RETRY_SECONDS)
            else:
                return


async def _call(spec: StepSpec, effect: Effect, live: LiveCase, run: EffectRun) -> BaseModel:
    plan = as_model(effect.plan, run.plan.result)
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
        return Text("There was no answer in time.")
    log.error("%s failed", job.kind, exc_info=error, extra={"case": job.case_id})
    return Text("It failed. The server's log has the cause.")

"""The commands that move a case. Each fills in a `Change` or raises `Refused`."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from stepsign.core.actors import ADMIN, Caller
from stepsign.core.case import signatures
from stepsign.core.case.change import Change, Claim
from stepsign.core.case.state import CaseState, OpenStep, Proposal, Signature, Submission, Timer
from stepsign.core.case.view import StepContext
from stepsign.core.commands import effects, previews
from stepsign.core.commands.addressing import Attempt, lacks_preview
from stepsign.core.commands.send_back import MAX_COMMENT
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.definition.dependencies import Prepare
from stepsign.core.definition.steps import StepSpec
from stepsign.core.errors import DefinitionError, Problem, Refused, refusal
from stepsign.core.hashing import Json, canonical, fingerprint
from stepsign.core.schema import fields
from stepsign.values import ValueProblem

MAX_PROBLEMS = 100
MAX_KEPT_REFUSAL = 8_000  # characters of a refused answer that the ledger keeps


class Verdict(BaseModel):
    """A person's decision on a proposal."""

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    step: str
    digest: str
    decision: Literal["approve", "reject", "send_back"]
    comment: str | None = Field(None, max_length=MAX_COMMENT)
    to: str | None = None
    acknowledge: list[str] = []


def begin(
    process: ConfiguredProcess, case: CaseState, caller: Caller | None, now: datetime
) -> Change:
    """The start of any command. A case that is not on record yet is opened."""
    change = Change(process, case, caller.actor if caller else None, now)
    if not case.seq:
        change.case = replace(case, opened_at=now)
        change.log("opened", process=case.process, version=case.version, context=case.context_id)
        change.open(process.first)
        open_step = change.case.position.open[process.first.name]
        unanswered = Timer(now + process.unanswered, expire=True)
        change.put(process.first.name, replace(open_step, timers=(*open_step.timers, unanswered)))
    return change


def refuse(change: Change, problems: Sequence[Problem], sent: Json | None = None) -> None:
    """Put a refusal on record. Nothing else changes."""
    change.problems = tuple(problems[:MAX_PROBLEMS])
    open_steps = change.case.position.open
    step = next(iter(open_steps)) if len(open_steps) == 1 else None
    if sent and isinstance(sent.get("step"), str) and sent["step"] in change.process.steps:
        step = sent["step"]
    kept = sent if len(canonical(sent)) <= MAX_KEPT_REFUSAL else {"sha256": fingerprint(sent)}
    change.log("refused", step, errors=change.problems, sent=kept)


def check_race(change: Change, step: str, stamp: int) -> OpenStep:
    open_step = change.case.position.open.get(step)
    if open_step is None or open_step.stamp != stamp:
        raise refusal(
            "step",
            "wrong_step",
            f"Another message reached {step} first, so this answer was not taken.",
        )
    return open_step


def answer(change: Change, attempt: Attempt, context: StepContext) -> None:
    spec = attempt.spec
    if run := change.case.position.open[spec.name].run:
        effects.resume(change, spec.name, run, attempt.answer)
        return
    if lacks_preview(spec, change.case.position.open[spec.name]):
        previews.ask_again(change, spec.name)
        return
    submission, result = _work(change, spec, attempt.answer, context, change.now)
    roles = _signing_roles(change, spec, result, context)
    change.void(spec.name)
    _take(change, spec, result, context)
    if roles:
        _propose(change, spec, submission, roles, context)
    else:
        effects.carry_out(change, spec, submission)


def proposal_for(change: Change, caller: Caller, verdict: Verdict) -> Proposal:
    """The proposal that a verdict is about, if this caller may give it."""
    open_step = change.case.position.open.get(verdict.step)
    proposal = open_step.proposal if open_step else None
    if proposal and (obstacle := signatures.obstacle(caller, change.case, proposal)):
        raise Refused(obstacle)
    signs_here = any(caller.holds(r, change.case.process) for r in change.process.signing_roles)
    if not proposal and (caller.actor.kind != "person" or not signs_here):
        raise refusal("", "forbidden", "Only a person with a signing role can sign.")
    if not proposal:
        raise refusal("step", "stale", "Nothing waits for a signature at that step.")
    if proposal.digest != verdict.digest:
        raise refusal("digest", "stale", "The proposal has changed. Read it again, then decide.")
    return proposal


def approve(change: Change, caller: Caller, verdict: Verdict, proposal: Proposal) -> Proposal:
    demanded = dict.fromkeys(w.acknowledge for w in proposal.submission.warnings if w.acknowledge)
    if unread := [name for name in demanded if name not in verdict.acknowledge]:
        raise refusal(
            "acknowledge", "missing", f"Acknowledge the warning about: {', '.join(unread)}."
        )
    roles = signatures.roles_held(caller, change.case, proposal)
    signature = Signature(
        caller.actor.name, change.now, roles, verdict.comment or "", tuple(demanded)
    )
    open_step = change.case.position.open[verdict.step]
    change.log(
        "signed", verdict.step, round=open_step.round, digest=proposal.digest, signature=signature
    )
    signed = replace(proposal, signatures=(*proposal.signatures, signature))
    change.put(verdict.step, replace(open_step, proposal=signed))
    return signed


def recheck(
    change: Change, spec: StepSpec, proposal: Proposal, given: BaseModel, context: StepContext
) -> bool:
    """Run the step again before its last signature. If it comes out otherwise, propose that."""
    signed = proposal.submission
    # Today's checks must pass, but a result may well hold the day on which it was worked out.
    _work(change, spec, given, replace(context, warnings=[], claims={}), change.now)
    submission, result = _work(change, spec, given, context, signed.at)
    roles = _signing_roles(change, spec, result, context)
    shape = fields.Field("", "group", fields=fields.layout_of(type(result)))
    same = _still_holds(signed.result, submission.result, shape)
    covered = not signatures.unfilled(roles, [[role] for role in proposal.roles])
    if same and covered and _acknowledged(change.process, proposal, submission):
        return True
    change.void(spec.name)
    _take(change, spec, result, context)
    _propose(change, spec, submission, roles or proposal.roles, context)
    message = "The result or its signers have changed since it was proposed. Read it again."
    change.problems = (Problem("digest", "stale", message),)
    return False


def _still_holds(signed: Any, now: Any, field: fields.Field | None) -> bool:
    """Whether each signed value is unchanged. A model may have gained fields, but a dict no key."""
    if isinstance(signed, list) and isinstance(now, list) and field and field.kind == "list":
        pairs = zip(signed, now, strict=True)
        return len(signed) == len(now) and all(_still_holds(*p, field.fields[0]) for p in pairs)
    if isinstance(signed, dict) and isinstance(now, dict) and field and field.kind != "json":
        inside = {child.name: child for child in field.fields}
        return all(k in now and _still_holds(v, now[k], inside.get(k)) for k, v in signed.items())
    return bool(signed == now)


def _acknowledged(process: ConfiguredProcess, proposal: Proposal, now: Submission) -> bool:
    """Whether the signers have acknowledged all that the step demands today."""
    given, due = ([w for w in s.warnings if w.acknowledge] for s in (proposal.submission, now))
    if proposal.version == process.version:
        return given == due
    # Another version of the process may word the same warning otherwise.
    return {w.acknowledge for w in due} <= {w.acknowledge for w in given}


def cancel(change: Change, caller: Caller, reason: str) -> None:
    case = change.case
    is_admin = caller.actor.kind == "person" and caller.holds(ADMIN, case.process)
    if case.position.ending:
        raise refusal("", "wrong_step", f"The case is {case.position.ending} already.")
    if caller.actor.name not in case.opener.parties and not is_admin:
        raise refusal("", "forbidden", f"Only {case.opener.name} or an admin can cancel this case.")
    if final := next((entry.step for entry in case.standing if change.is_final(entry)), None):
        raise refusal("", "forbidden", f"{final} is final and cannot be undone. Finish the case.")
    _check_settled(change, "forbidden")
    change.end("canceled", reason)


def reject(change: Change, step: str, comment: str) -> None:
    _check_settled(change, "wrong_step")
    change.end("rejected", comment, step)


def _check_settled(change: Change, code: str) -> None:
    if step := effects.unsettled(change.process, change.case):
        raise refusal("", code, f"{step} has begun and has no undo. Await its outcome.")


def _work(
    change: Change, spec: StepSpec, given: BaseModel, context: StepContext, at: datetime
) -> tuple[Submission, BaseModel]:
    view = change.view(context, at)
    try:
        result = spec.work(view, given)
    except ValueProblem as problem:
        raise refusal("", problem.code, problem.message) from None
    model = spec.effect.plan if spec.effect else spec.result
    if not isinstance(result, model):
        raise DefinitionError(f"The step {spec.name} must return a {model.__name__}.")
    submission = Submission(
        view.by,
        at,
        given.model_dump(mode="json", exclude_unset=True),
        result.model_dump(mode="json"),
        tuple(context.files),
        tuple(dict.fromkeys(context.warnings)),
    )
    return submission, result


def _signing_roles(
    change: Change, spec: StepSpec, result: BaseModel, context: StepContext
) -> tuple[str, ...]:
    view, signers = change.view(context), change.process.signers[spec.name]
    return tuple(s.role for s in signers if s.when is None or s.when(view, result))


def _take(change: Change, spec: StepSpec, result: BaseModel, context: StepContext) -> None:
    """What an answer holds from the moment it is taken, signed or not."""
    round = change.case.position.open[spec.name].round
    change.use_round(spec.name, round)
    change.claims += [Claim(key, spec.name, round, taken) for key, taken in context.claims.items()]
    change.counters, change.contents = context.counters, context.contents
    if not spec.effect:
        change.label(spec, result)


def _propose(
    change: Change,
    spec: StepSpec,
    submission: Submission,
    roles: tuple[str, ...],
    context: StepContext,
) -> None:
    open_step = change.case.position.open[spec.name]
    digest = signatures.digest_of(change.case.id, spec.name, open_step.round, submission, roles)
    stamp = change.log(
        "proposed",
        spec.name,
        round=open_step.round,
        submission=submission,
        roles=roles,
        digest=digest,
    )
    prepared = {
        need._name: need._adapter.dump_python(value, mode="json")
        for need, value in context.facts.items()
        if isinstance(need, Prepare)
    }
    proposal = Proposal(
        submission, roles, digest, prepared, early=context.early, version=change.process.version
    )
    waited = change.before.position.open.get(spec.name)
    files = waited.earlier_files if waited else ()
    if waited and waited.proposal:  # replacing a proposal buys no time
        proposal = replace(proposal, escalated=waited.proposal.escalated)
    else:
        open_step = replace(open_step, timers=change.timers(spec))
    change.put(
        spec.name, replace(open_step, proposal=proposal, stamp=stamp, failure=(), files=files)
    )

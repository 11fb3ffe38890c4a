"""Answering a step: its result is kept, put up for signature, or handed to its effect."""

from dataclasses import dataclass, replace
from datetime import datetime

from pydantic import BaseModel

from stepsign.core import named_people, permissions
from stepsign.core.case import events
from stepsign.core.case.change import Change, Claim
from stepsign.core.case.signatures import digest_of, people_in, requirement
from stepsign.core.case.state import CaseState, Draft, OpenStep, Proposal, Submission
from stepsign.core.case.timers import timers
from stepsign.core.case.view import StepContext
from stepsign.core.commands import effects, previews
from stepsign.core.commands.addressing import lacks_preview
from stepsign.core.commands.base import Command, refuse
from stepsign.core.commands.next_pass import open_if_named
from stepsign.core.definition.dependencies import Prepare
from stepsign.core.definition.steps import StepSpec
from stepsign.core.errors import DefinitionError, Problem, Refused, refusal
from stepsign.core.files import File
from stepsign.core.hashing import Json
from stepsign.core.passkeys.steps import field_holds, fields_of
from stepsign.core.storable import may_be_unstorable, storable
from stepsign.i18n.text import Text, sources_in
from stepsign.values import ValueProblem


class DraftConflict(Exception):
    """Another message added to the draft first. This one is read again, on top of that."""

    def __init__(self, case: CaseState) -> None:
        self.case = case


@dataclass(frozen=True)
class Answer(Command):
    """A well-formed answer to a step as it stood when the message arrived."""

    spec: StepSpec
    stamp: int | None  # None takes whichever pass of a repeat comes next
    given: BaseModel
    context: StepContext

    def apply(self, change: Change) -> None:
        spec, context = self.spec, self.context
        if self.stamp is None:
            open_if_named(change, spec.name)
        open_step = _still_answerable(change, spec, self.stamp)
        if open_step.invited:
            grounds = permissions.grounds(change.process, change.caller, change.case, spec)
            context.by_role, context.by_invitation = grounds
        change.look_up(spec, self.given, context)
        if open_step.run:
            effects.resume(change, spec.key, open_step.run, self.given)
        elif lacks_preview(spec, open_step):
            previews.ask_again(change, spec.key)
        else:
            submission, result = work(change, spec, self.given, context, change.now)
            absent = permissions.acts_for(change.caller, change.case, open_step.person)
            submission = replace(submission, on_behalf_of=absent)
            roles = signing_roles(change, spec, result, context)
            if context.reads:  # the signers' conditions may have read too
                submission = replace(submission, reads=tuple(dict.fromkeys(context.reads)))
            take(change, spec, result, context)
            if roles:
                propose(change, spec, submission, roles, context)
            else:
                effects.carry_out(change, spec, submission)
            _check_named(change, spec, self.given)


@dataclass(frozen=True)
class AddToDraft(Command):
    """A message to a step that takes free text. It answers the step once the draft is whole."""

    step: str
    seen: OpenStep
    answer: Answer | None
    errors: tuple[Problem, ...]
    kept: Draft | None  # if the step stays open
    in_words: bool
    contents: dict[File, bytes]
    sent: Json | None

    def apply(self, change: Change) -> None:
        spec, errors = change.process.step(self.step), self.errors
        open_step = _still_answerable(change, spec, self.seen.stamp)
        if open_step.draft != self.seen.draft:
            raise DraftConflict(change.before)
        if self.answer:
            change.put(self.step, replace(open_step, draft=None))
            try:
                self.answer.apply(change)
                return
            except Refused as refused:
                if not self.in_words:
                    raise
                errors = refused.problems
        if self.kept:
            draft = replace(self.kept, wanted=change.process.translated(self.kept.wanted))
            change.log(events.Drafted(self.step, open_step.round, draft))
            change.put(self.step, replace(open_step, draft=draft))
            change.contents = {f: body for f, body in self.contents.items() if f in draft.files}
        if errors:
            refuse(change, errors, self.sent)


def work(
    change: Change, spec: StepSpec, given: BaseModel, context: StepContext, at: datetime
) -> tuple[Submission, BaseModel]:
    """Run the step's own code."""
    view = change.view(context, at)
    try:
        result = spec.work(view, given)
    except ValueProblem as problem:
        raise refusal("", problem.code, problem.message) from None
    model = spec.proposed
    if not isinstance(result, model):
        raise DefinitionError(f"The step {spec.name} must return a {model.__name__}.")
    values, warnings = result.model_dump(mode="json"), tuple(dict.fromkeys(context.warnings))
    if may_be_unstorable([values, [warning.text for warning in warnings]]):  # fetched, not sent
        result, values, warnings, context.texts = storable(
            (result, values, warnings, context.texts)
        )
    submission = Submission(
        view.by,
        at,
        given.model_dump(mode="json", exclude_unset=True),
        values,
        tuple(context.files),
        warnings,
        texts=dict(sources_in([warnings, context.texts and values], context.texts)),
        reads=tuple(dict.fromkeys(context.reads)),
    )
    return submission, result


def signing_roles(
    change: Change, spec: StepSpec, result: BaseModel, context: StepContext
) -> tuple[str, ...]:
    view, signers = change.view(context), change.process.signers[spec.name]
    named = {name for s in signers if s.if_field for name in fields_of(s.if_field)}
    values = result.model_dump(mode="json", include=named)
    asked = (s for s in signers if field_holds(s.if_field, values))
    needed = (s for s in asked if s.when is None or s.when(view, result))
    waiting = change.case.position.open[spec.key].proposal
    known = people_in(waiting.roles if waiting else ())
    return tuple(
        requirement(s.role, change.named(s.person(view, result), known) if s.person else None)
        for s in needed
    )


def _check_named(change: Change, spec: StepSpec, given: BaseModel) -> None:
    """A name that this answer gave is refused. Any other waits for an admin or an escalation."""
    case, earlier = change.case, change.before.position.open
    problems = [
        Problem(field, "invalid", unfit.reason)
        for key, step in case.position.open.items()
        if key == spec.key or key not in earlier
        if step.person or (step.proposal and people_in(step.proposal.roles))
        for unfit in named_people.unfit(change.process, case, key, change.active_accounts)
        if (field := named_people.field_with(unfit.person, given.model_dump(mode="json")))
    ]
    if problems and not change.caller.by_server:
        raise Refused(*dict.fromkeys(problems))


def take(change: Change, spec: StepSpec, result: BaseModel, context: StepContext) -> None:
    """What an answer holds from the moment it is taken, signed or not. It voids the one before."""
    change.void(spec.key)
    round = (step := change.case.position.open[spec.key]).round
    if step.working:  # it waited for the server or an event, and does no more
        change.put(spec.key, replace(step, due=None, event_key=None))
    change.use_round(spec.name, round)
    change.claims += [Claim(key, spec.name, round, taken) for key, taken in context.claims.items()]
    change.counters, change.contents = context.counters, context.contents
    if not spec.effect:
        change.label(spec, result)


def propose(
    change: Change,
    spec: StepSpec,
    submission: Submission,
    roles: tuple[str, ...],
    context: StepContext,
) -> None:
    now, before = change.case.position.open[spec.key], change.before.position.open.get(spec.key)
    digest = digest_of(change.case.id, spec.name, now.round, submission, roles)
    stamp = change.log(events.Proposed(spec.name, now.round, submission, roles, digest))
    prepared = {
        need._name: need._adapter.dump_python(value, mode="json")
        for need, value in context.facts.items()
        if isinstance(need, Prepare)
    }
    proposal = Proposal(
        submission, roles, digest, prepared, early=context.early, version=change.process.version
    )
    if before and before.proposal:  # replacing a proposal buys no time
        proposal = replace(proposal, escalated=before.proposal.escalated)
    else:
        now = replace(now, timers=timers(spec, change.view_of(spec), change.now, "signature"))
    files = before.earlier_files if before else ()
    change.put(spec.key, replace(now, proposal=proposal, stamp=stamp, failure=(), files=files))


def _still_answerable(change: Change, spec: StepSpec, stamp: int | None) -> OpenStep:
    """The step or the caller's roles may have changed since the message arrived."""
    open_step = change.case.position.open.get(spec.key)
    if open_step is None or stamp not in (None, open_step.stamp):
        late = Text(
            "Another message reached {step} first, so this answer was not taken.", step=spec.name
        )
        raise refusal("step", "wrong_step", late)
    permissions.require(
        permissions.why_cannot_answer(change.process, change.caller, change.case, spec)
    )
    return open_step

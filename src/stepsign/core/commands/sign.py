"""A person's decision on a proposal."""

from dataclasses import replace
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from stepsign.core import permissions
from stepsign.core.case import events
from stepsign.core.case.change import Change
from stepsign.core.case.passkey_need import afterwards, needs_passkey
from stepsign.core.case.results import result_of
from stepsign.core.case.signatures import missing_roles, unfilled
from stepsign.core.case.state import Proposal, Signature, Submission, step_of
from stepsign.core.case.view import StepContext
from stepsign.core.commands import answer, effects
from stepsign.core.commands.base import MAX_COMMENT, Command
from stepsign.core.commands.cancel import check_settled, why_it_must_finish
from stepsign.core.commands.send_back import send_back
from stepsign.core.commands.void_signatures import void_lapsed
from stepsign.core.definition.dependencies import Prepare
from stepsign.core.definition.forms import read_answer
from stepsign.core.definition.steps import StepSpec
from stepsign.core.errors import Problem, refusal
from stepsign.core.passkeys.keys import Assertion, approval
from stepsign.core.schema import fields
from stepsign.i18n.text import Text, without_language

PASSKEY = "passkey"  # the field of an approval that is refused for want of one


class Sign(BaseModel, Command):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, frozen=True)

    step: str
    digest: str
    decision: Literal["approve", "reject", "send_back"]
    comment: str | None = Field(None, max_length=MAX_COMMENT)
    to: str | None = None
    acknowledge: list[str] = []

    @property
    def identity(self) -> object:
        return [self.step, self.digest, self.decision, self.to or self.step]

    def apply(self, change: Change) -> None:
        key, comment = self._key(change), self.comment or ""
        proposal, spec = self._proposal(change, key), change.process.step(key)
        guests, name = change.case.position.guests, change.caller.actor.name
        if name not in guests and permissions.is_guest(change.caller, change.case):
            change.move(guests=(*guests, name))
        if self.decision != "approve":
            change.note_parties(key, {name})
        if self.decision == "send_back":
            send_back(
                change, key if self.to in (None, "", self.step) else self.to, comment, "to", key
            )
        elif self.decision == "approve":
            if self._is_last(signed := self._approve(change, key, proposal)):
                _finish(change, spec, signed)
        elif spec.round:
            change.reject_item(spec, comment)
        elif why_it_must_finish(change):
            send_back(change, key, comment, "to", key, rejected=True)
        else:
            check_settled(change, "wrong_step")
            change.end("rejected", comment, key)

    def _is_last(self, signed: Proposal) -> bool:
        return not missing_roles(signed)

    def _needs_reason(self, change: Change, spec: StepSpec, proposal: Proposal) -> bool:
        if not spec.reason_if:
            return False
        model = spec.proposed
        result = result_of(proposal.submission, model)
        return spec.reason_if(change.view_of(spec), result)

    def _assertion(self, change: Change, key: str) -> Assertion | None:
        if needs_passkey(change.process, change.case, key, change.reader.signing_rule()):
            fix = Text("This approval needs your passkey. Give it on the proposal's page.")
            raise refusal(PASSKEY, "forbidden", fix)
        return None

    def _key(self, change: Change) -> str:
        """Of a step's items, the digest says which is meant."""
        open_steps = change.case.position.open.items()
        held = {
            s.proposal.digest: k for k, s in open_steps if s.proposal and step_of(k) == self.step
        }
        return held.get(self.digest) or next(iter(held.values()), self.step)

    def _proposal(self, change: Change, key: str) -> Proposal:
        open_step = change.case.position.open.get(key)
        if not (proposal := open_step.proposal if open_step else None):
            if not permissions.is_guest(change.caller, change.case):
                permissions.require(permissions.why_cannot_ever_sign(change.process, change.caller))
            raise refusal("step", "stale", Text("Nothing waits for a signature at that step."))
        proposal = void_lapsed(change, key, proposal)
        permissions.require(permissions.why_cannot_sign(change.caller, change.case, proposal))
        if proposal.digest != self.digest:
            changed = Text("The proposal has changed. Read it again, then decide.")
            raise refusal("digest", "stale", changed)
        return proposal

    def _approve(self, change: Change, key: str, proposal: Proposal) -> Proposal:
        warnings, caller = proposal.submission.warnings, change.caller
        assertion = self._assertion(change, key)
        demanded = tuple(dict.fromkeys(w.acknowledge for w in warnings if w.acknowledge))
        if unread := [name for name in demanded if name not in self.acknowledge]:
            fix = Text("Acknowledge the warning about: {names}.", names=unread)
            raise refusal("acknowledge", "missing", fix)
        if not self.comment and self._needs_reason(change, change.process.step(key), proposal):
            raise refusal("comment", "missing", Text("Say in the comment why you approve this."))
        roles = permissions.roles_held(caller, change.case, proposal)
        others = permissions.on_behalf_of(caller, change.case, proposal)
        signature = Signature(
            caller.actor.name, change.now, roles, self.comment or "", demanded, others
        )
        open_step = change.case.position.open[key]
        then = afterwards(change.process.step(key)) if assertion else None
        change.log(events.Signed(key, open_step.round, proposal.digest, signature, assertion, then))
        signed = replace(proposal, signatures=(*proposal.signatures, signature))
        change.put(key, replace(open_step, proposal=signed))
        return signed


class SignWithPasskey(Sign):
    """Only a page builds it, since the assertion's origin must be the server's own."""

    # A refusal records what was sent, and an assertion that is on record could be sent again.
    assertion: Assertion = Field(exclude=True)

    def _assertion(self, change: Change, key: str) -> Assertion | None:
        name, case_id, reader = change.caller.actor.name, change.case.id, change.reader
        statement = approval(
            case_id, step_of(key), self.digest, name, afterwards(change.process.step(key))
        )
        signed = reader.enrolments().signed_by(name, statement, self.assertion)
        if not signed or reader.nonce_used(case_id, self.assertion.nonce):
            raise refusal(PASSKEY, "forbidden", Text("Your passkey did not sign this. Try again."))
        return self.assertion


class LastApproval(Sign):
    """For a dry run only: an approval as if all others had signed."""

    def _is_last(self, signed: Proposal) -> bool:
        return True

    def _needs_reason(self, change: Change, spec: StepSpec, proposal: Proposal) -> bool:
        return False

    def _assertion(self, change: Change, key: str) -> Assertion | None:
        return None


def _finish(change: Change, spec: StepSpec, proposal: Proposal) -> None:
    """Run the step again at its last signature. If it comes out otherwise, propose that."""
    signed, context = proposal.submission, context_of(spec, proposal)
    given, _ = read_answer(spec, signed.answer, (), signed.files, change.view().conventions)
    change.look_up(spec, given, context)
    # A result may well hold the day on which it was worked out, but today's checks must pass.
    again, result = answer.work(change, spec, given, context, signed.at)
    if context.read_time or change.view(at=signed.at).today != change.view().today:
        fresh = replace(context, warnings=[], claims={}, reads=[])
        answer.work(change, spec, given, fresh, change.now)
    roles = answer.signing_roles(change, spec, result, context)
    shape = fields.Field("", "group", fields=fields.layout_of(type(result)))
    if (
        _still_holds(signed.result, again.result, shape, signed, again)
        and not unfilled(roles, [[role] for role in proposal.roles])
        and _acknowledged(proposal, again, change.process.version)
    ):
        effects.carry_out(change, spec, signed, proposal.signatures)
        return
    answer.take(change, spec, result, context)
    reads = tuple(dict.fromkeys(context.reads))
    again = replace(again, on_behalf_of=signed.on_behalf_of, reads=reads)
    answer.propose(change, spec, again, roles or proposal.roles, context)
    stale = Text("The result or its signers have changed since it was proposed. Read it again.")
    change.problems = change.process.translated([Problem("digest", "stale", stale)])


def context_of(spec: StepSpec, proposal: Proposal) -> StepContext:
    """As the step's `read` and `Prepare` functions left it."""
    signed, early = proposal.submission, proposal.early
    context = StepContext(
        signed.by, list(signed.files), early=early, spec=spec, texts=dict(signed.texts)
    )
    context.warnings, context.claims = list(early.warnings), dict(early.claims)
    for need in spec.needs:
        if isinstance(need, Prepare):
            if need._name not in proposal.prepared:
                changed = Text("The step has new checks since then. Send it back.")
                raise refusal("", "stale", changed)
            context.facts[need] = need._adapter.validate_python(proposal.prepared[need._name])
    return context


def _still_holds(
    was: Any, now: Any, field: fields.Field | None, signed: Submission, again: Submission
) -> bool:
    """Whether each signed value is unchanged. A model may have gained fields, but a dict no key."""
    if isinstance(was, list) and isinstance(now, list) and field and field.kind == "list":
        pairs, item = zip(was, now, strict=True), field.fields[0]
        return len(was) == len(now) and all(_still_holds(*p, item, signed, again) for p in pairs)
    if isinstance(was, dict) and isinstance(now, dict) and field and field.kind != "json":
        inside = {child.name: child for child in field.fields}
        return all(
            name in now and _still_holds(value, now[name], inside.get(name), signed, again)
            for name, value in was.items()
        )
    return bool(was == now or _meaning(was, signed) == _meaning(now, again))


def _acknowledged(proposal: Proposal, again: Submission, version: str) -> bool:
    """Whether the signers have acknowledged all that the step demands today."""
    if not proposal.version:  # of the first release: it needs no more than it needed then
        return True
    given, due = (
        [(w.acknowledge, _meaning(w.text, each)) for w in each.warnings if w.acknowledge]
        for each in (proposal.submission, again)
    )
    if proposal.version == version:
        return given == due
    # Another version of the process may word the same warning otherwise.
    return {name for name, _ in due} <= {name for name, _ in given}


def _meaning(value: Any, submission: Submission) -> object:
    """A text is the same in any language."""
    source = submission.texts.get(value) if isinstance(value, str) else None
    return without_language(source) if source else value

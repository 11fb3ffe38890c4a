"""What a ledger says that its case is. This module alone knows what each kind of event means."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from pydantic import TypeAdapter

from stepsign.audit.chain import GARBLED, Broken
from stepsign.core.case import events, finishing
from stepsign.core.case.renames import Renaming
from stepsign.core.case.signatures import missing_roles, role_and_person
from stepsign.core.case.state import Proposal, StepRecord
from stepsign.core.definition.migrations import Rename
from stepsign.core.errors import DefinitionError
from stepsign.core.files import File, is_file
from stepsign.core.hashing import Json, fingerprint
from stepsign.core.passkeys.keys import Afterwards, Assertion, approval
from stepsign.store.cases import signature_row

# Other kinds, such as a refusal or one of a later version, leave nothing that could be checked.
_CHECKED: tuple[type[events.Event], ...] = (
    *(events.Opened, events.Drafted, events.Proposed, events.Signed, events.Voided),
    *(events.Finished, events.Skipped, events.SentBack, events.Renamed, *events.ENDINGS.values()),
    *(events.SignatureVoided, events.Previewed, events.Started, events.Undone, events.ItemRejected),
    events.Replied,
)
_READERS = {event.kind: TypeAdapter(event) for event in _CHECKED}


@dataclass(frozen=True)
class Approval:
    case_id: str
    seq: int
    at: datetime
    step: str
    by: str
    digest: str
    result: Json  # as it was proposed
    assertion: Assertion | None
    afterwards: Afterwards | None

    @property
    def statement(self) -> Json:
        return approval(self.case_id, self.step, self.digest, self.by, self.afterwards)

    @property
    def fingerprint(self) -> str:
        return fingerprint([self.statement, self.seq, self.assertion and vars(self.assertion)])


@dataclass(frozen=True)
class Passage:
    """A step went ahead: it finished, or its effect began."""

    case_id: str
    seq: int
    at: datetime
    process: str
    step: str
    result: Json
    roles: tuple[str, ...]  # that signed
    unvouched: bool  # it is not the proposal's result, and no passkey allowed that
    outcome: bool  # of an effect that had begun
    renamed: bool = False  # the same again, under the names of a later upgrade

    @property
    def fingerprint(self) -> str:
        return fingerprint([self.case_id, self.seq, self.step, self.result])


@dataclass
class Replay:
    opening: Json = field(default_factory=dict)  # the columns of `cases` that never change
    entries: list[StepRecord] = field(default_factory=list)
    signatures: list[Json] = field(default_factory=list)  # as rows
    proposals: dict[tuple[str, int], Proposal] = field(default_factory=dict)  # by step and round
    approvals: list[Approval] = field(default_factory=list)  # void ones too
    passages: list[Passage] = field(default_factory=list)
    begun: set[tuple[str, int]] = field(default_factory=set)  # effects, by step and round
    results: dict[str, Json] = field(default_factory=dict)  # by digest, which no rename alters
    files: set[File] = field(default_factory=set)
    posted: dict[tuple[str, int], str] = field(default_factory=dict)  # digests, by book and entry
    replies: dict[tuple[int, str], Json] = field(default_factory=dict)  # by letter and form
    ending: str | None = None
    reason: str = ""


def replay(ledger: Iterable[Json]) -> Replay:
    case = Replay()
    for entry in ledger:
        try:
            _apply(case, entry)
        except (*GARBLED, DefinitionError):
            raise Broken(f"ledger entry {entry['seq']} cannot be read") from None
    if not case.opening:
        raise Broken("the ledger does not record an opening")
    return case


def _apply(case: Replay, entry: Json) -> None:
    if not (reader := _READERS.get(entry["kind"])):
        return
    event = reader.validate_python(entry["data"] | {"step": entry["step"]})
    seq, step, at = entry["seq"], entry["step"], datetime.fromisoformat(entry["at"])
    match event:
        case events.Opened():
            case.opening = {
                "process": event.process,
                "version": event.version,
                "context_id": event.context,
                "opener": entry["actor"]["name"],
                "opener_kind": entry["actor"]["kind"],
                "opener_acts_for": entry["actor"]["acts_for"],
                "opened_at": at,
            }
        case events.Drafted():
            case.files.update(event.draft.files)
        case events.Proposed():
            _check_digest(entry)
            proposal = Proposal(event.submission, event.roles, event.digest, {})
            case.proposals[step, event.round] = proposal
            case.results[event.digest] = event.submission.result
            case.files.update(_files_in(entry["data"]["submission"]))
        case events.Signed():
            _sign(case, seq, step, at, event)
            signed = event.signature.by, event.digest, case.results[event.digest], event.assertion
            case.approvals.append(
                Approval(entry["case_id"], seq, at, step, *signed, event.afterwards)
            )
        case events.Voided():
            _void(case, {(step, event.round)})
        case events.SignatureVoided():
            _void_signature(case, step, event)
        case events.Previewed() | events.Undone():
            case.files.update(event.files)
        case events.Replied():
            case.files.update(event.files)
            case.replies[event.letter, event.form] = event.result
        case events.Started():
            held = case.proposals.get((step, event.round))
            if held and held.submission.result != event.plan.result:
                raise Broken(f"ledger entry {seq} starts {step} with another plan than was signed")
            if held and missing_roles(held):
                raise Broken(f"ledger entry {seq} starts {step} without its signatures")
            _pass(case, entry, event.round, event.plan.result)
            case.begun.add((step, event.round))
        case events.Finished():
            _pass(case, entry, event.round, event.submission.result)
            _finish(case, seq, step, at, event)
            case.posted |= {(book, seq): digest for book, digest in (event.posted or {}).items()}
            case.files.update(_files_in(entry["data"]["submission"]))
        case events.Skipped():
            case.entries.append(StepRecord(seq, step, event.round, at, at, None))
        case events.SentBack() | events.ItemRejected():
            undone = {(gone["step"], gone["round"]) for gone in event.superseded}
            _void(case, undone)
            case.entries = [
                replace(e, superseded_by=seq) if (e.step, e.round) in undone else e
                for e in case.entries
            ]
        case events.Renamed():
            _rename(case, event.rename)
        case events.Ended():
            case.ending, case.reason = event.kind, event.reason


def _check_digest(entry: Json) -> None:
    """From the JSON as it was written: today's classes may have more fields than were signed."""
    data = entry["data"]
    signed = {name: data[name] for name in ("round", "submission", "roles")}
    if fingerprint({"case": entry["case_id"], "step": entry["step"], **signed}) != data["digest"]:
        raise Broken(f"ledger entry {entry['seq']}: the digest is not that of the proposal")


def _sign(case: Replay, seq: int, step: str, at: datetime, event: events.Signed) -> None:
    proposal = case.proposals.get((step, event.round))
    if proposal is None or proposal.digest != event.digest:
        raise Broken(f"ledger entry {seq} signs something that was not proposed")
    if any(signature.by == event.signature.by for signature in proposal.signatures):
        raise Broken(f"ledger entry {seq} is a second signature by {event.signature.by}")
    openers = case.opening["opener"], case.opening["opener_acts_for"]
    if event.signature.by in (*openers, *proposal.submission.by.parties):
        raise Broken(f"ledger entry {seq}: {event.signature.by} opened or proposed what they sign")
    signed = replace(proposal, signatures=(*proposal.signatures, event.signature))
    case.proposals[step, event.round] = signed
    case.signatures.append(signature_row(seq, at, event))


def _pass(case: Replay, entry: Json, round: int, result: Json) -> None:
    step, at = entry["step"], datetime.fromisoformat(entry["at"])
    proposal = case.proposals.get((step, round))
    required = proposal.roles if proposal else ()
    last = _last_approval(case, proposal)
    changed = proposal is not None and proposal.submission.result != result
    case.passages.append(
        Passage(
            *(entry["case_id"], entry["seq"], at, case.opening["process"], step, result),
            roles=tuple(role for role, _ in map(role_and_person, required)),
            unvouched=changed and not (last and last.assertion),
            outcome=entry["kind"] == events.Finished.kind and (step, round) in case.begun,
        )
    )


def _last_approval(case: Replay, proposal: Proposal | None) -> Approval | None:
    given = (a for a in reversed(case.approvals) if proposal and a.digest == proposal.digest)
    return next(given, None)


def _finish(case: Replay, seq: int, step: str, at: datetime, event: events.Finished) -> None:
    proposal = case.proposals.pop((step, event.round), None)
    given = proposal.signatures if proposal else ()
    if (proposal and missing_roles(proposal)) or not set(event.signatures) <= set(given):
        raise Broken(f"ledger entry {seq} finishes {step} without its signatures")
    last = _last_approval(case, proposal)
    allowed = last.afterwards if last and last.assertion else "effect"
    if allowed != "effect" and (event.statuses is None or (event.statuses and allowed != "status")):
        raise Broken(f"ledger entry {seq} changes more of {step} than its signer allowed")
    # What people sign of an effect is its plan. The first release recorded no statuses.
    if proposal and event.statuses is not None:
        for path, was, now in finishing.differences(
            proposal.submission.result, event.submission.result
        ):
            field = finishing.dotted(path)
            if field not in event.statuses or not (was is None or finishing.is_plain(was, now)):
                raise Broken(f"ledger entry {seq}: {step}.{field} is not what was signed")
    case.entries.append(
        StepRecord(seq, step, event.round, event.opened_at, at, event.submission, event.signatures)
    )


def _void_signature(case: Replay, step: str, event: events.SignatureVoided) -> None:
    proposal = case.proposals[step, event.round]
    kept = tuple(signature for signature in proposal.signatures if signature.by != event.by)
    case.proposals[step, event.round] = replace(proposal, signatures=kept)
    for row in case.signatures:
        row["void"] |= (row["digest"], row["signer"]) == (event.digest, event.by)


def _rename(case: Replay, rename: Rename) -> None:
    case.entries = [Renaming(rename).entry(entry) for entry in case.entries]
    case.proposals = {
        (rename.name(step), round): Renaming(rename).proposal(step, proposal)
        for (step, round), proposal in case.proposals.items()
    }
    for row in case.signatures:
        row["step"] = rename.name(row["step"])
    case.begun = {(rename.name(step), round) for step, round in case.begun}
    for was in {each.seq: each for each in case.passages}.values():
        if was.step == rename.step:
            result = Renaming(rename).result(was.step, was.result)
            again = replace(was, step=rename.name(was.step), result=result, renamed=True)
            case.passages.append(again)


def _void(case: Replay, rounds: set[tuple[str, int]]) -> None:
    for key in rounds:
        case.proposals.pop(key, None)
    for row in case.signatures:
        row["void"] |= (row["step"], row["round"]) in rounds


def _files_in(value: Any) -> Iterator[File]:
    if is_file(value):
        yield File(**value)
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _files_in(item)

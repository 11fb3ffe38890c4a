"""What a ledger says that its case is. This module alone knows what each kind of event means."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, get_args

from stepsign.audit.chain import GARBLED, Broken
from stepsign.core.case.renames import Renaming
from stepsign.core.case.signatures import missing_roles
from stepsign.core.case.state import Ending, Proposal, StepRecord
from stepsign.core.definition.migrations import Rename
from stepsign.core.errors import DefinitionError
from stepsign.core.files import File
from stepsign.core.hashing import Json, fingerprint
from stepsign.store.cases import SIGNATURES, SUBMISSION


@dataclass
class Replay:
    opening: Json = field(default_factory=dict)  # the columns of `cases` that never change
    entries: list[StepRecord] = field(default_factory=list)
    signatures: list[Json] = field(default_factory=list)  # as rows
    proposals: dict[tuple[str, int], Proposal] = field(default_factory=dict)  # by step and round
    files: set[File] = field(default_factory=set)
    ending: str | None = None
    reason: str = ""


def replay(events: Iterable[Json]) -> Replay:
    case = Replay()
    for event in events:
        try:
            _apply(case, event)
        except (*GARBLED, DefinitionError):
            raise Broken(f"ledger entry {event['seq']} cannot be read") from None
    if not case.opening:
        raise Broken("the ledger does not record an opening")
    return case


def _apply(case: Replay, event: Json) -> None:
    """Other kinds, such as a refusal, leave nothing behind that could be checked."""
    kind, step, data = event["kind"], event["step"], event["data"]
    at = datetime.fromisoformat(event["at"])
    if kind == "opened":
        case.opening = {
            "process": data["process"],
            "version": data["version"],
            "context_id": data["context"],
            "opener": event["actor"]["name"],
            "opener_kind": event["actor"]["kind"],
            "opener_acts_for": event["actor"]["acts_for"],
            "opened_at": at,
        }
    elif kind == "proposed":
        _propose(case, event)
    elif kind == "drafted":
        case.files.update(_files_in(data["draft"]["files"]))
    elif kind == "signed":
        _sign(case, event, at)
    elif kind == "voided":
        _void(case, {(step, data["round"])})
    elif kind == "finished":
        _finish(case, event, at)
    elif kind == "skipped":
        case.entries.append(StepRecord(event["seq"], step, data["round"], at, at, None))
    elif kind == "sent_back":
        undone = {(gone["step"], gone["round"]) for gone in data["superseded"]}
        _void(case, undone)
        case.entries = [
            replace(e, superseded_by=event["seq"]) if (e.step, e.round) in undone else e
            for e in case.entries
        ]
    elif kind == "renamed":
        _rename(case, Rename(**data["rename"]))
    elif kind in get_args(Ending):
        case.ending, case.reason = kind, data["reason"]


def _propose(case: Replay, event: Json) -> None:
    step, data = event["step"], event["data"]
    # From the JSON as it was written: today's classes may have more fields than were signed.
    signed = {name: data[name] for name in ("round", "submission", "roles")}
    if fingerprint({"case": event["case_id"], "step": step, **signed}) != data["digest"]:
        raise Broken(f"ledger entry {event['seq']}: the digest is not that of the proposal")
    submission = SUBMISSION.validate_python(data["submission"])
    proposal = Proposal(submission, tuple(data["roles"]), data["digest"], {})
    case.proposals[step, data["round"]] = proposal
    case.files.update(_files_in(data["submission"]))


def _sign(case: Replay, event: Json, at: datetime) -> None:
    step, data = event["step"], event["data"]
    proposal = case.proposals.get((step, data["round"]))
    if proposal is None or proposal.digest != data["digest"]:
        raise Broken(f"ledger entry {event['seq']} signs something that was not proposed")
    (signature,) = SIGNATURES.validate_python([data["signature"]])
    signed = replace(proposal, signatures=(*proposal.signatures, signature))
    case.proposals[step, data["round"]] = signed
    case.signatures.append(
        {
            "seq": event["seq"],
            "step": step,
            "round": data["round"],
            "digest": proposal.digest,
            "signer": signature.by,
            "signed_at": at,
            "comment": signature.comment,
            "void": False,
        }
    )


def _finish(case: Replay, event: Json, at: datetime) -> None:
    seq, step, data = event["seq"], event["step"], event["data"]
    signatures = SIGNATURES.validate_python(data["signatures"])
    # The result is not held against the proposal: what people sign may be a plan for it.
    proposal = case.proposals.pop((step, data["round"]), None)
    given = proposal.signatures if proposal else ()
    if (proposal and missing_roles(proposal)) or not set(signatures) <= set(given):
        raise Broken(f"ledger entry {seq} finishes {step} without its signatures")
    submission = SUBMISSION.validate_python(data["submission"])
    opened_at = datetime.fromisoformat(data["opened_at"])
    case.entries.append(StepRecord(seq, step, data["round"], opened_at, at, submission, signatures))
    case.files.update(_files_in(data["submission"]))


def _rename(case: Replay, rename: Rename) -> None:
    case.entries = [Renaming(rename).entry(entry) for entry in case.entries]
    case.proposals = {
        (rename.name(step), round): Renaming(rename).proposal(step, proposal)
        for (step, round), proposal in case.proposals.items()
    }
    for row in case.signatures:
        row["step"] = rename.name(row["step"])


def _void(case: Replay, rounds: set[tuple[str, int]]) -> None:
    for key in rounds:
        case.proposals.pop(key, None)
    for row in case.signatures:
        row["void"] |= (row["step"], row["round"]) in rounds


def _files_in(value: Any) -> Iterator[File]:
    if isinstance(value, dict) and value.keys() == File.model_fields.keys():
        yield File(**value)
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _files_in(item)

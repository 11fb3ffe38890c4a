"""The answers of a case that do not stand: what became of each, through whom and when."""

from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import datetime

from pydantic import TypeAdapter

from stepsign.core.actors import SERVER, Actor
from stepsign.core.case.events import ENDINGS
from stepsign.core.case.state import (
    CaseState,
    HiddenSubmission,
    Signature,
    StepRecord,
    Submission,
    step_of,
)
from stepsign.core.hashing import Json
from stepsign.i18n.text import Text
from stepsign.web.board import timeline

_SUBMISSION, _SIGNATURE = TypeAdapter(Submission), TypeAdapter(Signature)
_ANSWERS = ("proposed", "started", "finished")


@dataclass(frozen=True)
class Round:
    seq: int
    number: int
    part: str  # "result", or the "plan" of one that never finished
    submission: Submission
    signatures: tuple[Signature, ...]
    end: timeline.Line | None = None  # with none, it stands


def rounds_of(case: CaseState, ledger: list[Json]) -> dict[str, list[Round]]:
    """By step, newest first. What an open step holds is not among them."""
    by_seq, found = {event["seq"]: event for event in ledger}, defaultdict(list)
    for entry in case.entries:
        if entry.submission:
            found[entry.step].append(_finished(entry, entry.submission, by_seq))
    for step, round in _unfinished(case, ledger):
        found[step].append(round)
    return {step: sorted(own, key=lambda each: -each.seq) for step, own in found.items()}


def under_todays_names(ledger: list[Json]) -> list[Json]:
    """Oldest first, from a ledger that is newest first. An upgrade may have renamed a step."""
    names: dict[str, str] = {}
    found = []
    for event in ledger:
        found.append(event | {"step": names.get(event["step"], event["step"])})
        if (rename := event["data"].get("rename")) and "." not in rename["path"]:
            names[rename["path"]] = names.get(rename["to"], rename["to"])
    return found[::-1]


def _finished(entry: StepRecord, submission: Submission, by_seq: dict[int, Json]) -> Round:
    end = timeline.line(by_seq[entry.superseded_by]) if entry.superseded_by else None
    return Round(entry.seq, entry.round, "result", submission, entry.signatures, end)


def _unfinished(case: CaseState, ledger: list[Json]) -> list[tuple[str, Round]]:
    held: dict[tuple[str, int], Round] = {}
    ended = []
    # What voided a proposal is logged just before it, or just after.
    causes = [event for event in ledger if event["kind"] != "voided"]
    passed = 0
    for event in ledger:
        kind, step, data = event["kind"], event["step"], event["data"]
        key, passed = (step, data.get("round", 0)), passed + (kind != "voided")
        if kind == "proposed" or (kind == "started" and key not in held):
            held[key] = Round(event["seq"], key[1], "plan", _submission(event), ())
        elif kind == "finished":
            held.pop(key, None)
        elif kind == "signed" and key in held:
            held[key] = replace(held[key], signatures=(*held[key].signatures, _signature(event)))
        elif kind == "voided" and key in held:
            end = _end(event, causes[passed - 1], next(iter(causes[passed : passed + 1]), None))
            ended.append((step, replace(held.pop(key), end=end)))
    # An effect that no one signed leaves no `voided`.
    open_steps = {(step_of(key), each.round) for key, each in case.position.open.items()}
    for key, round in held.items():
        if key not in open_steps:
            later = (ledger[n] for n in range(round.seq, len(ledger)) if _stops(ledger[n], key))
            ended.append((key[0], replace(round, end=timeline.line(next(later, ledger[-1])))))
    return ended


def _stops(event: Json, key: tuple[str, int]) -> bool:
    own = (event["step"], event["data"].get("round", key[1])) == key
    if own and event["kind"] in ("effect_failed", "item_rejected"):
        return True
    return event["kind"] in ("sent_back", *ENDINGS)


def _end(voided: Json, before: Json, after: Json | None) -> timeline.Line:
    def with_it(event: Json) -> bool:
        return (event["at"], event["actor"]) == (voided["at"], voided["actor"])

    def own(event: Json) -> bool:
        round = voided["data"]["round"]
        return (event["step"], event["data"].get("round", round)) == (voided["step"], round)

    after = after if after and with_it(after) else None
    if after and after["kind"] == "item_rejected" and own(after):
        return timeline.line(after)
    failed = before["kind"] == "effect_failed" and own(before)
    if with_it(before) and (failed or before["kind"] == "sent_back"):
        return timeline.line(before)
    if after and after["kind"] in ENDINGS:
        return timeline.line(after)
    line = timeline.line(voided)
    replaced = after and after["kind"] in _ANSWERS and own(after)
    return replace(line, label=Text("Replaced")) if replaced else line


def _submission(event: Json) -> Submission:
    if given := event["data"].get("submission") or event["data"].get("plan"):
        return _SUBMISSION.validate_python(given)
    by = Actor(**event["actor"]) if event["actor"] else SERVER.actor
    return HiddenSubmission(by, datetime.fromisoformat(event["at"]), {}, {})


def _signature(event: Json) -> Signature:
    if event.get("hidden"):
        return Signature(event["actor"]["name"], datetime.fromisoformat(event["at"]), ())
    return _SIGNATURE.validate_python(event["data"]["signature"])

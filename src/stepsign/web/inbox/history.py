"""Who did what in a case, and whether it still counts, as its ledger tells it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime

from stepsign.core.case.state import step_of
from stepsign.core.hashing import Json
from stepsign.engine.messages import Outcome
from stepsign.i18n.text import Text
from stepsign.web.context import PageContext

MAX_SHOWN = 12

_LABELS = {
    "answered": (Text("Submitted"), ""),
    "signed": (Text("Signed"), "green"),
    "sent_back": (Text("Sent back"), "amber"),
    "rejected": (Text("Rejected"), "red"),
    "canceled": (Text("Canceled"), "red"),
    "failed": (Text("Failed"), "red"),
    "in_doubt": (Text("In doubt"), "red"),
    "skipped": (Text("Skipped"), ""),
}
_KINDS = {
    **dict.fromkeys(("proposed", "started", "finished", "resumed", "resolved"), "answered"),
    "item_rejected": "rejected",
    "effect_failed": "failed",
}


@dataclass
class Act:
    kind: str  # a key of `_LABELS`
    step: str | None
    round: int | None
    at: datetime
    by: str | None  # with none, the server
    why: str
    others: list[str]  # for whom they stood in
    ends_case: bool
    void: bool = False
    closed: set[tuple[str, int]] = field(default_factory=set)  # the steps and rounds that it ended

    @property
    def label(self) -> str:
        return _LABELS[self.kind][0]

    @property
    def tone(self) -> str:
        return "" if self.void else _LABELS[self.kind][1]


async def acts_of(page: PageContext, seen: Outcome) -> list[Act]:
    """Oldest first."""
    events = await page.engine.queries.ledger(seen, 0)
    process, acts = page.process(seen.case.process), list[Act]()
    standing: dict[tuple[str, int], list[Act]] = {}
    answers = set()  # a submission is recorded again at each stage
    for event in reversed(events):
        data, kind = event["data"], event["kind"]
        place, given = (event["step"], data.get("round")), data.get("submission", data.get("plan"))
        if kind == "voided":
            _void(standing.pop(place, ()))
            if acts and acts[-1].kind == "sent_back" and acts[-1].at == _time(event):
                acts[-1].closed.add(place)
        elif kind == "signature_voided":
            signed = (act for act in standing.get(place, ()) if act.kind == "signed")
            _void(act for act in signed if act.by == data.get("by"))
        elif given and (place, given["at"]) in answers and standing.get(place):
            continue
        elif act := _act(event, given):
            if given:
                answers.add((place, given["at"]))
            if act.why in (sources := data.get("texts", {})):
                act.why = process.recorded(act.why, sources)
            for gone in act.closed:
                _void(standing.pop(gone, ()))
            if act.kind in ("answered", "signed"):
                standing.setdefault(place, []).append(act)
            acts.append(act)
    return acts


async def acts_at(page: PageContext, seen: Outcome, key: str) -> list[Act]:
    """The latest of those that concern a step or an item, and what ended the case."""
    step, item = step_of(key), seen.process.step(key).round

    def concerns(act: Act) -> bool:
        places = [(act.step, act.round), *act.closed]
        return act.ends_case or any(name == step and item in (None, n) for name, n in places)

    return list(filter(concerns, await acts_of(page, seen)))[-MAX_SHOWN:]


def _act(event: Json, given: Json | None) -> Act | None:
    data, kind = event["data"], _KINDS.get(event["kind"], event["kind"])
    # The entry that finishes a hidden step bears the name of its last signer, not of its author.
    if kind not in _LABELS or (kind == "answered" and event.get("hidden")):
        return None
    said = data.get("signature", data)
    by = given["by"] if given else event["actor"] if kind != "skipped" else None
    others = (given or said).get("on_behalf_of") or []
    return Act(
        "rejected" if data.get("rejected") else kind,
        event["step"],
        data.get("round"),
        _time(event),
        by and by["name"],
        said.get("comment") or data.get("reason") or data.get("message") or "",
        [others] if isinstance(others, str) else others,
        ends_case=event["kind"] in ("rejected", "canceled", "failed"),
        closed={(gone["step"], gone["round"]) for gone in data.get("superseded", ())},
    )


def _time(event: Json) -> datetime:
    return datetime.fromisoformat(event["at"])


def _void(acts: Iterable[Act]) -> None:
    for act in acts:
        act.void = True

"""A case as cards: one for each step, or for each of its items."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Literal

from stepsign.core.case.state import CaseState, OpenStep, StepRecord
from stepsign.core.case.worklist import Wait, waits
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.definition.steps import StepSpec, for_item
from stepsign.core.hashing import Json
from stepsign.i18n.text import Text
from stepsign.web.links import child_of

Status = Literal[
    "done", "current", "later", "skipped", "failed", "signature", "undone", "rejected", "dropped"
]

_STOPS = {"failed": Text("Failed"), "in_doubt": Text("In doubt")}
_TRIGGERS = {
    "search": Text("search"),
    "human": Text("human"),
    "agent": Text("agent"),
    "auto": Text("automatic"),
}


@dataclass(frozen=True)
class Card:
    spec: StepSpec  # an item's has its round
    status: Status
    open_step: OpenStep | None
    waits: list[Wait]
    shown: StepRecord | None  # the round that made it done
    earlier: list[StepRecord]  # its other rounds, newest first, superseded ones too
    rejected: Json | None  # the proposal with which the case or the item ended
    reason: str  # why the item was rejected

    @property
    def kind(self) -> str:
        spec = self.spec
        if spec.child:
            return Text("child case")
        return (
            Text("event") if spec.event else Text("wait") if spec.until else _TRIGGERS[spec.trigger]
        )

    @property
    def child(self) -> str | None:
        return child_of(self.spec, self.open_step, self.shown.submission if self.shown else None)

    @property
    def unfinished(self) -> tuple[str, Json] | None:
        """What a step holds short of a result, and which of the step's models that is."""
        step = self.open_step
        if step is None or step.proposal:
            part, values = "plan", self.rejected
        elif self.child:
            return None
        elif step.run:
            part, values = "plan", {k: v for k, v in step.run.plan.result.items() if k != "proceed"}
        else:
            part, values = ("form", step.draft.values) if step.draft else ("preview", step.shown)
        return (part, values) if values else None

    @property
    def stamp(self) -> str:
        """Changes when the card has news."""
        proposal = self.open_step and self.open_step.proposal
        signed = f"{proposal.digest[:8]} {len(proposal.signatures)}" if proposal else ""
        return f"{self.status} {self.shown.seq if self.shown else 0} {signed}"


def stop_label(open_step: OpenStep) -> str | None:
    """For an effect that has stopped short."""
    return _STOPS.get(open_step.run.status) if open_step.run else None


def steps_passed(all_cards: list[Card]) -> int:
    """A step is passed once each of its items is."""
    ahead = {
        card.spec.name
        for card in all_cards
        if card.status not in ("done", "skipped", "rejected", "dropped")
    }
    return len({card.spec.name for card in all_cards} - ahead)


def cards(process: ConfiguredProcess, case: CaseState, events: list[Json]) -> list[Card]:
    """`events` are the latest of its ledger, newest first."""
    logged: dict[tuple[str, int | None], list[Json]] = defaultdict(list)
    for event in events:
        of_item = event["step"] in case.position.items
        logged[event["step"], event["data"].get("round") if of_item else None].append(event)
    # By each step of the block, and the item's round.
    rejected = {
        (spec.name, event["data"]["round"])
        for event in events
        if event["kind"] == "item_rejected" and event["step"] in process.steps
        for spec in process.block(process.steps[event["step"]])
    }
    waiting = waits(process, case)
    reached = max((_stage(process, process.step(key)) for key in case.position.open), default=None)
    found = []
    for step in process.steps.values():
        # In a block that repeats, a step that has run is still to come in the next pass.
        ahead = reached is not None and _stage(process, step) > reached
        items = None if ahead else _items(process, case, step)
        history = [entry for entry in reversed(case.entries) if entry.step == step.name]
        for spec in items or [step]:
            rounds = [entry for entry in history if _belongs(entry, spec, items or [])]
            own = logged[spec.name, spec.round]
            latest = next((entry for entry in rounds if entry.superseded_by is None), None)
            if ahead or (latest and spec.round not in (None, latest.round)):
                latest = None
            open_step = case.position.open.get(spec.key)
            status = _status(case, open_step, latest, own)
            if status == "later" and (spec.name, spec.round) in rejected:
                status = "dropped"
            elif status == "later" and items == []:
                status = "skipped"
            shown = latest if status in ("done", "undone") else None
            reasons = (e["data"].get("reason", "") for e in own if e["kind"] == "item_rejected")
            found.append(
                Card(
                    spec,
                    status,
                    open_step,
                    [wait for wait in waiting if wait.step == spec.key],
                    shown,
                    [entry for entry in rounds if entry.submission and entry is not shown],
                    _rejected(spec, own) if not open_step else None,
                    next(reasons, ""),
                )
            )
    return found


def _status(
    case: CaseState, open_step: OpenStep | None, latest: StepRecord | None, events: list[Json]
) -> Status:
    kinds = {event["kind"] for event in events}
    if open_step:
        return (
            "failed" if stop_label(open_step) else "signature" if open_step.proposal else "current"
        )
    if "item_rejected" in kinds:
        return "rejected"
    if case.position.ending in kinds:
        return "failed"
    if latest is None:
        return "later"
    if any(e["kind"] == "undone" and e["data"]["round"] == latest.round for e in events):
        return "undone"
    return "done" if latest.submission else "skipped"


def _stage(process: ConfiguredProcess, spec: StepSpec) -> int:
    """The steps of a for_each are all under way at once."""
    return process.stage_of[process.block(spec)[0].name if spec.each else spec.name]


def _items(process: ConfiguredProcess, case: CaseState, spec: StepSpec) -> list[StepSpec] | None:
    """None unless it is in a for_each that has opened."""
    if not (spec.each and (opened := case.position.items.get(spec.name))):
        return None
    last = max(case.position.rounds.get(each.name, 0) for each in process.block(spec))
    return [for_item(spec, round) for round in range(opened.first_round, last + 1)]


def _belongs(entry: StepRecord, spec: StepSpec, items: list[StepSpec]) -> bool:
    """The rounds of an earlier list go with the first item."""
    if spec.round is None:
        return True
    return entry.round == spec.round or (spec is items[0] and entry.round < spec.round)


def _rejected(spec: StepSpec, events: list[Json]) -> Json | None:
    latest = {e["kind"]: e["data"] for e in reversed(events) if not e.get("hidden")}
    if "proposed" not in latest or not latest.keys() & {"rejected", "item_rejected"}:
        return None
    model = spec.effect.plan if spec.effect else spec.result
    # The ledger sorts its keys.
    return dict.fromkeys(model.model_fields) | dict(latest["proposed"]["submission"]["result"])

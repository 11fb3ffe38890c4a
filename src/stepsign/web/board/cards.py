"""A case as a wall of cards, one for each step."""

from dataclasses import dataclass
from typing import Literal

from stepsign.core.case.state import CaseState, Entry, Slot
from stepsign.core.case.worklist import Wait, waits
from stepsign.core.definition.configured import Setup
from stepsign.core.definition.steps import Spec
from stepsign.core.hashing import Json

Status = Literal["done", "current", "later", "skipped", "failed", "signature", "undone"]


@dataclass(frozen=True)
class Card:
    spec: Spec
    status: Status
    slot: Slot | None
    waits: list[Wait]
    shown: Entry | None  # the round that made it done
    earlier: list[Entry]  # its other rounds, newest first, superseded ones too
    rejected: Json | None  # the proposal with which the case ended

    @property
    def unfinished(self) -> Json | None:
        """What a step holds short of a result: an effect's plan, a draft, a preview."""
        if self.slot is None or self.slot.proposal:
            return self.rejected
        if self.slot.run:
            return {k: v for k, v in self.slot.run.plan.result.items() if k != "proceed"}
        return self.slot.draft.values if self.slot.draft else self.slot.shown

    @property
    def stamp(self) -> str:
        """Changes when the card has news."""
        proposal = self.slot and self.slot.proposal
        signed = f"{proposal.digest[:8]} {len(proposal.signatures)}" if proposal else ""
        return f"{self.status} {self.shown.seq if self.shown else 0} {signed}"


def trouble(slot: Slot) -> str | None:
    """The phrase for an effect that has stopped short."""
    return {"failed": "Failed", "in_doubt": "In doubt"}.get(slot.run.status) if slot.run else None


def cards(setup: Setup, case: CaseState, events: list[Json]) -> list[Card]:
    """`events` are the latest of its ledger, newest first."""
    stopped_at = next((e["step"] for e in events if e["kind"] == case.position.ending), None)
    undone = {(e["step"], e["data"]["round"]) for e in events if e["kind"] == "undone"}
    waiting = waits(setup, case)
    reached = [setup.stage_of[name] for name in setup.steps if name in case.position.open]
    found = []
    for name, spec in setup.steps.items():
        slot = case.position.open.get(name)
        rounds = [entry for entry in reversed(case.entries) if entry.step == name]
        latest = next((entry for entry in rounds if entry.superseded_by is None), None)
        status: Status
        if slot and trouble(slot):
            status = "failed"
        elif slot:
            status = "signature" if slot.proposal else "current"
        elif name == stopped_at:
            status = "failed"
        # In a block that repeats, a step that has run is still to come in the next pass.
        elif latest is None or (reached and setup.stage_of[name] > max(reached)):
            status = "later"
        elif (name, latest.round) in undone:
            status = "undone"
        else:
            status = "done" if latest.submission else "skipped"
        shown = latest if status in ("done", "undone") else None
        earlier = [entry for entry in rounds if entry.submission and entry is not shown]
        own_waits = [wait for wait in waiting if wait.step == name]
        refused = _rejected(spec, events) if name == stopped_at else None
        found.append(Card(spec, status, slot, own_waits, shown, earlier, refused))
    return found


def _rejected(spec: Spec, events: list[Json]) -> Json | None:
    latest = {e["kind"]: e["data"] for e in reversed(events) if e["step"] == spec.name}
    if not {"proposed", "rejected"} <= latest.keys():
        return None
    model = spec.effect.plan if spec.effect else spec.result
    # The ledger sorts its keys.
    return dict.fromkeys(model.model_fields) | dict(latest["proposed"]["submission"]["result"])

"""A case as cards, one for each step."""

from dataclasses import dataclass
from typing import Literal

from stepsign.core.case.state import CaseState, OpenStep, StepRecord
from stepsign.core.case.worklist import Wait, waits
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.definition.steps import StepSpec
from stepsign.core.hashing import Json
from stepsign.i18n.text import Text

Status = Literal["done", "current", "later", "skipped", "failed", "signature", "undone"]

_STOPS = {"failed": Text("Failed"), "in_doubt": Text("In doubt")}


@dataclass(frozen=True)
class Card:
    spec: StepSpec
    status: Status
    open_step: OpenStep | None
    waits: list[Wait]
    shown: StepRecord | None  # the round that made it done
    earlier: list[StepRecord]  # its other rounds, newest first, superseded ones too
    rejected: Json | None  # the proposal with which the case ended

    @property
    def unfinished(self) -> tuple[str, Json] | None:
        """What a step holds short of a result, and which of the step's models that is."""
        step = self.open_step
        if step is None or step.proposal:
            part, values = "plan", self.rejected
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


def cards(process: ConfiguredProcess, case: CaseState, events: list[Json]) -> list[Card]:
    """`events` are the latest of its ledger, newest first."""
    stopped_at = next((e["step"] for e in events if e["kind"] == case.position.ending), None)
    undone = {(e["step"], e["data"]["round"]) for e in events if e["kind"] == "undone"}
    waiting = waits(process, case)
    reached = [process.stage_of[name] for name in process.steps if name in case.position.open]
    found = []
    for name, spec in process.steps.items():
        open_step = case.position.open.get(name)
        rounds = [entry for entry in reversed(case.entries) if entry.step == name]
        latest = next((entry for entry in rounds if entry.superseded_by is None), None)
        status: Status
        if open_step and stop_label(open_step):
            status = "failed"
        elif open_step:
            status = "signature" if open_step.proposal else "current"
        elif name == stopped_at:
            status = "failed"
        # In a block that repeats, a step that has run is still to come in the next pass.
        elif latest is None or (reached and process.stage_of[name] > max(reached)):
            status = "later"
        elif (name, latest.round) in undone:
            status = "undone"
        else:
            status = "done" if latest.submission else "skipped"
        shown = latest if status in ("done", "undone") else None
        earlier = [entry for entry in rounds if entry.submission and entry is not shown]
        own_waits = [wait for wait in waiting if wait.step == name]
        refused = _rejected(spec, events) if name == stopped_at else None
        found.append(Card(spec, status, open_step, own_waits, shown, earlier, refused))
    return found


def _rejected(spec: StepSpec, events: list[Json]) -> Json | None:
    latest = {e["kind"]: e["data"] for e in reversed(events) if e["step"] == spec.name}
    if not {"proposed", "rejected"} <= latest.keys():
        return None
    model = spec.effect.plan if spec.effect else spec.result
    # The ledger sorts its keys.
    return dict.fromkeys(model.model_fields) | dict(latest["proposed"]["submission"]["result"])

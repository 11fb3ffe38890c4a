"""A case as cards: one for each step, or for each of its items."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Literal

from stepsign.core.actors import SERVER
from stepsign.core.case.state import CaseState, OpenStep, StepRecord, Submission
from stepsign.core.case.view import Case
from stepsign.core.case.worklist import Wait, waits
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.definition.steps import StepSpec, for_item
from stepsign.core.hashing import Json
from stepsign.i18n.text import Text
from stepsign.web.board.rounds import Round, rounds_of
from stepsign.web.links import child_of
from stepsign.web.localised import STATES

Status = Literal[
    "done",
    "partly",  # done in earlier passes of a block that repeats
    "current",
    "signature",
    "later",
    "skipped",
    "failed",
    "stopped",  # open when the case ended at another step, or was cancelled
    "undone",
    "rejected",
    "dropped",  # of an item that was rejected at another step
]

_STOPS = {"failed": Text("Failed"), "in_doubt": Text("In doubt")}
_LABELS = {
    "done": Text("Done"),
    "signature": Text("Awaiting signature"),
    "skipped": Text("Skipped"),
    "stopped": Text("Stopped"),
    "undone": Text("Undone"),
    "rejected": Text("Rejected"),
}


@dataclass(frozen=True)
class Card:
    process: ConfiguredProcess
    case: CaseState
    spec: StepSpec  # an item's has its round
    status: Status
    open_step: OpenStep | None
    waits: list[Wait]
    shown: StepRecord | None  # the round that made it done
    earlier: list[Round]  # its other rounds and proposals, newest first
    reason: str  # why the item was rejected

    @property
    def submission(self) -> Submission | None:
        if self.open_step and self.open_step.proposal:
            return self.open_step.proposal.submission
        return self.shown.submission if self.shown else None

    @property
    def label(self) -> str:
        step, position = self.open_step, self.case.position
        if step and self.status != "signature":
            if step.run and step.run.status in _STOPS:
                return _STOPS[step.run.status]
            return Text("Waiting") if step.idle else Text("Running") if step.run else Text("Now")
        if self.status == "done" and self.shown:
            undoing = {(undo.step, undo.round) for undo in position.undoing}
            if (self.shown.step, self.shown.round) in undoing:
                return Text("Being undone")
        if self.status == "partly":
            count = 1 + sum(round.end is None for round in self.earlier)
            return Text("{count} round done", "{count} rounds done", count=count)
        if self.status == "failed":
            return STATES[position.state][0]
        if self.status in _LABELS:
            return _LABELS[self.status]
        if position.ending or self.status == "dropped":
            return Text("Withdrawn") if self.earlier else Text("Not reached")
        return Text("To do again") if self.earlier else Text("Later")

    @property
    def kind(self) -> str:
        """Who gave the answer. Before there is one, only what is sure."""
        spec, step = self.spec, self.open_step
        if spec.child or spec.event or spec.until:
            return (
                Text("child case") if spec.child else Text("event") if spec.event else Text("wait")
            )
        given = step.run.plan if step and step.run else self.submission
        said = given and given.answer.keys() - {"proceed"}
        if (spec.trigger == "auto" and not said) or (given and given.by == SERVER.actor):
            return Text("automatic")
        if given:
            return Text("human") if given.by.kind == "person" else Text("agent")
        return Text("human") if spec.name in self.process.people_only and not self.earlier else ""

    @property
    def child(self) -> str | None:
        return child_of(self.spec, self.open_step, self.shown.submission if self.shown else None)

    @property
    def unfinished(self) -> tuple[str, Json] | None:
        """What an open step holds short of a result, and which of the step's models that is."""
        step, values = self.open_step, None
        if step is None or step.proposal or self.child:
            return None
        if step.run:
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


def steps_passed(all_cards: list[Card]) -> int:
    """A step is passed once each of its items is."""
    ahead = {
        card.spec.name
        for card in all_cards
        if card.status not in ("done", "skipped", "rejected", "dropped")
    }
    return len({card.spec.name for card in all_cards} - ahead)


def cards(process: ConfiguredProcess, case: CaseState, ledger: list[Json]) -> list[Card]:
    """`ledger` is whole, and oldest first."""
    position, rounds = case.position, rounds_of(case, ledger)
    undone = {(e["step"], e["data"].get("round")) for e in ledger if e["kind"] == "undone"}
    rejections = {
        (e["step"], e["data"]["round"]): e["data"].get("reason", "")
        for e in ledger
        if e["kind"] == "item_rejected" and e["step"] in process.steps
    }
    dropped = {
        (spec.name, round)
        for step, round in rejections
        for spec in process.block(process.steps[step])
    }
    reached, left_open = _front(process, case, dropped)
    ending = next((e for e in reversed(ledger) if e["kind"] == position.ending), None)
    ended_at = (ending["step"], ending["data"].get("round")) if ending else None
    waiting = defaultdict(list)
    standing: dict[tuple[str, int | None], StepRecord] = {}
    for wait in waits(process, case):
        waiting[wait.step].append(wait)
    for entry in case.standing:
        standing[entry.step, entry.round] = standing[entry.step, None] = entry

    def status_of(spec: StepSpec, latest: StepRecord | None, ahead: bool) -> Status:
        own = spec.name, spec.round
        if step := position.open.get(spec.key):
            stopped = step.run and step.run.status in _STOPS
            return "failed" if stopped else "signature" if step.proposal else "current"
        if own in rejections:
            return "rejected"
        if own == ended_at:
            return "failed"
        if spec.key in left_open:
            return "stopped"
        if latest and (latest.step, latest.round) in undone:
            return "undone"
        if ahead:
            return "partly" if latest and latest.submission else "later"
        if latest:
            return "done" if latest.submission else "skipped"
        # One that the case has passed had an empty list, or was added by an upgrade.
        return "dropped" if own in dropped else "later" if spec.round else "skipped"

    found = []
    for step in process.steps.values():
        ahead = _stage(process, step) > reached
        items = [] if ahead else _items(process, case, step)
        history = defaultdict(list)
        for round in rounds.get(step.name, ()):
            # The rounds of an earlier list go with the first item.
            history[max(round.number, items[0].round or 0) if items else None].append(round)
        for spec in items or [step]:
            own = history[spec.round]
            latest = standing.get((spec.name, spec.round))
            if ahead:  # it may have been skipped in the last pass alone
                stands = (standing[spec.name, each.number] for each in own if not each.end)
                latest = next(stands, None)
            status = status_of(spec, latest, ahead)
            shown = latest if status in ("done", "partly", "undone") else None
            found.append(
                Card(
                    process,
                    case,
                    spec,
                    status,
                    position.open.get(spec.key),
                    waiting[spec.key],
                    shown,
                    [round for round in own if not shown or round.seq != shown.seq],
                    rejections.get((spec.name, spec.round), ""),
                )
            )
    return found


def _front(
    process: ConfiguredProcess, case: CaseState, dropped: set[tuple[str, int]]
) -> tuple[int, set[str]]:
    """The stage that the case has reached. If it was given up, also the steps that were open."""
    position, standing = case.position, [e for e in case.standing if e.step in process.steps]
    if position.open:
        return max(_stage(process, process.step(key)) for key in position.open), set()
    if position.ending == "completed":
        return len(process.stages), set()
    # No record names them: they are the next after what stands.
    done = {(entry.step, entry.round) for entry in standing} | dropped
    passes = Counter(entry.step for entry in standing)
    start = stage = _stage(process, process.steps[standing[-1].step]) if standing else 0
    entered = not standing
    for _ in range(len(process.stages) + 1):
        specs = process.stages[stage]
        if specs[0].each:
            block = process.block(specs[0])
            by_item = zip(*(_items(process, case, spec) for spec in block), strict=False)
            left = ([s.key for s in item if (s.name, s.round) not in done] for item in by_item)
            keys, last = {each[0] for each in left if each}, process.stage_of[block[-1].name]
        else:
            most = max(passes[spec.name] for spec in specs)
            keys, last = {s.name for s in specs if entered or passes[s.name] < most}, stage
        if keys:
            return stage, keys
        stage, entered = _after(process, case, last), True
        if stage == len(process.stages):
            break
    return start, set()


def _after(process: ConfiguredProcess, case: CaseState, stage: int) -> int:
    repeat = next((block for block in process.repeats if block.last == stage), None)
    try:
        again = repeat and not repeat.until(Case(process, case.whole or case, case.updated_at))
    except Exception:  # the process's own code may be what failed the case
        again = True
    return repeat.first if repeat and again else stage + 1


def _stage(process: ConfiguredProcess, spec: StepSpec) -> int:
    """The steps of a for_each are all under way at once."""
    return process.stage_of[process.block(spec)[0].name if spec.each else spec.name]


def _items(process: ConfiguredProcess, case: CaseState, spec: StepSpec) -> list[StepSpec]:
    """Empty unless it is in a for_each that has opened."""
    if not (spec.each and (opened := case.position.items.get(spec.name))):
        return []
    last = max(case.position.rounds.get(each.name, 0) for each in process.block(spec))
    return [for_item(spec, round) for round in range(opened.first_round, last + 1)]

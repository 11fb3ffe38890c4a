"""What one command does to a case: the moves that decisions are made of."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Any, TypeVar

from pydantic import BaseModel

from stepsign.core.actors import NO_ONE, Caller, by_name_key, name_key, same_name
from stepsign.core.case import events, passes, postings
from stepsign.core.case.as_json import as_json
from stepsign.core.case.final_steps import is_final
from stepsign.core.case.reader import Reader
from stepsign.core.case.state import (
    CaseState,
    EffectMemory,
    Ending,
    Items,
    OpenStep,
    Preview,
    Proposal,
    Signature,
    StepRecord,
    Submission,
    Undo,
    step_of,
)
from stepsign.core.case.timers import timers
from stepsign.core.case.view import Case, StepContext
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.definition.dependencies import Counter
from stepsign.core.definition.steps import MAX_EVENT_KEY, MAX_ITEMS, StepSpec, for_item
from stepsign.core.errors import Problem, refusal
from stepsign.core.files import File
from stepsign.core.hashing import Json, fingerprint
from stepsign.i18n.joining import dotted
from stepsign.i18n.text import Source, Text, sources_in

MAX_HEADLINE = 200
MAX_NAME = 100  # longer than any account's

T = TypeVar("T")


@dataclass(frozen=True)
class Claim:
    key: str
    step: str
    round: int
    if_taken: Problem


class Change:
    """Collects the new state of a case and all that the store must write to get there."""

    def __init__(
        self,
        process: ConfiguredProcess,
        case: CaseState,
        caller: Caller | None,
        now: datetime,
        reader: Reader | None = None,
    ) -> None:
        self._caller = caller
        self._reader = reader
        self.process = process
        self.before = case
        self.case = case
        self.actor = caller.actor if caller else None
        self.now = now
        self.ledger: list[events.LedgerEntry] = []
        self.texts: dict[str, Source] = {}  # of what is logged
        self.added: list[StepRecord] = []
        self.superseded: list[StepRecord] = []
        self.posted: list[postings.Posted] = []
        self.claims: list[Claim] = []
        self.voided: list[tuple[str, int]] = []  # (step, round) whose signatures and claims end
        self.abandoned: list[tuple[str, int]] = []  # whose claims alone end
        self.counters: dict[Counter, int] = {}
        self.contents: dict[File, bytes] = {}
        self.concluded = 0  # the ledger entry whose effect this change brings to a stop
        self.problems: tuple[Problem, ...] = ()

    @property
    def caller(self) -> Caller:
        assert self._caller, "Only the server's own commands have no caller."
        return self._caller

    @property
    def released(self) -> list[tuple[str, int]]:
        return self.voided + self.abandoned

    def view(self, context: StepContext | None = None, at: datetime | None = None) -> Case:
        return Case(self.process, self.case, at or self.now, context, self._reader)

    def view_of(self, spec: StepSpec) -> Case:
        return self.view(StepContext(spec=spec))

    def look_up(self, spec: StepSpec, answer: BaseModel, context: StepContext) -> None:
        if self._reader and spec.needs:
            self._reader.fill(self.view(context), spec, answer, context)

    @property
    def reader(self) -> Reader:
        assert self._reader
        return self._reader

    def account(self, name: str) -> Caller | None:
        return self.reader.account(name)

    def child_stands(self, step: str) -> bool:
        """Whether an open step waits for a child case that can only be finished."""
        run = self.case.position.open[step].run
        if not (run and run.child and self._reader):
            return False
        return self._reader.child_stands(run.child, self.process.step(step))

    @cached_property
    def active_accounts(self) -> dict[str, Caller]:
        return by_name_key(self._reader.active_accounts() if self._reader else [])

    def named(self, typed: str | None, known: Iterable[str] = ()) -> str | None:
        """What a `person=` gave, as `known` or its account spells it. A blank is not everyone."""
        if typed is None:
            return None
        account = self.active_accounts.get(name_key(typed))
        spelt = account.actor.name if account else typed.strip()[:MAX_NAME] or NO_ONE
        return next((name for name in known if same_name(name, typed)), spelt)

    def log(self, event: events.Event) -> int:
        self.case = _with(self.case, seq=self.case.seq + 1)
        fields = {name: value for name, value in vars(event).items() if name != "step"}
        if event.step and (name := step_of(event.step)) != event.step:
            fields.setdefault("round", int(event.step.removeprefix(f"{name}.")))  # names the item
            event = _with(event, step=name)
        data = {name: as_json(value) for name, value in fields.items()}
        # A submission holds its own, and what a caller sent has none.
        said = [v for k, v in fields.items() if k != "sent" and not isinstance(v, Submission)]
        if texts := dict(sources_in(said, self.texts)):
            data["texts"] = texts
            self.texts |= texts
        self.ledger.append(events.LedgerEntry(self.case.seq, self.now, self.actor, event, data))
        return self.case.seq

    def keep_texts(self) -> None:
        """The position keeps the sources of the texts that it still holds."""
        position = self.case.position
        if position is not self.before.position and (known := position.texts | self.texts):
            self.move(texts=dict(sources_in(position.notes, known)))

    def move(self, **position: Any) -> None:
        moved = _with(self.case.position, **position)
        self.case = _with(self.case, position=moved, updated_at=self.now)

    def put(self, step: str, open_step: OpenStep) -> None:
        self.move(open={**self.case.position.open, step: open_step})

    def use_round(self, step: str, round: int) -> None:
        rounds = self.case.position.rounds
        self.move(rounds={**rounds, step: max(round, rounds.get(step, 0))})

    def open(self, spec: StepSpec, *, again: bool = False) -> None:
        """A step that opens `again` keeps its gate, or it would only do the same again."""
        view, round = self.view_of(spec), spec.round or self._next_round(spec)
        step = OpenStep(
            round, self.now, self.case.seq, spec.assignee(view) if spec.assignee else None
        )
        if spec.deadlines:
            step = replace(step, timers=timers(spec, view, self.now, "answer"))
        if spec.person:
            step = replace(step, person=self.named(spec.person(view)))
        if spec.invite and (names := tuple(filter(None, map(self.named, spec.invite(view))))):
            alone = spec.role_if is not None and not spec.role_if(view)
            step = replace(step, invited=names, invited_only=alone)
            known = (*self.case.position.invited, *((spec.name, name) for name in names))
            self.move(invited=tuple(dict.fromkeys(known)))
        if spec.event:
            step = replace(step, event_key=str(spec.event.key(view))[:MAX_EVENT_KEY])
        elif spec.until:
            step = replace(step, due=max(spec.until(view), self.now))
        elif not (spec.gate or again or spec.name in self.process.people_only):
            step = replace(step, due=self.now)
        self.put(spec.key, step)
        if spec.preview and (spec.preview_if is None or spec.preview_if(self.view_of(spec))):
            self.fetch_preview(spec.key)

    def fetch_preview(self, step: str) -> None:
        open_step, seq = self.case.position.open[step], self.case.seq
        self.put(
            step, replace(open_step, preview=Preview(fingerprint([step, seq])[:32], seq), stamp=seq)
        )

    def label(self, spec: StepSpec, result: BaseModel) -> None:
        """Take the case's currency and headline from a result."""
        if spec.currency:
            self.move(currency=spec.currency(result))
        if spec.headline:
            self._set_headline(spec.headline(result))
        elif spec is self.process.first and spec.visible_to is None:
            texts = (value for _, value in result if isinstance(value, str))
            self._set_headline(next(texts, ""))

    def _set_headline(self, given: str | tuple[object, ...]) -> None:
        whole = dotted(given) if isinstance(given, tuple) else given
        self.case = replace(self.case, headline=whole[:MAX_HEADLINE])
        fits = len(whole) <= MAX_HEADLINE
        self.move(headline=whole.source if isinstance(whole, Text) and fits else None)

    def close(self, step: str) -> None:
        """Take an open step away unanswered. A proposal on it is void, and its effect undone."""
        open_step = self.case.position.open[step]
        if open_step.run:
            self._undo(step_of(step), open_step.round, open_step.run.trace, None)
        self.void(step)
        self._vacate(step)

    def void(self, step: str) -> None:
        open_step = self.case.position.open[step]
        if held := open_step.proposal or open_step.run:
            signers = [signature.by for signature in held.signatures]
            if open_step.proposal or signers:
                digest = open_step.proposal.digest if open_step.proposal else None
                self.log(events.Voided(step, open_step.round, digest, signers))
            self.voided.append((step_of(step), open_step.round))
            given = held.submission if isinstance(held, Proposal) else held.plan
            self.note_parties(step, {*given.by.parties, *signers})
            self.put(step, replace(open_step, proposal=None, run=None, stamp=self.case.seq))

    def note_parties(self, step: str, names: set[str]) -> None:
        """Those who had a part in a hidden step's round still see it once it is void."""
        if (name := step_of(step)) in self.process.hidden_steps:
            position = self.case.position
            noted = ((name, position.open[step].round, party) for party in sorted(names))
            self.move(voided_parties=(*position.voided_parties, *noted))

    def finish(
        self,
        spec: StepSpec,
        submission: Submission,
        signatures: tuple[Signature, ...] = (),
        statuses: list[str] | None = None,
    ) -> None:
        open_step = self.case.position.open[spec.key]
        held = spec.name, open_step.round, open_step.opened_at
        entry = StepRecord(self.case.seq + 1, *held, self.now, submission, signatures)
        if posted := postings.rows_of(self.process, self.case, entry):
            self.posted.append(posted)
        digests = {book: postings.digest(rows) for book, rows in posted.items()}
        self.log(events.Finished(*held, submission, signatures, statuses, digests))
        self._add(entry)
        self._vacate(spec.key)
        last = spec
        if spec.round:
            block = self.process.block(spec)
            self.open_next(block[block.index(self.process.steps[spec.name]) + 1 :], spec.round)
            last = block[-1]
        elif block := self.process.overlapping.get(spec.name, []):
            while waiting := passes.due(self.case, block):
                self.open_next([waiting])
            if passes.needless(self.process, self.case, block, self.view()):
                self.close(block[0].name)
            last = block[-1]
        self.advance(self.process.stage_of[last.name])

    def reject_item(self, spec: StepSpec, reason: str) -> None:
        """What can be taken back of the item is, and the other items go on."""
        round, block = self.case.position.open[spec.key].round, self.process.block(spec)
        self.close(spec.key)
        steps = {step.name: step for step in block}
        own = [e for e in self.case.standing if e.round == round and e.step in steps]
        final = max((e.seq for e in own if is_final(self.process, e)), default=0)
        gone = [e for e in own if e.seq > final and not (e.submission and steps[e.step].stands)]
        rounds = [{"step": entry.step, "round": round} for entry in gone]
        self.supersede(gone, self.log(events.ItemRejected(spec.name, round, reason, rounds)))
        self.advance(self.process.stage_of[block[-1].name])

    def supersede(self, entries: list[StepRecord], by: int) -> None:
        gone = {entry.seq: replace(entry, superseded_by=by) for entry in entries}
        self.superseded += gone.values()
        self.voided += [(entry.step, entry.round) for entry in entries]
        self.case = replace(self.case, entries=tuple(gone.get(e.seq, e) for e in self.case.entries))
        for entry in reversed(entries):
            self._take_back(entry)

    def end(self, ending: Ending, reason: str = "", step: str | None = None) -> None:
        begun = [
            self.process.step(key)
            for key, s in self.case.position.open.items()
            if s.run and s.run.paused
        ]
        for name in list(self.case.position.open):
            self.close(name)
        standing: tuple[str, ...] = ()
        if ending != "completed":
            done = (e for e in self.case.standing if e.submission and e.step in self.process.steps)
            specs = dict.fromkeys(self.process.steps[entry.step] for entry in done)
            names = [s.name for s in specs if s.stands] + [s.name for s in begun if s.irreversible]
            standing = tuple(dict.fromkeys(names))
            self._give_up(self.case.standing)
        reason = self.process.catalogue.translate(reason)
        self.log(events.ENDINGS[ending](step, reason, standing))
        self.move(ending=ending, reason=reason, standing=standing, ended_at=step and step_of(step))

    def advance(self, stage: int) -> None:
        """Open the next steps and stop there."""
        process = self.process
        while not self.case.position.open:
            stage = passes.stage_after(process, self.case, stage, self.view())
            if stage == len(process.stages):
                self.end("completed")
                return
            for spec in process.stages[stage]:
                if spec.each:
                    stage = process.stage_of[process.block(spec)[-1].name]
                    self._open_items(spec)
                else:
                    self.open_next([spec])
            if self.case.position.ending:
                return

    def _open_items(self, first: StepSpec) -> None:
        assert first.each
        block, count = self.process.block(first), len(list(first.each._list(self.view())))
        if count > MAX_ITEMS:
            fix = Text(
                "{step} takes at most {most} items. Split the list.",
                step=first.name,
                most=MAX_ITEMS,
            )
            if self._caller:
                raise refusal("", "invalid", fix)
            self.end("failed", fix, first.name)
            return
        last = self.case.position.items.get(first.name)
        earlier = (replace(last, earlier=()), *last.earlier) if last else ()
        opened = Items(max(map(self._next_round, block)), self.now, self.case.seq, earlier)
        self.move(items=self.case.position.items | {spec.name: opened for spec in block})
        for round in range(opened.first_round, opened.first_round + count):
            self.use_round(first.name, round)
            self.open_next(block, round)

    def open_next(self, specs: list[StepSpec], item: int | None = None) -> None:
        """The first of these whose condition holds. Those before it are skipped."""
        for spec in (for_item(each, item) if item else each for each in specs):
            if spec.when is None or spec.when(self.view_of(spec)):
                self.open(spec)
                return
            self.skip(spec)

    def skip(self, spec: StepSpec) -> None:
        round = spec.round or self._next_round(spec)
        seq = self.log(events.Skipped(spec.name, round))
        self._add(StepRecord(seq, spec.name, round, self.now, self.now, None))

    def _give_up(self, entries: list[StepRecord]) -> None:
        for entry in reversed(entries):
            if is_final(self.process, entry):
                break
            spec = self.process.steps.get(entry.step)
            if not (spec and spec.stands):  # what has happened keeps its claims
                self.abandoned.append((entry.step, entry.round))
            self._take_back(entry)

    def _take_back(self, entry: StepRecord) -> None:
        spec = self.process.steps.get(entry.step)
        if (done := entry.submission) and done.trace and not (spec and spec.child):
            self._undo(entry.step, entry.round, done.trace, done.result)

    def _undo(self, step: str, round: int, trace: EffectMemory, result: Json | None) -> None:
        spec = self.process.steps.get(step)
        if spec and spec.effect and spec.effect.undo:
            undo = Undo(step, round, trace, result, self.case.seq)
            self.move(undoing=(*self.case.position.undoing, undo))

    def _add(self, entry: StepRecord) -> None:
        self.added.append(entry)
        self.case = _with(self.case, entries=(*self.case.entries, entry))
        self.use_round(entry.step, entry.round)

    def _vacate(self, step: str) -> None:
        self.move(open={name: s for name, s in self.case.position.open.items() if name != step})

    def _next_round(self, spec: StepSpec) -> int:
        return self.case.position.rounds.get(spec.name, 0) + 1


def _with(value: T, **changes: Any) -> T:
    """`dataclasses.replace` at a fraction of its cost: a step makes a dozen such copies."""
    copy = object.__new__(type(value))
    vars(copy).update(vars(value), **changes)
    return copy

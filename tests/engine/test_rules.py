"""Random valid, invalid, repeated and racing messages never break the rules of the product."""

import asyncio
import itertools
import json

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from pydantic import BaseModel

from stepsign import Case, Problem, Process, Signer
from stepsign.core.commands.sign import Sign
from stepsign.core.errors import Ended, NotFound
from stepsign.engine.messages import Message
from stepsign.testing import Harness
from stepsign.values import Money


class Amount(BaseModel):
    amount: Money


def not_too_much(case, answer):
    if answer.amount.amount > 1000:
        yield Problem("amount", "invalid", "Too much.")


deal = Process("deal")
asked = deal.ask("asked", Amount, check=not_too_much)


@deal.auto("copied", role="clerk")
def copied(case: Case) -> Amount:
    return case[asked]


with deal.side_by_side():
    deal.ask("left", Amount, role="clerk", check=not_too_much)
    deal.ask("right", Amount, check=not_too_much, signers=[Signer("manager"), Signer("manager")])
deal.when(lambda case: case[asked].amount.amount > 5).ask("extra", Amount, check=not_too_much)
with deal.repeat(until=lambda case: len(case.rounds(paid)) == 2):
    deal.ask("billed", Amount, role="clerk", check=not_too_much)

    @deal.auto("paid", role="clerk", signers=[Signer("finance")], final=True)
    def paid(case: Case) -> Amount:
        return case[asked]


STEPS = ["asked", "copied", "left", "right", "extra", "billed", "paid"]
GATES = {"copied", "paid"}
SIGNATURES = {"right": 2, "paid": 1}
# The opener acts for "boss", who holds every signing role and must still never sign.
PEOPLE = {
    "boss": ["manager", "finance", "clerk"],
    "clerk": ["clerk", "finance"],
    "first": ["manager"],
    "second": ["manager", "finance"],
    "stranger": [],
}
CALLERS = [*PEOPLE, "opener", "robot"]
AMOUNTS = st.integers(1, 9).map(lambda whole: f"{whole}.00 EUR")
BAD = st.sampled_from(
    [
        None,
        {"amount": None},
        {"amount": "12"},
        {"amount": 1.5},
        {"amount": "5000 EUR"},
        {"amount": "1 EUR", "unknown": 1},
        {"amount": "1 EUR", "round": 99},
        {"proceed": False},
    ]
)


class Rules(RuleBasedStateMachine):
    harness = None
    callers = None
    ids = itertools.count()
    seen = None

    def run(self, *commands):
        async def together():
            return await asyncio.gather(*commands, return_exceptions=True)

        outcomes = self.harness._run(together())
        for outcome in outcomes:
            if isinstance(outcome, Exception) and not isinstance(outcome, Ended | NotFound):
                raise outcome
        return [None if isinstance(outcome, Exception) else outcome for outcome in outcomes]

    @property
    def engine(self):
        return self.harness._engine

    @property
    def case(self):
        return self.run(self.engine.queries.get(self.callers["opener"], self.id))[0].case

    def message(self, data):
        return Message("deal", f"m{next(self.ids)}", self.id, data, "" if data else "hello")

    def answer(self, step, amount):
        round = self.case.position.open[step].round
        fields = {"proceed": True} if step in GATES else {"amount": amount}
        return self.message({"step": step, "round": round, **fields})

    def open_step(self, pick):
        steps = sorted(self.case.position.open)
        return steps[pick % len(steps)]

    def send(self, name, message):
        before = self.case
        (outcome,) = self.run(self.engine.commands.send(self.callers[name], message))
        after = self.case
        assert len(self.done(after)) - len(self.done(before)) <= 1, "one message, one step"
        if outcome is None or outcome.problems:
            assert (after.position, after.entries) == (before.position, before.entries)
        else:
            self.accepted.append((name, message, outcome))
        return outcome

    def done(self, case):
        return [entry for entry in case.entries if entry.submission]

    def is_open(self):
        return not self.case.position.ending

    def is_proposed(self):
        return any(slot.proposal for slot in self.case.position.open.values())

    @initialize(amount=AMOUNTS, ahead=st.integers(0, 9))
    def open_twice_at_once(self, amount, ahead):
        self.id, self.accepted, self.kept, self.chain = None, [], {}, []
        opening = self.message({"amount": amount})
        first, second = self.run(
            *(self.engine.commands.send(self.callers["opener"], opening) for _ in "12")
        )
        assert first.case == second.case
        self.id, self.amounts = first.case.id, {amount}
        for _ in range(ahead):
            if self.is_open():
                self.do_what_is_due(0, amount)

    @precondition(is_open)
    @rule(pick=st.integers(0, 1), amount=AMOUNTS)
    def do_what_is_due(self, pick, amount):
        step = self.open_step(pick)
        if self.case.position.open[step].proposal:
            for name in ("first", "second"):
                self.decide(name, step, "approve")
        else:
            self.amounts.add(amount)
            assert not self.send("opener", self.answer(step, amount)).problems

    @precondition(is_open)
    @rule(name=st.sampled_from(CALLERS), pick=st.integers(0, 1), amount=AMOUNTS)
    def anyone_answers(self, name, pick, amount):
        self.amounts.add(amount)
        self.send(name, self.answer(self.open_step(pick), amount))

    @rule(name=st.sampled_from(CALLERS), step=st.sampled_from([*STEPS, "none"]), bad=BAD)
    def a_bad_answer_is_refused(self, name, step, bad):
        outcome = self.send(name, self.message(bad and {"step": step, **bad}))
        assert outcome is None or all(p.code and p.message for p in outcome.problems or [None])
        self.seen.add("refusal")

    @precondition(lambda self: self.accepted)
    @rule(pick=st.integers(0, 50))
    def a_repeat_gets_the_first_reply(self, pick):
        name, message, first = self.accepted[pick % len(self.accepted)]
        before = self.case
        (again,) = self.run(self.engine.commands.send(self.callers[name], message))
        assert (again.case.position, again.case.entries) == (
            first.case.position,
            first.case.entries,
        )
        assert self.case == before
        self.seen.add("repeat")

    @precondition(is_open)
    @rule(pick=st.integers(0, 1), one=AMOUNTS, other=AMOUNTS, same=st.booleans())
    def two_answers_race(self, pick, one, other, same):
        step, before = self.open_step(pick), self.case
        if step in SIGNATURES:  # a proposer's later answer rightly replaces the earlier
            return
        self.amounts |= {one, other}
        first = self.answer(step, one)
        second = first if same else self.answer(step, other)
        outcomes = self.run(
            *(self.engine.commands.send(self.callers["opener"], m) for m in (first, second))
        )
        assert len(self.done(self.case)) == len(self.done(before)) + 1
        codes = sorted([problem.code for problem in outcome.problems] for outcome in outcomes)
        assert codes == ([[], []] if same else [[], ["wrong_step"]])
        self.seen.add("race")

    @precondition(is_proposed)
    @rule(name=st.sampled_from(CALLERS), to=st.sampled_from([None, None, None, *STEPS]))
    def anyone_decides(self, name, to):
        step = next(step for step, slot in self.case.position.open.items() if slot.proposal)
        self.decide(name, step, "send_back" if to else "approve", to)

    def decide(self, name, step, decision, to=None):
        before = self.case
        if (slot := before.position.open.get(step)) and slot.proposal:
            verdict = Sign(step=step, digest=slot.proposal.digest, decision=decision, to=to)
            outcomes = self.run(
                *(self.engine.commands.sign(self.callers[name], self.id, verdict) for _ in "12")
            )
            taken = [outcome for outcome in outcomes if outcome and not outcome.problems]
            # The second is a repeat, and gets the first one's answer.
            answers = {outcome.case.seq for outcome in taken}
            assert len(answers) <= (0 if name in ("opener", "robot", "boss", "stranger") else 1)
            assert len(self.done(self.case)) - len(self.done(before)) <= 1

    @rule(name=st.sampled_from(["opener", "clerk", "first"]), to=st.sampled_from(STEPS))
    def go_back(self, name, to):
        self.send(name, self.message({"send_back": to, "comment": "again"}))

    @invariant()
    def values_are_the_callers_own(self):
        assert {e.submission.result["amount"] for e in self.done(self.case)} <= self.amounts

    @invariant()
    def signers_are_different_and_uninvolved_people(self):
        for entry in self.done(self.case):
            names = [signature.by for signature in entry.signatures]
            assert len(set(names)) == len(names) == SIGNATURES.get(entry.step, 0)
            assert set(names) <= PEOPLE.keys() - {"boss", entry.submission.by.name}
            assert (entry.submission.by.kind == "person") == (entry.submission.by.name in PEOPLE)
            self.seen.add(entry.step)

    @invariant()
    def nothing_is_overwritten(self):
        case = self.case
        now = {entry.seq: entry.submission for entry in case.entries}
        assert self.kept.items() <= now.items()
        self.kept = now
        ledger = "SELECT payload FROM ledger WHERE case_id = :id ORDER BY seq"
        chain = [json.loads(row["payload"]) for row in self.harness.sql(ledger, id=self.id)]
        assert chain[: len(self.chain)] == self.chain
        self.chain = chain
        for step in STEPS:
            query = f"SELECT round, superseded FROM deal_{step} WHERE case_id = :id ORDER BY round"
            rows = [
                (r["round"], bool(r["superseded"])) for r in self.harness.sql(query, id=self.id)
            ]
            entries = [entry for entry in self.done(case) if entry.step == step]
            assert rows == [(entry.round, entry.superseded_by is not None) for entry in entries]
        signed = "SELECT step, round FROM signatures WHERE case_id = :id AND NOT void"
        standing = {(row["step"], row["round"]) for row in self.harness.sql(signed, id=self.id)}
        for entry in case.entries:
            if entry.superseded_by:
                assert entry.step != "paid" and (entry.step, entry.round) not in standing
                self.seen.add("superseded")


@pytest.mark.more
def test_random_messages_hold_the_rules(db):
    with Harness(deal, db=db) as harness:
        clients = {name: harness.person(name, *roles) for name, roles in PEOPLE.items()}
        clients["opener"] = harness.agent("opener", "clerk", "manager", acts_for="boss")
        clients["robot"] = harness.agent("robot", "clerk", "manager", "finance")
        Rules.harness, Rules.seen = harness, set()
        Rules.callers = {name: client._caller for name, client in clients.items()}
        run_state_machine_as_test(Rules, settings=settings(max_examples=20, stateful_step_count=25))
    assert Rules.seen == {*STEPS, "refusal", "repeat", "race", "superseded"}

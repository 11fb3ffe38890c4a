"""Child cases. A `call` step is an effect that opens one, and whose undo cancels it."""

from dataclasses import dataclass
from typing import Any

from stepsign.core.actors import Caller
from stepsign.core.case.state import CaseState, Parent, Position
from stepsign.core.commands.cancel import Cancel
from stepsign.core.definition.calls import Called
from stepsign.core.errors import Failed, Problem, Refused
from stepsign.core.hashing import Json
from stepsign.engine.commands import Commands
from stepsign.engine.messages import Message
from stepsign.engine.transaction import Transactions
from stepsign.i18n.text import Text
from stepsign.store import cases

MAX_DEPTH = 10  # of child cases below the one that someone opened


class ChildRejected(Refused):
    """A signer has said no to the child case."""


@dataclass(frozen=True)
class Children:
    _transactions: Transactions
    _commands: Commands

    async def open(self, parent: CaseState, key: str, process: str, answer: Json) -> CaseState:
        """As the parent's opener. The effect's key names the child, so a repeat finds it."""
        depth = parent.position.parent.depth + 1 if parent.position.parent else 1
        if depth > MAX_DEPTH:
            raise Failed(Text("Child cases may be nested {most} deep at most.", most=MAX_DEPTH))
        link = Parent(parent.id, parent.process, key, depth)
        start = Position(parent=link, successors=parent.position.successors)
        message = Message(process, key, data=answer, opening_key=key, start=start)
        sent = await self._commands.send(_opener_of(parent), message, wait=0)
        if sent.problems:
            await self._transactions.run(sent.case, Cancel(), _opener_of(parent))
            raise Refused(*sent.problems)
        return await self.load(sent.case.id)

    async def cancel(self, parent: CaseState, key: str, process: str) -> str | None:
        """Gives the child's id if it stands: it has completed, or is past a final step."""
        caller = _opener_of(parent)
        case_id = self._commands.case_id(caller, Message(process, key, opening_key=key))
        child = await self._transactions.store.read(lambda db: cases.load(db, case_id))
        if child and not child.position.ending:
            cancel = Cancel(Text("The case that opened this one no longer needs it."))
            child = (await self._transactions.run(child, cancel, caller)).case
        return case_id if child and not child.position.given_up else None

    def result(self, child: CaseState) -> Called | None:
        """None while it goes on. Its hidden steps are left out."""
        ending, steps = child.position.ending, self._transactions.processes[child.process].steps
        if child.position.given_up:
            last = steps.get(child.position.ended_at or "")
            reason = "" if last and last.visible_to is not None else child.position.reason
            ended = Text(
                "The case {id} is {ending}. {reason}", id=child.id, ending=ending, reason=reason
            )
            raise (ChildRejected if ending == "rejected" else Refused)(Problem("", "failed", ended))
        shown: dict[str, Any] = {
            name: result
            for name, result in child.results.items()
            if name in steps and steps[name].visible_to is None
        }
        return Called(child_id=child.id, results=shown) if ending else None

    async def load(self, case_id: str) -> CaseState:
        case = await self._transactions.store.read(lambda db: cases.load(db, case_id))
        assert case
        return case


def _opener_of(parent: CaseState) -> Caller:
    return Caller(parent.opener, frozenset(), by_server=True)

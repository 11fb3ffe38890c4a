"""The link in a letter. It is derived when it is needed, and stored nowhere."""

import hmac
from base64 import urlsafe_b64encode
from dataclasses import dataclass, replace

from stepsign.core.actors import SERVER, Caller
from stepsign.core.case import events
from stepsign.core.case.letters import Sent
from stepsign.core.case.state import CaseState, Position
from stepsign.core.commands.letters import TakeReply
from stepsign.core.errors import NotFound, Problem
from stepsign.core.files import by_name
from stepsign.core.hashing import Json, fingerprint
from stepsign.engine.commands import Commands
from stepsign.engine.messages import Message
from stepsign.engine.transaction import Transactions
from stepsign.i18n.text import Text
from stepsign.store import cases

PATH = "/reply"
UNKNOWN = Text("This link is not complete. Copy all of it from the mail.")
NOT_TAKEN = Text(
    "We cannot take this. Check that the file agrees with what you typed, and that you have not "
    "sent it before. If so, please write to us."
)


@dataclass(frozen=True)
class Links:
    _transactions: Transactions
    _commands: Commands
    _key: bytes

    def secret(self, case_id: str, number: int | str) -> str:
        digest = hmac.digest(self._key, f"{case_id} {number}".encode(), "sha256")
        return urlsafe_b64encode(digest[:18]).decode()

    def path(self, case_id: str, number: int) -> str:
        return f"{PATH}/{case_id}/{number}/{self.secret(case_id, number)}"

    def check(self, case_id: str, number: str, secret: str) -> None:
        """A guess never reaches the database."""
        if not hmac.compare_digest(self.secret(case_id, number).encode(), secret.encode()):
            raise NotFound(UNKNOWN)

    async def letter(self, case_id: str, number: int) -> tuple[CaseState, Sent]:
        case = await self._transactions.store.read(lambda db: cases.load(db, case_id))
        if not (case and case.process in self._transactions.processes):
            raise NotFound(UNKNOWN)
        if number > len(case.position.letters):  # of a database that was restored
            raise NotFound(UNKNOWN)
        return case, case.position.letters[number - 1]

    async def reply(self, case: CaseState, reply: TakeReply) -> tuple[Problem, ...]:
        if process := self._transactions.processes[case.process].reply_forms[reply.form].opens:
            tried = await self._transactions.dry_run(case, reply, SERVER)
            taken = (e.event for e in tried.ledger if isinstance(e.event, events.Replied))
            if not (event := next(taken, None)):
                return tried.problems
            message = _opening(process, case, event.result, reply)
            opener = Caller(case.opener, frozenset(), by_server=True)
            sent = await self._commands.send(opener, message, wait=0)
            if sent.problems:
                # The process words its refusals for colleagues, and they may name other parties.
                gaps = [p for p in sent.problems if p.code == "missing" and p.field in event.result]
                return tuple(gaps) or (Problem("", "invalid", NOT_TAKEN),)
            reply = replace(reply, opened=sent.case.id)
        return (await self._transactions.run(case, reply)).problems


def _opening(process: str, case: CaseState, result: Json, reply: TakeReply) -> Message:
    """A repeat finds its case, so a reply that was cut short can be sent again."""
    key = fingerprint([case.id, result])
    answer = {name: value for name, value in by_name(result).items() if value is not None}
    start = Position(successors=case.position.successors)
    return Message(
        process,
        key,
        data=answer,
        files=reply.contents,
        opening_key=key,
        only_if_taken=True,
        start=start,
    )

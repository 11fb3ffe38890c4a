"""Taking letters from the outbox to a mail server or an agent."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import Connection

from stepsign.core.case import events
from stepsign.core.case.change import Change
from stepsign.core.case.letters import Sent
from stepsign.core.case.state import CaseState
from stepsign.core.case.view import Case
from stepsign.core.commands.letters import NoteDelivery, TakeReply
from stepsign.core.errors import Failed, Refused, StepsignError, Unavailable
from stepsign.core.hashing import Json, fingerprint
from stepsign.engine.jobs.documents import Documents
from stepsign.engine.letters.links import Links
from stepsign.engine.outbound import Outbound
from stepsign.engine.size import compute
from stepsign.engine.transaction import Transactions
from stepsign.engine.views.documents import offered
from stepsign.i18n.catalogue import catalogue
from stepsign.i18n.text import Text
from stepsign.outbound import mail
from stepsign.settings.model import Settings
from stepsign.store.jobs.outbox import Job

KIND = "letter"
TRY_FOR = timedelta(days=1)


def jobs_for(_: Connection, change: Change) -> Iterator[Job]:
    for entry in change.ledger:
        if isinstance(event := entry.event, events.LetterWritten):
            sent = change.case.position.letters[event.letter - 1]
            if sent.status == "queued":
                words = {name: entry.data[name] for name in ("letter", "heading", "text", "attach")}
                lane = f"{KIND} {fingerprint(sent.to)}"  # a revision does not overtake its order
                yield Job(change.case.id, KIND, f"{KIND} {event.letter}", change.now, lane, words)


def _cause(error: Exception) -> str:
    if isinstance(error, Refused):
        return error.problems[0].message
    # Another library's text may hold the link.
    return str(error) if isinstance(error, StepsignError) else type(error).__name__


@dataclass(frozen=True)
class Delivery:
    _transactions: Transactions
    _links: Links
    _documents: Documents
    _outbound: Outbound
    _settings: Settings

    async def deliver(self, job: Job) -> None:
        case, sent = await self._links.letter(job.case_id, job.payload["letter"])
        if sent.status != "queued" or sent.withdrawn:
            return
        try:
            await (self._ask(case, sent) if sent.to_agent else self._mail(case, sent, job.payload))
        except Unavailable:
            raise
        except Exception as error:
            final = isinstance(error, Refused) or getattr(error, "permanent", False)
            again = not final and self._transactions.clock() < sent.written_at + TRY_FOR
            await self._transactions.run(case, NoteDelivery(sent.number, _cause(error), again))
            if again:
                raise
        else:
            await self._transactions.run(case, NoteDelivery(sent.number))

    async def _mail(self, case: CaseState, sent: Sent, words: Json) -> None:
        if not (smtp := self._settings.smtp):
            raise Failed(Text("No mail server is set. An admin can set smtp.host."))
        text, secret = words["text"], self._links.secret(case.id, sent.number)
        if sent.forms:
            last_day = sent.expires_at.astimezone(self._settings.timezone).date()
            invitation = Text(
                "Please reply on this page by {day}. It needs no login, so keep the link to "
                "yourself.",
                day=last_day,
            )
            link = self._settings.url + self._links.path(case.id, sent.number)
            text += f"\n\n{catalogue(sent.language).show(invitation)}\n{link}"
        await mail.send(
            smtp,
            mail.Mail(
                fingerprint([case.id, sent.number])[:32],
                sent.to,
                words["heading"],
                text,
                sent.written_at,
                sent.language,
                await self._attachments(case, sent, words["attach"]),
                secret,
            ),
        )

    async def _attachments(
        self, case: CaseState, sent: Sent, names: list[str]
    ) -> list[tuple[str, str, bytes]]:
        process = self._transactions.processes[case.process]
        offers = await compute(offered, process, case, sent.step) if names else []
        by_name = {offer.document.name: offer for offer in offers}
        if not by_name.keys() >= set(names):
            raise mail.MailError(Text("The case has no such document."), permanent=True)
        content = self._documents.content
        return [
            (name, by_name[name].document.media_type, await content(case.id, by_name[name]))
            for name in names
        ]

    async def _ask(self, case: CaseState, sent: Sent) -> None:
        from stepsign.engine.letters.agents import asking  # the SDK's client is slow to import

        process = self._transactions.processes[case.process]
        form = process.reply_forms[sent.forms[0]]
        assert form.ask
        async with asking(self._outbound, case.id, sent) as ask:
            values = await form.ask(Case(process, case, self._transactions.clock()), sent, ask)
        if problems := await self._links.reply(case, TakeReply(sent.number, form.name, values)):
            raise Refused(*problems)

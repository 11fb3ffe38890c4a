"""Mail to those who can sign: in their language, with the amount and a link."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime

from sqlalchemy import Connection

from stepsign.core.case.change import Change
from stepsign.core.case.listing import Listing, merged
from stepsign.core.case.state import CaseState, step_of
from stepsign.core.case.worklist import Wait, waits
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.hashing import fingerprint
from stepsign.engine.jobs.notifications import MAX_ATTEMPTS, Audience, identity, news_of, wording
from stepsign.i18n.languages import matching
from stepsign.i18n.text import Text
from stepsign.outbound import mail
from stepsign.settings.model import Settings
from stepsign.store import cases
from stepsign.store.database import Store
from stepsign.store.identity import accounts, deputies
from stepsign.store.identity.accounts import Account
from stepsign.store.jobs.outbox import Job
from stepsign.store.search import listings

log = logging.getLogger(__name__)

KIND = "signer mail"


@dataclass(frozen=True)
class SignerMail:
    _store: Store
    _processes: Mapping[str, ConfiguredProcess]
    _settings: Settings

    def jobs_for(self, db: Connection, change: Change) -> Iterator[Job]:
        """One for each person and step. It holds no address."""
        if not self._settings.smtp:
            return
        news, follow_ups = news_of(change)
        case, told = change.case, set()
        for wait in (each for each in news if each.awaits == "signature"):
            for person in _signers(db, change.process, case, wait, change.now):
                if (wait.step, person.name) not in told:
                    told.add((wait.step, person.name))
                    nudge = follow_ups.get(wait.step)
                    payload = {"to": person.name, "wait": identity(wait), "nudge": nudge}
                    key = f"signer mail {case.seq}.{len(told)}"
                    yield Job(case.id, KIND, key, change.now, payload=payload)

    async def deliver(self, job: Job) -> None:
        letter = await self._store.read(lambda db: self._written(db, job))
        if not (letter and self._settings.smtp):
            return
        try:
            await mail.send(self._settings.smtp, letter)
        except mail.MailError as error:
            if not error.permanent and job.attempts < MAX_ATTEMPTS:
                raise
            to = job.payload["to"]
            log.error("Gave up on the mail to %s: %s", to, error, extra={"case": job.case_id})

    def _written(self, db: Connection, job: Job) -> mail.Mail | None:
        """None if the person can no longer sign."""
        if (case := cases.load(db, job.case_id)) is None:
            return None
        process, then = self._processes[case.process], job.payload
        for wait in waits(process, case):
            if identity(wait) == then["wait"]:
                for person in _signers(db, process, case, wait, job.due_at):
                    if person.name == then["to"]:
                        return self._mail(db, job, case, wait, person)
        return None

    def _mail(
        self, db: Connection, job: Job, case: CaseState, wait: Wait, person: Account
    ) -> mail.Mail:
        process = self._processes[case.process]
        language = (matching(person.language or "") or [process.language])[0]
        process = replace(process, language=language)
        texts, listing = process.catalogue, listings.read(db, [case.id])[case.id]
        if source := case.position.headline:
            case = replace(case, headline=texts.show(case.headline, source))
        subject, about = wording(process, case, wait, job.payload["nudge"])
        lines = [about]
        if amount := _amount(db, process, case, wait, listing):
            shown = texts.value("money", amount)
            subject = f"{subject} · {shown}"
            lines.append(texts.show(Text("Amount: {amount}", amount=shown)))
        if listing.urgent:
            subject = f"{texts.show(Text('Urgent'))} · {subject}"
        lines += ["", f"{self._settings.url}/inbox/{case.id}/{wait.step}", ""]
        id, to = fingerprint([case.id, job.key])[:32], person.email or ""
        return mail.Mail(id, to, subject, "\n".join(lines), case.updated_at, language)


def _signers(
    db: Connection, process: ConfiguredProcess, case: CaseState, wait: Wait, now: datetime
) -> list[Account]:
    """Those with an address for whom this waits, and who may sign it."""
    people = {each.name: each for each in accounts.find(db, kind="person") if each.email}
    if not people:
        return []
    everyone, listed = accounts.active(db), {name.casefold() for name in people}
    audience = Audience(process, case, everyone, deputies.on_duty(db, now), listed)
    told = audience.of(wait) & listed
    able = (c for c in everyone if c.actor.name.casefold() in told and audience.can(c, wait))
    return [people[each.actor.name] for each in able]


def _amount(
    db: Connection, process: ConfiguredProcess, case: CaseState, wait: Wait, of_case: Listing
) -> str:
    """As in the inbox. A hidden step's stays out of mailboxes."""
    if process.step(wait.step).visible_to is not None:
        return ""
    key = case.id, step_of(wait.step), case.position.open[wait.step].round
    return merged([of_case, listings.proposed(db, [case.id]).get(key, Listing())]).amount

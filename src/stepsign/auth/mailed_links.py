"""Login links that people ask for by their e-mail address."""

import logging
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from urllib.parse import urlencode

from sqlalchemy import Connection

from stepsign.auth.accounts import LINK_LIFETIME
from stepsign.core.actors import SERVER, same_name
from stepsign.i18n.catalogue import Language, catalogue
from stepsign.i18n.languages import matching
from stepsign.i18n.text import Text
from stepsign.outbound import mail
from stepsign.settings.model import Settings
from stepsign.store.backends.dialect import lock
from stepsign.store.database import Store
from stepsign.store.identity import accounts

log = logging.getLogger(__name__)

PATH = "/login/mailed"
MAX_UNUSED = 3  # of one person, so that a stranger cannot fill their mailbox


@dataclass(frozen=True)
class MailedLinks:
    _store: Store
    _settings: Settings
    _clock: Callable[[], datetime]

    async def send(self, address: str, next: str, language: Language) -> None:
        """It tells no one whether the address is known."""
        assert self._settings.smtp
        for person, token in await self._store.write(lambda db: self._issue(db, address)):
            texts = catalogue((matching(person.language or "") or [language])[0])
            said = Text(
                "This link logs you in as {name}. It works once, within an hour. If you did not "
                "ask for it, ignore this mail.",
                name=person.name,
            )
            link = f"{self._settings.url}{PATH}?{urlencode({'token': token, 'next': next})}"
            subject, text = texts.show(Text("Your login link")), f"{texts.show(said)}\n\n{link}\n"
            to, now = person.email or "", self._clock()
            sent = mail.Mail(uuid.uuid4().hex, to, subject, text, now, texts.language, secret=token)
            try:
                await mail.send(self._settings.smtp, sent)
            except mail.MailError as error:
                log.warning("The login link for %s was not sent: %s", person.name, error)

    def _issue(self, db: Connection, address: str) -> list[tuple[accounts.Account, str]]:
        """Not to one who has a company login, whose guards a link would get around."""
        lock(db, "callers")
        now, by = self._clock(), SERVER.actor.name
        return [
            (each, accounts.issue(db, each.name, "mailed", now, now + LINK_LIFETIME, by))
            for each in accounts.find(db, kind="person")
            if each.email and same_name(each.email, address) and not each.issuer
            if accounts.by_name(db, each.name)
            if accounts.count_unexpired(db, each.name, "mailed", now) < MAX_UNUSED
        ]

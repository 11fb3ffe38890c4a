"""Telling people, through Apprise, that something waits for them."""

import asyncio
import logging
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection

from stepsign.core import permissions
from stepsign.core.actors import ANONYMOUS, Caller
from stepsign.core.case import events
from stepsign.core.case.change import Change
from stepsign.core.case.state import CaseState, step_of
from stepsign.core.case.worklist import Wait, waits
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.errors import StepsignError
from stepsign.extras import require
from stepsign.i18n.process_texts import humanised
from stepsign.i18n.text import Text
from stepsign.settings.model import Settings
from stepsign.store import accounts, cases
from stepsign.store.database import Store
from stepsign.store.outbox import Job

log = logging.getLogger(__name__)

KIND = "notice"  # as stored jobs have it, like the key "nudge" of their payload
MAX_ATTEMPTS = 20
MAX_HEADLINE = 200

_FOLLOW_UPS = {"reminded": Text("Reminder"), "escalated": Text("Escalated")}
# Chat services make links and mentions of these, even in plain text. Full-width ones are inert.
_INERT = str.maketrans("<>[]@*`", "＜＞［］＠＊｀")


class Undelivered(StepsignError):
    """The outbox tries again."""


class Notifications:
    def __init__(
        self, store: Store, processes: Mapping[str, ConfiguredProcess], settings: Settings
    ) -> None:
        self._store = store
        self._processes = processes
        self._settings = settings
        # A job names a key of the setting and a place in its list, so no URL is stored.
        self._urls = {
            (name.casefold(), place): url.get_secret_value()
            for name, urls in settings.notify.items()
            for place, url in enumerate(urls)
        }

    def jobs_for(self, connection: Connection, change: Change) -> Iterator[Job]:
        """One job for each URL, so that a service that is down holds up and repeats no other."""
        if not self._urls:
            return
        process, case = change.process, change.case
        before = {_identity(wait) for wait in waits(process, change.before)}
        logged = [entry.event for entry in change.ledger]
        follow_ups = {e.step: e.kind for e in logged if e.kind in _FOLLOW_UPS}
        copies = {e.step: e.copy_to for e in logged if isinstance(e, events.Reminded)}
        news = [
            w
            for w in waits(process, case)
            if step_of(w.step) in follow_ups or _identity(w) not in before
        ]
        everyone = accounts.active(connection) if news else []
        told = set()
        for wait in news:
            if step_of(wait.step) not in follow_ups and _is_at_hand(change, wait, everyone):
                continue
            listed = {name for name, _ in self._urls}
            names = _addressees(process, case, wait, everyone, listed)
            for role in copies.get(step_of(wait.step), ()):
                copy = replace(wait, role=role, person=None)
                names |= _addressees(process, case, copy, everyone, listed)
            for (name, place), url in self._urls.items():
                if name in names and (wait.step, url) not in told:
                    told.add((wait.step, url))
                    payload = {
                        "to": name,
                        "place": place,
                        "wait": _identity(wait),
                        "nudge": follow_ups.get(step_of(wait.step)),
                    }
                    key = f"notice {case.seq}.{len(told)}"
                    yield Job(case.id, KIND, key, change.now, payload=payload)

    async def deliver(self, job: Job) -> None:
        name = job.payload["to"]
        url = self._urls.get((name, job.payload["place"]))
        case = await self._store.read(lambda db: cases.load(db, job.case_id))
        if not url or not case:
            return
        process = self._processes[case.process]
        wait = next((w for w in waits(process, case) if _identity(w) == job.payload["wait"]), None)
        if wait is None:
            return
        title, body = _wording(process, case, wait, job.payload["nudge"])
        link = f"{self._settings.url}/inbox/{case.id}/{wait.step}"
        if await asyncio.to_thread(_send, url, title, f"{body}\n{link}"):
            return
        if job.attempts < MAX_ATTEMPTS:
            raise Undelivered(f"The notification for {name} was not delivered.")
        log.error("Gave up on the notification for %s.", name, extra={"case": case.id})


def check_urls(settings: Settings) -> None:
    for name, urls in settings.notify.items():
        for place, url in enumerate(urls, 1):
            if not _service(url.get_secret_value()):
                raise StepsignError(
                    f"Bad setting notify.{name}: Apprise cannot use URL number {place}. "
                    "Write it like mailtos://USER:PASSWORD@example.com, with signs %-encoded."
                )


def _service(url: str) -> Any:
    apprise = require("apprise", "notify")
    logging.getLogger("apprise").disabled = True  # it quotes URLs, in part or whole
    return apprise.Apprise(url)


def _send(url: str, title: str, body: str) -> bool:
    return bool(_service(url).notify(body, title, body_format="text"))


def _identity(wait: Wait) -> str:
    return f"{wait.step} {wait.awaits} {wait.role} {wait.since.timestamp()}"


def _is_at_hand(change: Change, wait: Wait, everyone: Iterable[Caller]) -> bool:
    """Whether the caller who caused this change has been handed a form that they may answer."""
    process, actor = change.process, change.actor
    if wait.awaits != "answer" or actor is None:
        return False
    anonymous = Caller(actor, process.working_roles if actor.name == ANONYMOUS else frozenset())
    caller = next((each for each in everyone if each.actor == actor), anonymous)
    return not permissions.why_cannot_answer(process, caller, change.case, process.step(wait.step))


def _addressees(
    process: ConfiguredProcess,
    case: CaseState,
    wait: Wait,
    everyone: Iterable[Caller],
    listed: set[str],
) -> set[str]:
    """The person in charge, if they can be reached; else the role and the people who hold it."""
    able = {caller.actor.name: caller for caller in everyone}
    if wait.person and wait.person in able and wait.person.casefold() in listed:
        return {wait.person.casefold()}
    if not wait.role:
        return set()
    proposal = case.position.open[wait.step].proposal
    barred = (
        permissions.barred(case, proposal) if proposal and wait.awaits == "signature" else set()
    )
    holders = [
        name
        for name, caller in able.items()
        if caller.actor.kind == "person" and caller.holds(wait.role, process.name)
        if name not in barred and wait.person in (None, name)
    ]
    return {name.casefold() for name in (wait.role, f"{process.name}:{wait.role}", *holders)}


def _wording(
    configured: ConfiguredProcess, case: CaseState, wait: Wait, follow_up: str | None
) -> tuple[str, str]:
    say, step = configured.catalogue.translate, configured.texts.step(step_of(wait.step)).title
    title = {
        "answer": Text("To answer: {title}", title=step),
        "signature": Text("To sign: {title}", title=step),
        "resolution": Text("Outcome unknown, please check: {title}", title=step),
    }[wait.awaits]
    headline = " ".join(case.headline.split())[:MAX_HEADLINE].translate(_INERT)
    process = configured.texts.title or humanised(configured.name)
    return (
        f"{say(_FOLLOW_UPS[follow_up])} · {say(title)}" if follow_up else say(title),
        f"{process}: {headline.replace('://', '：//')}" if headline else process,
    )

"""Telling people, through Apprise, that something waits for them."""

import asyncio
import logging
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import Connection

from stepsign.core import named_people, permissions
from stepsign.core.actors import ADMIN, ANONYMOUS, Caller, by_name_key
from stepsign.core.case import events
from stepsign.core.case.change import Change
from stepsign.core.case.signatures import wanted_roles
from stepsign.core.case.state import CaseState, step_of
from stepsign.core.case.worklist import Wait, waits
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.errors import StepsignError
from stepsign.extras import require
from stepsign.i18n.process_texts import humanised
from stepsign.i18n.text import Text
from stepsign.settings.model import Settings
from stepsign.store import cases
from stepsign.store.database import Store
from stepsign.store.identity import accounts, deputies
from stepsign.store.jobs.outbox import Job
from stepsign.store.search import listings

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
        logged = [entry.event for entry in change.ledger]
        handed = any(isinstance(event, events.HandedOver) for event in logged)
        copies = {e.step: e.copy_to for e in logged if isinstance(e, events.Reminded)}
        news, follow_ups = news_of(change)
        if not news:
            return
        listed = {name for name, _ in self._urls}
        everyone, deputy_of = accounts.active(connection), deputies.on_duty(connection, change.now)
        audience = Audience(process, case, everyone, deputy_of, listed)
        told = set()
        for wait in news:
            if not (handed or wait.step in follow_ups) and _is_at_hand(change, wait, everyone):
                continue
            names = audience.of(wait)
            for role in copies.get(step_of(wait.step), ()) if wait.step in follow_ups else ():
                names |= audience.of_role(replace(wait, role=role, person=None))
            for (name, place), url in self._urls.items():
                if name in names and (wait.step, url) not in told:
                    told.add((wait.step, url))
                    payload = {
                        "to": name,
                        "place": place,
                        "wait": identity(wait),
                        "nudge": follow_ups.get(wait.step),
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
        wait = next((w for w in waits(process, case) if identity(w) == job.payload["wait"]), None)
        if wait is None:
            return
        title, body = wording(process, case, wait, job.payload["nudge"])
        if (await self._store.read(lambda db: listings.read(db, [case.id])))[case.id].urgent:
            title = f"{process.catalogue.translate(Text('Urgent'))} · {title}"
        link = f"{self._settings.url}/inbox/{case.id}/{wait.step}"
        if await asyncio.to_thread(_send, url, title, f"{body}\n{link}"):
            return
        if job.attempts < MAX_ATTEMPTS:
            raise Undelivered(f"The notification for {name} was not delivered.")
        log.error("Gave up on the notification for %s.", name, extra={"case": case.id})


def news_of(change: Change) -> tuple[list[Wait], dict[str, str]]:
    """The waits to tell of, and by step the kind of follow-up that is due."""
    process, case, logged = change.process, change.case, [entry.event for entry in change.ledger]
    before, after = waits(process, change.before), waits(process, case)
    handed = any(isinstance(event, events.HandedOver) for event in logged)
    known = {identity(w) for w in before if not handed or w in after}
    kinds = {e.step: e.kind for e in logged if e.kind in _FOLLOW_UPS}
    # Of a step's items, only those whose own time has come.
    follow_ups = {
        key: kinds[step_of(key)]
        for key, step in change.before.position.open.items()
        if step_of(key) in kinds and any(timer.due <= change.now for timer in step.timers)
    }
    news = [w for w in after if w.step in follow_ups or identity(w) not in known]
    return news, follow_ups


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


def identity(wait: Wait) -> str:
    return f"{wait.step} {wait.awaits} {wait.role} {wait.since.timestamp()}"


def _is_at_hand(change: Change, wait: Wait, everyone: Iterable[Caller]) -> bool:
    """Whether the caller who caused this change has been handed a form that they may answer."""
    process, actor = change.process, change.actor
    if wait.awaits != "answer" or actor is None:
        return False
    anonymous = Caller(actor, process.working_roles if actor.name == ANONYMOUS else frozenset())
    caller = next((each for each in everyone if each.actor == actor), anonymous)
    return not permissions.why_cannot_answer(process, caller, change.case, process.step(wait.step))


@dataclass(frozen=True)
class Audience:
    """Gives keys of the setting `notify`."""

    process: ConfiguredProcess
    case: CaseState
    everyone: list[Caller]
    deputy_of: dict[str, str]
    listed: set[str]

    def of(self, wait: Wait) -> set[str]:
        if self._is_named(wait):
            return self._of_named(wait)
        active = {caller.actor.name for caller in self.everyone}
        deputy = self.deputy_of.get(wait.person) if wait.role and wait.person else None
        names = self._able((c for c in self.everyone if c.actor.name == deputy), wait)
        if wait.person and wait.person in active and wait.person.casefold() in self.listed:
            return names | {wait.person.casefold()}
        return names | self.of_role(wait)

    def of_role(self, wait: Wait) -> set[str]:
        """The role, and the people who hold it."""
        if not wait.role:
            return set()
        proposal = self.case.position.open[wait.step].proposal
        barred = permissions.barred(self.case, proposal) if proposal else set()
        holders = [
            caller.actor.name
            for caller in self.everyone
            if caller.actor.kind == "person" and caller.holds(wait.role, self.process.name)
            if caller.actor.name not in barred and wait.person in (None, caller.actor.name)
        ]
        return {n.casefold() for n in (wait.role, f"{self.process.name}:{wait.role}", *holders)}

    def _is_named(self, wait: Wait) -> bool:
        """Whether no other holder of the role will do."""
        step = self.case.position.open[wait.step]
        if held := step.proposal:
            return wait.role not in (*wanted_roles(held), *held.escalated)
        if step.invited:
            return not wait.role
        return wait.awaits == "answer" and bool(step.person) and wait.role not in step.escalated

    def _of_named(self, wait: Wait) -> set[str]:
        """They and their deputies; and the admins, if one of them cannot act."""
        names = self._able((c for c in self.everyone if c.actor.kind == "person"), wait)
        if any(named_people.unfit(self.process, self.case, wait.step, by_name_key(self.everyone))):
            names |= self.of_role(replace(wait, role=ADMIN, person=None))
        return names

    def _able(self, people: Iterable[Caller], wait: Wait) -> set[str]:
        reachable = (each for each in people if each.actor.name.casefold() in self.listed)
        return {each.actor.name.casefold() for each in reachable if self.can(each, wait)}

    def can(self, account: Caller, wait: Wait) -> bool:
        name = account.actor.name
        absent = frozenset(person for person, deputy in self.deputy_of.items() if deputy == name)
        caller, spec = replace(account, deputy_for=absent), self.process.step(wait.step)
        if proposal := self.case.position.open[wait.step].proposal:
            return not permissions.why_cannot_sign(caller, self.case, proposal)
        return not permissions.why_cannot_answer(self.process, caller, self.case, spec)


def wording(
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

"""When people are away or leave: deputies, and handing cases over."""

from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from sqlalchemy import Connection

from stepsign.core import permissions
from stepsign.core.actors import ANONYMOUS, SERVER, Caller, same_name
from stepsign.core.case.change import Change
from stepsign.core.case.events import HandedOver
from stepsign.core.case.state import CaseState
from stepsign.core.commands.hand_over import HandOver, has_part
from stepsign.core.errors import NotFound, Unauthenticated, refusal
from stepsign.engine.transaction import Transactions
from stepsign.i18n.text import Text
from stepsign.store import cases, inbox
from stepsign.store.backends.dialect import lock
from stepsign.store.identity import accounts, deputies, ledger
from stepsign.store.identity.deputies import Deputyship
from stepsign.store.jobs.outbox import Job

MAX_DAYS_AHEAD = 366
_DAY = timedelta(days=1)


@dataclass(frozen=True)
class Absence:
    person: str
    deputy: str
    first_day: date
    last_day: date
    warning: str | None  # of what the deputy cannot do


@dataclass(frozen=True)
class Deputies:
    """As one person sees them."""

    mine: Absence | None
    standing_in: list[Absence]


@dataclass(frozen=True)
class HandOverReport:
    handed_over: list[str] = field(default_factory=list)  # the cases' ids
    left: dict[str, str] = field(default_factory=dict)  # why, by case


@dataclass(frozen=True)
class People:
    _transactions: Transactions
    _timezone: tzinfo | None

    @property
    def today(self) -> date:
        return self._day_of(self._transactions.clock())

    async def colleagues(self, caller: Caller) -> list[str]:
        """Those who could be the caller's deputy for something."""
        permissions.require(permissions.why_cannot_name_deputy(caller))
        active, mine = await self._transactions.store.read(accounts.active), self._roles(caller)
        people = (c for c in active if c.actor.kind == "person" and c.actor != caller.actor)
        return [person.actor.name for person in people if mine & self._roles(person)]

    async def deputies(self, caller: Caller, person: str | None = None) -> Deputies:
        name, now = _whose(caller, person), self._transactions.clock()
        found = await self._transactions.store.read(
            lambda db: [self._absence(db, each) for each in deputies.of(db, name, now)]
        )
        mine = next((each for each in found if each.person == name), None)
        return Deputies(mine, [each for each in found if each is not mine])

    async def name_deputy(
        self, caller: Caller, deputy: str, first: date | None, last: date, person: str | None = None
    ) -> None:
        """From today, with no `first`. It replaces the one before."""
        whose = _whose(caller, person)
        first = max(first or self.today, self.today)
        if last < first:
            fix = Text("The last day must be {day} or later.", day=first)
            raise refusal("last_day", "invalid", fix)
        if last > (latest := self.today + MAX_DAYS_AHEAD * _DAY):
            fix = Text("The last day must be {day} or earlier.", day=latest)
            raise refusal("last_day", "invalid", fix)
        span = self._start_of(first), self._start_of(last + _DAY)

        def write(db: Connection) -> None:
            now = self._still_admitted(db, caller, person)
            _active_person(db, whose, "person", other_than="")
            name = _active_person(db, deputy, "deputy", other_than=whose)
            named = Deputyship(whose, name, *span)
            if named not in deputies.of(db, named.person, now):
                deputies.add(db, named, now, caller.actor.name)

        await self._transactions.store.write(write)

    async def end_deputy(self, caller: Caller, person: str | None = None) -> None:
        whose, by = _whose(caller, person), caller.actor.name
        await self._transactions.store.write(
            lambda db: deputies.end(db, whose, self._still_admitted(db, caller, person), by)
        )

    async def leavers(self, caller: Caller) -> list[str]:
        """Those for whom something waits, though they have no active account."""
        processes = self._administered(caller)

        def read(db: Connection) -> list[str]:
            active = {account.actor.name for account in accounts.active(db)}
            return sorted(inbox.waited_for(db, processes) - active - {SERVER.actor.name, ANONYMOUS})

        return await self._transactions.store.read(read)

    async def hand_over(
        self, caller: Caller, leaver: str, successor: str, case_id: str | None = None
    ) -> HandOverReport:
        """With `case_id`, only what names the leaver in that case. A transaction for each case."""
        own, processes = self._transactions, self._administered(caller)
        command, found = await own.store.read(lambda db: _plan(db, leaver, successor, case_id))
        if case_id is not None and not any(case.process in processes for case in found):
            raise NotFound
        report, held_back = HandOverReport(), set[str]()
        for case in _children_first(found):
            if case.id in held_back and case.process in processes:  # its heir could sign there
                report.left[case.id] = Text("A case that it opened was not handed over.")
            elif case.process in processes:
                outcome = await own.run(await self._whole(case), command, caller)
                if outcome.problems:
                    report.left[case.id] = outcome.problems[0].message
                elif outcome.case.seq > outcome.since:
                    report.handed_over.append(case.id)
            stays = case.id in report.left or case.process not in processes
            if stays and case.position.parent and case.owner == command.leaver:
                held_back.add(case.position.parent.case_id)
        return report

    async def _whole(self, case: CaseState) -> CaseState:
        return await self._transactions.store.read(lambda db: cases.with_entries(db, case))

    def _administered(self, caller: Caller) -> list[str]:
        why_not = {
            p: permissions.why_cannot_hand_over(caller, p) for p in self._transactions.processes
        }
        if all(why_not.values()):
            permissions.require(next(iter(why_not.values())))
        return [process for process, problem in why_not.items() if not problem]

    def _still_admitted(self, db: Connection, caller: Caller, person: str | None) -> datetime:
        """No signature commits until this transaction has. Gives the time."""
        lock(db, "callers")
        if not (current := accounts.as_now(db, caller, now := self._transactions.clock())):
            raise Unauthenticated
        _whose(current, person)
        return now

    def _absence(self, db: Connection, named: Deputyship) -> Absence:
        person, deputy = (accounts.by_name(db, name) for name in (named.person, named.deputy))
        warning = None
        if deputy is None:
            warning = Text("There is no active person named {name}.", name=named.deputy)
        elif person and (lacking := self._roles(person) - self._roles(deputy)):
            warning = Text(
                "{name} cannot answer or sign as: {roles}. A deputy needs the role too. Choose "
                "someone who has it, or ask an admin to give it.",
                name=named.deputy,
                roles=sorted({role for _, role in lacking}),
            )
        days = self._day_of(named.starts_at), self._day_of(named.ends_at) - _DAY
        return Absence(named.person, named.deputy, *days, warning)

    def _roles(self, caller: Caller) -> set[tuple[str, str]]:
        """Each process and role in which the caller works or signs."""
        return {
            (name, role)
            for name, process in self._transactions.processes.items()
            for role in process.working_roles | process.signing_roles
            if caller.holds(role, name)
        }

    def _day_of(self, moment: datetime) -> date:
        return moment.astimezone(self._timezone).date()

    def _start_of(self, day: date) -> datetime:
        return datetime.combine(day, time(), self._timezone).astimezone(UTC)


def _whose(caller: Caller, person: str | None) -> str:
    """A person sees to their own deputy, and an admin to anyone's."""
    check = permissions.why_cannot_manage_accounts if person else permissions.why_cannot_name_deputy
    permissions.require(check(caller))
    return person or caller.actor.name


def enter_hand_overs(db: Connection, change: Change) -> list[Job]:
    """In the ledger of accounts too, within the case's transaction."""
    for entry in change.ledger:
        if isinstance(event := entry.event, HandedOver) and entry.actor:
            data = {"case": change.case.id, "successor": event.successor}
            ledger.append(db, "handed_over", event.leaver, entry.actor.name, data, change.now)
    return []


def cases_of(db: Connection, leaver: str) -> list[CaseState]:
    """The open ones that a hand-over would move."""
    return [case for case in inbox.open_cases_mentioning(db, leaver) if has_part(case, leaver)]


def _plan(
    db: Connection, typed: str, successor: str, case_id: str | None
) -> tuple[HandOver, list[CaseState]]:
    """The leaver may be a name that a process gave and no account has."""
    names = (account.actor.name for account in accounts.everyone(db))
    known = next((name for name in names if same_name(name, typed)), None)
    if not (leaver := known or typed.strip()):
        raise refusal("leaver", "missing", Text("Say whose cases to hand over."))
    heir = _active_person(db, successor, "successor", other_than=leaver)
    if case_id is not None:
        found = [case] if (case := cases.load(db, case_id)) else []
    elif not (found := cases_of(db, leaver)) and not known:
        fix = Text("No account and no open case has the name {name}.", name=leaver)
        raise refusal("leaver", "invalid", fix)
    return HandOver(leaver, heir, named_only=case_id is not None), found


def _active_person(db: Connection, typed: str, field: str, other_than: str) -> str:
    people = (account.actor for account in accounts.active(db) if account.actor.kind == "person")
    name = next((person.name for person in people if same_name(person.name, typed)), None)
    if name is None:
        raise refusal(field, "invalid", Text("There is no active person named {name}.", name=typed))
    if name == other_than:
        raise refusal(field, "invalid", Text("Choose someone other than {name}.", name=name))
    return name


def _children_first(found: list[CaseState]) -> list[CaseState]:
    parents = {case.id: case.position.parent for case in found}

    def depth(case_id: str) -> int:
        return 1 + depth(parent.case_id) if (parent := parents.get(case_id)) else 0

    return sorted(found, key=lambda case: -depth(case.id))

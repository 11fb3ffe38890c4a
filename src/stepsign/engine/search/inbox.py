"""The open steps that wait for one person."""

import heapq
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from itertools import islice

from sqlalchemy import Connection

from stepsign.core import permissions, visibility
from stepsign.core.actors import ADMIN, NAMED, Caller
from stepsign.core.case.listing import Listing, merged
from stepsign.core.case.state import OpenStep, step_of
from stepsign.core.case.worklist import NEXT_PASS, NEXT_PREFIX
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.engine.search.paging import unknown_token
from stepsign.store.identity import accounts
from stepsign.store.inbox import Cursor, Item, WorkQueue, items
from stepsign.store.search import listings

PAGE_SIZE = 25
MAX_COUNTED = 99  # each step that is counted is loaded
MAX_READ = 5_000  # of the steps that have waited longest, to sort or to filter them


@dataclass(frozen=True)
class Count:
    number: int
    more: bool = False  # the counting stopped early

    def __str__(self) -> str:
        return f"{self.number}{'+' if self.more else ''}"


@dataclass(frozen=True)
class Section:
    items: list[Item]
    next_token: str
    count: Count


def sections(
    connection: Connection,
    processes: Mapping[str, ConfiguredProcess],
    me: Caller,
    tokens: Mapping[str, str],
    sort: str = "",
    size: int | None = None,
) -> dict[str, Section]:
    """By what each awaits. `tokens` names the page of each."""
    found_by_kind, size = {}, size or PAGE_SIZE
    for awaits, mine in _queues(connection, processes, me).items():
        able, token = partial(_able, connection, processes, me, awaits, mine), tokens.get(awaits)
        first = list(islice(able(None), max(MAX_READ if sort else MAX_COUNTED, size) + 1))
        if sort:
            start = _offset(token)
            rows = _sorted(_listed(connection, first), sort)[start : start + size]
            more = str(start + size) if len(first) > start + size else ""
        else:
            found = list(islice(able(_cursor(token)), size + 1)) if token else first
            rows = _listed(connection, found[:size])
            more = token_of(found[size - 1]) if len(found) > size else ""
        shown = [
            replace(item, case=visibility.seen_by(processes[item.case.process], me, item.case))
            for item in rows
        ]
        number = Count(min(len(first), MAX_COUNTED), len(first) > MAX_COUNTED)
        found_by_kind[awaits] = Section(shown, more, number)
    return found_by_kind


def count(
    connection: Connection, processes: Mapping[str, ConfiguredProcess], me: Caller, limit: int
) -> int:
    """Of the steps that wait, in all sections, up to `limit`."""
    able = (
        item
        for awaits, mine in _queues(connection, processes, me).items()
        if awaits != NEXT_PASS
        for item in _able(connection, processes, me, awaits, mine, None)
    )
    return len(list(islice(able, limit)))


def to_sign(
    connection: Connection, processes: Mapping[str, ConfiguredProcess], me: Caller, limit: int
) -> list[str]:
    """The case of each step that waits for their signature, longest wait first."""
    mine = _queues(connection, processes, me)["signature"]
    able = _able(connection, processes, me, "signature", mine, None)
    return [item.case.id for item in islice(able, limit)]


def by_name(
    connection: Connection, processes: Mapping[str, ConfiguredProcess], me: Caller
) -> list[str]:
    """The cases that wait for them, of those processes that can ask someone with no role."""
    asking = {
        name: process
        for name, process in processes.items()
        if _named(process) or any(spec.invite for spec in process.steps.values())
    }
    waiting = for_caller(connection, asking, me, "") if asking else iter(())
    return sorted({item.case.id for item in islice(waiting, MAX_COUNTED)})


def for_caller(
    connection: Connection, processes: Mapping[str, ConfiguredProcess], me: Caller, token: str
) -> Iterator[Item]:
    """All sections as one, longest wait first.

    An agent that acts for no one works for its whole role, whoever is in charge of a case.
    """
    queues = _queues(connection, processes, me)
    if me.actor.kind != "person":
        shared = [replace(queue, others=()) for queue in queues["answer"]]
        queues = {"answer": queues["answer"] if me.actor.acts_for else shared}
    able = (_able(connection, processes, me, *each, _cursor(token)) for each in queues.items())
    for item in heapq.merge(*able, key=lambda item: (item.since, item.case.id, item.step)):
        yield replace(item, case=visibility.seen_by(processes[item.case.process], me, item.case))


def _able(
    connection: Connection,
    processes: Mapping[str, ConfiguredProcess],
    me: Caller,
    awaits: str,
    mine: list[WorkQueue],
    after: Cursor | None,
) -> Iterator[Item]:
    waiting = items(connection, me.actor.name, awaits, mine, after)
    return (
        item for item in waiting if awaits in ("resolution", NEXT_PASS) or _can(processes, me, item)
    )


def _as_open(item: Item) -> Item:
    """The step that begins a next pass is listed like an open one."""
    if (step := item.step.removeprefix(NEXT_PREFIX)) == item.step:
        return item
    position = replace(item.case.position, open={step: OpenStep(0, item.since, 0)})
    return replace(item, step=step, case=replace(item.case, position=position))


def _listed(connection: Connection, found: list[Item]) -> list[Item]:
    """A step's own proposal has the last word. Who must decide on it sees it, hidden or not."""
    if not (ids := {item.case.id for item in found}):
        return []
    of_cases, own = listings.read(connection, ids), listings.proposed(connection, ids)

    def listing(item: Item) -> Listing:
        key = item.case.id, step_of(item.step), item.case.position.open[item.step].round
        return merged([of_cases[item.case.id], own.get(key, Listing())])

    return [replace(item, listing=listing(item)) for item in map(_as_open, found)]


def _sorted(rows: list[Item], sort: str) -> list[Item]:
    keyed = [(listings.sort_keys(row.listing)[sort.lstrip("-")] or "", row) for row in rows]
    keyed.sort(key=lambda each: each[0], reverse=sort.startswith("-"))
    return [row for _, row in sorted(keyed, key=lambda each: not each[0])]


def _queues(
    connection: Connection, processes: Mapping[str, ConfiguredProcess], me: Caller
) -> dict[str, list[WorkQueue]]:
    """Other people's steps are left out by the database, so that their cases are never loaded."""

    def others(callers: list[Caller]) -> list[Caller]:
        mine = {me.actor.name, me.actor.acts_for, *me.deputy_for}
        return [caller for caller in callers if not mine & caller.actor.parties]

    colleagues = others(accounts.active(connection))
    everyone = [caller.actor.name for caller in others(accounts.everyone(connection))]
    queues: dict[str, list[WorkQueue]] = {"resolution": [], "signature": [], "answer": []}
    for name, process in processes.items():
        extra = process.escalation_roles | {ADMIN}
        queues["resolution"] += [WorkQueue(name, ADMIN)] if me.holds(ADMIN, name) else []
        queues["signature"] += [
            WorkQueue(name, role, everyone)
            for role in process.signing_roles | extra | _named(process)
            if me.holds(role, name)
        ]
        queues["answer"].append(WorkQueue(name, ""))
        assigned = {spec.role for spec in process.steps.values() if spec.assignee}
        for role in (role for role in process.working_roles | extra if me.holds(role, name)):
            # A step whose assignee has left, or lost the role, falls to all who hold it.
            holders = [c.actor.name for c in colleagues if c.holds(role, name)]
            queues["answer"].append(
                WorkQueue(name, role, holders if role in assigned else everyone)
            )
    overlapping = [each for each in queues["answer"] if processes[each.process].overlapping]
    queues["answer"] += [
        WorkQueue(name, "", absent=person)
        for name, process in processes.items()
        if any(spec.invite for spec in process.steps.values())
        for person in me.deputy_for
    ]
    return queues | {NEXT_PASS: overlapping}


def _named(process: ConfiguredProcess) -> set[str]:
    return {s.role for signers in process.signers.values() for s in signers} & {NAMED}


def _can(processes: Mapping[str, ConfiguredProcess], me: Caller, item: Item) -> bool:
    process, case = processes[item.case.process], item.case
    if proposal := case.position.open[item.step].proposal:
        return not permissions.why_cannot_sign(me, case, proposal)
    return not permissions.why_cannot_answer(process, me, case, process.step(item.step))


def token_of(item: Item) -> str:
    return f"{item.since:%Y%m%dT%H%M%S.%f}Z~{item.case.id}~{item.step}"


def _cursor(token: str | None) -> Cursor | None:
    if not token:
        return None
    try:
        since, case_id, step = token.split("~")
        return datetime.strptime(since, "%Y%m%dT%H%M%S.%f%z"), case_id, step
    except ValueError:
        raise unknown_token() from None


def _offset(token: str | None) -> int:
    if token and not (token.isdecimal() and len(token) < 10):
        raise unknown_token()
    return int(token or 0)

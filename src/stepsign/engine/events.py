"""Events from outside. Each is kept first, and then answers one step, once."""

from dataclasses import dataclass
from functools import partial

from sqlalchemy import Connection

from stepsign.core import permissions
from stepsign.core.actors import ANONYMOUS, Caller
from stepsign.core.case.state import CaseState, step_of
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.definition.forms import read_answer
from stepsign.core.definition.migrations import Rename
from stepsign.core.errors import NotFound, Problem, Refused, Unauthenticated
from stepsign.core.hashing import Json
from stepsign.core.schema.fields import Field, layout_of
from stepsign.engine.intake.prepare import prepare
from stepsign.engine.intake.routing import Target
from stepsign.engine.live_case import LiveServices
from stepsign.engine.messages import Message
from stepsign.store import cases
from stepsign.store.identity import accounts
from stepsign.store.jobs import events
from stepsign.store.jobs.events import Incoming
from stepsign.store.jobs.outbox import Job


class _TakenElsewhere(Exception):
    """Another step took the event first."""


@dataclass(frozen=True)
class Events:
    _services: LiveServices
    _anonymous: Caller

    async def receive(
        self, caller: Caller, name: str, step: str, key: str, body: Json, id: str = ""
    ) -> str | None:
        """The case that took it, or None if it is kept. With no `id`, an equal body is a repeat."""
        own = self._services.transactions
        process = own.processes.get(name)
        spec = process and process.steps.get(_name_today(process, step))
        if not process or not spec or not spec.event:
            raise NotFound
        permissions.require(permissions.why_cannot_send_event(process, caller, spec))
        strict = spec.form.model_config.get("extra") == "forbid"
        answer = body if strict else _declared(layout_of(spec.form), body)
        read_answer(spec, answer, (), (), process.conventions)  # while its sender can still mend it
        address, now = events.address_of(name, spec.name, key), own.clock()
        event = Incoming(events.id_of(address, id or body), caller.actor.name, answer)
        await own.store.write(
            partial(events.keep, address=address, event=event, now=now, until=now + spec.event.keep)
        )
        taken = await own.store.read(lambda db: events.taken_by(db, event.id))
        for case_id, open_step in await own.store.read(lambda db: events.waiting(db, address)):
            if taken:
                break
            problems = await self._offer(case_id, open_step, address, caller, event)
            taken = await own.store.read(lambda db: events.taken_by(db, event.id))
            if problems and not taken:
                await own.store.write(lambda db: events.drop(db, event.id))
                raise Refused(*problems)
        return taken

    async def take_kept(self, job: Job) -> None:
        """A step has begun to wait. Its event may have come before it."""
        own, key = self._services.transactions, job.payload["step"]
        address = job.payload["address"]
        for event in await own.store.read(lambda db: events.kept(db, address, own.clock())):
            sender = await own.store.read(partial(self._sender, event.sender))
            if sender and await self._offer(job.case_id, key, address, sender, event):
                await own.store.write(partial(events.drop, id=event.id))  # the ledger says why

    def _sender(self, name: str, db: Connection) -> Caller | None:
        return self._anonymous if name == ANONYMOUS else accounts.by_name(db, name)

    async def _offer(
        self, case_id: str, key: str, address: str, sender: Caller, event: Incoming
    ) -> tuple[Problem, ...]:
        """Gives what the step's checks found wrong with the event."""
        own = self._services.transactions
        case = await own.store.read(lambda db: cases.load(db, case_id))
        if not case or events.awaited(case).get(key) != address:
            return ()  # it has gone on, perhaps to a round with another key
        data = event.body | {"step": step_of(key), "round": case.position.open[key].round}
        message = Message(case.process, event.id, case.id, data)
        target = Target(case, event.id, opens=False, repeated=None)
        process = own.processes[case.process]
        command = await prepare(process, sender, message, target, self._services, own.clock())
        try:
            outcome = await own.run(
                case, command, sender, data, event.id, reserve=partial(_take, event, case)
            )
        except (_TakenElsewhere, Unauthenticated, NotFound):
            return ()
        raced = any(problem.code == "wrong_step" for problem in outcome.problems)
        return () if raced else outcome.problems


def _declared(fields: tuple[Field, ...], values: Json) -> Json:
    """A provider sends more than a process needs, and adds fields at will."""
    return {each.name: _value(each, values[each.name]) for each in fields if each.name in values}


def _value(field: Field, value: object) -> object:
    if field.kind == "group" and isinstance(value, dict):
        return _declared(field.fields, value)
    if field.kind == "list" and isinstance(value, list):
        return [_value(field.fields[0], each) for each in value]
    return value


def _name_today(process: ConfiguredProcess, step: str) -> str:
    """A sender goes on posting to the address that it was given."""
    for past in process.definition._history:
        if step not in process.steps and isinstance(past, Rename):
            step = past.name(step)
    return step


def _take(event: Incoming, case: CaseState, db: Connection) -> None:
    if not events.take(db, event.id, case.id):
        raise _TakenElsewhere

"""Taking many records at once. Each goes the way of any change, in a case of its own."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import count
from typing import Any

from pydantic import ValidationError
from sqlalchemy import Connection

from stepsign.core.actors import Caller
from stepsign.core.case.records import Version, record_key
from stepsign.core.case.state import CaseState
from stepsign.core.case.view import StepContext
from stepsign.core.commands.answer import Answer
from stepsign.core.commands.base import begin, decide
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.definition.forms import form_schema, read_answer
from stepsign.core.definition.register import STEP, Register
from stepsign.core.errors import Problem, Refused
from stepsign.core.files import File
from stepsign.core.hashing import Json, canonical, fingerprint
from stepsign.core.schema.fields import Field, as_model, layout_of
from stepsign.engine.commands import Commands
from stepsign.engine.messages import Message
from stepsign.engine.reader import DatabaseReader, DirectReads
from stepsign.engine.transaction import Transactions
from stepsign.i18n.text import Text
from stepsign.store import cases, files, records

MAX_RECORDS = 200  # in one call

_STATUSES = {
    "completed": "saved",
    "auth-required": "waiting",
    "input-required": "sent_back",
    "rejected": "rejected",
}


@dataclass(frozen=True)
class _Row:
    status: str  # `ready` if it has a message to send
    key: str | None = None
    case_id: str | None = None
    problems: Sequence[Problem] = ()
    message: Message | None = None


@dataclass(frozen=True)
class RecordImport:
    _transactions: Transactions
    _commands: Commands

    async def run(
        self, caller: Caller, process: ConfiguredProcess, given: Sequence[Json], check_only: bool
    ) -> list[Json]:
        """What became of each. None is sent if one is refused, or if two have one key."""
        read = self._transactions.store.read
        rows = [await read(partial(self._check, caller, process, values)) for values in given]
        keys = [row.key for row in rows]
        rows = [_repeat(process, r) if r.key and keys.count(r.key) > 1 else r for r in rows]
        if not (check_only or any(row.problems for row in rows)):
            rows = [await self._send(caller, row) for row in rows]
        return [
            {"key": row.key, "status": row.status, "case_id": row.case_id}
            | {"errors": [asdict(problem) for problem in process.translated(row.problems)]}
            for row in rows
        ]

    async def _send(self, caller: Caller, row: _Row) -> _Row:
        if row.message is None:
            return row
        outcome = await self._commands.send(caller, row.message)
        status = "refused" if outcome.problems else _STATUSES[outcome.case.position.state]
        return _Row(status, row.key, outcome.case.id, outcome.problems)

    def _check(
        self, caller: Caller, process: ConfiguredProcess, given: Json, db: Connection
    ) -> _Row:
        """Decide on the change as its transaction would, and write nothing."""
        register, spec = _register(process), process.first
        typed = register._key_in(given)
        read = partial(read_answer, spec, files=(), conventions=process.conventions)
        try:
            current = _current(db, process, typed)
            answer, kept = read(_over(current, given), earlier=_files(db, current))
            key = record_key(register._key_in(dict(answer)))
            if key != record_key(typed):  # the field's own rules respell it
                current = _current(db, process, key)
                answer, kept = read(_over(current, given), earlier=_files(db, current))
            if current and _same(process, current, answer.model_dump(mode="json")):
                return _Row("unchanged", key, current.case_id)
        except Refused as refused:
            return _Row("refused", problems=refused.problems)
        held = [files.read(db, current.case_id, file.sha256) for file in kept] if current else []
        values = answer.model_dump(mode="json", exclude_unset=True)
        message = Message(process.name, "import", data=values, files=dict(filter(None, held)))
        message, earlier = self._named(db, caller, message, current)
        if earlier:
            return _Row(_STATUSES[earlier.position.state], key, earlier.id)
        now, case_id = self._transactions.clock(), self._commands.case_id(caller, message)
        case = CaseState(case_id, process.name, process.version, "", caller.actor, now, now)
        start = partial(begin, process, case, caller, now, DatabaseReader(DirectReads(db), process))
        stamp = start().case.position.open[STEP].stamp
        command = Answer(spec, stamp, answer, StepContext(caller.actor, kept, spec=spec))
        if problems := decide(command, start, None, lambda _: None).problems:
            return _Row("refused", key, problems=problems)
        return _Row("ready", key, message=replace(message, data=_over(current, given)))

    def _named(
        self, db: Connection, caller: Caller, message: Message, current: Version | None
    ) -> tuple[Message, CaseState | None]:
        """The same change opens the same case, unless that one was given up with no decision."""
        for attempt in count():
            name = fingerprint(["import", message.content, current and current.number, attempt])
            named = replace(message, opening_key=name)
            case = cases.load(db, self._commands.case_id(caller, named))
            if case is None or case.position.state in _STATUSES:
                break
        return named, case


def _register(process: ConfiguredProcess) -> Register[Any]:
    assert isinstance(process.definition, Register)
    return process.definition


def key_field(process: ConfiguredProcess) -> str:
    """The first, if the key has several."""
    return _register(process)._key_fields[0]


def columns_of(process: ConfiguredProcess) -> list[Json]:
    """The fields that a cell can hold."""

    def inside(fields: tuple[Field, ...], schema: Json, path: str, label: str) -> Iterator[Json]:
        for field in fields:
            own = schema["properties"][field.name]
            name, title = path + field.name, f"{label} {own['title']}".strip()
            kind = (field.fields[0] if field.kind == "list" else field).kind
            if field.kind == "group":
                yield from inside(field.fields, own, f"{name}.", title)
            elif kind not in ("group", "list", "file", "json"):
                others = _register(process)._headers.get(name, ())
                labels = list(dict.fromkeys([title, own["title"], *others]))
                yield {"field": name, "labels": labels, "kind": kind, "list": field.kind == "list"}

    schema = form_schema(process, process.first, False)
    return list(inside(layout_of(process.first.form), schema, "", ""))


def _current(db: Connection, process: ConfiguredProcess, key: str) -> Version | None:
    """With the fields that the form has today."""
    if (found := records.read(db, process.name, key)) is None:
        return None
    try:
        values = as_model(process.first.form, found.values).model_dump(mode="json")
    except ValidationError:  # it breaks a later rule, which this very import may mend
        values = {k: v for k, v in found.values.items() if k in process.first.form.model_fields}
    return replace(found, values=values)


def _over(current: Version | None, given: Json) -> Json:
    """A field that is not given keeps its value. A group with nothing left in it is absent."""

    def merged(old: Json, new: Json) -> Json:
        whole = old | new
        for name, value in new.items():
            if isinstance(value, dict):
                group = merged(old[name] if isinstance(old.get(name), dict) else {}, value)
                whole[name] = group if any(v not in (None, "") for v in group.values()) else None
        return whole

    return merged(current.values if current else {}, given)


def _same(process: ConfiguredProcess, current: Version, values: Json) -> bool:
    key = {name: current.values[name] for name in _register(process)._key_fields}
    return current.values == values | key


def _files(db: Connection, current: Version | None) -> list[File]:
    named = canonical(current.values) if current else ""
    case = cases.load(db, current.case_id) if current and '"sha256"' in named else None
    done = case.standing[-1].submission if case else None
    return list(done.files) if done else []


def _repeat(process: ConfiguredProcess, row: _Row) -> _Row:
    fix = Text("Another record has the key {key} too. Keep one of them.", key=row.key)
    return _Row("refused", row.key, problems=[Problem(key_field(process), "ambiguous", fix)])

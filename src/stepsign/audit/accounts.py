"""Checking accounts, tokens, DIDs, deputies and grants against the ledger of accounts."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from sqlalchemy import Connection, Table, select

from stepsign.audit.chain import GARBLED, Broken, events_of
from stepsign.core.hashing import Json
from stepsign.store.identity import ledger, oauth
from stepsign.store.tables import system
from stepsign.store.tables.people import account_ledger

_CHECKED = [name for name in system.callers.c.keys() if name not in ("name", "created_at")]  # noqa: SIM118


@dataclass
class _Account:
    """What the ledger says of one name."""

    row: Json | None = None
    tokens: dict[str, Json] = field(default_factory=dict)
    did: str | None = None
    deputies: dict[str, Json] = field(default_factory=dict)  # by when each was named
    consents: dict[str, Json] = field(default_factory=dict)  # of a person, by the code's hash
    connected: Json = field(default_factory=dict)  # of an assistant

    def enter(self, kind: str, data: Json, at: str) -> None:
        match kind:
            case "added" | "carried_over":
                self.row = dict.fromkeys(_CHECKED) | data
            case "changed":
                self.row = self.row and self.row | data
            case "token_issued":
                self.tokens[data["sha256"]] = data
            case "token_withdrawn":
                self.tokens.pop(data["sha256"], None)
            case "access_ended":
                self.tokens, self.did, self.consents, self.connected = {}, None, {}, {}
            case "consented":
                self.consents[data["code_sha256"]] = data
            case "assistant_connected":
                self.connected = data
            case "did_assigned":
                self.did = data["did"]
            case "deputy_named":
                self.deputies[at] = dict(data)
            case "deputy_ended":
                for each in self.deputies.values():
                    each["ends_at"] = min(each["ends_at"], at)


def account_events(db: Connection) -> list[Json]:
    """The ledger's entries, oldest first. Raises `Broken`."""
    links = list(ledger.links(db))
    return events_of(None, links) if links else []


def account_problems(db: Connection) -> list[str]:
    said: dict[str, _Account] = defaultdict(_Account)
    try:
        events = account_events(db)
        for event in events:
            said[event["account"]].enter(event["kind"], event["data"], event["at"])
        checks = (check(db, said) for check in (_accounts, _tokens, _dids, _deputies, _grants))
        return [problem for check in (_columns(db, events), *checks) for problem in check]
    except Broken as error:
        return [str(error)]
    except GARBLED:
        return ["a row or a ledger entry holds a value that cannot be read"]


def _rows(db: Connection, table: Table) -> Iterator[Json]:
    query = select(table).order_by(*table.primary_key)
    return (ledger.written(dict(row)) for row in db.execute(query).mappings())


def _columns(db: Connection, events: list[Json]) -> Iterator[str]:
    for row, event in zip(_rows(db, account_ledger), events, strict=True):
        repeated = all(row[name] == event[name] for name in ("seq", "at", "kind", "account"))
        if not repeated or row["actor"] != event["by"]:
            yield f"the columns of ledger entry {event['seq']} differ from its payload"


def _accounts(db: Connection, said: dict[str, _Account]) -> Iterator[str]:
    rows = {row["name"]: row for row in _rows(db, system.callers)}
    for name, row in rows.items():
        if (entered := said[name].row) is None:
            yield f"{name}: the account is not in the ledger"
            continue
        for column in _CHECKED:
            if row[column] != entered[column]:
                yield f"{name}: {column} is {row[column]!r}, and the ledger has {entered[column]!r}"
    for name, account in said.items():
        if account.row and name not in rows:
            yield f"{name}: the account is missing"


def _tokens(db: Connection, said: dict[str, _Account]) -> Iterator[str]:
    """Sessions and links are dropped once they expire, so only a bearer token can be missing."""
    present = set()
    for row in _rows(db, system.tokens):
        present.add(row["sha256"])
        entered = said[row["caller"]].tokens.get(row["sha256"])
        if not entered or any(row[column] != value for column, value in entered.items()):
            yield f"{row['caller']}: a {row['kind']} token is not as the ledger has it"
    for name, account in said.items():
        if any(t["kind"] == "bearer" and key not in present for key, t in account.tokens.items()):
            yield f"{name}: a bearer token is missing"


def _dids(db: Connection, said: dict[str, _Account]) -> Iterator[str]:
    held = {row["caller"]: row["did"] for row in _rows(db, system.dids) if row["active"]}
    for name in sorted({*held, *said}):
        if held.get(name) != said[name].did:
            yield f"{name}: the DID is not as the ledger has it"


def _deputies(db: Connection, said: dict[str, _Account]) -> Iterator[str]:
    held: dict[str, list[tuple[str, Json]]] = defaultdict(list)
    for row in _rows(db, system.deputies):
        held[row.pop("person")].append((row.pop("named_at"), row))
    for name in sorted({*held, *said}):
        if held[name] != sorted(said[name].deputies.items()):
            yield f"{name}: the deputies are not as the ledger has them"


def _grants(db: Connection, said: dict[str, _Account]) -> Iterator[str]:
    """A grant that was written by SQL would have the server itself issue tokens."""
    for grant in oauth.find(db, None):
        connected = said[grant.agent].connected if grant.agent else {}
        entered = connected.get("code_sha256"), connected.get("family_sha256")
        held = grant.agent and grant.code_sha256, grant.family_sha256
        if said[grant.person].consents.get(grant.code_sha256) != grant.consent or held != entered:
            yield f"{grant.person}: the grant to an assistant is not as the ledger has it"

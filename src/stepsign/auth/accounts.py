"""Letting people and agents in."""

import re
import unicodedata
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from sqlalchemy import Connection

from stepsign.auth import passkeys, profiles
from stepsign.auth.did.documents import checked
from stepsign.core.actors import ADMIN, ANONYMOUS, ROLE, SERVER, Actor, Caller, Kind
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.errors import StepsignError
from stepsign.store.backends.dialect import lock
from stepsign.store.identity import accounts, dids
from stepsign.store.identity.ledger import COMMAND_LINE
from stepsign.store.jobs.scheduling import void_signatures_of

FIRST_PERSON = "owner"
FIRST_AGENT = "agent"
LINK_LIFETIME = timedelta(hours=1)
SESSION_LIFETIME = timedelta(hours=12)
MAX_TOKEN_DAYS = 3_650

_AT_ONCE = datetime(2000, 1, 1, tzinfo=UTC)  # due, whatever the server's clock says
NAME = re.compile(r"\w[\w .@'+-]{0,63}")


def add_caller(
    connection: Connection,
    name: str,
    kind: Kind,
    roles: Iterable[str],
    now: datetime,
    acts_for: str | None = None,
    did: str | None = None,
    *,
    by: str = COMMAND_LINE,
    expires_at: datetime | None = None,
) -> str:
    """Gives the new caller's token, which cannot be shown again. With a DID there is no token.

    An account whose token has expired stays active. So one that needs none gets `expires_at=now`.
    """
    name = tidy(name)
    if not NAME.fullmatch(name):
        raise StepsignError("A name is 1 to 64 letters, digits, spaces or . @ ' + - _ characters.")
    lock(connection, "callers")
    actors = [caller.actor for caller in accounts.everyone(connection)]
    if name.casefold() in {ANONYMOUS, *(actor.name.casefold() for actor in actors)}:
        raise StepsignError(f"The name {name} is taken. Choose another.")
    if acts_for is not None and Actor(acts_for, "person") not in actors:
        raise StepsignError(f"--for: there is no person {acts_for}. Add one: stepsign user add")
    if acts_for is not None:
        _check_able(connection, acts_for)
    accounts.add(connection, Caller(Actor(name, kind, acts_for), checked_roles(roles)), now, by)
    return _let_in(connection, name, kind, now, did, by, expires_at)


def find(connection: Connection, name: str, kind: Kind) -> Caller:
    for caller in accounts.everyone(connection):
        if caller.actor.name.casefold() == tidy(name).casefold() and caller.actor.kind == kind:
            return caller
    command = "user" if kind == "person" else "agent"
    raise StepsignError(f"There is no {kind} {name}. See who there is: stepsign {command} list")


def rotate(
    connection: Connection,
    name: str,
    kind: Kind,
    now: datetime,
    did: str | None = None,
    *,
    by: str = COMMAND_LINE,
    expires_at: datetime | None = None,
) -> str:
    """Gives a new token, and ends the old one with its sessions and links.

    An agent with a DID gets no token: it keeps its DID, or takes the one given.
    """
    lock(connection, "callers")
    actor = find(connection, name, kind).actor
    if actor.acts_for:
        _check_able(connection, actor.acts_for)
    accounts.withdraw_all(connection, actor.name, by, now)
    did = dids.by_name(connection).get(actor.name) if did is None else did
    return _let_in(connection, actor.name, kind, now, did, by, expires_at)


def revoke(
    connection: Connection,
    name: str,
    kind: Kind,
    now: datetime | None = None,
    *,
    by: str = COMMAND_LINE,
) -> list[str]:
    """Shuts out a caller and the agents that act for them, passkeys included. Gives the names."""
    lock(connection, "callers")
    name = find(connection, name, kind).actor.name
    agents = [c.actor.name for c in accounts.active(connection) if c.actor.acts_for == name]
    for each in (name, *agents):
        accounts.withdraw_all(connection, each, by, now)
    passkeys.remove_all(connection, name, by, now)
    review_signatures(connection, name)
    return [name, *agents]


def set_roles(
    connection: Connection,
    name: str,
    kind: Kind,
    roles: Iterable[str],
    now: datetime | None = None,
    *,
    by: str = COMMAND_LINE,
) -> None:
    lock(connection, "callers")
    name = find(connection, name, kind).actor.name
    accounts.change(connection, name, {"roles": accounts.stored(checked_roles(roles))}, by, now)
    review_signatures(connection, name)


def login_link(
    connection: Connection, name: str, url: str, now: datetime, *, by: str = COMMAND_LINE
) -> str:
    """An address that logs a person in, once."""
    lock(connection, "callers")
    name = find(connection, name, "person").actor.name
    _check_able(connection, name)
    token = accounts.issue(connection, name, "link", now, now + LINK_LIFETIME, by)
    return f"{url}/login?link={token}"


def log_in(
    connection: Connection, token: str, kind: accounts.TokenKind, now: datetime
) -> str | None:
    """Gives a session for a person's token or link, and uses the link up."""
    lock(connection, "callers")  # or a session could outlive a revocation that raced it
    caller = accounts.by_token(connection, token, kind, now)
    if caller is None or caller.actor.kind != "person":
        return None
    if kind in ("link", "mailed"):
        accounts.withdraw(connection, token, now)
    return start_session(connection, caller.actor.name, now, SESSION_LIFETIME)


def start_session(connection: Connection, name: str, now: datetime, lasts: timedelta) -> str:
    accounts.withdraw_expired(connection, now)
    return accounts.issue(connection, name, "session", now, now + lasts, name)


def link(db: Connection, name: str, issuer: str, subject: str, by: str, now: datetime) -> None:
    if profiles.link(db, name, issuer, subject, by, now):
        review_signatures(db, name)


def review_signatures(connection: Connection, name: str) -> None:
    """After a change of roles: those on waiting proposals are void where the role is gone."""
    void_signatures_of(connection, name, _AT_ONCE)


def checked_roles(roles: Iterable[str]) -> frozenset[str]:
    found = frozenset(part.strip().lower() for role in roles for part in role.split(","))
    for role in found:
        if not ROLE.fullmatch(role):
            raise StepsignError(f"--role: write {role!r} as manager or procurement:manager.")
    return found


def add_first_callers(
    connection: Connection, processes: Iterable[ConfiguredProcess], now: datetime
) -> dict[str, str]:
    """On a database with no callers, add one person and one agent. Gives their tokens by name."""
    lock(connection, "callers")
    if accounts.everyone(connection):
        return {}
    served, by = list(processes), SERVER.actor.name
    signing = {ADMIN}.union(
        *(process.signing_roles | process.escalation_roles for process in served)
    )
    return {
        FIRST_PERSON: add_caller(connection, FIRST_PERSON, "person", signing, now, by=by),
        FIRST_AGENT: add_caller(
            connection, FIRST_AGENT, "agent", _working_roles(served), now, by=by
        ),
    }


def anonymous(processes: Iterable[ConfiguredProcess]) -> Caller:
    return Caller(Actor(ANONYMOUS, "agent"), _working_roles(processes))


def _let_in(
    connection: Connection,
    name: str,
    kind: Kind,
    now: datetime,
    did: str | None,
    by: str,
    expires_at: datetime | None,
) -> str:
    if did is None:
        return accounts.issue(connection, name, "bearer", now, expires_at, by)
    if kind != "agent":
        raise StepsignError("Only an agent can go by a DID.")
    did = checked(did)
    for holder, held in dids.by_name(connection).items():
        if held == did and holder != name:
            raise StepsignError(
                f"--did: the agent {holder} has this DID. If it was revoked, let it in again with: "
                "stepsign agent rotate NAME"
            )
    dids.assign(connection, name, did, by, now)
    return did


def tidy(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip()


def _check_able(connection: Connection, person: str) -> None:
    if all(caller.actor.name != person for caller in accounts.active(connection)):
        raise StepsignError(f"{person} is revoked. To let them in again: stepsign user rotate NAME")


def _working_roles(processes: Iterable[ConfiguredProcess]) -> frozenset[str]:
    return frozenset(role for process in processes for role in process.working_roles)

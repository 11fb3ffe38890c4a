"""Letting people and agents in."""

import re
import unicodedata
from collections.abc import Iterable
from datetime import datetime

from sqlalchemy import Connection

from stepsign.core.callers import ADMIN, Actor, Caller, Kind
from stepsign.core.errors import StepsignError
from stepsign.core.setup import Setup
from stepsign.store import callers
from stepsign.store.dialect import lock

ANONYMOUS = "anonymous"
FIRST_PERSON = "owner"
FIRST_AGENT = "agent"

_NAME = re.compile(r"\w[\w .@'+-]{0,63}")
_ROLE = re.compile(r"([a-z][a-z0-9_]*:)?[\w-]+")


def add_caller(
    connection: Connection,
    name: str,
    kind: Kind,
    roles: Iterable[str],
    now: datetime,
    acts_for: str | None = None,
) -> str:
    """Gives the new caller's token, which cannot be shown again."""
    name = unicodedata.normalize("NFKC", name).strip()
    if not _NAME.fullmatch(name):
        raise StepsignError("A name is 1 to 64 letters, digits, spaces or . @ ' + - _ characters.")
    lock(connection, "callers")
    actors = [caller.actor for caller in callers.everyone(connection)]
    if name.casefold() in {ANONYMOUS, *(actor.name.casefold() for actor in actors)}:
        raise StepsignError(f"The name {name} is taken. Choose another.")
    if acts_for is not None and Actor(acts_for, "person") not in actors:
        raise StepsignError(f"--for: there is no person {acts_for}. Add one: stepsign user add")
    callers.add(connection, Caller(Actor(name, kind, acts_for), checked_roles(roles)), now)
    return callers.issue(connection, name, "bearer", now)


def checked_roles(roles: Iterable[str]) -> frozenset[str]:
    found = frozenset(part.strip() for role in roles for part in role.split(","))
    for role in found:
        if not _ROLE.fullmatch(role):
            raise StepsignError(f"--role: write {role!r} as manager or procurement:manager.")
    return found


def add_first_callers(
    connection: Connection, setups: Iterable[Setup], now: datetime
) -> dict[str, str]:
    """On a database with no callers, add one person and one agent. Gives their tokens by name."""
    lock(connection, "callers")
    if callers.everyone(connection):
        return {}
    served = list(setups)
    signing = {ADMIN}.union(*(setup.signing_roles for setup in served))
    return {
        FIRST_PERSON: add_caller(connection, FIRST_PERSON, "person", signing, now),
        FIRST_AGENT: add_caller(connection, FIRST_AGENT, "agent", _working_roles(served), now),
    }


def anonymous(setups: Iterable[Setup]) -> Caller:
    return Caller(Actor(ANONYMOUS, "agent"), _working_roles(setups))


def _working_roles(setups: Iterable[Setup]) -> frozenset[str]:
    return frozenset(role for setup in setups for role in setup.working_roles)

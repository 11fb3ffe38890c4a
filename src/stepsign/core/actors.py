"""Who acts: people, and agents that act for a person or for the organisation."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

Kind = Literal["person", "agent"]

ADMIN = "admin"
AUDITOR = "auditor"
ANONYMOUS = "anonymous"  # the caller of a server that is open
NAMED = "(named)"  # the role of a signer who needs none; it always goes with a name
NO_ONE = "(no one)"  # in the place of a blank name; no account can have it
ROLE = re.compile(r"([a-z][a-z0-9_]*:)?[\w-]+")


@dataclass(frozen=True)
class Actor:
    """Whoever did something, as the record keeps them."""

    name: str
    kind: Kind
    acts_for: str | None = None

    @property
    def parties(self) -> set[str]:
        """The names that have a stake in what this actor did."""
        return {self.name, self.acts_for or self.name}


@dataclass(frozen=True)
class Caller:
    """An actor with the roles it can use now, each `role` or `process:role`."""

    actor: Actor
    roles: frozenset[str]
    token: str | None = field(default=None, compare=False, repr=False)  # its hash, if one was sent
    deputy_for: frozenset[str] = frozenset()  # the people for whom it stands in today
    by_server: bool = False  # the server acts, by a process's own definition
    display_name: str | None = field(default=None, compare=False, repr=False)
    language: str | None = field(default=None, compare=False, repr=False)

    def holds(self, role: str, process: str) -> bool:
        return role in self.roles or f"{process}:{role}" in self.roles or role == NAMED


# No account can have this name.
SERVER = Caller(Actor("(server)", "agent"), frozenset(), by_server=True)


def name_key(name: str) -> str:
    """The same in whatever letter case and width the name was typed."""
    return unicodedata.normalize("NFKC", name).strip().casefold()


def same_name(one: str, other: str) -> bool:
    return name_key(one) == name_key(other)


def by_name_key(accounts: Iterable[Caller]) -> dict[str, Caller]:
    return {name_key(account.actor.name): account for account in accounts}


def shared_roles(agent: frozenset[str], person: frozenset[str]) -> frozenset[str]:
    """The roles that an agent may use for a person: those that both have, at the narrower scope."""

    def covered(roles: frozenset[str], by: frozenset[str]) -> frozenset[str]:
        return frozenset(role for role in roles if role in by or role.rpartition(":")[2] in by)

    return covered(agent, person) | covered(person, agent)

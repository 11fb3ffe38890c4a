"""From whom a company's login vouches for to an account here."""

import re
import unicodedata
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import count

from sqlalchemy import Connection
from starlette.requests import HTTPConnection

from stepsign.auth import accounts, profiles
from stepsign.core.actors import ANONYMOUS, name_key
from stepsign.core.errors import StepsignError
from stepsign.core.hashing import Json
from stepsign.i18n.languages import matching
from stepsign.i18n.text import Text
from stepsign.store.backends.dialect import lock
from stepsign.store.identity import accounts as stored
from stepsign.store.identity.accounts import Account

HOST = "host"  # in the place of an issuer
BY = "(company login)"  # no account can have this name


@dataclass(frozen=True)
class Identity:
    """A person who is logged in elsewhere. `subject` is theirs alone, and never changes."""

    subject: str
    name: str | None = None  # wished for a new account
    display_name: str | None = None
    email: str | None = None
    language: str | None = None
    roles: Collection[str] = ()

    def __post_init__(self) -> None:
        if not (isinstance(self.subject, str) and profiles.is_subject(self.subject)):
            raise ValueError("Give subject as a text of 1 to 255 printable characters.")
        if isinstance(self.roles, str):
            raise TypeError(f"Give roles as a list: [{self.roles!r}]")


Authenticate = Callable[[HTTPConnection], Identity | Awaitable[Identity | None] | None]


class NotLetIn(StepsignError):
    """Its text is for the person who tried to log in."""


def log_in(db: Connection, issuer: str, who: Identity, lasts: timedelta, now: datetime) -> str:
    """Gives a session. The account is made if there is none, and gets today's roles."""
    lock(db, "callers")
    account = update(db, issuer, who, now + lasts, now)
    if account is None:
        _add(db, issuer, who, now)
        account = update(db, issuer, who, now + lasts, now)
    if account is None or stored.by_name(db, account.name) is None:
        raise NotLetIn(Text("Your account has been revoked. Ask an admin."))
    return accounts.start_session(db, account.name, now, min(lasts, accounts.SESSION_LIFETIME))


def update(
    db: Connection, issuer: str, who: Identity, until: datetime, now: datetime
) -> Account | None:
    """Takes over what the login says of its account, if it has one."""
    lock(db, "callers")
    if not (found := stored.find(db, issuer=issuer, subject=who.subject)):
        return None
    account = found[0]
    values: Json = {"group_roles": roles_of(who), "group_roles_until": until}
    if who.display_name and profiles.is_display_name(who.display_name):
        values["display_name"] = who.display_name
    if who.email and profiles.is_address(who.email):
        values["email"] = who.email
    if not account.language and (languages := matching(who.language or "")):
        values["language"] = languages[0]
    if "group_roles" in stored.change(db, account.name, values, BY, now):
        accounts.review_signatures(db, account.name)
    return account


def roles_of(who: Identity) -> str:
    return stored.stored(accounts.checked_roles(who.roles))


def _add(db: Connection, issuer: str, who: Identity, now: datetime) -> None:
    wish, everyone = _name_for(who), stored.find(db)
    # A second account would let one person sign what they proposed. A likeness proves nothing.
    # A provider gives someone who returns, or everyone at a new registration, another subject.
    for other in (each for each in everyone if each.kind == "person"):
        same_address = who.email and name_key(other.email or "") == name_key(who.email)
        if same_address or (other.issuer != issuer and name_key(other.name) == name_key(wish)):
            raise NotLetIn(
                Text(
                    "An account with your name or address exists already. Ask an admin to link "
                    "your company login, and give them this id: {subject}",
                    subject=who.subject,
                )
            )
    taken = {ANONYMOUS, *(name_key(each.name) for each in everyone)}
    names = (wish if n == 1 else f"{wish}-{n}" for n in count(1))
    name = next(name for name in names if name_key(name) not in taken)
    accounts.add_caller(db, name, "person", [], now, by=BY, expires_at=now)
    stored.change(db, name, {"issuer": issuer, "subject": who.subject}, BY, now)


def _name_for(who: Identity) -> str:
    wish = unicodedata.normalize("NFKC", who.name or who.email or who.subject)
    return re.sub(r"^\W+|[^\w .@'+-]", "", wish)[:56].strip() or "person"

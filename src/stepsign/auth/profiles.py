"""What can be changed of a person: display name, address, language and company login."""

import re
from datetime import datetime

from sqlalchemy import Connection

from stepsign.core.errors import refusal
from stepsign.core.hashing import Json
from stepsign.i18n.languages import LANGUAGES, matching
from stepsign.i18n.text import Text
from stepsign.store.backends.dialect import lock
from stepsign.store.identity import accounts

MAX_NAME = 100
_ADDRESS = re.compile(r"[\w.!#$%&'*+/=?^`{|}~-]{1,64}@[\w-]+(\.[\w-]+)*")


def is_display_name(text: str) -> bool:
    return len(text) <= MAX_NAME and " ".join(text.split()).isprintable()


def is_address(text: str) -> bool:
    return len(text) <= 254 and bool(_ADDRESS.fullmatch(text))


def is_subject(text: str) -> bool:
    return 0 < len(text) <= 255 and text.isprintable()


def edit(db: Connection, name: str, typed: dict[str, str], by: str, now: datetime) -> None:
    """Sets those of `display_name`, `email` and `language` that are given. Empty removes one."""
    values: Json = {field: " ".join(text.split()) or None for field, text in typed.items()}
    if not is_display_name(values.get("display_name") or ""):
        fix = Text("Give a name of at most {count} visible characters.", count=MAX_NAME)
        raise refusal("display_name", "invalid", fix)
    if (email := values.get("email")) and not is_address(email):
        raise refusal("email", "invalid", Text("Give one address, such as name@example.com."))
    if language := values.get("language"):
        if not (found := matching(language)):
            fix = Text("Choose one of these languages: {codes}.", codes=list(LANGUAGES))
            raise refusal("language", "invalid", fix)
        values["language"] = found[0]
    lock(db, "callers")
    if "email" in accounts.change(db, name, values, by, now):
        accounts.withdraw_kind(db, name, "mailed", by, now)


def link(db: Connection, name: str, issuer: str, subject: str, by: str, now: datetime) -> bool:
    """Ties a person to a company login, or with no subject to none. False if nothing changes."""
    subject = subject.strip()
    if subject and not is_subject(subject):
        raise refusal("subject", "invalid", Text("Copy the id that the login page showed."))
    lock(db, "callers")
    for other in accounts.find(db, issuer=issuer, subject=subject):
        if other.name != name:
            fix = Text("This company login belongs to {name}.", name=other.name)
            raise refusal("subject", "invalid", fix)
    tie = {"issuer": issuer if subject else None, "subject": subject or None}
    if not accounts.change(db, name, tie, by, now):
        return False
    accounts.change(db, name, {"group_roles": None, "group_roles_until": None}, by, now)
    accounts.withdraw_kind(db, name, "session", by, now)
    accounts.withdraw_kind(db, name, "mailed", by, now)
    return True

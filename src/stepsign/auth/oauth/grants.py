"""A grant, from a person's consent to its end. All that ends its agent or its person ends it."""

import re
import unicodedata
from dataclasses import dataclass
from datetime import datetime, timedelta
from secrets import token_hex, token_urlsafe

from sqlalchemy import Connection

from stepsign.auth.accounts import add_caller
from stepsign.core.actors import ADMIN, SERVER, Caller
from stepsign.core.errors import StepsignError, Unauthenticated
from stepsign.i18n.text import Text
from stepsign.store.backends.dialect import lock
from stepsign.store.identity import accounts, ledger, oauth
from stepsign.store.identity.oauth import Grant, Terms, hashed

CODE_LIFETIME = timedelta(minutes=5)
ACCESS_LIFETIME = timedelta(hours=1)
REFRESH_LIFETIME = timedelta(days=30)
MAX_GRANTS = 20  # of one person


class CannotGrant(StepsignError):
    pass


@dataclass(frozen=True)
class Tokens:
    access: str
    refresh: str


def offered_roles(person: Caller) -> list[str]:
    return sorted(role for role in person.roles if role.rpartition(":")[2] != ADMIN)


def consent(db: Connection, person: Caller, client_id: str, terms: Terms, now: datetime) -> str:
    """Gives the code."""
    _lock(db, now)
    current, name = accounts.as_now(db, person, now), person.actor.name
    if current is None or current.actor.kind != "person":
        raise Unauthenticated
    if not set(terms.roles) <= set(offered_roles(current)):
        raise CannotGrant(Text("Choose only from the roles that are listed here."))
    if len(oauth.find(db, now, person=name)) >= MAX_GRANTS:
        raise CannotGrant(
            Text(
                "You can connect {most} assistants at most. Disconnect one on your account page.",
                most=MAX_GRANTS,
            )
        )
    code = token_urlsafe(32)
    oauth.add(db, grant := Grant(hashed(code), client_id, name, terms, now, now + CODE_LIFETIME))
    ledger.append(db, "consented", name, name, grant.consent, now)
    return code


def by_code(db: Connection, code: str, now: datetime) -> Grant | None:
    return next(iter(oauth.find(db, now, code_sha256=hashed(code))), None)


def by_refresh_token(db: Connection, token: str, now: datetime) -> Grant | None:
    """Also by one that has been replaced."""
    return next(iter(oauth.find(db, now, family_sha256=hashed(_family(token)))), None)


def by_access_token(db: Connection, token: str, now: datetime) -> Grant | None:
    caller = accounts.by_token(db, token, "bearer", now)
    return next(iter(oauth.find(db, now, agent=caller.actor.name)), None) if caller else None


def redeem(db: Connection, code: str, now: datetime) -> Tokens | None:
    """Adds the agent. A second use of the code ends the grant."""
    _lock(db, now)
    if (grant := by_code(db, code, now)) is None:
        return None
    if grant.agent:
        _end(db, grant.agent, SERVER.actor.name, "code reused", now)
        return None
    terms, person, until = grant.terms, grant.person, now + ACCESS_LIFETIME
    agent, family = _agent_name(db, terms.client_name), f"ssr_{token_urlsafe(32)}"
    access = add_caller(db, agent, "agent", terms.roles, now, person, by=person, expires_at=until)
    about = {
        "client_id": grant.client_id,
        "client_name": terms.client_name,
        "redirect_uri": terms.redirect_uri,
        "resource": terms.resource,
        "code_sha256": grant.code_sha256,
        "family_sha256": hashed(family),
    }
    ledger.append(db, "assistant_connected", agent, person, about, now)
    oauth.change(db, grant, agent=agent, family_sha256=hashed(family))
    return Tokens(access, _next_refresh_token(db, grant, family, now))


def refresh(db: Connection, token: str, now: datetime) -> Tokens | None:
    """A replaced token ends the grant: two parties hold it, and either may be the thief."""
    _lock(db, now)
    grant = by_refresh_token(db, token, now)
    if grant is None or (agent := grant.agent) is None:
        return None
    if hashed(token) != grant.refresh_sha256:
        _end(db, agent, SERVER.actor.name, "refresh token reused", now)
        return None
    # A company's login does not report a leaver, whose assistant could refresh for ever.
    [person] = accounts.find(db, name=grant.person)
    if (vouched := person.group_roles_until) and vouched + REFRESH_LIFETIME <= now:
        _end(db, agent, SERVER.actor.name, "no login", now)
        return None
    oauth.withdraw_older_tokens(db, agent, now)
    access = accounts.issue(db, agent, "bearer", now, now + ACCESS_LIFETIME, agent)
    return Tokens(access, _next_refresh_token(db, grant, _family(token), now))


def revoke(db: Connection, agent: str, by: str, now: datetime) -> None:
    """By its person, or by the assistant itself. Anyone else changes nothing."""
    _lock(db, now)
    if any(by in (grant.person, agent) for grant in oauth.find(db, now, agent=agent)):
        _end(db, agent, by, "revoked", now)


def _end(db: Connection, agent: str, by: str, cause: str, now: datetime) -> None:
    ledger.append(db, "assistant_disconnected", agent, by, {"cause": cause}, now)
    accounts.withdraw_all(db, agent, by, now)


def _lock(db: Connection, now: datetime) -> None:
    """Or a token could outlive a revocation that raced it. Also ends the grants that ran out."""
    lock(db, "callers")
    for agent in oauth.remove_expired(db, now):
        _end(db, agent, SERVER.actor.name, "expired", now)


def _family(token: str) -> str:
    return token.partition(".")[0]


def _next_refresh_token(db: Connection, grant: Grant, family: str, now: datetime) -> str:
    token = f"{family}.{token_urlsafe(32)}"
    oauth.change(db, grant, refresh_sha256=hashed(token), expires_at=now + REFRESH_LIFETIME)
    return token


def _agent_name(db: Connection, client_name: str) -> str:
    """The suffix keeps a client from taking a name that a person is known by."""
    words = re.findall(r"\w+", unicodedata.normalize("NFKC", client_name).lower())
    stem = "-".join(words)[:30].rstrip("-") or "assistant"
    while accounts.find(db, name=(name := f"{stem}-{token_hex(3)}")):
        pass
    return name

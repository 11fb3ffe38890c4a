"""OAuth's clients, and what people have granted them. Each secret is stored only as its hash."""

import hashlib
import json
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, select

from stepsign.core.hashing import Json, fingerprint
from stepsign.store.backends.dialect import insert_if_absent
from stepsign.store.identity import ledger
from stepsign.store.tables.people import oauth_clients as clients
from stepsign.store.tables.people import oauth_grants as grants
from stepsign.store.tables.system import tokens

MAX_UNUSED_CLIENTS = 2_000


@dataclass(frozen=True)
class Terms:
    """What a client asked for, and the roles that the person chose. Stored as JSON."""

    client_name: str
    redirect_uri: str
    redirect_uri_given: bool
    code_challenge: str
    resource: str
    scopes: list[str]
    roles: list[str]


@dataclass(frozen=True)
class Grant:
    code_sha256: str
    client_id: str
    person: str
    terms: Terms
    created_at: datetime
    expires_at: datetime
    # These three come with the exchange of the code.
    agent: str | None = None
    family_sha256: str | None = None  # of the part that all its refresh tokens share
    refresh_sha256: str | None = None  # of the newest

    @property
    def consent(self) -> Json:
        """As the ledger of accounts has it."""
        terms = fingerprint(asdict(self.terms))
        return {"code_sha256": self.code_sha256, "client_id": self.client_id, "terms_sha256": terms}


def hashed(secret: str) -> str:
    # A secret is 256 random bits, so a slow password hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()


def put_client(db: Connection, id: str, document: str, secret: str | None, now: datetime) -> None:
    """Anyone can register, so only the latest clients that no one has consented to are kept."""
    row = {"document": document, "secret_sha256": secret and hashed(secret), "registered_at": now}
    db.execute(insert_if_absent(db, clients), row | {"id": id, "used": False})
    db.execute(clients.update().filter_by(id=id), row)
    unused = select(clients.c.id).filter_by(used=False).order_by(clients.c.registered_at.desc())
    oldest = clients.c.id.in_(unused.offset(MAX_UNUSED_CLIENTS))
    db.execute(clients.delete().where(oldest).filter_by(used=False))


def client(db: Connection, id: str) -> tuple[str, str | None] | None:
    """Its document, and the hash of its secret."""
    row = db.execute(select(clients).filter_by(id=id)).first()
    return (row.document, row.secret_sha256) if row else None


def add(db: Connection, grant: Grant) -> None:
    db.execute(clients.update().filter_by(id=grant.client_id), {"used": True})
    db.execute(grants.insert(), vars(grant) | {"terms": json.dumps(asdict(grant.terms))})


def change(db: Connection, grant: Grant, **values: Any) -> None:
    db.execute(grants.update().filter_by(code_sha256=grant.code_sha256), values)


def find(db: Connection, now: datetime | None, **columns: str) -> list[Grant]:
    """Oldest first. With `now`, those that have not expired."""
    query = select(grants).filter_by(**columns).where(*([grants.c.expires_at > now] if now else []))
    rows = db.execute(query.order_by(grants.c.created_at)).mappings()
    return [Grant(**{**row, "terms": Terms(**json.loads(row["terms"]))}) for row in rows]


def remove_of(db: Connection, name: str) -> list[str]:
    """The grants of a person, or the one of an agent. Gives the person's agents."""
    db.execute(grants.delete().filter_by(agent=name))
    removed = db.scalars(grants.delete().filter_by(person=name).returning(grants.c.agent))
    return sorted(agent for agent in removed if agent)


def remove_expired(db: Connection, now: datetime) -> list[str]:
    """Gives their agents."""
    removed = grants.delete().where(grants.c.expires_at <= now).returning(grants.c.agent)
    return sorted(agent for agent in db.scalars(removed) if agent)


def withdraw_older_tokens(db: Connection, agent: str, now: datetime) -> None:
    """All but the newest, which a request that is on its way may carry."""
    held = select(tokens.c.sha256).filter_by(caller=agent).order_by(tokens.c.created_at.desc())
    for sha256 in db.scalars(held).all()[1:]:
        db.execute(tokens.delete().filter_by(sha256=sha256))
        ledger.append(db, "token_withdrawn", agent, agent, {"sha256": sha256}, now)

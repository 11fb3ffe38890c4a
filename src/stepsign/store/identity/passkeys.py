"""Passkeys have no table. They are what the ledger of accounts says."""

import json

from sqlalchemy import Connection, select

from stepsign.core.passkeys.enrolments import KINDS, RULE_SET, Enrolments
from stepsign.core.passkeys.rule import Rule
from stepsign.store.tables.people import account_ledger
from stepsign.store.tables.system import ledger


def enrolments(db: Connection, kinds: tuple[str, ...] = KINDS) -> Enrolments:
    query = select(account_ledger.c.payload).where(account_ledger.c.kind.in_(kinds))
    return Enrolments.of(map(json.loads, db.scalars(query.order_by(account_ledger.c.seq))))


def rule(db: Connection) -> Rule:
    return enrolments(db, (RULE_SET,)).rule


def is_used(db: Connection, case_id: str, nonce: str) -> bool:
    query = select(ledger.c.payload).filter_by(case_id=case_id, kind="signed")
    given = (json.loads(payload)["data"].get("assertion") for payload in db.scalars(query).all())
    return any(assertion and assertion["nonce"] == nonce for assertion in given)

"""Who an account is, and the ledger of accounts."""

import hashlib
import json
import uuid
from datetime import UTC, datetime

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_TIME = sa.DateTime(timezone=True)


def upgrade() -> None:
    for name in ("id", "display_name", "email", "language", "issuer", "subject", "group_roles"):
        op.add_column("callers", sa.Column(name, sa.Text()))
    op.add_column("callers", sa.Column("group_roles_until", _TIME))
    op.create_index("ix_callers_id", "callers", ["id"], unique=True)
    op.create_index("ix_callers_subject", "callers", ["issuer", "subject"], unique=True)
    ledger = op.create_table(
        "account_ledger",
        sa.Column("seq", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("at", _TIME, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("account", sa.Text(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("payload", sa.Text(), nullable=False),
        sa.Column("hash", sa.Text(), nullable=False),
        sa.Index("ix_account_ledger_account", "account", "seq"),
        sa.Index("ix_account_ledger_kind", "kind", "seq"),
    )
    _carry_over(ledger)
    _add_oauth()


def _carry_over(ledger: sa.Table) -> None:
    """Gives each account its id, and starts the ledger with what there is."""
    db, now, head = op.get_bind(), datetime.now(UTC), "0" * 64
    entries: list[tuple[str, str, dict[str, object]]] = []
    for row in db.execute(sa.text("SELECT * FROM callers ORDER BY name")).all():
        new = {"id": str(uuid.uuid4()), "name": row.name}
        db.execute(sa.text("UPDATE callers SET id = :id WHERE name = :name"), new)
        data = {"id": new["id"], "kind": row.kind, "acts_for": row.acts_for, "roles": row.roles}
        entries.append(("carried_over", row.name, data))
    for row in db.execute(sa.text("SELECT * FROM tokens").columns(expires_at=_TIME)):
        if end := row.expires_at:
            end = (end.astimezone(UTC) if end.tzinfo else end.replace(tzinfo=UTC)).isoformat()
        data = {"sha256": row.sha256, "kind": row.kind, "expires_at": end}
        entries.append(("token_issued", row.caller, data))
    for row in db.execute(sa.text("SELECT * FROM dids WHERE active")):
        entries.append(("did_assigned", row.caller, {"did": row.did}))
    for seq, (kind, account, said) in enumerate(entries, 1):
        shared = {"seq": seq, "kind": kind, "account": account}
        entry = shared | {"format": 1, "at": now.isoformat(), "by": "(server)", "data": said}
        payload = json.dumps(entry, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
        head = hashlib.sha256((head + payload).encode()).hexdigest()
        stored = {"at": now, "actor": "(server)", "payload": payload, "hash": head}
        db.execute(ledger.insert(), shared | stored)


def _add_oauth() -> None:
    op.create_table(
        "oauth_clients",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("document", sa.Text(), nullable=False),
        sa.Column("secret_sha256", sa.Text()),
        sa.Column("registered_at", _TIME, nullable=False),
        sa.Column("used", sa.Boolean(), nullable=False),
    )
    op.create_table(
        "oauth_grants",
        sa.Column("code_sha256", sa.Text(), primary_key=True),
        sa.Column("client_id", sa.Text(), nullable=False),
        sa.Column("person", sa.Text(), sa.ForeignKey("callers.name"), nullable=False, index=True),
        sa.Column("terms", sa.Text(), nullable=False),
        sa.Column("created_at", _TIME, nullable=False),
        sa.Column("expires_at", _TIME, nullable=False, index=True),
        sa.Column("agent", sa.Text(), sa.ForeignKey("callers.name"), index=True),
        sa.Column("family_sha256", sa.Text(), index=True),
        sa.Column("refresh_sha256", sa.Text()),
    )

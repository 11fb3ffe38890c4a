"""The system tables about accounts, beside `callers` and `tokens`. Any change needs a migration."""

from sqlalchemy import Boolean, Column, ForeignKey, Index, Integer, Table, Text

from stepsign.store.tables.system import metadata
from stepsign.store.tables.types import UtcTime

account_ledger = Table(
    "account_ledger",
    metadata,
    Column("seq", Integer, primary_key=True, autoincrement=False),
    Column("at", UtcTime, nullable=False),
    Column("kind", Text, nullable=False),
    Column("account", Text, nullable=False),
    Column("actor", Text, nullable=False),
    # The canonical JSON that is hashed; the columns above repeat it.
    Column("payload", Text, nullable=False),
    Column("hash", Text, nullable=False),
    Index("ix_account_ledger_account", "account", "seq"),
    Index("ix_account_ledger_kind", "kind", "seq"),
)

oauth_clients = Table(
    "oauth_clients",
    metadata,
    Column("id", Text, primary_key=True),
    Column("document", Text, nullable=False),  # JSON
    Column("secret_sha256", Text),
    Column("registered_at", UtcTime, nullable=False),
    Column("used", Boolean, nullable=False),  # someone has consented to it
)

# A row lasts from a person's consent until the assistant's access ends.
oauth_grants = Table(
    "oauth_grants",
    metadata,
    Column("code_sha256", Text, primary_key=True),
    Column("client_id", Text, nullable=False),
    Column("person", Text, ForeignKey("callers.name"), nullable=False, index=True),
    Column("terms", Text, nullable=False),  # JSON
    Column("created_at", UtcTime, nullable=False),
    Column("expires_at", UtcTime, nullable=False, index=True),
    Column("agent", Text, ForeignKey("callers.name"), index=True),
    Column("family_sha256", Text, index=True),
    Column("refresh_sha256", Text),
)

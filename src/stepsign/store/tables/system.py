"""The system tables as they are today. Any change needs a migration."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TextClause,
    UniqueConstraint,
    text,
)

from stepsign.store.tables.types import UtcTime

metadata = MetaData()

# A query can use a partial index only if it repeats the index's condition word for word.
FOR_A_ROLE = text("role <> ''")
FOR_THE_OPENER = text("role = ''")
TRIED = text("attempts > 0")

_BY_CODE_POINT = Text().with_variant(Text(collation="C"), "postgresql")


def _key(name: str, type_: Any = Text) -> Column[Any]:
    return Column(name, type_, primary_key=True, autoincrement=False)


def _required(name: str, type_: Any = Text) -> Column[Any]:
    return Column(name, type_, nullable=False)


def _partial(name: str, where: TextClause, *columns: str) -> Index:
    return Index(name, *columns, sqlite_where=where, postgresql_where=where)


def case_key() -> Column[Any]:
    return Column("case_id", Text, ForeignKey(cases.c.id), primary_key=True)


# Made once and shared by all replicas: the installation's id, its signing key.
secrets = Table("secrets", metadata, _key("name"), _required("value"))

callers = Table(
    "callers",
    metadata,
    _key("name"),
    _required("kind"),
    Column("acts_for", Text, ForeignKey("callers.name")),
    _required("roles"),  # separated by spaces
    _required("created_at", UtcTime),
    *(Column(name, Text) for name in ("id", "display_name", "email", "language")),
    *(Column(name, Text) for name in ("issuer", "subject", "group_roles")),  # of a company login
    Column("group_roles_until", UtcTime),
    Index("ix_callers_id", "id", unique=True),
    Index("ix_callers_subject", "issuer", "subject", unique=True),
)

tokens = Table(
    "tokens",
    metadata,
    _key("sha256"),
    Column("caller", Text, ForeignKey("callers.name"), nullable=False, index=True),
    _required("kind"),
    _required("created_at", UtcTime),
    Column("expires_at", UtcTime),
)

# An agent that signs its calls has a DID in place of a token.
dids = Table(
    "dids",
    metadata,
    _key("did"),
    Column("caller", Text, ForeignKey("callers.name"), nullable=False),
    _required("active", Boolean),
    Column("document", LargeBinary),  # the last good one
    Column("fetched_at", UtcTime),
    UniqueConstraint("caller", name="uq_dids_caller"),
)

nonces = Table(
    "nonces",
    metadata,
    _key("sha256"),  # of the DID and its nonce
    _required("keep_until", UtcTime),
    Index("ix_nonces_keep_until", "keep_until"),
)

# Each shape that a process has had here; the highest number is the one that the tables have.
definitions = Table(
    "definitions",
    metadata,
    _key("process"),
    _key("number", Integer),
    _required("version"),
    _required("installed_at", UtcTime),
    _required("steps"),  # JSON
    _required("outline"),  # JSON
)

cases = Table(
    "cases",
    metadata,
    _key("id"),
    _required("process"),
    _required("version"),
    _required("context_id"),
    _required("opener"),
    _required("opener_kind"),
    Column("opener_acts_for", Text),
    _required("headline"),
    _required("state"),
    _required("opened_at", UtcTime),
    _required("updated_at", UtcTime),
    _required("seq", Integer),  # of the last ledger entry
    _required("head"),  # its hash
    _required("position"),  # JSON
    Column("successor", Text),  # of the opener, once an admin has handed the case over
    Index("ix_cases_successor", "successor"),
    Index("ix_cases_recent", "updated_at", "id"),
    Index("ix_cases_state", "process", "state", "updated_at"),
    Index("ix_cases_opener", "opener"),
    Index("ix_cases_opener_acts_for", "opener_acts_for"),
    Index("ix_cases_context", "context_id", "opener"),
)

# Who each open step waits for: an index into `cases.position`, rewritten with it.
waiting = Table(
    "waiting",
    metadata,
    case_key(),
    _key("step"),
    _key("role"),  # empty for the opener
    _required("process"),
    _required("awaits"),
    Column("person", Text),
    _required("since", UtcTime),
    Index("ix_waiting_step", "step", "process", "since", "case_id"),
    _partial("ix_waiting_role", FOR_A_ROLE, "awaits", "role", "process", "since"),
    _partial("ix_waiting_person", FOR_THE_OPENER, "person", "process", "since"),
)

# What each proposal or result adds to its case in lists. With no step: its headline, opener and id.
listed = Table(
    "listed",
    metadata,
    case_key(),
    _key("step"),
    _key("round", Integer),
    Column("seq", Integer),  # of its entry, once it is finished
    _required("hidden", Boolean),
    Column("listing", Text),  # JSON; null if it shows nothing, or is superseded
    _required("words"),
)

# What lists show of a case: its rows of `listed`, merged.
listings = Table(
    "listings",
    metadata,
    case_key(),
    _required("is_open", Boolean),
    _required("listing"),  # JSON
    Column("amount", _BY_CODE_POINT),  # these three are keys to sort by
    Column("party", _BY_CODE_POINT),
    Column("due", _BY_CODE_POINT),
    Index("ix_listings_open", "is_open", "due", "case_id"),
    *(Index(f"ix_listings_{key}", key, "case_id") for key in ("amount", "party", "due")),
)

# An index into `listed.words`. A foreign key would be checked for each of a case's many rows.
search_terms = Table(
    "search_terms", metadata, _key("term", _BY_CODE_POINT), _key("case_id"), sqlite_with_rowid=False
)

# Every finished or skipped step, whole. Cases load from here; the typed tables are for reading.
entries = Table(
    "entries",
    metadata,
    case_key(),
    _key("seq", Integer),
    _required("process"),
    _required("step"),
    _required("round", Integer),
    _required("opened_at", UtcTime),
    _required("finished_at", UtcTime),
    Column("superseded_by", Integer),
    Column("submission", Text),  # JSON; null if skipped
    _required("signatures"),  # JSON
    Column("on_behalf_of", Text),  # the named person, if their deputy or successor answered
    Index("ix_entries_recent", "finished_at"),
)

signatures = Table(
    "signatures",
    metadata,
    case_key(),
    _key("seq", Integer),
    _required("step"),
    _required("round", Integer),
    _required("digest"),
    _required("signer"),
    _required("signed_at", UtcTime),
    _required("comment"),
    _required("void", Boolean),
    Column("on_behalf_of", Text),  # the named people, separated by commas
)

# Where each accepted message left its case, to give a repeat the same reply.
messages = Table(
    "messages",
    metadata,
    case_key(),
    _key("key"),
    _required("seq", Integer),
    _required("at", UtcTime),
    _required("position"),
)

ledger = Table(
    "ledger",
    metadata,
    case_key(),
    _key("seq", Integer),
    _required("at", UtcTime),
    _required("kind"),
    Column("actor", Text),
    Column("step", Text),
    _required("payload"),  # the canonical JSON that is hashed; the columns above repeat it
    _required("hash"),
)

claims = Table(
    "claims",
    metadata,
    _key("process"),
    _key("sha256"),  # of the key, which may be too long for an index
    _required("key"),
    Column("case_id", Text, nullable=False, index=True),
    _required("step"),
    _required("round", Integer),
    Index("ix_claims_start", text("substr(key, 1, 64)")),
)

counters = Table("counters", metadata, _key("process"), _key("name"), _required("last", BigInteger))

files = Table("files", metadata, _key("sha256"), _required("content", LargeBinary))

case_files = Table(
    "case_files",
    metadata,
    case_key(),
    Column("sha256", Text, ForeignKey("files.sha256"), primary_key=True),
    _required("name"),
    _required("media_type"),
    _required("size", BigInteger),
    Index("ix_case_files_sha256", "sha256"),
)

# What the steps with `keep_documents` have issued.
documents = Table(
    "documents",
    metadata,
    case_key(),
    _key("seq", Integer),  # of the entry that first gave the name
    _key("name"),
    _required("sha256"),
    _required("content", LargeBinary),
)

# Where A2A callers want to be told of a case's changes.
webhooks = Table(
    "webhooks",
    metadata,
    case_key(),
    _key("caller"),
    _key("id"),
    _required("url"),
    _required("token"),
    _required("scheme"),
    _required("credentials"),
    _required("version"),  # of A2A
    _required("base_url"),  # this server, as the caller reached it
)

outbox = Table(
    "outbox",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("case_id", Text, ForeignKey("cases.id"), nullable=False),
    _required("process"),
    _required("kind"),
    _required("key"),
    _required("lane"),
    _required("payload"),  # JSON
    _required("due_at", UtcTime),  # while leased, when the lease runs out
    _required("attempts", Integer),
    _required("lease"),  # empty while no worker has it
    UniqueConstraint("case_id", "key", name="uq_outbox_key"),
    Index("ix_outbox_due", "due_at"),
    _partial("ix_outbox_tried", TRIED, "due_at"),
)

# The events that open steps wait for: an index into `cases.position`, rewritten with it.
awaited_events = Table(
    "awaited_events",
    metadata,
    case_key(),
    _key("open_step"),
    _required("address"),  # PROCESS/STEP/KEY
    _required("since", UtcTime),
    Index("ix_awaited_events_address", "address", "since"),
)

# Each event that arrived. One that a case took stays, so that its repeat is known.
events = Table(
    "events",
    metadata,
    _key("id"),
    _required("address"),
    _required("sender"),
    _required("body"),  # JSON
    _required("received_at", UtcTime),
    Column("keep_until", UtcTime),  # null once it is taken
    Column("taken_by", Text, ForeignKey("cases.id")),
    Index("ix_events_address", "address", "received_at"),
    Index("ix_events_keep_until", "keep_until"),
)

schedules = Table(
    "schedules", metadata, _key("process"), _key("cron"), _required("ran_until", UtcTime)
)

# A row stays when its span ends, or is ended early.
deputies = Table(
    "deputies",
    metadata,
    Column("person", Text, ForeignKey("callers.name"), primary_key=True),
    _key("named_at", UtcTime),
    Column("deputy", Text, ForeignKey("callers.name"), primary_key=True),
    _required("starts_at", UtcTime),
    _required("ends_at", UtcTime),
    Index("ix_deputies_deputy", "deputy", "ends_at"),
)

# The current version of each record. The earlier ones are its register's completed cases.
records = Table(
    "records",
    metadata,
    _key("register"),
    _key("key"),
    _required("version", Integer),
    Column("case_id", Text, ForeignKey("cases.id"), nullable=False, index=True),
    _required("retired", Boolean),
    _required("updated_at", UtcTime),
)

# An index of the current records' other names.
record_aliases = Table(
    "record_aliases",
    metadata,
    _key("register"),
    _key("sha256"),  # of the alias, which may be too long for an index
    _required("key"),
    Index("ix_record_aliases_key", "register", "key"),
)

# The books that have a table here, so that it can be read without the code.
books = Table(
    "books",
    metadata,
    _key("name"),
    _required("columns"),  # JSON: the kind of each
    _required("sources"),  # JSON: by process, the steps whose stored results have been entered
)

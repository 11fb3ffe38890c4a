"""Events, schedules, deputies, successors and registers."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_TIME = sa.DateTime(timezone=True)
_BY_CODE_POINT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.add_column("cases", sa.Column("successor", sa.Text()))
    op.add_column("entries", sa.Column("on_behalf_of", sa.Text()))
    op.add_column("signatures", sa.Column("on_behalf_of", sa.Text()))
    op.create_index("ix_cases_successor", "cases", ["successor"])
    op.create_index("ix_case_files_sha256", "case_files", ["sha256"])
    op.create_table(
        "listed",
        sa.Column("case_id", sa.Text(), sa.ForeignKey("cases.id"), primary_key=True),
        sa.Column("step", sa.Text(), primary_key=True),
        sa.Column("round", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("seq", sa.Integer()),
        sa.Column("hidden", sa.Boolean(), nullable=False),
        sa.Column("listing", sa.Text()),
        sa.Column("words", sa.Text(), nullable=False),
    )
    op.create_table(
        "listings",
        sa.Column("case_id", sa.Text(), sa.ForeignKey("cases.id"), primary_key=True),
        sa.Column("is_open", sa.Boolean(), nullable=False),
        sa.Column("listing", sa.Text(), nullable=False),
        *(sa.Column(key, _BY_CODE_POINT) for key in ("amount", "party", "due")),
        sa.Index("ix_listings_open", "is_open", "due", "case_id"),
        *(sa.Index(f"ix_listings_{key}", key, "case_id") for key in ("amount", "party", "due")),
    )
    op.create_table(
        "search_terms",
        sa.Column("term", _BY_CODE_POINT, primary_key=True),
        sa.Column("case_id", sa.Text(), primary_key=True),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "awaited_events",
        sa.Column("case_id", sa.Text(), sa.ForeignKey("cases.id"), primary_key=True),
        sa.Column("open_step", sa.Text(), primary_key=True),
        sa.Column("address", sa.Text(), nullable=False),
        sa.Column("since", _TIME, nullable=False),
        sa.Index("ix_awaited_events_address", "address", "since"),
    )
    op.create_table(
        "events",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("address", sa.Text(), nullable=False),
        sa.Column("sender", sa.Text(), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.Column("received_at", _TIME, nullable=False),
        sa.Column("keep_until", _TIME),
        sa.Column("taken_by", sa.Text(), sa.ForeignKey("cases.id")),
        sa.Index("ix_events_address", "address", "received_at"),
        sa.Index("ix_events_keep_until", "keep_until"),
    )
    op.create_table(
        "documents",
        sa.Column("case_id", sa.Text(), sa.ForeignKey("cases.id"), primary_key=True),
        sa.Column("seq", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
    )
    op.create_table(
        "schedules",
        sa.Column("process", sa.Text(), primary_key=True),
        sa.Column("cron", sa.Text(), primary_key=True),
        sa.Column("ran_until", _TIME, nullable=False),
    )
    op.create_table(
        "deputies",
        sa.Column("person", sa.Text(), sa.ForeignKey("callers.name"), primary_key=True),
        sa.Column("named_at", _TIME, primary_key=True),
        sa.Column("deputy", sa.Text(), sa.ForeignKey("callers.name"), primary_key=True),
        sa.Column("starts_at", _TIME, nullable=False),
        sa.Column("ends_at", _TIME, nullable=False),
        sa.Index("ix_deputies_deputy", "deputy", "ends_at"),
    )
    op.create_table(
        "records",
        sa.Column("register", sa.Text(), primary_key=True),
        sa.Column("key", sa.Text(), primary_key=True),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("case_id", sa.Text(), sa.ForeignKey("cases.id"), nullable=False),
        sa.Column("retired", sa.Boolean(), nullable=False),
        sa.Column("updated_at", _TIME, nullable=False),
        sa.Index("ix_records_case_id", "case_id"),
    )
    op.create_table(
        "record_aliases",
        sa.Column("register", sa.Text(), primary_key=True),
        sa.Column("sha256", sa.Text(), primary_key=True),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Index("ix_record_aliases_key", "register", "key"),
    )
    op.create_table(
        "books",
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("columns", sa.Text(), nullable=False),
        sa.Column("sources", sa.Text(), nullable=False),
    )

"""Events, schedules, deputies, successors and registers."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_TIME = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.add_column("cases", sa.Column("successor", sa.Text()))
    op.add_column("entries", sa.Column("on_behalf_of", sa.Text()))
    op.add_column("signatures", sa.Column("on_behalf_of", sa.Text()))
    op.create_index("ix_cases_successor", "cases", ["successor"])
    op.create_index("ix_case_files_sha256", "case_files", ["sha256"])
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

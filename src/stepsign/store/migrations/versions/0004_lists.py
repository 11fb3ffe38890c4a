"""Lists and search, kept documents, books, and indexes for many cases."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_BY_CODE_POINT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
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
        "documents",
        sa.Column("case_id", sa.Text(), sa.ForeignKey("cases.id"), primary_key=True),
        sa.Column("seq", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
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
    op.create_index("ix_cases_state", "cases", ["process", "state", "updated_at"])
    op.create_index("ix_claims_start", "claims", [sa.text("substr(key, 1, 64)")])

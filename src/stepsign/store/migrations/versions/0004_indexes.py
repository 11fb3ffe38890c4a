"""Indexes for cases by their process and state, and for claims by how their keys start."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_index("ix_cases_state", "cases", ["process", "state", "updated_at"])
    op.create_index("ix_claims_start", "claims", [sa.text("substr(key, 1, 64)")])

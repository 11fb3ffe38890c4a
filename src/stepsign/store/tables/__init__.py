"""The tables and their column types."""

from stepsign.store.tables import people  # noqa: F401  so that `system.metadata` has its tables

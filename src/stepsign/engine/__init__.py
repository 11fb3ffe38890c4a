"""Runs commands: prepare outside the transaction, then decide and commit inside one."""

"""Checking the record against its ledger, with no process code."""

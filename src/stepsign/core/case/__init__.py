"""A case: its state, the events of its ledger, and a change to it."""

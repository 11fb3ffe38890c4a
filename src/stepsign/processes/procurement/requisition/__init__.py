"""Steps 1 and 2: what is needed, and who buys it."""

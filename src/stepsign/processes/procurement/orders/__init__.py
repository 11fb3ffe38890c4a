"""Steps 10 to 12: the orders and their revisions."""

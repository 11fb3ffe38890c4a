"""Steps 3, 4 and 6: vendors and their quotes."""

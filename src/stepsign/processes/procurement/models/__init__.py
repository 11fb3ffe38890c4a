"""What the steps ask for and what they work out. Each result becomes a table."""

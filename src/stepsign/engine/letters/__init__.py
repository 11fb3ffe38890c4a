"""Letters to people and agents outside: their delivery, and their links."""

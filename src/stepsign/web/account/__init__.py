"""A person's own account, and logging in to it."""

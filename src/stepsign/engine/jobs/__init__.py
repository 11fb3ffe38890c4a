"""The work that follows a commit, from the outbox."""

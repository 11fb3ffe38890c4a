"""Assistants by OAuth 2.1: each becomes an agent of the person who consented."""

"""Texts in each reader's language."""

"""Bringing the tables and cases of a process into line with its code."""

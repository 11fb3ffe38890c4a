"""Processes, cases and the decisions that move them. Pure: no I/O and no clock."""

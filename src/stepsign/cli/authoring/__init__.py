"""Commands for the author of a process."""

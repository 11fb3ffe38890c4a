"""Passkeys: when an approval needs one, whose they are, and what a device has signed."""

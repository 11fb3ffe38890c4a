"""Decentralised identifiers (DIDs): ours, those of peers, and what each has signed."""

from stepsign.auth.did.keys import did_key, own_did, public_key_of

__all__ = ["did_key", "own_did", "public_key_of"]

"""Thin translations between a protocol and the engine. No business rule lives here."""

"""A case as callers are told of it."""

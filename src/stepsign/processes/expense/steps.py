"""The step's handle, for a process that derives from this one or calls it."""

from .process import claim

__all__ = ["claim"]

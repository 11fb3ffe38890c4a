"""Why a request to another machine brought no reply."""

from typing import Literal

from stepsign.core.errors import StepsignError

Reason = Literal["blocked", "bad_url", "unreachable", "timeout", "too_large", "too_many_redirects"]


class FetchError(StepsignError):
    """Its text names at most the host: never a path, a header or what a name resolved to."""

    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(message)
        self.reason = reason


class ToolError(StepsignError):
    """A tool on an MCP server gave no usable result. It may have run all the same."""

"""How a model strays from its order. It imports without LangChain, which is an extra."""

from .forms import FallbackReason


class Deviation(Exception):
    """The model did not ask for the checked order. The tool has not run."""

    def __init__(self, reason: FallbackReason) -> None:
        super().__init__(reason)
        self.reason = reason

"""What a case may cost."""

from dataclasses import dataclass


class Stopped(Exception):
    """The step is left for a person. The text says why."""


@dataclass
class Budget:
    limit: int
    model_calls: int = 0
    tool_calls: int = 0  # searches, pages and answers
    tokens: int = 0

    def check(self) -> None:
        if self.model_calls + self.tool_calls >= self.limit:
            raise Stopped(f"the case has used its budget of {self.limit} calls")

    def spend_tool_call(self) -> None:
        self.check()
        self.tool_calls += 1

    def __str__(self) -> str:
        calls = f"{self.model_calls} model calls, {self.tool_calls} tool calls"
        return f"{calls}, {self.tokens:,} tokens" if self.tokens else calls

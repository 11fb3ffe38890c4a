"""What goes wrong: in a definition, at import, and in an answer, at run time."""

from dataclasses import dataclass

from pydantic import ValidationError

from stepsign.i18n.text import Text


class StepsignError(Exception):
    """Base of every error that stepsign raises. Its text is fit to show to a user."""

    def __str__(self) -> str:
        """A `Text` stays one, so that each reader can get it in their language."""
        said = self.args[0] if len(self.args) == 1 else None
        return said if isinstance(said, Text) else super().__str__()


class DefinitionError(StepsignError):
    """A mistake in how a process is declared. The message states the fix."""


@dataclass(frozen=True)
class Problem:
    """One reason to refuse an answer. `field` is a dotted path such as `quotes.0.vendor`."""

    field: str
    code: str
    message: str


class Refused(StepsignError):
    """Raised by a step to turn an answer down. The case stays where it was."""

    def __init__(self, *problems: Problem) -> None:
        if not problems or not all(isinstance(problem, Problem) for problem in problems):
            raise DefinitionError("Refuse with at least one Problem(field, code, message).")
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        return "; ".join(f"{p.field}: {p.message}" if p.field else p.message for p in self.problems)


class Failed(StepsignError):
    """Raised by an effect that did nothing and never can. The case fails, and is undone."""


class NotFound(StepsignError):
    """The same for a case that does not exist and for one that the caller may not see."""

    def __init__(self, message: str = "") -> None:
        super().__init__(message or Text("There is no such case, or you may not see it."))


class Ended(StepsignError):
    """A case that has ended takes no message."""


class BadRequest(StepsignError):
    """A request that no case can take, whatever its state."""

    def __init__(self, message: str, field: str = "") -> None:
        super().__init__(message)
        self.field = field


class Unauthenticated(StepsignError):
    def __init__(self, reason: str = "") -> None:
        super().__init__(
            reason
            or "Send a valid token as `Authorization: Bearer TOKEN`. An admin makes one with "
            "`stepsign agent add NAME`."
        )


class Unavailable(StepsignError):
    """The database is full, locked or out of reach. The same call can be made again."""

    def __init__(self) -> None:
        super().__init__(
            Text("The database is not available just now. Send the same message again.")
        )


def describe_errors(error: ValidationError, most: int = 10) -> str:
    """Each field and what is wrong with it. No value is quoted, as it may be a secret."""
    return "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:most])


def refusal(field: str, code: str, message: str) -> Refused:
    return Refused(Problem(field, code, message))

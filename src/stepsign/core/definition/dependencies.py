"""What a step needs from beyond its case. The engine fetches it, so that the step stays pure."""

import inspect
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar, get_type_hints

from pydantic import BaseModel, TypeAdapter

from stepsign.core.actors import Actor
from stepsign.core.errors import DefinitionError
from stepsign.core.keys import Key

if TYPE_CHECKING:
    from stepsign.core.case.view import Case
    from stepsign.core.definition.book import Book, E
    from stepsign.core.definition.register import Register

T = TypeVar("T")
Row = TypeVar("Row", bound=BaseModel)


class Database(Protocol):
    """What a query reads, inside the message's transaction."""

    def select(self, row: type[Row], sql: str, **parameters: object) -> list[Row]:
        """Run a SELECT with `:name` parameters; a list parameter fits `IN :name`."""

    def entries(
        self,
        book: "Book[E]",
        where: str = "",
        /,
        *,
        as_of: date | None = None,
        voided: bool = False,
        **parameters: object,
    ) -> "list[E]":
        """Those that stand and meet an SQL condition, oldest first. `voided` adds the others.

        With `as_of`, the book is read as it was at the end of that day.
        """

    def record(self, register: "Register[Row]", key: Key) -> Row | None:
        """As `Case.record`."""

    def find(self, register: "Register[Row]", alias: str) -> Row | None:
        """As `Case.find`."""

    def pending(self, register: "Register[Row]", key: Key) -> list[Row]:
        """The changes to a record that wait for signatures, oldest first."""

    def claimed(self, keys: Sequence[str]) -> dict[str, str]:
        """Those of these keys that are held by `Case.claim`, each with the id of its case."""

    def case(self, case_id: str) -> "Case | None":
        """Another case, to read its results. None unless its process is served."""

    def holders(self, role: str | None) -> list[Actor]:
        """The people and agents who can use a role in this process, by name. None gives all."""


class Prepare(Generic[T]):
    """Decorates `async (case: LiveCase, answer) -> T`, which runs before the transaction.

    Its value is kept with a proposal, so it must be a type that pydantic can save as JSON.
    As a step's `preview` it is `async (case: LiveCase) -> Model`, and runs when the step opens.
    """

    def __init__(self, run: Callable[..., Awaitable[T]]) -> None:
        returns = get_type_hints(run, include_extras=True).get("return")
        if returns is None or not inspect.iscoroutinefunction(run):
            raise DefinitionError(
                f"Write {run.__name__} as `async def {run.__name__}(case, answer) -> SomeType`."
            )
        self._run = run
        self._name = run.__name__
        self._adapter: TypeAdapter[T] = TypeAdapter(returns)
        gives_model = isinstance(returns, type) and issubclass(returns, BaseModel)
        self._fits_preview = gives_model and len(inspect.signature(run).parameters) == 1


class Query(Generic[T]):
    """Decorates `(db: Database, case, answer) -> T`, which runs inside the transaction."""

    def __init__(self, run: Callable[[Database, Any, Any], T]) -> None:
        if inspect.iscoroutinefunction(run):
            raise DefinitionError(f"The query {run.__name__} is async. Make it a plain `def`.")
        self._run = run


@dataclass(frozen=True)
class Counter:
    """Gapless numbers from 1, shared by the cases of a process. Draw with `case.draw(counter)`."""

    name: str


Need = Prepare[Any] | Query[Any] | Counter

"""What a process makes of its results for people to take away or look at. None of it is stored."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from decimal import Decimal

from stepsign.core.definition.dependencies import Database
from stepsign.core.errors import DefinitionError
from stepsign.values import Money


@dataclass(frozen=True)
class Document:
    """A file that is made when someone downloads it. `render` may raise `Failed` to say why not."""

    name: str
    media_type: str
    render: Callable[[], bytes]

    def __post_init__(self) -> None:
        if not callable(self.render):
            raise DefinitionError(f"Give the document {self.name} a function that makes its bytes.")


@dataclass(frozen=True)
class Chart:
    """A bar for each (label, value). Each currency is drawn to a scale of its own."""

    title: str
    bars: Sequence[tuple[str, Money | Decimal | float]]


# From the database, `text` as in `Case.text`, and the server's time zone (None is the machine's).
Report = Callable[[Database, Callable[..., str], tzinfo | None], Sequence[Chart]]

"""What a form starts from and what it offers, when a person opens it."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass


@dataclass(frozen=True)
class Option:
    """A value with its words: one of an input's choices or, on its own, a field that is fixed."""

    value: object
    label: object = ""
    _: KW_ONLY
    note: object = ""  # a line beneath the label
    amount: object = ""  # what it costs
    asks: Sequence[str] = ()  # the fields and rows, by dotted path, that only this choice needs
    why: str = ""  # said beside those fields


@dataclass(frozen=True)
class Input:
    """A field with more to say than the value that it starts from."""

    value: object = None
    _: KW_ONLY
    options: Sequence[Option] = ()
    register: str = ""  # whose records are suggested as one types
    unit: str = ""  # that a bare number takes: "sheet", "EUR" or "EUR/kg"
    note: object = ""  # in place of the field's description
    long: bool = False  # a box for several lines
    required: bool = False  # not marked as optional, where the step's check demands it
    folded: bool = False  # seldom needed, so it stands under More
    shared: bool = False  # in a grid: asked once for the whole column
    split: str = ""  # of a row's choice: the field for each option's share, if there are several

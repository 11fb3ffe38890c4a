"""Gathers all that is wrong with an answer, so that one refusal lists it."""

from collections.abc import Container, Hashable
from fractions import Fraction
from typing import Any, NoReturn

from stepsign import Case, Problem, Refused
from stepsign.values import Quantity, ValueProblem

from .models.forms import Line
from .pricing import counted


class Review:
    def __init__(self, case: Case) -> None:
        self.case = case
        self.problems: list[Problem] = []
        self._seen: set[Any] = set()

    def refuse(self, field: str, code: str, template: str, /, **values: object) -> None:
        self.problems.append(Problem(field.lstrip("."), code, self.case.text(template, **values)))

    def stop(self, field: str, code: str, template: str, /, **values: object) -> NoReturn:
        """For a problem past which nothing more can be checked."""
        self.refuse(field, code, template, **values)
        raise Refused(*self.problems)

    def finish(self) -> None:
        if self.problems:
            raise Refused(*self.problems)

    def once(self, field: str, key: Hashable) -> bool:
        """Whether this is the first entry of its list with that key."""
        entry = (field.rsplit(".", 2)[0], key)
        if entry in self._seen:
            self.refuse(field, "duplicate", "An earlier entry covers this already. Keep only one.")
            return False
        self._seen.add(entry)
        return True

    def has_line(self, field: str, number: int, lines: Container[int]) -> bool:
        if number not in lines:
            self.refuse(
                field,
                "invalid",
                "Line {line} does not belong here. Use a line that the instructions list.",
                line=number,
            )
        return number in lines

    def count(self, field: str, line: Line, quantity: Quantity) -> Fraction | None:
        """The quantity in the line's unit, if it can be counted in it."""
        try:
            return counted(line, quantity)
        except ValueProblem:
            self.refuse(
                field,
                "unit_mismatch",
                "{item} is ordered by the unit '{unit}'. Give this quantity in that unit.",
                item=line.item,
                unit=line.quantity.unit,
            )
            return None

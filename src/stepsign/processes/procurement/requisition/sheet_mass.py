"""A sheet's mass from its dimensions and density."""

import re
import unicodedata
from decimal import Decimal
from fractions import Fraction
from math import prod

from stepsign import Case, Problem
from stepsign.values import Quantity, ValueProblem

from ..models.forms import Line
from ..pricing import converts
from ..problems import Review

_VOLUMES = {"cm3": "mL", "dm3": "L", "立方厘米": "mL", "立方公分": "mL"}
_LIGHTEST, _HEAVIEST = 10, 23_000  # kg/m3: foam and osmium
_ROUNDING = Fraction(1, 200)  # by which a stated mass may differ from the one worked out


def with_mass(review: Review, at: str, line: Line) -> Line:
    """The line with `each` worked out, if it gives dimensions and a density."""
    if not line.density and (line.each or not line.dimensions):
        return line
    if not (line.dimensions and line.density):
        review.refuse(
            f"{at}.{'dimensions' if line.density else 'density'}",
            "missing",
            "A mass takes both 'dimensions' and 'density'. Ask the requester; do not guess.",
        )
        return line
    if line.quantity.unit not in ("sheet", "piece"):
        review.refuse(
            f"{at}.quantity",
            "unit_mismatch",
            "Dimensions give the mass of one sheet or piece. Order by one of these units.",
        )
        return line
    field = f"{at}.dimensions"
    try:
        volume = _volume(review.case, line.dimensions)
        field = f"{at}.density"
        kg = volume * _density(review.case, line.density)
        mass = Quantity(Decimal(f"{round(kg * 10**9)}E-9"), "kg")
    except ValueProblem as problem:
        review.problems.append(Problem(field, problem.code, problem.message))
        return line
    if line.each and not (
        converts(line.each.unit, "kg") and abs(line.each.to("kg") - kg) <= kg * _ROUNDING
    ):
        review.refuse(
            f"{at}.each",
            "invalid",
            "The dimensions and density give {mass}. Correct them, or leave 'each' out.",
            mass=mass,
        )
    return line.model_copy(update={"each": line.each or mass})


def _volume(case: Case, text: str) -> Fraction:
    """In m3. A number with no unit takes that of the next: 4 x 8 ft x 6 mm."""
    parts = [part.strip() for part in re.split("[x×*]", _plain(text))]
    sides: list[Quantity] = []
    if len(parts) == 3 and all(parts) and not parts[-1][-1].isdigit():
        for part in reversed(parts):
            unit = f" {sides[-1].unit}" if part[-1].isdigit() else ""
            sides.append(Quantity.parse(part + unit, case.conventions))
    if not sides or not all(side.amount and converts(side.unit, "m") for side in sides):
        raise ValueProblem(
            "invalid", case.text("Give three lengths with units, such as '4 x 8 ft x 6 mm'.")
        )
    return prod((side.to("m") for side in sides), start=Fraction(1))


def _density(case: Case, text: str) -> Fraction:
    """In kg/m3."""
    top, _, bottom = (part.strip() for part in _plain(text).replace("^", "").partition("/"))
    if bottom:
        mass = Quantity.parse(top, case.conventions)
        volume = Quantity.parse(f"1 {_VOLUMES.get(bottom, bottom)}", case.conventions)
        if converts(mass.unit, "kg") and converts(volume.unit, "m3"):
            density = mass.to("kg") / volume.to("m3")
            if _LIGHTEST <= density <= _HEAVIEST:
                return density
    raise ValueProblem(
        "invalid", case.text("Give a mass per volume, from '10 kg/m3' to '23000 kg/m3'.")
    )


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).lower()

"""Money, Quantity and UnitPrice."""

from abc import ABC, abstractmethod
from contextlib import suppress
from decimal import MAX_PREC, Context, Decimal
from fractions import Fraction
from functools import lru_cache, total_ordering
from typing import Any, ClassVar, Self

from pydantic_core import CoreSchema

from stepsign.i18n.text import Text

from . import grammar, price_search
from .conventions import NO_CONVENTIONS, NOT_AN_ANSWER, Conventions, ValueProblem, field_schema
from .currencies import minor_units
from .numbers import MAX_WHOLE_DIGITS, tidy, write
from .units import check_unit, factor

_EXACT = Context(prec=MAX_PREC)
_RATIONAL = (Fraction, Decimal, int)
_ABOVE_ZERO = Text("Give a price above zero for a quantity above zero, like '5.32 CNY/kg'.")


@lru_cache(maxsize=16_384)
def as_written(kind: "type[_Value]", text: str) -> Any:
    """The value that `str` writes as this text, if any. The grammar reads it alike, but slowly."""
    with suppress(ValueError, ArithmeticError):
        if str(value := kind._split(text)) == text:
            return value
    return None


class _Value(ABC):
    """An immutable value that travels as a string.

    Not a dataclass, because pydantic's `model_dump` would take one apart into a dict.
    """

    amount: Decimal

    _format: ClassVar[str]
    _examples: ClassVar[tuple[str, ...]]

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"{type(self).__name__} cannot be changed. Make a new one.")

    def __delattr__(self, name: str) -> None:
        self.__setattr__(name, None)

    def __deepcopy__(self, _: object) -> Self:
        return self

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(tuple(vars(self).values()))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, vars(self).values()))})"

    @classmethod
    @abstractmethod
    def parse(cls, text: str, conventions: Conventions = NO_CONVENTIONS) -> Self: ...

    @classmethod
    @abstractmethod
    def _split(cls, text: str) -> Self: ...

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> CoreSchema:
        def read(value: Any, conventions: Conventions) -> _Value:
            if isinstance(value, str):
                found: _Value | None = as_written(cls, value)
                if found and (found.amount or conventions is NOT_AN_ANSWER):  # see UnitPrice.parse
                    return found
            return value if isinstance(value, cls) else cls.parse(value, conventions)

        return field_schema(read, str)

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: CoreSchema, handler: Any) -> dict[str, Any]:
        return {"type": "string", "format": cls._format, "examples": list(cls._examples)}


@total_ordering
class Money(_Value):
    """An amount with exactly the minor units of its currency."""

    _kind = "money"
    amount: Decimal
    currency: str

    _format = "money"
    _examples = ("36056.04 CNY",)

    def __init__(self, amount: Decimal, currency: str) -> None:
        places = minor_units(currency)
        vars(self).update(amount=tidy(amount, places), currency=currency)
        if 10**places % self.amount.as_integer_ratio()[1]:
            fix = Text(
                "{currency} has {places} decimals, but {amount} has more. Round it, as in "
                "'{example}'.",
                currency=currency,
                places=places,
                amount=Decimal(write(self.amount)),
                example=self.rounded(self.amount, currency),
            )
            raise ValueProblem("invalid", fix)

    @classmethod
    def parse(cls, text: str, conventions: Conventions = NO_CONVENTIONS) -> Self:
        return cls(*grammar.read_money(text, conventions))

    @classmethod
    def _split(cls, text: str) -> Self:
        amount, currency = text.split(" ")
        return cls(Decimal(amount), currency)

    @classmethod
    def rounded(cls, exact: Fraction | Decimal | int, currency: str) -> Self:
        """Round to the currency's minor units; a half goes away from zero."""
        if isinstance(exact, float):
            raise ValueProblem("invalid", "Give the amount as a Fraction, a Decimal or an int.")
        places = minor_units(currency)
        above, below = (exact if type(exact) in _RATIONAL else Fraction(exact)).as_integer_ratio()
        minor = (2 * abs(above) * 10**places + below) // (2 * below)
        amount = Decimal(f"{-minor if above < 0 else minor}E-{places}")
        if amount.adjusted() >= MAX_WHOLE_DIGITS:
            return cls(amount, currency)  # which says so
        made = object.__new__(cls)  # it is tidy already, and all arithmetic ends here
        vars(made).update(amount=amount, currency=currency)
        return made

    @property
    def exact(self) -> Fraction:
        return Fraction(self.amount)

    def __str__(self) -> str:
        return f"{self.amount:f} {self.currency}"

    def __add__(self, other: "Money") -> "Money":
        return Money.rounded(_EXACT.add(self.amount, self._alike(other).amount), self.currency)

    def __sub__(self, other: "Money") -> "Money":
        return Money.rounded(_EXACT.subtract(self.amount, self._alike(other).amount), self.currency)

    def __mul__(self, times: int) -> "Money":
        if not isinstance(times, int):
            raise TypeError("Multiply money by a whole number, or use Money.rounded(exact, code).")
        return Money.rounded(self.exact * times, self.currency)

    __rmul__ = __mul__

    def __neg__(self) -> "Money":
        return Money(self.amount.copy_negate(), self.currency)

    def __lt__(self, other: "Money") -> bool:
        return self.amount < self._alike(other).amount

    def _alike(self, other: "Money") -> "Money":
        if not isinstance(other, Money):
            raise TypeError(f"Money goes only with Money, not with {type(other).__name__}.")
        if other.currency != self.currency:
            fix = Text(
                "{a} and {b} differ in currency. Convert one of them first.", a=self, b=other
            )
            raise ValueProblem("invalid", fix)
        return other


class Quantity(_Value):
    """Zero or more of a unit."""

    _kind = "quantity"
    amount: Decimal
    unit: str

    _format = "quantity"
    _examples = ("50 sheet", "140.02 kg")

    def __init__(self, amount: Decimal, unit: str) -> None:
        check_unit(unit)
        vars(self).update(amount=tidy(amount), unit=unit)
        if self.amount < 0:
            raise ValueProblem("invalid", Text("A quantity cannot be negative. Give zero or more."))

    @classmethod
    def parse(cls, text: str, conventions: Conventions = NO_CONVENTIONS) -> Self:
        return cls(*grammar.read_quantity(text, conventions))

    @classmethod
    def _split(cls, text: str) -> Self:
        amount, unit = text.split(" ")
        return cls(Decimal(amount), unit)

    @property
    def unit_code(self) -> str | None:
        """The unit's UN/ECE code, if it has one."""
        return next(iter(check_unit(self.unit).codes.split()), None)

    def to(self, unit: str, each: "Quantity | None" = None) -> Fraction:
        """How many `unit` this is. `each` is what one of this quantity's unit weighs or holds."""
        if direct := factor(self.unit, unit):
            return Fraction(self.amount) * direct
        if each and each.amount and (through := factor(each.unit, unit)):
            return Fraction(self.amount) * Fraction(each.amount) * through
        fix = Text(
            "{quantity} cannot be converted to {unit}. "
            "Use {own_unit}, or give as 'each' how many {unit} one {own_unit} is.",
            quantity=Text("{quantity} of {each} each", quantity=self, each=each) if each else self,
            unit=unit,
            own_unit=self.unit,
        )
        raise ValueProblem("unit_mismatch", fix)

    def __str__(self) -> str:
        return f"{self.amount:f} {self.unit}"


class UnitPrice(_Value):
    """What `per` of a unit cost. It is never rounded, and zero only for what is free of charge."""

    _kind = "unit_price"
    amount: Decimal
    currency: str
    unit: str
    per: Decimal

    _format = "unit-price"
    _examples = ("5.32 CNY/kg", "2.00 EUR/100 piece")

    def __init__(
        self, amount: Decimal, currency: str, unit: str, per: Decimal = Decimal(1)
    ) -> None:
        check_unit(unit)
        amount = tidy(amount, minor_units(currency))
        vars(self).update(amount=amount, currency=currency, unit=unit, per=tidy(per))
        if self.amount < 0 or self.per <= 0:
            raise ValueProblem("invalid", _ABOVE_ZERO)

    @classmethod
    def parse(cls, text: str, conventions: Conventions = NO_CONVENTIONS) -> Self:
        """A typed zero is refused: it mostly stands for a price that is not known."""
        price = cls(*grammar.read_price(text, conventions))
        if not price.amount:
            raise ValueProblem("invalid", _ABOVE_ZERO)
        return price

    @classmethod
    def _split(cls, text: str) -> Self:
        money, base = text.split("/")
        (amount, currency), (per, _, unit) = money.split(" "), base.rpartition(" ")
        return cls(Decimal(amount), currency, unit, Decimal(per or 1))

    def cost(self, quantity: Quantity, each: Quantity | None = None) -> Fraction:
        """The exact cost in this price's currency. `each` is as in `Quantity.to`."""
        return quantity.to(self.unit, each) * Fraction(self.amount) / Fraction(self.per)

    def stands_in(self, text: str, conventions: Conventions = NO_CONVENTIONS) -> bool:
        """Whether the text holds this number, with no other currency or unit beside it."""
        wanted = price_search.Wanted(self.amount, self.currency, self.unit, self.per)
        return price_search.holds(text, wanted, conventions)

    def __str__(self) -> str:
        count = "" if self.per == 1 else f"{self.per:f} "
        return f"{self.amount:f} {self.currency}/{count}{self.unit}"

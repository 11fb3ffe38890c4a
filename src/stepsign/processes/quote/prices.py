"""The price list and its discount tiers."""

import unicodedata
from decimal import Decimal
from functools import cached_property
from typing import Annotated, Self

from pydantic import BaseModel, Field, model_validator

from stepsign.values import Number, Quantity, UnitPrice


def plain(name: str) -> str:
    """A product's name without the case, width and spacing in which it was typed."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


class Tier(BaseModel, extra="forbid"):
    at_least: Quantity
    percent: Annotated[Number, Field(ge=0, lt=100)]


class Product(BaseModel, extra="forbid"):
    price: UnitPrice
    tiers: list[Tier] = []

    @model_validator(mode="after")
    def _tiers_fit(self) -> Self:
        if len({tier.at_least.to(self.price.unit) for tier in self.tiers}) < len(self.tiers):
            raise ValueError("two tiers start at the same quantity. Remove one.")
        return self

    def percent_off(self, quantity: Quantity) -> Decimal:
        """That of the highest tier reached. It applies to the whole quantity."""
        unit = self.price.unit
        tiers = {tier.at_least.to(unit): tier.percent for tier in self.tiers}
        reached = [start for start in tiers if start <= quantity.to(unit)]
        return tiers[max(reached)] if reached else Decimal(0)


class Settings(BaseModel):
    products: dict[str, Product] = Field(
        default={}, description="The price list, by name. With none, a sample list is used."
    )

    @cached_property
    def names(self) -> dict[str, str]:
        """Each product's name, by its plain form."""
        return {plain(name): name for name in self.products}

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        for name in self.products:
            if (other := self.names[plain(name)]) != name:
                raise ValueError(f"{name!r} and {other!r} are one product. Give it one entry.")
        return self


SAMPLE = Settings.model_validate(
    {
        "products": {
            "steel plate": {
                "price": "96.40 USD/sheet",
                "tiers": [
                    {"at_least": "50 sheet", "percent": 5},
                    {"at_least": "200 sheet", "percent": 10},
                ],
            },
            "bolt M8": {
                "price": "7.25 USD/100 piece",
                "tiers": [{"at_least": "5000 piece", "percent": "7.5"}],
            },
            "copper wire": {"price": "11.85 USD/kg"},
        }
    }
)

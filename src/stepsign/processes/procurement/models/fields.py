"""The limits and field types that the forms share."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, ConfigDict, Field

from stepsign.values import Number

MAX_LINES = 2_000
MAX_VENDORS = 100
MAX_QUOTES = 20_000
MAX_ORDERS = 100  # that one invoice bills
PACKS = ("box", "pack", "set", "roll")  # the units whose content differs by vendor

Name = Annotated[str, Field(max_length=200)]
Text = Annotated[str, Field(max_length=4_000)]
LineNumber = Annotated[int, Field(description="The requisition's line, counted from 1.")]
VendorName = Annotated[Name, Field(description="The vendor's name as on the shortlist.")]
Encoding = Annotated[Name | None, Field(description="Of a CSV file not in UTF-8, such as big5.")]
Kind = Literal["goods", "service"]
Percent = Annotated[
    Number, BeforeValidator(lambda typed: typed.rstrip("%％ ") if isinstance(typed, str) else typed)
]


def seldom(*fields: str) -> ConfigDict:
    """The terminal asks for these only on request."""
    return ConfigDict(json_schema_extra={"seldom": [*fields]})

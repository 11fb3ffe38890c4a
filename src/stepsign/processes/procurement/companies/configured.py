"""The vendors that the settings list: the names under which each goes."""

from functools import cached_property
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, field_validator

from .name_matching import company, spelling

_Word = Annotated[str, Field(pattern=r"[^\W_]")]


class Registered(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: _Word
    aliases: list[_Word] = []
    tax_number: _Word | None = None
    blocked: bool = False


class VendorSettings(BaseModel):
    vendors: list[Registered] = Field(
        default=[], description="The vendor register: name, aliases, tax_number and blocked."
    )

    @field_validator("vendors")
    @classmethod
    def _one_entry_each(cls, vendors: list[Registered]) -> list[Registered]:
        index(vendors)
        return vendors

    @cached_property
    def register_index(self) -> dict[str, Registered]:
        return index(self.vendors)


def index(entries: list[Registered]) -> dict[str, Registered]:
    """The entries by each of their names and by their tax numbers."""
    known: dict[str, Registered] = {}
    for entry in entries:
        for name in filter(None, (entry.name, *entry.aliases, entry.tax_number)):
            for key in (spelling(name), company(name)):
                if (other := known.setdefault(key, entry)) is not entry:
                    raise ValueError(
                        f"{name!r} stands for both {other.name!r} and {entry.name!r}. "
                        "Give each company one entry, with its other names in 'aliases'."
                    )
    return known

"""A record of the register `vendors`."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from .fields import Name, Percent, Text


class Bank(BaseModel):
    holder: Annotated[str, Field(max_length=140, description="In whose name the account is.")]
    account: Annotated[str, Field(max_length=60, description="An IBAN, or the account's number.")]
    bank_code: Annotated[str, Field(max_length=35)] | None = Field(
        default=None, description="The bank's BIC or national code, if the account is no IBAN."
    )


class Vendor(BaseModel):
    code: Annotated[str, Field(max_length=50, description="Our own number for this vendor.")]
    name: Name = Field(description="The company's name.")
    aliases: list[Name] = Field(
        default=[], max_length=50, description="Its other names, and earlier ones."
    )
    tax_number: Name | None = None
    address: Text | None = None
    country: Annotated[str, Field(max_length=2)] | None = Field(
        default=None, description="Two letters, such as TW. The tax number is checked by it."
    )
    email: Name | None = Field(default=None, description="Where requests and orders are mailed.")
    language: Literal["en", "de", "zh-TW", "zh-CN"] | None = Field(
        default=None, description="In which the vendor is written to."
    )
    agent: Annotated[str, Field(max_length=2_000)] | None = Field(
        default=None, description="The URL of its A2A agent, which is then asked for quotes."
    )
    tax_rate: Percent | None = Field(
        default=None, description="In percent, for a direct purchase that states none."
    )
    terms: Name | None = Field(
        default=None,
        description="When an invoice is due.",
        examples=["net 30", "end of month + 60"],
    )
    bank: Bank | None = None
    invoicing: Literal["with delivery", "separately"] = Field(
        default="with delivery", description="Whether an invoice comes with each delivery."
    )
    blocked: bool = Field(default=False, description="A blocked vendor gets no order or payment.")

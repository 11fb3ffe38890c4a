"""What a purchasing department can set."""

from decimal import Decimal
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, JsonValue, field_validator

from stepsign.values import Currency, Money, Number

from .companies.configured import VendorSettings
from .companies.name_matching import spelling
from .companies.numbers import is_account
from .models.accounts import Accounts
from .models.vendors import Bank

Percent = Annotated[Number, Field(ge=0, le=100)]


def _one_for_each_currency(limits: list[Money]) -> list[Money]:
    if len({limit.currency for limit in limits}) < len(limits):
        raise ValueError("Give one amount for each currency.")
    return limits


Limits = Annotated[list[Money], AfterValidator(_one_for_each_currency)]


class Tier(BaseModel):
    model_config = ConfigDict(extra="forbid")

    above: Limits = []  # with none, the tier holds for any amount
    signers: list[str] = Field(min_length=1)


def _rising(tiers: list[Tier]) -> list[Tier]:
    for lower, higher in pairwise(tiers):
        old, new = ({limit.currency: limit for limit in tier.above} for tier in (lower, higher))
        if not new or (old and (old.keys() != new.keys() or any(new[c] <= old[c] for c in old))):
            raise ValueError(
                "List the tiers from the lowest up, each with larger amounts in 'above' than the "
                "one before, in the same currencies."
            )
    return tiers


Tiers = Annotated[list[Tier], AfterValidator(_rising)]


class SearchTool(BaseModel):
    model_config = ConfigDict(extra="forbid")

    server: str
    tool: str
    argument: str = "query"  # the one that takes the query
    arguments: dict[str, JsonValue] = {}  # sent with every query
    seconds: float = Field(default=10, gt=0, le=45)


class Settings(VendorSettings):
    model_config = ConfigDict(extra="forbid")

    organisation: str = Field(
        default="", description="Who orders. Without it, orders name the requesting department."
    )
    tax_number: str = Field(default="", description="The organisation's, as invoices state it.")
    address: str = Field(default="", description="The organisation's, for its orders.")
    ship_to: str = Field(default="", description="Where goods go, if not to that address.")
    contact: str = Field(default="", description="Whom vendors ask about an order, and how.")
    font: Path | None = Field(default=None, description="A TrueType font for the orders' PDFs.")
    categories: dict[Annotated[str, Field(min_length=1)], str] = Field(
        default={}, description="A word in a requisition's title or items, and the buyer for it."
    )
    award_tiers: Tiers = Field(default=[], description="Who signs an award, by its amount.")
    payment_tiers: Tiers = Field(default=[], description="Who signs a payment, by its amount.")
    contract_above: Limits = Field(
        default=[], description="For each currency, the award above which a contract is compulsory."
    )
    direct_limit: Money | None = Field(
        default=None, description="With tax, for a vendor's direct purchases of 30 days."
    )
    reorder_multiple: Annotated[Number, Field(ge=0)] = Field(
        default=Decimal(2), description="How many times its value an order's reorders may come to."
    )
    reorder_days: int = Field(default=365, ge=0, description="For which an order can be repeated.")
    send: bool = Field(
        default=False, description="Whether requests, reminders and orders always go to vendors."
    )
    remind_days_before: int = Field(
        default=3, ge=0, le=365, description="Days before the due date on which to remind."
    )
    remind_days_after: int = Field(
        default=1, ge=1, le=365, description="Days after the due date on which to remind."
    )
    rates: dict[Currency, dict[Currency, Annotated[Number, Field(gt=0)]]] = Field(
        default={}, description="By a requisition's currency: what one unit of another is worth."
    )
    search: SearchTool | None = Field(
        default=None, description="An MCP tool whose hits the search steps suggest."
    )
    refuse_unverified: bool = Field(
        default=False, description="Whether to refuse a quote whose site keeps the server out."
    )
    evidence_seconds: int = Field(
        default=40, ge=1, description="For reading all the sources of one answer."
    )
    price_spread: Annotated[Number, Field(ge=0)] = Field(
        default=Decimal(30), description="Percent by which prices may differ with no flag."
    )
    plausible_discount: Percent = Field(
        default=Decimal(30), description="Percent that a negotiation may take off with no flag."
    )
    usual_tax_rate: Percent | None = Field(
        default=None, description="The tax rate that a quote may have with no flag."
    )
    weight_tolerance: Percent = Field(
        default=Decimal(5), description="Percent by which a weighed mass may differ from nominal."
    )
    over_delivery_tolerance: Percent = Field(
        default=Decimal(0), description="Percent by which deliveries may exceed an order's line."
    )
    invoice_tolerance: int = Field(
        default=1, ge=0, description="Minor units per line by which an invoice may differ."
    )
    invoice_shortfall: Percent = Field(
        default=Decimal(10), description="Percent by which an invoice may be below its goods."
    )
    currency_units: dict[Currency, Annotated[Number, Field(gt=0)]] = Field(
        default={}, description="By currency: the unit to which our own amounts are rounded."
    )
    pay_by: Literal["instruction", "run"] = Field(
        default="instruction", description="Whether a signed payable waits for a payment run."
    )
    bank: Bank | None = Field(default=None, description="The account from which runs pay.")
    invoice_required: bool = Field(
        default=False, description="Whether accepted goods are paid only against an invoice."
    )

    accounts: Accounts = Field(default=Accounts(), description="Those of the journal.")

    @field_validator("bank")
    @classmethod
    def _real_account(cls, bank: Bank | None) -> Bank | None:
        if bank and not spelling(bank.holder):
            raise ValueError("Give in 'holder' the name in which the account is held.")
        if bank and not is_account(bank.account):
            raise ValueError("This is no bank account. Check the digits of 'account'.")
        return bank

    @field_validator("currency_units")
    @classmethod
    def _payable_units(cls, units: dict[str, Decimal]) -> dict[str, Decimal]:
        for currency, unit in units.items():
            if Money.rounded(unit, currency).amount != unit:
                raise ValueError(f"{unit} {currency} cannot be paid. Give a unit such as 1.")
        return units

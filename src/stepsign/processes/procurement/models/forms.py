"""What the steps ask for."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field
from pydantic.config import JsonDict

from stepsign import File
from stepsign.values import Currency, Day, Number, Quantity, UnitPrice

from .fields import (
    MAX_LINES,
    MAX_QUOTES,
    MAX_VENDORS,
    Encoding,
    Kind,
    LineNumber,
    Name,
    Percent,
    Text,
    VendorName,
    seldom,
)
from .quotes import Quote

# The terminal asks for these only once a file is given.
_WITH_FILE: JsonDict = {"onlyWith": "file"}
Columns = Annotated[
    dict[Name, Name] | None,
    Field(
        json_schema_extra=_WITH_FILE,
        description="The sheet's header for each field that it names otherwise.",
        examples=[{"item": "Part", "quantity": "Count"}],
    ),
]
DefaultUnit = Annotated[
    Name | None,
    Field(description="For a sheet's rows that state no unit.", json_schema_extra=_WITH_FILE),
]


class Line(BaseModel):
    model_config = seldom("kind", "price", "tax_rate")

    item: Name = Field(description="What to buy.")
    spec: Text | None = Field(default=None, description="Grade, size, model or standard.")
    quantity: Quantity = Field(description="How much, with its unit.")
    kind: Kind = Field(
        default="goods", description="A person confirms a service. It passes no warehouse."
    )
    each: Quantity | None = Field(
        default=None,
        description="What one ordered unit weighs or holds. "
        "Needed if vendors price in another unit than the one ordered.",
        examples=["2.5 kg", "100 piece"],
    )
    dimensions: Name | None = Field(
        default=None,
        description="Of one sheet. With 'density', the server works out 'each'.",
        examples=["4 x 8 ft x 6 mm"],
    )
    density: Name | None = Field(
        default=None, description="As the requester or a data sheet states it, such as in kg/m3."
    )
    price: UnitPrice | None = Field(default=None, description="Of a direct purchase, net of tax.")
    tax_rate: Percent | None = Field(default=None, description="Of a direct purchase, in percent.")


class Requisition(BaseModel):
    model_config = seldom(
        "route",
        "reorder_of",
        "vendor",
        "cost_centre",
        "ship_to",
        "contact",
        "urgent",
        "confirmed_by",
    )

    title: Name = Field(description="A short name for this purchase.")
    department: Name = Field(description="The department that needs the goods.")
    currency: Currency = Field(description="The currency in which quotes are compared.")
    need_by: Day = Field(description="The day by which the goods must arrive.")
    cost_centre: Name | None = Field(default=None, description="Whose budget pays for it.")
    route: Literal["tender", "reorder", "direct"] = Field(
        default="tender", description="A reorder or a small direct purchase needs no quotes."
    )
    reorder_of: Name | None = Field(default=None, description="The number of the order to repeat.")
    vendor: Name | None = Field(default=None, description="Of a direct purchase.")
    lines: list[Line] = Field(min_length=1, max_length=MAX_LINES)
    file: File | None = Field(default=None, description="A CSV or xlsx sheet, in place of 'lines'.")
    encoding: Encoding = None
    columns: Columns = None
    unit: DefaultUnit = None
    ship_to: Text | None = Field(default=None, description="If not the usual delivery address.")
    contact: Name | None = Field(default=None, description="Whom the vendor may ask, and how.")
    urgent: bool = False
    confirmed_by: Name | None = Field(
        default=None, description="The account of a person who confirms the services for you."
    )


class Vendor(BaseModel):
    name: Name = Field(description="The company's name.")
    source: Text = Field(description="Where you found it: the URL of its page, or a contact.")


class Shortlist(BaseModel):
    model_config = seldom("send")

    vendors: list[Vendor] = Field(min_length=1, max_length=MAX_VENDORS)
    sole_source_reason: Text | None = Field(
        default=None, description="Why fewer than three vendors can supply this."
    )
    send: bool = Field(default=False, description="Ask each vendor in the register for a quote.")


class Rate(BaseModel):
    currency: Currency = Field(description="A currency that a quote is in.")
    rate: Number = Field(description="One unit of that currency in the requisition's currency.")
    source: Text = Field(description="Where the rate is published.")


class Quotes(BaseModel):
    quotes: list[Quote] = Field(min_length=1, max_length=MAX_QUOTES)
    file: File | None = Field(default=None, description="A CSV or xlsx sheet of quotes to add.")
    encoding: Encoding = None
    columns: Columns = None
    unit: DefaultUnit = None
    vendor: Name | None = Field(
        default=None, description="For a sheet that names no vendor.", json_schema_extra=_WITH_FILE
    )
    currency: Currency | None = Field(
        default=None, description="For a sheet that names none.", json_schema_extra=_WITH_FILE
    )
    rates: list[Rate] = Field(
        default=[], max_length=200, description="One for each foreign currency in the quotes."
    )


class Meeting(BaseModel):
    model_config = seldom("not_held")

    attendees: list[Name] = Field(default=[], max_length=200, description="Who took part.")
    conclusion: Text | None = Field(
        default=None, description="What was agreed about the specification."
    )
    not_held: Text | None = Field(default=None, description="Why no meeting was held, if none was.")


class Award(BaseModel):
    line: LineNumber
    vendor: VendorName
    quantity: Quantity | None = Field(
        default=None, description="This vendor's share, if the line is split between vendors."
    )


class Awards(BaseModel):
    model_config = seldom("deposit")

    awards: list[Award] = Field(min_length=1, max_length=MAX_QUOTES)
    reason: Text | None = Field(
        default=None, description="Required unless every award goes to the cheapest vendor."
    )
    deposit: Percent | None = Field(
        default=None, description="The part of each order that is paid before delivery, in percent."
    )


class Contract(BaseModel):
    needed: bool = Field(description="Whether the order needs a contract.")
    terms: str | None = Field(
        default=None, max_length=100_000, description="The terms, if a contract is needed."
    )


class ReceivedLine(BaseModel):
    line: LineNumber
    quantity: Quantity = Field(description="What arrived in this delivery, in the ordered unit.")
    weighed: Quantity | None = Field(
        default=None,
        description="Its mass on the scale. A price by mass is then billed on this.",
        examples=["110 kg"],
    )


class Receipt(BaseModel):
    model_config = seldom("date", "photo", "close")

    delivery_note: Name | None = Field(
        default=None, description="The number of the vendor's delivery note. Goods need one."
    )
    vendor: Name | None = Field(default=None, description="Who delivered, if a line is split.")
    lines: list[ReceivedLine] = Field(min_length=1, max_length=MAX_LINES)
    date: Day | None = Field(default=None, description="When it arrived, if not today.")
    photo: File | None = Field(default=None, description="Of the goods, or of the vendor's paper.")
    close: bool = Field(default=False, description="For services: this vendor will render no more.")


class InspectedLine(BaseModel):
    line: LineNumber
    accepted: Quantity = Field(description="What passed. Only this is paid for.")
    rejected: Quantity | None = Field(default=None, description="What failed, if anything.")


class Inspection(BaseModel):
    lines: list[InspectedLine] = Field(max_length=MAX_LINES)
    close: bool = Field(default=False, description="True if this vendor will deliver no more.")

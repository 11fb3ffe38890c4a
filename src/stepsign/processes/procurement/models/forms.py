"""What the steps ask for."""

from typing import Annotated

from pydantic import BaseModel, Field
from pydantic.config import JsonDict

from stepsign import File
from stepsign.values import Currency, Day, Number, Quantity

from .fields import MAX_LINES, MAX_QUOTES, MAX_VENDORS, Encoding, LineNumber, Name, Text, VendorName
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
    item: Name = Field(description="What to buy.")
    spec: Text | None = Field(default=None, description="Grade, size, model or standard.")
    quantity: Quantity = Field(description="How much, with its unit.")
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


class Requisition(BaseModel):
    title: Name = Field(description="A short name for this purchase.")
    department: Name = Field(description="The department that needs the goods.")
    currency: Currency = Field(description="The currency in which quotes are compared.")
    need_by: Day = Field(description="The day by which the goods must arrive.")
    lines: list[Line] = Field(min_length=1, max_length=MAX_LINES)
    file: File | None = Field(default=None, description="A CSV or xlsx sheet, in place of 'lines'.")
    encoding: Encoding = None
    columns: Columns = None
    unit: DefaultUnit = None


class Vendor(BaseModel):
    name: Name = Field(description="The company's name.")
    source: Text = Field(description="Where you found it: the URL of its page, or a contact.")


class Shortlist(BaseModel):
    vendors: list[Vendor] = Field(min_length=1, max_length=MAX_VENDORS)
    sole_source_reason: Text | None = Field(
        default=None, description="Why fewer than three vendors can supply this."
    )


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
    attendees: list[Name] = Field(min_length=1, max_length=200, description="Who took part.")
    conclusion: Text = Field(description="What was agreed about the specification.")


class Award(BaseModel):
    line: LineNumber
    vendor: VendorName
    quantity: Quantity | None = Field(
        default=None, description="This vendor's share, if the line is split between vendors."
    )


class Awards(BaseModel):
    awards: list[Award] = Field(min_length=1, max_length=MAX_QUOTES)
    reason: Text | None = Field(
        default=None, description="Required unless every award goes to the cheapest vendor."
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
    delivery_note: Name = Field(description="The number of the vendor's delivery note.")
    vendor: Name | None = Field(default=None, description="Who delivered, if a line is split.")
    lines: list[ReceivedLine] = Field(min_length=1, max_length=MAX_LINES)


class InspectedLine(BaseModel):
    line: LineNumber
    accepted: Quantity = Field(description="What passed. Only this is paid for.")
    rejected: Quantity | None = Field(default=None, description="What failed, if anything.")


class Inspection(BaseModel):
    lines: list[InspectedLine] = Field(max_length=MAX_LINES)
    close: bool = Field(default=False, description="True if this vendor will deliver no more.")

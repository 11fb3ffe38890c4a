"""Requisition lines and quotes from a sheet."""

import re
from collections.abc import Callable, Sequence
from decimal import Decimal

from pydantic import BaseModel, Field

from stepsign import Refused
from stepsign.values import (
    Conventions,
    Day,
    Money,
    Number,
    PriceOrZero,
    Quantity,
    UnitPrice,
    ValueProblem,
)

from ...models.fields import PACKS
from ..errors import Translatable, joined, text, unreadable
from . import quotations
from .files import read_tables
from .layouts import Layout, Options, find_layouts, headings_of, offering, with_headers
from .rows import Record
from .sections import Sections, sections
from .tables import MAX_LINE_ROWS, MAX_QUOTE_ROWS, Table, row_text

_PLAIN = Options()
_MAX_EXCERPT = 4_000


class LineRow(BaseModel):
    place: Translatable = Field(exclude=True)
    item: str
    spec: str | None
    quantity: Quantity
    each: Quantity | None
    dimensions: str | None
    density: str | None


class LineSheet(BaseModel):
    lines: list[LineRow]
    warnings: list[Translatable]


class QuoteRow(BaseModel):
    place: Translatable
    vendor: str
    line: int | None
    own_number: bool = Field(exclude=True)  # `line` is the vendor's position, and may not be ours
    item: str | None
    spec: str | None
    part: str | None
    price: PriceOrZero
    free: bool
    each: Quantity | None
    quantity: Quantity | None
    amount: Money | None  # as stated
    tax_rate: Number | None
    tax_included: bool
    freight: Money | None
    min_quantity: Quantity | None
    valid_until: Day | None
    source: str
    excerpt: str


class QuoteSheet(BaseModel):
    headings: list[str] = Field(default=[], exclude=True)
    quotes: list[QuoteRow]
    warnings: list[Translatable]


def read_lines(content: bytes, conventions: Conventions, options: Options = _PLAIN) -> LineSheet:
    tables = read_tables(content, options.encoding, MAX_LINE_ROWS)
    layouts: list[Layout] = []
    with offering(lambda: headings_of(tables, layouts)):
        layouts = find_layouts(tables, "quantity", conventions, options)
        return _lines(tables, layouts)


def _lines(tables: list[Table], layouts: list[Layout]) -> LineSheet:
    notes: list[str] = []
    named = (layout for layout in layouts if "item" in layout.columns)
    read = (sections(layout, "quantity", notes, lambda _: False) for layout in named)
    found = [each for each in read if each.goods]
    if len(found) > 1:
        raise unreadable(
            text("Several worksheets hold lines. Keep one, or hide the rest."), "ambiguous"
        )
    lines = []
    for row in _requested(found[0], notes) if found else ():
        item, quantity = row.words("item"), row.quantity("quantity", row.unit())
        if item and quantity:
            lines.append(_line(row, item, quantity))
            notes += _rounded(row, "quantity", "each", "item", "spec", "density")
        elif quantity or (item and (row.words("unit") or not row.follows_gap)):
            missing = "item" if quantity else "quantity"
            raise row.problem(
                missing, text("Give the item and its quantity, or remove the row."), "missing"
            )
        else:
            notes.append(text("{place} has no quantity and is left out.", place=row.place))
    if not lines:
        lack = text("No lines were found: they need the columns 'item' and 'quantity'.")
        raise with_headers(joined([*notes, lack]), tables, layouts)
    return LineSheet(lines=lines, warnings=notes)


def read_quotes(
    name: str,
    content: bytes,
    conventions: Conventions,
    options: Options = _PLAIN,
    vendors: Sequence[str] = (),
    is_requested: Callable[[str], bool] = lambda _: False,
) -> QuoteSheet:
    notes: list[str] = []
    quotes = []
    tables = read_tables(content, options.encoding, MAX_QUOTE_ROWS)
    layouts: list[Layout] = []
    with offering(lambda: headings_of(tables, layouts)):
        layouts = find_layouts(tables, "price", conventions, options)
        for layout in layouts:
            found = sections(layout, "price", notes, is_requested)
            quotations.take_terms(found, vendors, notes)
            quotes += _quotes(name, found, notes)
        if not quotes:
            lack = text("No quotes were found: they need the columns 'item' and 'price'.")
            raise with_headers(joined([*notes, lack]), tables, layouts)
    return QuoteSheet(headings=headings_of(tables, layouts), quotes=quotes, warnings=notes)


def which_percent(rate: Decimal) -> str:
    return text(
        "{rate} may mean {rate}% or {percent}%. Write it with the % sign.",
        rate=rate,
        percent=rate.scaleb(2),
    )


def _requested(found: Sections, notes: list[str]) -> list[Record]:
    """The rows that may be lines. Freight with a quantity is something to buy."""
    rows = list(found.goods)
    for row in [*(row for kind, row in found.sums if kind != "total"), *found.remarks]:
        if row.number < found.layout.first:
            continue
        if row.cell("item").text and row.cell("quantity").text[:1].isdigit():
            rows.append(row)
        else:
            notes.append(text("{place} has no quantity and is left out.", place=row.place))
    return sorted(rows, key=lambda row: row.number)


def _rounded(row: Record, *names: str) -> list[str]:
    return [
        text(
            "{place} shows {shown}, but holds {stored}, which is read.",
            place=row.where(name),
            shown=cell.shown,
            stored=f"{cell.number:f}",
        )
        for name in names
        if (cell := row.cell(name)).shown
    ]


def _quotes(source: str, found: Sections, notes: list[str]) -> list[QuoteRow]:
    quotes: list[QuoteRow] = []
    for row in found.goods:
        if not (row.words("price") or row.is_free()):
            notes.append(text("{place} has no price and is left out.", place=row.place))
            continue
        quotes.append(_quote(source, row, quotes[0].price.currency if quotes else "", notes))
        notes += _rounded(row, "price", "each", "tax_rate", "freight", "min_quantity")
        if re.search("[1-9]", discount := row.words("discount")):
            notes.append(quotations.discount_note(row, discount))
    if quotes:
        _add_freight(found, quotes, notes)
        _add_tax(found, quotes, notes)
    return quotes


def _add_freight(found: Sections, quotes: list[QuoteRow], notes: list[str]) -> None:
    """A quote has freight for its line, so that of a whole quotation goes to the first."""
    for row, charge in quotations.freights(found, quotes[0].price.currency, notes):
        vendor = row.cell("vendor").text
        own = [quote for quote in quotes if quote.vendor == vendor] or quotes
        if len({quote.vendor for quote in own}) > 1 or own[0].freight:
            message = text("It is not clear whose freight this is. Use a Freight column.")
            raise row.problem("", message, "ambiguous")
        own[0].freight = charge
        if len(own) > 1 and charge.amount:
            notes.append(
                text(
                    "{place}: the freight of {freight} is for all rows, and is put on the first.",
                    place=row.place,
                    freight=charge,
                )
            )
        if own[0].tax_included and charge.amount:
            notes.append(text("{place}: the freight is read as net of tax.", place=row.place))


def _add_tax(found: Sections, quotes: list[QuoteRow], notes: list[str]) -> None:
    if any(quote.tax_rate is not None for quote in quotes):
        return
    sums = [money.amount for quote in quotes for money in (quote.amount, quote.freight) if money]
    net = Money.rounded(sum(sums, Decimal(0)), quotes[0].price.currency)
    rate = quotations.implied_rate(found, net, notes)
    for quote in quotes:
        quote.tax_rate = rate


def _line(row: Record, item: str, quantity: Quantity) -> LineRow:
    density = row.words("density") or None
    return LineRow(
        place=row.place,
        item=item,
        spec=f"{_spec(row) or ''} {row.words('part')}".strip() or None,
        quantity=quantity,
        each=row.quantity("each"),
        dimensions=row.words("dimensions") if density else None,
        density=density,
    )


def _spec(row: Record) -> str | None:
    return f"{row.words('spec')} {row.words('dimensions')}".strip() or None


def _quote(source: str, row: Record, currency: str, notes: list[str]) -> QuoteRow:
    if not (vendor := row.words("vendor")):
        raise row.problem(
            "vendor",
            text("Name the vendor in a column, as 'Vendor: NAME' above it, or in 'vendor'."),
            "missing",
        )
    line, price, unit = row.decimal("line"), row.price(currency), row.unit()
    if line is not None and (line < 1 or line != int(line)):
        raise row.problem("line", text("Give the requisition's line, counted from 1."))
    rate = row.decimal("tax_rate")
    if rate and not 0 <= rate <= 100:
        raise row.problem("tax_rate", text("Give a percentage from 0 to 100."))
    if rate and rate < 1 and not row.words("tax_rate").endswith(("%", "％")):
        raise row.problem("tax_rate", which_percent(rate), "ambiguous")
    gross, free, position = row.heading("price").gross, row.is_free(), row.cell("position").text
    numbered = re.fullmatch(r"0*([1-9][0-9]{0,5})\.?", position) if line is None else None
    if unsaved := row.cell("amount").kind == "unknown":  # it serves only as a check
        notes.append(text("{place} has no saved value to check.", place=row.where("amount")))
    quote = QuoteRow(
        place=row.place,
        vendor=vendor,
        line=int(line) if line else int(numbered[1]) if numbered else None,
        own_number=line is None,
        item=row.words("item") or None,
        spec=_spec(row),
        part=row.words("part") or None,
        price=price,
        free=free,
        each=_each(row, price),
        quantity=row.quantity("quantity", unit or price.unit),
        amount=None if free or unsaved else row.money("amount", price.currency),
        tax_rate=rate,
        tax_included=bool(row.yes("tax_included") if gross is None else gross),
        freight=row.money("freight", price.currency),
        min_quantity=row.quantity("min_quantity", unit),
        valid_until=row.day("valid_until"),
        source=source,
        excerpt=row_text(row.cells)[:_MAX_EXCERPT],
    )
    if (product := _product(row, quote)) and not _agrees(product, quote.amount):
        notes.append(
            text(
                "{place} states {amount}, but quantity times price is {product}.",
                place=row.place,
                amount=quote.amount,
                product=product,
            )
        )
    return quote


def _each(row: Record, price: UnitPrice) -> Quantity | None:
    try:
        return row.quantity("each")
    except Refused:
        if price.unit in PACKS:
            raise
        return None  # if the line needs it, the step asks for it


def _product(row: Record, quote: QuoteRow) -> Money | None:
    """What the stated amount should be, if the row tells."""
    if not (quote.amount and quote.quantity):
        return None
    try:
        cost = quote.price.cost(quote.quantity, quote.each)
    except ValueProblem:
        return None
    gross = row.heading("amount").gross
    if gross is not None and gross != quote.tax_included:
        above, below = (1 + (quote.tax_rate or Decimal(0)) / 100).as_integer_ratio()
        cost = cost * above / below if gross else cost * below / above
    return Money.rounded(cost, quote.price.currency)


def _agrees(product: Money, stated: Money | None) -> bool:
    """Taiwanese vendors round to whole dollars."""
    if stated and stated.currency == product.currency == "TWD" and not stated.amount % 1:
        return abs(product.amount - stated.amount) < 1
    return product == stated

"""The purchase order as a PDF."""

import unicodedata
from decimal import Decimal
from io import BytesIO
from threading import Lock
from typing import Any

from reportlab.lib.enums import TA_LEFT, TA_RIGHT
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase.pdfmetrics import stringWidth
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Flowable, LongTable, Paragraph, SimpleDocTemplate, Spacer

from stepsign.values import Money, Quantity

from ..models.results import Awarded
from ..pricing import counted
from ..settings import Settings
from .fonts import Fonts, fonts_for
from .purchase_order import Paper, Party

Rows = list[list[str]]

_MARGIN = 42
_SIZE, _LEADING, _PADDING = 9, 1.35, 3
_WIDTH = A4[0] - 2 * _MARGIN - 12  # the frame pads each side by 6
_COLUMNS = {"line": 34, "item": 0, "quantity": 62, "price": 98, "tax_rate": 50, "net": 82}
_ONE_AT_A_TIME = Lock()  # reportlab's fonts are shared, and not safe between threads


def render(paper: Paper) -> bytes:
    case, order = paper.case, paper.order
    title, deposit = case.text("Purchase order"), order.deposit_amount
    facts = [
        [case.label("order_number"), order.number],
        [case.label("date"), str(paper.issued)],
        [case.label("title"), paper.asked.title],
        [case.label("department"), paper.asked.department],
        [case.text("Due date"), str(paper.asked.need_by)],
        [case.text("Payment terms"), paper.terms],
        [case.text("Deposit"), f"{paper.deposit}: {_money(deposit)}" if deposit else ""],
        [case.label("contact"), paper.contact],
        *map(list, paper.approval),
    ]
    facts, parties = [fact for fact in facts if fact[1]], _parties(paper)
    lines = [[case.label(name) for name in _COLUMNS]]
    lines += [_line(paper, line, net) for line, net in zip(order.lines, paper.nets, strict=True)]
    sums = [[case.label(name), _money(getattr(order, name))] for name in ("net", "tax", "total")]
    sums += [
        [case.label("rate"), f"1 {rate.currency} = {rate.rate:f} {paper.pricing.currency}"]
        for rate in paper.rates
    ]
    closing = case.text("State the order number on the delivery note and the invoice.")
    cells = (cell for row in facts + parties + lines + sums for cell in row)
    words = [title, closing, "0123456789·", *cells]
    with _ONE_AT_A_TIME:
        font = fonts_for("".join(_printed(" ".join(words))), case.settings(Settings).font)
        story = [
            *_cell(title, font, size=20),
            Spacer(0, 12),
            _table(parties, font, [0] * len(parties[0]), right_from=3, headed=True),
            Spacer(0, 10),
            _table(facts, font, [90, 0], right_from=2),
            Spacer(0, 14),
            _table(lines, font, list(_COLUMNS.values()), right_from=2, headed=True),
            Spacer(0, 6),
            _table(sums, font, [0, 130], right_from=0),
            Spacer(0, 14),
            *_cell(closing, font),
        ]
        return _pages(story, font.main, f"{title} {order.number}")


def _parties(paper: Paper) -> Rows:
    """A column for each, below its heading."""
    case = paper.case

    def block(party: Party) -> str:
        number = party.tax_number and f"{case.label('tax_number')}: {party.tax_number}"
        return "\n".join(filter(None, (party.name, party.address, number)))

    columns = [
        (case.text("Ordered by"), block(paper.buyer)),
        (case.label("vendor"), block(paper.seller)),
        (case.label("ship_to"), paper.ship_to),
    ]
    return [list(row) for row in zip(*(each for each in columns if each[1]), strict=True)]


def _quantity(paper: Paper, line: Awarded) -> str:
    """A vendor who sells by the sheet is told how many, above their mass."""
    case, asked = paper.case, paper.pricing.lines[line.line]
    quantities = [line.quantity]
    if (quote := paper.packs.sold_by_count(line.line, asked)) and quote.each:
        count = counted(asked, line.quantity) / counted(asked, quote.each)
        quantities.insert(
            0, Quantity(Decimal(count.numerator) / count.denominator, quote.price.unit)
        )
    return "\n".join(case.written(quantity) for quantity in quantities)


def _line(paper: Paper, line: Awarded, net: Money) -> list[str]:
    case, asked = paper.case, paper.pricing.lines[line.line]
    about = [line.item, asked.spec or ""]
    if asked.each:
        one = Quantity(Decimal(1), asked.quantity.unit)
        about.append(f"{case.written(one)} = {case.written(asked.each)}")
    if line.freight:
        about.append(f"{case.label('freight')}: {_money(line.freight)}")
    included = f"\n{case.label('tax_included')}" if line.tax_included else ""
    return [
        str(line.line),
        "\n".join(about),
        _quantity(paper, line),
        case.written(line.price) + included,
        "" if line.tax_rate is None else f"{line.tax_rate:f}",
        _money(net),
    ]


def _money(money: Money) -> str:
    """Grouped with spaces, which no reader takes for a decimal mark."""
    return f"{money.amount:,f} {money.currency}".replace(",", " ")


def _printed(text: str) -> list[str]:
    """Its lines, without the characters that have no shape."""
    if text.isascii() and text.isprintable():
        return [" ".join(text.split())] if text.strip() else []
    lines = (" ".join(line.split()) for line in unicodedata.normalize("NFC", text).splitlines())
    return ["".join(filter(_has_shape, line)) for line in lines if line]


def _has_shape(character: str) -> bool:
    hidden = unicodedata.category(character) in ("Cc", "Cf")
    return not hidden and not unicodedata.name(character, "").startswith("VARIATION SELECTOR")


def _cell(text: str, font: Fonts, size: float = _SIZE, right: bool = False) -> list[Flowable]:
    wide = any(unicodedata.east_asian_width(character) == "W" for character in text)
    style = ParagraphStyle(
        "cell",
        fontName=font.main,
        fontSize=size,
        leading=size * _LEADING,
        alignment=TA_RIGHT if right else TA_LEFT,
        wordWrap="CJK" if wide else None,
    )
    return [Paragraph(font.markup(line), style) for line in _printed(text)]


def _table(
    rows: Rows, font: Fonts, widths: list[int], right_from: int, headed: bool = False
) -> Flowable:
    """The columns of width 0 share the room that is left."""
    style: list[Any] = [
        ("VALIGN", (0, 0), (-1, -1), "TOP"),
        ("FONTNAME", (0, 0), (-1, -1), font.main),
    ]
    style += [
        ("FONTSIZE", (0, 0), (-1, -1), _SIZE),
        ("LEADING", (0, 0), (-1, -1), _SIZE * _LEADING),
    ]
    if right_from < len(widths):
        style.append(("ALIGN", (right_from, 0), (-1, -1), "RIGHT"))
    style += [(side, (0, 0), (-1, -1), _PADDING) for side in ("LEFTPADDING", "RIGHTPADDING")]
    if headed:
        style.append(("BACKGROUND", (0, 0), (-1, 0), "#e8ebf0"))
        style.append(("LINEBELOW", (0, 0), (-1, -1), 0.4, "#aab2bf"))
    shares = [width or (_WIDTH - sum(widths)) / widths.count(0) for width in widths]

    def content(column: int, text: str) -> list[Flowable] | str:
        """A line that fits as it is needs no paragraph, which takes ten times as long."""
        lines, room = _printed(text), shares[column] - 2 * _PADDING
        plain = len(lines) == 1 and font.others.keys().isdisjoint(lines[0])
        if plain and stringWidth(lines[0], font.main, _SIZE) <= room:
            return lines[0]
        return _cell(text, font, right=column >= right_from) or ""

    return LongTable(
        [[content(*cell) for cell in enumerate(row)] for row in rows],
        colWidths=shares,
        style=style,
        repeatRows=int(headed),
        splitInRow=int(headed),  # a specification can be longer than a page
    )


def _pages(story: list[Flowable], font: str, title: str) -> bytes:
    def foot(canvas: Canvas, _: object) -> None:
        canvas.setFont(font, 8)
        canvas.drawCentredString(A4[0] / 2, 26, f"{title} · {canvas.getPageNumber()}")

    content = BytesIO()
    SimpleDocTemplate(
        content,
        pagesize=A4,
        leftMargin=_MARGIN,
        rightMargin=_MARGIN,
        topMargin=_MARGIN,
        bottomMargin=_MARGIN,
        title=title,
        initialFontName=font,
        invariant=True,  # the same order gives the same bytes
    ).build(story, onFirstPage=foot, onLaterPages=foot)
    return content.getvalue()

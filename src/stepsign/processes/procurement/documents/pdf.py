"""The purchase order as a PDF."""

import unicodedata
from decimal import Decimal
from io import BytesIO
from threading import Lock
from typing import Any
from xml.sax.saxutils import escape

from reportlab.lib.enums import TA_LEFT, TA_RIGHT
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Flowable, LongTable, Paragraph, SimpleDocTemplate, Spacer

from stepsign.values import Money, Quantity

from ..models.results import Awarded
from ..packs import Packs
from ..pricing import counted
from ..settings import Settings
from .fonts import font_for
from .purchase_order import Paper

Rows = list[list[str]]

_MARGIN = 42
_WIDTH = A4[0] - 2 * _MARGIN - 12  # the frame pads each side by 6
_COLUMNS = {"line": 34, "item": 0, "quantity": 62, "price": 98, "tax_rate": 50, "net": 82}
_ONE_AT_A_TIME = Lock()  # reportlab's fonts are shared, and not safe between threads


def render(paper: Paper) -> bytes:
    case, order = paper.case, paper.order
    title = case.text("Purchase order")
    facts = [
        [case.label("order_number"), order.number],
        [case.label("date"), str(paper.issued)],
        [case.text("Ordered by"), paper.organisation],
        [case.label("vendor"), order.vendor],
        [case.label("title"), paper.asked.title],
        [case.label("department"), paper.asked.department],
        [case.label("due"), str(paper.asked.need_by)],
        *map(list, paper.approval),
    ]
    lines = [[case.label(name) for name in _COLUMNS]]
    lines += [_line(paper, line, net) for line, net in zip(order.lines, paper.nets, strict=True)]
    sums = [[case.label(name), _money(getattr(order, name))] for name in ("net", "tax", "total")]
    sums += [
        [case.label("rate"), f"1 {rate.currency} = {rate.rate:f} {paper.pricing.currency}"]
        for rate in paper.rates
    ]
    closing = case.text("State the order number on the delivery note and the invoice.")
    words = [title, closing, "0123456789·", *(c for row in facts + lines + sums for c in row)]
    with _ONE_AT_A_TIME:
        font = font_for("".join(_printed(" ".join(words))), case.settings(Settings).font)
        story = [
            *_cell(title, font, size=20),
            Spacer(0, 12),
            _table(facts, font, [90, 0], right_from=2),
            Spacer(0, 14),
            _table(lines, font, list(_COLUMNS.values()), right_from=2, headed=True),
            Spacer(0, 6),
            _table(sums, font, [0, 130], right_from=0),
            Spacer(0, 14),
            *_cell(closing, font),
        ]
        return _pages(story, font, f"{title} {order.number}")


def _quantity(paper: Paper, line: Awarded) -> str:
    """A vendor who sells by the sheet is told how many, above their mass."""
    case, asked = paper.case, paper.pricing.lines[line.line]
    quantities = [line.quantity]
    if (quote := Packs(case, line.vendor).sold_by_count(line.line, asked)) and quote.each:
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
    lines = (" ".join(line.split()) for line in unicodedata.normalize("NFC", text).splitlines())
    return ["".join(filter(_has_shape, line)) for line in lines if line]


def _has_shape(character: str) -> bool:
    hidden = unicodedata.category(character) in ("Cc", "Cf")
    return not hidden and not unicodedata.name(character, "").startswith("VARIATION SELECTOR")


def _cell(text: str, font: str, size: float = 9, right: bool = False) -> list[Flowable]:
    wide = any(unicodedata.east_asian_width(character) == "W" for character in text)
    style = ParagraphStyle(
        "cell",
        fontName=font,
        fontSize=size,
        leading=size * 1.35,
        alignment=TA_RIGHT if right else TA_LEFT,
        wordWrap="CJK" if wide else None,
    )
    return [Paragraph(escape(line), style) for line in _printed(text)]


def _table(
    rows: Rows, font: str, widths: list[int], right_from: int, headed: bool = False
) -> Flowable:
    """The column of width 0 takes the room that is left."""
    style: list[Any] = [("VALIGN", (0, 0), (-1, -1), "TOP"), ("FONTNAME", (0, 0), (-1, -1), font)]
    style += [(side, (0, 0), (-1, -1), 3) for side in ("LEFTPADDING", "RIGHTPADDING")]
    if headed:
        style.append(("BACKGROUND", (0, 0), (-1, 0), "#e8ebf0"))
        style.append(("LINEBELOW", (0, 0), (-1, -1), 0.4, "#aab2bf"))
    return LongTable(
        [[_cell(c, font, right=n >= right_from) or "" for n, c in enumerate(row)] for row in rows],
        colWidths=[width or _WIDTH - sum(widths) for width in widths],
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

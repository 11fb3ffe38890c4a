"""Sorts a table's rows into goods, sums and the words around them."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from ..errors import text, unreadable
from .headers import FIELDS, heading
from .layouts import Layout, is_header
from .rows import Record
from .tables import EMPTY, Cell, row_text

_IN_TITLE = ("vendor", "currency", "valid_until", "tax_rate", "tax_included")
_RATE = r"(?:\W*[\d.,]+ ?[%％]\W*)?"
_LABELS = {
    "total": r"(?:(?:grand|sub|net)[ -]?)?(?:totals?|sum)\W*"
    r"(?:\(.*\)|(?:amount|price|net|gross)\W*|(?:in|ex)cl?\w*\.? (?:vat|tax)\W*)?"
    r"|(?:zwischen|gesamt|netto|brutto|end|angebots)?(?:summe|betrag)\b.*"
    r"|gesamt(?:preis)?\W*(?:(?:netto|brutto|inkl|zzgl)\b.*)?"
    r"|(?:netto|brutto|warenwert|übertrag)\W*|\W*以下空白\W*"
    r"|(?:[未含][税稅])?(?:[合总總小共] *[计計]|[总總]金?[价價额額])"
    r"(?:金[额額])?(?:\W.*|新[台臺]幣.*)?"
    r"|(?:[未含][税稅]|[销銷]售)金?[额額]\W*",
    "tax": rf"(?:(?:zzgl|inkl|incl|plus|enthaltene)\.? )?{_RATE}(?:vat|(?:sales )?tax|mwst|ust"
    rf"|(?:mehrwert|umsatz)steuer|(?:營業|增值)?[税稅][金额額]?){_RATE}\W*",
    "freight": r"(?:zzgl\.? )?(?:freight|shipping|carriage|fracht|versand)"
    r"(?: ?(?:costs?|charges?|kosten|pauschale))?\W*(?:\(.*\))?|[运運][费費]\W*(?:[(（].*)?",
    "discount": rf"(?:abzgl\.? )?{_RATE}(?:discount|rabatt|nachlass|折扣|折[让讓]){_RATE}\W*",
}
_KINDS = {kind: re.compile(pattern, re.I) for kind, pattern in _LABELS.items()}
_REMARK = re.compile(r"[※*]|[备備] *[注註]|[^:：]{1,30}[:：]")
_TERMS = re.compile(r"[税稅]|有效|[运運][费費]|\b(?:prices|vat|valid|preise|mwst|gültig)\b", re.I)
_COMPANY = re.compile(
    r"[^:：]{2,80}?(?:有限公司|企業社"
    r"|\b(?:GmbH(?: & Co\.? KG)?|AG|KG|OHG|Ltd|Limited|Inc|LLC)\b\.?)"
)


@dataclass
class Sections:
    layout: Layout
    goods: list[Record] = field(default_factory=list)
    sums: list[tuple[str, Record]] = field(default_factory=list)  # by a kind of _LABELS
    remarks: list[Record] = field(default_factory=list)  # above and below the goods

    def companies(self) -> list[str]:
        """Those that stand alone, as in a letterhead. One after a label is the customer."""
        return list(dict.fromkeys(name for row in self.remarks if (name := _company(row.cells))))


def sections(
    layout: Layout, key: str, notes: list[str], is_goods: Callable[[str], bool]
) -> Sections:
    """`is_goods` knows the items that only sound like a sum. `notes` gets what is passed over."""
    found, rows = Sections(layout), layout.table.rows
    notes += layout.table.notes
    if unread := layout.unread(tuple(name for name in FIELDS if name != "discount")):
        notes.append(text("These columns are not read: {columns}.", columns=unread))
    header = {row_text(rows[layout.first]), row_text(rows[layout.last])}
    for number, cells in rows.items():
        row = Record(layout, number, cells)
        if number < layout.first:
            found.remarks.append(row)
        elif row_text(cells) in header or _is_dropped(row, key, notes):
            continue  # a header is repeated on each printed page
        elif is_header(cells, key, layout.options):
            raise _another_table(row)
        elif (kind := _sum_kind(row)) and not is_goods(row.cell("item").text):
            found.sums.append((kind, row))
        elif _is_remark(row, key, closed=bool(found.sums)):
            found.remarks.append(row)
        else:
            _check_width(row)
            found.goods.append(row)
    _take_titles(found)
    return found


def _is_dropped(row: Record, key: str, notes: list[str]) -> bool:
    if any(cell.struck for cell in row.cells):
        notes.append(text("{place}: what is struck through is left out.", place=row.place))
    struck = any(cell.struck and not cell.text for cell in map(row.cell, ("item", key)))
    return struck or not any(cell.text for cell in row.cells)


def _sum_kind(row: Record) -> str | None:
    """A vendor may be called Total, but its row then names what it prices."""
    item = row.cell("item")
    named = item.text and not item.merged and not _REMARK.match(item.text + " ")
    vendor = row.cell("vendor")
    for cell in [item] if named else _before_figures(row):
        for kind, label in _KINDS.items() if len(cell.text) < 80 else ():
            if label.fullmatch(cell.text) and not (cell is vendor and row.cell("line").text):
                return kind
    return None


def _before_figures(row: Record) -> list[Cell]:
    """A sum's label leads its figure. Words after a price, such as VAT 19%, are its terms."""
    columns = row.layout.columns
    priced = "price" in columns and re.match(r"[^\d%]{0,4}\d[^%]*$", row.cell("price").text)
    return row.cells[: columns["price"][0]] if priced else row.cells


def _is_remark(row: Record, key: str, closed: bool) -> bool:
    first = next(cell.text for cell in row.cells if cell.text)
    labelled = bool(_REMARK.match(first))
    if row.cell("unit").text and row.cell("item").text and not labelled:
        return False
    if any(re.match(r"[^:：]{0,12}\d", row.cell(name).text) for name in (key, "quantity")):
        return labelled and bool(_titles(row.cells))
    alone = sum(1 for cell in row.cells if cell.text) == 1
    terms = key == "price" and (closed or bool(_TERMS.search(first)))
    return labelled or (alone and (terms or bool(_company(row.cells))))


def _check_width(row: Record) -> None:
    layout = row.layout
    width = max(index for index, label in enumerate(layout.header, 1) if label)
    if not layout.table.name and any(cell.text for cell in row.cells[width:]):
        raise unreadable(
            text(
                "{place} has more cells than the header. Put quote marks round a value that "
                "holds the separator, or give each column a heading.",
                place=row.place,
            )
        )


def _take_titles(found: Sections) -> None:
    """Such as "Vendor: Alpha". Another one between the goods would hold for some of them only."""
    titles, above = found.layout.titles, set()
    last = found.goods[-1].number if found.goods else 0
    for row in found.remarks:
        stated, company = _titles(row.cells), _company(row.cells)
        if row.number < found.layout.first:
            above.add(company)
        elif row.number < last:
            differ = (titles.get(name, EMPTY).text != cell.text for name, cell in stated.items())
            if any(differ) or (company and company not in above):
                raise _another_table(row)
        for name, cell in stated.items():
            titles.setdefault(name, cell)


def _titles(cells: list[Cell]) -> dict[str, Cell]:
    filled, found = [cell for cell in cells if cell.text], {}
    for cell, after in zip(filled, [*filled[1:], EMPTY], strict=False):
        label, colon, value = (part.strip() for part in cell.text.replace("：", ":").partition(":"))
        known = heading(label) if colon or len(filled) % 2 == 0 else None
        stated = Cell(value) if value else after
        if known and known.field in _IN_TITLE and stated.text[-1:] not in ":：":
            found[known.field] = stated
    return found


def _company(cells: list[Cell]) -> str | None:
    first = next((cell.text for cell in cells if cell.text), "").partition("\n")[0]
    found = _COMPANY.match(first)
    return found[0] if found and not re.search("台照|鈞鑒|^致|^(?:An|To) ", first) else None


def _another_table(row: Record) -> Exception:
    return unreadable(
        text("{place} starts another table. Give each its own worksheet.", place=row.place)
    )

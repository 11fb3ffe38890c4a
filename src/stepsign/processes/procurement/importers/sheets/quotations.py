"""The terms that a quotation states once for all its rows: in a title, a remark or a sum."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, timedelta
from decimal import Decimal
from unicodedata import normalize

from pydantic import TypeAdapter, ValidationError

from stepsign import Refused
from stepsign.values import Day, Money, ValueProblem

from ...vendors.lookup import spelling
from ..errors import text
from ..term_words import tax_rates
from .headers import is_currency, says_gross
from .rows import Record
from .sections import Sections
from .tables import EMPTY, Cell, row_text

_CLAUSE = re.compile(r"[;。\n]|,(?!\d| \d{4})")
_PRICES = re.compile(r"[价價]|preis|price", re.I)
_CURRENCY = re.compile(
    r"新[台臺]幣|人民[币幣]|美[金元]|NT\$|US\$|€|\bEuro\b|(?<![A-Z])(?:TWD|NTD|EUR|USD|CNY|RMB|CHF|GBP|JPY)(?![A-Z])"
)
_VALIDITY = re.compile(r"有效|\bvalid|gültig|bindefrist", re.I)
_ISSUED = re.compile(
    r"(?:報價|报价|(?<![\u4e00-\u9fff]))日 *期|\b(?:angebots)?datum|(?:^|\| |quot\w+ )date", re.I
)
_DATE = re.compile(
    r"(?:民國 ?)?\d{1,4} ?[-/.年] ?\d{1,2} ?[-/.月] ?\d{1,4}日?"
    r"|\d{1,2}\.? [^\W\d]{3,9} \d{4}|[A-Z][a-z]{2,8} \d{1,2}, \d{4}"
)
_PERIOD = re.compile(r"(?<!\d)(\d{1,3}) ?(?:([天日]|days?|tage)|[週周]|weeks?|wochen)", re.I)
_FREIGHT = re.compile(r"[运運][费費]|freight|shipping|fracht|versand", re.I)
_CARRIED = re.compile(r"(?<![不未])[含免][运運]|(?<!not )included|inkl|frei|free", re.I)
_CHARGE = re.compile(
    rf"(?:{_FREIGHT.pattern})(?:kosten|pauschale)?[ :|]*(?:另[计計加])?[ :|]*"
    r"((?:NT\$|[$€]|[A-Z]{3})? ?\d[\d.,]* ?(?:元|€|[A-Z]{3})?)\.?$",
    re.I,
)
_PER_MANY = re.compile(
    r"(?:\b(?:per|je|pro)|每) ?(?:10{1,4}(?![\d.,]\d|\d)|1[.,]000|[百千]|hundred|thousand)", re.I
)
_IN_THOUSANDS = re.compile(
    r"\bin (?:thousands?|millions?|tausend|tsd|mio)\b|\b(?:teur|keur|kusd)\b|\b[tk]€"
    r"|(?:[單单]位|[幣币][別别种]|[價价]格?)[ :|(為为以均]*(?:新[台臺]幣|人民[币幣])?[千仟萬万]元",
    re.I,
)
_PACKING = re.compile(r"pack|box|carton|karton|bag|beutel|[箱包袋盒]", re.I)
_DAY = TypeAdapter[date](Day)


def take_terms(found: Sections, vendors: Sequence[str], notes: list[str]) -> None:
    """Adds them to the titles, which a row falls back on. `vendors` are the ones expected."""
    titles, options = found.layout.titles, found.layout.options
    for name, stated in (
        ("vendor", options.vendor or _vendor(found, vendors)),
        ("currency", _currency(found) or options.currency),
        ("tax_rate", _tax_rate(found)),
    ):
        if stated:
            titles.setdefault(name, Cell(stated))
    with suppress(ValueProblem):  # it tells what 元 or $ means in this table
        code = _code(titles.get("currency", EMPTY).text)
        found.layout.conventions = replace(found.layout.conventions, currency=code)
    _check_scale(found, notes)
    _take_validity(found, notes)
    _take_gross(found, notes)
    for kind, row in found.sums:
        if kind == "discount":
            notes.append(discount_note(row, row_text(row.cells)))


def discount_note(row: Record, discount: str) -> str:
    """The reduced price stands nowhere in the sheet, so the sheet is no evidence for it."""
    return text(
        "{place} gives a discount ({discount}), which is not deducted. Enter the reduced price at "
        "s08_negotiation.",
        place=row.place,
        discount=discount,
    )


def freights(found: Sections, currency: str, notes: list[str]) -> Iterator[tuple[Record, Money]]:
    """What the freight rows and the remarks charge."""
    rows = [row for kind, row in found.sums if kind == "freight"]
    for row in rows:
        if charge := _sum(row, currency):
            yield row, charge
        elif not _CARRIED.search(words := row_text(row.cells)):
            notes.append(_unread(row, words))
    for row, clause in _clauses(found.remarks):
        if not rows and (stated := _CHARGE.search(clause)):
            if charge := _as_freight(row, Cell(stated[1].rstrip(". "))).money("freight", currency):
                yield row, charge
        elif _FREIGHT.search(clause) and not _is_carried(clause) and not rows:
            notes.append(_unread(row, clause))


def _is_carried(clause: str) -> bool:
    """Whether the price covers the freight, with no sum or threshold to it."""
    return bool(_CARRIED.search(clause)) and not re.search(r"\d\d(?![\d ]*%)", clause)


def _sum(row: Record, currency: str) -> Money | None:
    """The figure of a freight or tax row: its amount, else its last."""
    figures = [c for c in row.cells if c.kind == "unknown" or re.search(r"\d[^%]*$", c.text)]
    counters = [row.cell(name) for name in ("counter", "position", "line", "quantity")]
    figures = [c for c in figures if "%" not in c.text and not any(c is x for x in counters)]
    amount = row.cell("amount")
    if amount not in figures and row.cell("price") in figures:
        if row.cell("quantity").text not in ("", "1"):
            return None  # a rate, with no sum
        amount = row.cell("price")
    cell = amount if amount in figures else figures[-1] if figures else EMPTY
    return _as_freight(row, cell).money("freight", currency)


def _as_freight(row: Record, cell: Cell) -> Record:
    """The row with this cell as its only figure."""
    layout = replace(row.layout, columns={}, titles=row.layout.titles | {"freight": cell})
    return Record(layout, row.number, [])


def _clauses(rows: list[Record]) -> Iterator[tuple[Record, str]]:
    for row in rows:
        words = normalize("NFKC", " | ".join(cell.text for cell in row.cells if cell.text))
        yield from ((row, clause.strip()[:300]) for clause in _CLAUSE.split(words))


def _unread(row: Record, words: str) -> str:
    return text(
        "{place} says '{remark}', which is not read. Type the quotes if it matters.",
        place=row.place,
        remark=words[:200],
    )


def _vendor(found: Sections, vendors: Sequence[str]) -> str | None:
    around = spelling(" ".join(row_text(row.cells) for row in found.remarks))
    companies = found.companies()
    if len(companies) != 1:
        companies = [
            name for name in vendors if len(spelling(name)) > 1 and spelling(name) in around
        ]
    elif listed := [name for name in vendors if spelling(name) == spelling(companies[0])]:
        companies = listed
    return companies[0] if len(companies) == 1 else None


def _currency(found: Sections) -> str | None:
    rows = [*found.remarks, *(row for _, row in found.sums)]
    named = {name for row in rows for name in _CURRENCY.findall(row_text(row.cells))}
    codes = {_code(name) for name in named if is_currency(name)}
    return min(codes) if len(codes) == 1 else None


def _code(currency: str) -> str:
    return Money.parse(f"0 {currency}").currency


def _tax_rate(found: Sections) -> str | None:
    taxed = [row for kind, row in found.sums if kind == "tax"]
    said = (clause.replace(" | ", " ") for _, clause in _clauses([*taxed, *found.remarks]))
    rates = {rate.replace(",", ".") for clause in said for rate in tax_rates(clause)}
    return f"{min(rates)}%" if len(set(map(Decimal, rates))) == 1 else None


def implied_rate(found: Sections, net: Money, notes: list[str]) -> Decimal | None:
    """The whole percentage that a tax row without one adds to `net`."""
    for row in (row for kind, row in found.sums if kind == "tax"):
        if net.amount and (tax := _sum(row, net.currency)):
            rate = Decimal(round(100 * tax.amount / net.amount))
            if abs(net.amount * rate / 100 - tax.amount) < 1:
                return rate
        notes.append(_unread(row, row_text(row.cells)))
    return None


def _check_scale(found: Sections, notes: list[str]) -> None:
    """A remark such as "prices per 100" would leave every price wrong by that factor."""
    layout = found.layout
    priced = [row for row in found.goods if re.search(r"\d", row.cell("price").text)]
    unpriced = [row for row in found.goods if not row.cell("price").text]
    heading = layout.header[layout.columns["price"][0]]
    for row, clause in _clauses([*found.remarks, *unpriced]):
        if _IN_THOUSANDS.search(clause):
            repeated = bool(re.search(r"[千仟萬万]元|thousand|tausend", heading, re.I))
        elif _PER_MANY.search(clause) and _PRICES.search(clause) and not _FREIGHT.search(clause):
            repeated = bool(_PER_MANY.search(heading)) or any(map(_is_for_many, priced))
        else:
            continue
        if not repeated:
            raise _not_scaled(row, clause)
    for row in priced:
        if _PER_MANY.search(heading) or _is_for_many(row):
            continue
        for clause in _CLAUSE.split(normalize("NFKC", row.cell("remark").text)):
            scales = _PER_MANY.search(re.sub(r"(?<!\d)/", " per ", clause))
            if not (scales or _IN_THOUSANDS.search(clause)) or _FREIGHT.search(clause):
                continue
            if _PRICES.search(clause) or not _PACKING.search(clause):
                raise _not_scaled(row, clause.strip())
            notes.append(_unread(row, clause.strip()))


def _not_scaled(row: Record, remark: str) -> Refused:
    message = text(
        "This says '{remark}', but the rows do not. Write each price in full with its "
        "unit, such as 2.50 EUR/100 pcs, and remove the remark, or type the quotes.",
        remark=remark[:200],
    )
    return row.problem("", message, "ambiguous")


def _is_for_many(row: Record) -> bool:
    units = (row.cell("per").text, row.unit(), row.heading("price").unit or "")
    return bool(re.search(r"10|1[.,]000|[百千](?!克)", " ".join(units))) or bool(
        _PER_MANY.search(row.cell("price").text.replace("/", " per "))
    )


def _take_validity(found: Sections, notes: list[str]) -> None:
    titles = found.layout.titles
    titled = titles.pop("valid_until", EMPTY)
    said = [
        (row, clause, word.start())
        for row, clause in _clauses(found.remarks)
        if (word := _VALIDITY.search(clause))
    ]
    for row, clause, start in said:
        # English and German put the date after the word. Chinese may put it before.
        own = clause[start:] if re.search(r"\d", clause[start:]) else clause.rpartition("|")[2]
        if days := _DATE.findall(own):
            titles["valid_until"] = Cell(days[-1])
        elif (period := _PERIOD.search(own)) and (issued := _issued(found)):
            length = timedelta(int(period[1]) * (1 if period[2] else 7))
            titles["valid_until"] = Cell((issued + length).isoformat())
        else:
            notes.append(_unread(row, clause))
            continue
        return
    if titled.text and not said:
        titles["valid_until"] = titled


def _issued(found: Sections) -> date | None:
    for _, clause in _clauses(found.remarks):
        if (label := _ISSUED.search(clause)) and (day := _DATE.search(clause, label.end())):
            with suppress(ValidationError):
                return _DAY.validate_python(day[0], context=found.layout.conventions)
    return None


def _take_gross(found: Sections, notes: list[str]) -> None:
    """A remark that prices include tax holds if it is plain, and the rate is known."""
    layout = found.layout
    if layout.columns["price"][1].gross is not None:
        return
    if all(row.cell("tax_included").text for row in found.goods):
        return
    taxed = [row for kind, row in found.sums if kind == "tax"]
    said = [clause for _, clause in _clauses([*found.remarks, *taxed])]
    said += [row.cell("remark").text for row in found.goods]
    if not (gross := [clause for clause in said if says_gross(clause)]):
        return
    plain = _PRICES.search(gross[0]) and False not in map(says_gross, said) and not taxed
    for_all = any(gross[0] == clause for _, clause in _clauses(found.remarks))
    if plain and for_all and all(row.cell("tax_rate").text for row in found.goods):
        layout.titles["tax_included"] = Cell("yes")
    else:
        notes.append(
            text(
                "The sheet says '{remark}', but its prices are read as net of tax. If they "
                "include it, add the columns Tax included and Tax rate.",
                remark=gross[0][:200],
            )
        )

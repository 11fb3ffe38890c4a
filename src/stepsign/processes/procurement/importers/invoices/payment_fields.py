"""From attached files to the fields of step 15, or of the process `invoice`."""

import re
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from stepsign import File, LiveCase, Refused
from stepsign.values import Money, ValueProblem

from ...models.fields import MAX_ORDERS
from ...models.forms import Line
from ...models.invoices import Invoice
from ...models.results import Order
from ...orders.numbers import order_number
from ...vendors.lookup import spelling
from .. import extract_text
from ..attachments import Fields, read_file
from ..errors import in_case, located, unreadable
from . import formats, taiwan
from .einvoice import EInvoice
from .lines import Ordered, invoice_lines, lines_of_orders, overall
from .printed_figures import PrintedFigures

_NAMES = ("vendor", "vendor_tax_number", "payee", "paid_by", "payment_reference")
_MAX_NAME = 200
_QR_START = re.compile(r"[A-Z]{2}[0-9]{15}|^\*\*", re.MULTILINE)
# What a caller may add where the file is silent. All else is the file's alone.
_ADDABLE = ("vendor", "delivery_notes", "paid_by", "payment_reference")
_STATED = Invoice.model_fields.keys()
_ORDER = re.compile(r"\bPO[- ]?[0-9]{1,18}", re.IGNORECASE)


class _Key(NamedTuple):
    """What tells one invoice or credit note from another."""

    number: str
    total: Money  # without its sign, which vendors print either way

    def fits(self, other: "_Key | None") -> bool:
        if other is None:
            return False
        return self.total == other.total and spelling(self.number) == spelling(other.number)


@dataclass
class _Found:
    source: str
    stated: EInvoice

    @property
    def key(self) -> _Key:
        return _key(self.stated.number, self.stated.total)

    @property
    def negative(self) -> bool:
        stated = self.stated
        return (stated.total + stated.prepaid if stated.prepaid else stated.total).amount < 0

    @property
    def is_credit(self) -> bool:
        return self.stated.kind == "credit_note" or self.negative  # EN 16931 allows either form


@in_case
async def payment(
    case: LiveCase, given: Fields, message: str, order: Order, lines: Mapping[int, Line]
) -> Fields:
    reads, unread, typed = await _read_all(case, given, message)
    for read in reads:
        _check_order(case, read, order)
    ordered = [(read, [] if read.is_credit else [(order, lines)]) for read in reads]
    _fill(case, given, [(read, _fields(case, read, own)) for read, own in ordered])
    if unread and not given.get("invoice") and given.get("proceed") is not False:
        _check_no_invoice(case, unread, typed)
    return given


@in_case
async def document(
    case: LiveCase, given: Fields, message: str, find: Callable[[str], Awaitable[Ordered | None]]
) -> Fields:
    """For a form that is one invoice or credit note. `find` gives an order by its number."""
    typed = given if given.get("number") or given.get("total") else None
    reads, _, _ = await _read_all(case, {"invoice": typed}, message)
    if len(case.files) == 1 and not given.get("file"):
        given["file"] = case.files[0].name
    if len(reads) > 1:
        raise unreadable(case.text("Attach one invoice at a time."), "ambiguous")
    if not reads:
        return given
    (read,) = reads
    both = {name: given.get(name) or str(value) for name, value in read.key._asdict().items()}
    if typed and not read.key.fits(_typed_key(case, both)):
        text = case.text(
            "The attached invoice is {number} over {total}, and the typed one is not. To use the "
            "attached one, leave out the number and the total.",
            number=read.stated.number,
            total=read.stated.total,
        )
        raise unreadable(text, "invoice_mismatch", "total")
    cited = [*map(order_number, _ORDER.findall(read.stated.order_reference or ""))]
    numbers = given.get("order_numbers") or [*filter(None, [given.get("order_number")])] or cited
    named = dict.fromkeys(map(order_number, map(str, numbers))) if isinstance(numbers, list) else {}
    orders = [ordered for number in list(named)[:MAX_ORDERS] if (ordered := await find(number))]
    if len(named) == 1 and orders:
        _check_order(case, read, orders[0][0])
    fields = _with_additions(given, _fields(case, read, orders))
    fields |= {"order_numbers": numbers, "credit_note": read.is_credit}
    fields |= {"tax": str(read.stated.tax)} if read.stated.tax else {}
    return {name: value for name, value in given.items() if name not in _STATED} | fields


async def _read_all(
    case: LiveCase, given: Fields, message: str
) -> tuple[list[_Found], list[File], int]:
    """The documents that were read, the files that were not, and how many were only typed."""
    files = list({file.sha256: file for file in case.files}.values())
    found, faults, others = _scanned(case, given, message), {}, []
    for file in files:
        try:
            stated = await read_file(case, file, formats.find_invoice)
        except Refused as refused:
            faults[file] = refused
            continue
        if stated:
            found.append(_Found(file.name, stated))
            await _check_page(case, file, stated)
        else:
            others.append(file)
    reads = _distinct(case, found)
    typed = [key for key in _typed(case, given) if not any(r.key.fits(key) for r in reads)]
    # Figures that are typed but faulty get the form's own refusal.
    if faults and not typed:
        raise next(iter(faults.values()))
    for file, fault in faults.items():
        case.warn(fault.problems[0].message)
        _warn_unread(case, file)
    known = [key for key in typed if key] + [read.key for read in reads]
    unread = [*faults, *others]
    for file in others:
        if known:
            shown = await _check_unread(case, file, known)
            if any(read.key.fits(shown) for read in reads):  # a printed copy of one
                unread.remove(file)
        elif not typed and formats.is_xml(await case.read(file)):
            await read_file(case, file, formats.read_invoice)
    return reads, unread, len(typed)


def _check_no_invoice(case: LiveCase, unread: list[File], typed: int) -> None:
    if len(unread) > typed:
        raise unreadable(
            case.text(
                "An attached file was not read as an invoice. Give the invoice's number, date and "
                "total too."
            ),
            "missing",
            "invoice",
        )
    names = [file.name for file in unread]
    case.warn(case.text("Check that {files} holds no invoice for this delivery.", files=names))


def _scanned(case: LiveCase, given: Fields, message: str) -> list[_Found]:
    """The text of a QR code, in the message or as the value of `invoice`."""
    found = []
    for words in (given.get("invoice"), message):
        start = _QR_START.search(words) if isinstance(words, str) else None
        if start and (stated := taiwan.read_qr(start.string[start.start() :])):
            found.append(_Found(case.text("QR code"), stated))
            if words == given.get("invoice"):
                del given["invoice"]
    if found and _QR_START.match(message.strip()):  # a scanner sends the code and nothing else
        given.setdefault("proceed", True)
    return found


def _distinct(case: LiveCase, found: list[_Found]) -> list[_Found]:
    """Of an invoice that came in several forms, the one that says most."""
    kept: list[_Found] = []
    for read in sorted(found, key=lambda r: -len(r.stated.model_dump_json(exclude_none=True))):
        twin = next(
            (k for k in kept if k.is_credit == read.is_credit and k.key.fits(read.key)), None
        )
        if twin is None:
            kept.append(read)
        elif any(
            getattr(read.stated, term) not in (None, [], getattr(twin.stated, term))
            for term in ("payee", "accounts", "paid_by", "prepaid")
        ):
            raise unreadable(
                case.text(
                    "{one} and {other} hold the same invoice with different payment terms. Ask "
                    "the vendor which is right.",
                    one=twin.source,
                    other=read.source,
                ),
                "ambiguous",
            )
    return sorted(kept, key=found.index)


def _check_order(case: LiveCase, read: _Found, order: Order) -> None:
    stated = read.stated
    # Peppol has a vendor write NA where it knows no order.
    if spelling(stated.order_reference or "NA") not in (spelling("NA"), spelling(order.number)):
        other = case.text(
            "It names the order {stated}, not {number}.",
            stated=stated.order_reference,
            number=order.number,
        )
        case.warn(located(read.source, other), acknowledge=stated.number)


def _fields(case: LiveCase, read: _Found, orders: list[Ordered]) -> Fields:
    stated, notes = read.stated, list(read.stated.warnings)
    names = {name: getattr(stated, name) for name in _NAMES}
    names |= {"addressee": stated.buyer, "addressee_tax_number": stated.buyer_tax_number}
    fields: Fields = {name: (words or "")[:_MAX_NAME] for name, words in names.items()}
    fields |= stated.model_dump(mode="json", include={"number", "date", "corrects"})
    fields |= {"kind": stated.special, "delivery_notes": stated.delivery_notes}
    for name in ("total", "prepaid", "rounding"):
        if (money := getattr(stated, name)) and (money.amount or name == "total"):
            fields[name] = str(-money if read.negative else money)
    fields["account"] = stated.accounts[0] if stated.accounts else None
    if len(orders) == 1:
        fields["lines"] = invoice_lines(stated, *orders[0], notes)
    elif orders:
        fields["lines"] = lines_of_orders(stated, orders, notes)
    if not read.is_credit:
        fields |= {name: str(money) for name, money in overall(stated).items()}
        if len(stated.accounts) > 1:
            notes.append(
                case.text(
                    "It names several accounts, of which the first is taken: {accounts}.",
                    accounts=stated.accounts,
                )
            )
    for note in notes:
        case.warn(located(read.source, note))
    return {name: value for name, value in fields.items() if value}


def _fill(case: LiveCase, given: Fields, entries: list[tuple[_Found, Fields]]) -> None:
    """Each document takes the place of its typed copy, as in a form that was sent back."""
    current = []
    for read, fields in entries:
        name = "credit_notes" if read.is_credit else "late_invoices"
        if not isinstance(listed := given.get(name) or [], list):
            continue  # the form refuses that
        copies = [e for e in listed if e == read.source or read.key.fits(_typed_key(case, e))]
        if copies or read.is_credit:
            rest = [entry for entry in listed if entry not in copies]
            given[name] = [*rest, _with_additions(copies[0] if copies else None, fields)]
        else:
            current.append((read, fields))
    if len(current) > 1:
        raise unreadable(case.text("Attach one invoice at a time."), "ambiguous")
    entered = given.get("invoice")
    if any(entered in (file.name, file.sha256) for file in case.files):
        entered = given["invoice"] = None
    for read, fields in current:
        if entered and not read.key.fits(_typed_key(case, entered)):
            raise unreadable(
                case.text(
                    "The attached invoice is {number} over {total}, and the typed one is not. "
                    "To use the attached one, empty the invoice's fields in the form, or send "
                    "'invoice' as null.",
                    number=read.stated.number,
                    total=read.stated.total,
                ),
                "invoice_mismatch",
                "invoice",
            )
        given["invoice"] = _with_additions(entered, fields)


def _with_additions(typed: Any, fields: Fields) -> Fields:
    added = typed if isinstance(typed, dict) else {}
    return {name: added[name] for name in _ADDABLE if name in added} | fields


def _typed(case: LiveCase, given: Fields) -> list[_Key | None]:
    entries = [given.get("invoice")]
    for name in ("credit_notes", "late_invoices"):
        entries += listed if isinstance(listed := given.get(name), list) else []
    return [_typed_key(case, entry) for entry in entries if entry and isinstance(entry, dict)]


def _typed_key(case: LiveCase, typed: Any) -> _Key | None:
    try:
        return _key(str(typed["number"])[:_MAX_NAME], Money.parse(typed["total"], case.conventions))
    except (KeyError, TypeError, ValueProblem):
        return None


def _key(number: str, total: Money) -> _Key:
    return _Key(number, max(total, -total))


class _Printed(NamedTuple):
    has_prices: bool
    shows: dict[_Key, tuple[bool, bool]]  # its number, and its total


async def _page(case: LiveCase, file: File, keys: list[_Key]) -> _Printed | None:
    try:
        return await read_file(case, file, _printed, file.media_type, keys)
    except Refused as refused:
        case.warn(refused.problems[0].message)
        return None


def _printed(content: bytes, media_type: str, keys: list[_Key]) -> _Printed | None:
    if not (words := extract_text.read(content, media_type).text).strip():
        return None
    page = PrintedFigures(words)
    shows = {key: (page.has_number(key.number), page.has_amount(key.total)) for key in keys}
    return _Printed(page.has_prices(), shows)


async def _check_page(case: LiveCase, file: File, stated: EInvoice) -> None:
    """The signer sees a hybrid PDF's page, but its XML is what is paid."""
    key = _key(stated.number, stated.total)
    if not formats.is_pdf(await case.read(file)) or not (page := await _page(case, file, [key])):
        return
    if page.has_prices and not page.shows[key][1]:
        case.warn(
            case.text(
                "The XML in {file} asks for {total}, which its pages do not show.",
                file=file.name,
                total=stated.total,
            )
        )


async def _check_unread(case: LiveCase, file: File, keys: list[_Key]) -> _Key | None:
    """A file that is no e-invoice should show the number and total of a document: which, if any."""
    if not (page := await _page(case, file, keys)):
        _warn_unread(case, file)
        return None
    key, (has_number, has_total) = max(page.shows.items(), key=lambda shown: shown[1])
    if not has_number:
        case.warn(
            case.text(
                "{file} does not show the number {number}.", file=file.name, number=key.number
            )
        )
    if not has_total:
        case.warn(
            case.text("{file} does not show the total {total}.", file=file.name, total=key.total)
        )
    return key if has_number and has_total else None


def _warn_unread(case: LiveCase, file: File) -> None:
    case.warn(
        case.text(
            "{file} could not be read. Compare it with the invoice's figures yourself.",
            file=file.name,
        )
    )

"""From attached files to the fields of steps 1 and 4."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any, TypeVar
from unicodedata import normalize

from pydantic import BaseModel, ValidationError

from stepsign import File, LiveCase, Problem, Refused
from stepsign.values import Conventions

from ... import steps
from ...models.fields import PACKS
from ...models.forms import Line, Quotes, Rate, Requisition
from ...models.quotes import Quote
from ...pricing import converts
from ...requisition import intake
from ...vendors.lookup import spelling
from ..attachments import Fields, read_file, warn_of
from ..errors import in_case, located, message_of, unreadable
from . import reader
from .files import is_sheet
from .layouts import Options, offering
from .line_names import Catalogue

M = TypeVar("M", bound=BaseModel)
TakeQuotes = Callable[[LiveCase, Quotes], object]  # the step's own check

_FRACTION = re.compile(r"0?[.,]0{0,9}[1-9][0-9]{0,9}")


@in_case
async def requisition(case: LiveCase, given: Fields, text: str) -> Fields:
    earlier = case.superseded(steps.requisition)[-1:]
    kept = {old.file.sha256 for old in earlier if old.file}
    typed, attached = given.get("lines"), [file for file in case.files if is_sheet(file)]
    old = [file for file in attached if file.sha256 in kept]
    new = [file for file in attached if file not in old]
    files = _named(case, given) if given.get("file") else old if typed else new or old
    if not files:
        return given
    if len(files) > 1:
        raise unreadable(
            case.text("Name in 'file' the one sheet that holds the lines."), "ambiguous"
        )
    file, options = files[0], _options(case, given)
    stands = bool(typed) and file.sha256 in kept  # the form's copy, which may have been corrected
    try:
        sheet = await read_file(case, file, reader.read_lines, case.conventions, options)
    except Refused:
        if stands:
            return given
        raise
    warn_of(case, file, sheet.warnings)
    if stands:
        return given
    rows = sheet.model_dump(mode="json")["lines"]
    places = [located(file.name, row.place) for row in sheet.lines]
    lines = _validated(case, Line, "lines", rows, places)
    if typed and not any(_copies(case, typed, x) for x in [lines, *(o.lines for o in earlier)]):
        raise unreadable(case.text("Give the lines or a sheet of them, not both."), "ambiguous")
    asked = Requisition.model_construct(need_by=case.today, lines=lines)  # type: ignore[call-arg]
    _check("lines", places, lambda: intake.take(case, asked))
    return given | {"lines": rows, "file": file.name}


@in_case
async def quotes(case: LiveCase, given: Fields, take: TakeQuotes) -> Fields:
    asked = case[steps.requisition]
    if not isinstance(typed := given.get("quotes") or [], list):
        return given
    typed = [_with_percent(case, f"quotes.{index}", quote) for index, quote in enumerate(typed)]
    before = [
        q.attachment for old in filter(None, case.superseded(steps.quotes)) for q in old.quotes
    ]
    kept = {file.sha256: file.name for file in before if file and is_sheet(file)}
    cited = {_source(quote) for quote in typed}
    attached = [file for file in case.files if is_sheet(file)]
    # The form's copy of a kept sheet stands, as it may have been corrected.
    copied = [file for file in attached if file.sha256 in kept and file.name in cited]
    if given.get("file"):
        files = [file for file in _named(case, given) if file not in copied]
    elif typed:  # other sheets are evidence, unless they come beside copies alone
        fresh = [file for file in attached if file.sha256 not in kept and file.name not in cited]
        files = fresh if cited <= {file.name for file in copied} else []
    else:
        files = sorted(attached, key=lambda file: file.sha256 not in kept)
    options = _options(case, given, shared=len(files) + len(copied) > 1)
    for file in copied:
        with suppress(Refused):  # it was only evidence
            await _read_quotes(case, file, asked, options)
    found: list[tuple[File, reader.QuoteRow]] = []
    for file in files:
        found += [(file, row) for row in await _read_quotes(case, file, asked, options)]
    if not found:
        return given | {"quotes": typed} if typed else given
    for file in attached:
        if file not in files and file.sha256 not in kept and file.name not in cited:
            warn_of(case, file, [case.text("This sheet is not read, as 'file' names another.")])
    # A new sheet replaces what an earlier one of its name, or for its vendor and line, gave.
    renewed = {(spelling(r.vendor), r.line) for file, r in found if file.sha256 not in kept}
    found = [
        (file, row)
        for file, row in found
        if file.sha256 not in kept or (spelling(row.vendor), row.line) not in renewed
    ]
    names = {file.name for file in files}
    typed = [
        quote
        for quote in typed
        if _source(quote) not in names
        and not (_source(quote) in kept.values() and _bid(quote) in renewed)
    ]
    rows = [row.model_dump(mode="json", include=set(Quote.model_fields)) for _, row in found]
    places = [located(file.name, row.place) for file, row in found]
    _check_quotes(case, given, take, rows, places, len(typed))
    return given | {"quotes": [*typed, *rows]}


async def _read_quotes(
    case: LiveCase, file: File, asked: Requisition, options: Options
) -> list[reader.QuoteRow]:
    vendors = [x.name for x in case[steps.vendors].vendors]
    sheet = await read_file(
        case, file, _quote_sheet, file.name, case.conventions, options, vendors, asked.lines
    )
    warn_of(case, file, sheet.warnings)
    return sheet.quotes


def _quote_sheet(
    content: bytes,
    name: str,
    conventions: Conventions,
    options: Options,
    vendors: list[str],
    asked: list[Line],
) -> reader.QuoteSheet:
    lines = dict(enumerate(asked, 1))
    catalogue = Catalogue(lines)
    sheet = reader.read_quotes(
        name, content, conventions, options, vendors, lambda item: bool(catalogue.named(item))
    )
    for row in sheet.quotes:
        with offering(lambda: sheet.headings):
            row.line = catalogue.quoted(row, sheet.warnings)
        if (line := lines.get(row.line)) and _adds_nothing(row, line):
            row.each = None
    return sheet


def _check_quotes(
    case: LiveCase,
    given: Fields,
    take: TakeQuotes,
    rows: list[Fields],
    places: list[str],
    first: int,
) -> None:
    read = _validated(case, Quote, "quotes", rows, places, first)
    try:
        rates = [Rate.model_validate(x, context=case.conventions) for x in given.get("rates") or ()]
    except (ValidationError, TypeError):
        return  # the form refuses them
    answer = Quotes.model_construct(quotes=read, rates=rates)
    _check("quotes", places, lambda: take(case, answer), first)


def _validated(
    case: LiveCase, model: type[M], name: str, rows: list[Fields], places: list[str], first: int = 0
) -> list[M]:
    valid = []
    for index, (row, place) in enumerate(zip(rows, places, strict=True), first):
        try:
            valid.append(model.model_validate(row, context=case.conventions))
        except ValidationError as error:
            detail = error.errors()[0]
            field = ".".join(map(str, (name, index, *detail["loc"])))
            raise unreadable(located(place, message_of(error)), field=field) from None
    return valid


def _check(name: str, places: list[str], check: Callable[[], object], first: int = 0) -> None:
    """Runs the step's check on a sheet's rows while their places are known.

    They follow `first` typed rows. What concerns no row is left to the step.
    """
    try:
        check()
    except Refused as refused:
        placed, others = [], []
        for problem in refused.problems:
            if at := re.fullmatch(rf"{name}\.(\d+)(.*)", problem.field):
                field, place = f"{name}.{int(at[1]) + first}{at[2]}", places[int(at[1])]
                placed.append(Problem(field, problem.code, located(place, problem.message)))
            elif not first:
                others.append(problem)
        if placed:
            raise Refused(*placed, *others) from None


def _copies(case: LiveCase, typed: Any, lines: Sequence[Line]) -> bool:
    try:
        return [Line.model_validate(x, context=case.conventions) for x in typed] == list(lines)
    except (ValidationError, TypeError):
        return False


def _source(quote: Any) -> str:
    return str(quote.get("source")) if isinstance(quote, dict) else ""


def _bid(quote: Fields) -> tuple[str, int | None]:
    line = str(quote.get("line")).removesuffix(".0")  # A2A carries numbers as doubles
    return spelling(str(quote.get("vendor"))), int(line[:9]) if line.isdecimal() else None


def _with_percent(case: LiveCase, at: str, quote: Any) -> Any:
    """A tax rate may have its % sign. Below 1 it must, as 0.13 is often meant for 13%."""
    if not isinstance(quote, dict) or not isinstance(rate := quote.get("tax_rate"), str):
        return quote
    if _FRACTION.fullmatch(rate := normalize("NFKC", rate).strip()):
        message = reader.which_percent(Decimal(rate.replace(",", ".")))
        raise unreadable(message, "ambiguous", f"{at}.tax_rate")
    return quote | {"tax_rate": rate.removesuffix("%")}


def _adds_nothing(row: reader.QuoteRow, line: Line) -> bool:
    """Whether the row's pack is the one that was requested, as far as the line tells."""
    if row.price.unit not in PACKS:
        return converts(line.quantity.unit, row.price.unit, line.each)
    return row.price.unit == line.quantity.unit and line.each in (None, row.each)


def _named(case: LiveCase, given: Fields) -> list[File]:
    named = given["file"]
    key = named.get("sha256") if isinstance(named, dict) else named
    return [file for file in case.files if key in (file.name, file.sha256)][:1]


def _options(case: LiveCase, given: Fields, shared: bool = False) -> Options:
    columns = given.get("columns") or {}
    if not isinstance(columns, dict) or not all(isinstance(x, str) for x in columns.values()):
        message = case.text(
            "Give each field its header, such as {example}.", example='{"item": "Part"}'
        )
        raise unreadable(message, field="columns")
    encoding, unit, vendor, currency = (
        str(given.get(name) or "").strip() or None
        for name in ("encoding", "unit", "vendor", "currency")
    )
    named = {name: header for name, header in columns.items() if header.strip()}
    return Options(encoding, named, unit, vendor, currency, shared)

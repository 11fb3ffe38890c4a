"""`stepsign procurement read-...`: what the steps would read from a file."""

from pathlib import Path
from typing import Annotated

from typer import Option

from stepsign.values import Conventions

from .errors import naming, unreadable
from .invoices import formats
from .sheets import reader
from .sheets.layouts import Options

Columns = Annotated[list[str] | None, Option(help="A field and its header, such as item=Part.")]
Default = Annotated[str | None, Option(help="For the rows that state none.")]


def read_lines(
    file: Path,
    conventions: Conventions,
    encoding: str = "utf-8",
    column: Columns = None,
    unit: Default = None,
) -> None:
    """Print as JSON the requisition lines in a CSV or xlsx file."""
    options = Options(encoding, _columns(column), unit)
    content = _content(file)
    with naming(file.name):
        sheet = reader.read_lines(content, conventions, options)
    print(sheet.model_dump_json(indent=2))


def read_quotes(
    file: Path,
    conventions: Conventions,
    encoding: str = "utf-8",
    column: Columns = None,
    unit: Default = None,
    vendor: Default = None,
    currency: Default = None,
) -> None:
    """Print as JSON the quotes in a CSV or xlsx file."""
    options = Options(encoding, _columns(column), unit, vendor, currency)
    content = _content(file)
    with naming(file.name):
        sheet = reader.read_quotes(file.name, content, conventions, options)
    print(sheet.model_dump_json(indent=2, exclude_none=True))


def read_invoice(file: Path) -> None:
    """Print as JSON an invoice: UBL, CII, a hybrid PDF, Taiwan's MIG or QR text, or 数电票."""
    print(formats.read_invoice(_content(file)).model_dump_json(indent=2))


def _columns(pairs: list[str] | None) -> dict[str, str]:
    split = [pair.partition("=") for pair in pairs or ()]
    if not all(header.strip() for _, _, header in split):
        raise unreadable("Write a field and its header, such as item=Part.", field="column")
    return {name.strip(): header for name, _, header in split}


def _content(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError as error:
        raise unreadable(f"Cannot open {file}: {error.strerror}.") from None

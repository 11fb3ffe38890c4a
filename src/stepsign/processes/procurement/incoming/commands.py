"""`stepsign procurement read-...`: what the steps would read from a file."""

from pathlib import Path

from stepsign.values import Conventions

from . import invoices, sheets
from .errors import unreadable


def read_lines(file: Path, conventions: Conventions, encoding: str = "utf-8") -> None:
    """Print as JSON the requisition lines in a CSV or xlsx file."""
    print(sheets.read_lines(_content(file), conventions, encoding).model_dump_json(indent=2))


def read_quotes(file: Path, conventions: Conventions, encoding: str = "utf-8") -> None:
    """Print as JSON the quotes in a CSV or xlsx file."""
    sheet = sheets.read_quotes(file.name, _content(file), conventions, encoding)
    print(sheet.model_dump_json(indent=2, exclude_none=True))


def read_invoice(file: Path) -> None:
    """Print as JSON a UBL or CII invoice or credit note."""
    print(invoices.read_invoice(_content(file)).model_dump_json(indent=2))


def _content(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError as error:
        raise unreadable(f"Cannot open {file}: {error.strerror}.") from None

"""The register `vendors`: what a record must hold, and which changes finance signs."""

import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

from stepsign import Case, Problem, Register, Signer

from ..companies import numbers
from ..companies.name_matching import company, spelling, tax_digits
from ..models.vendors import Vendor
from ..problems import Review
from ..steps import procurement
from .headers import HEADERS
from .terms import Terms

_MAILBOX = re.compile(r"[\w.!#$%&'*+/=?^`{|}~-]+@[\w-]+(\.[\w-]+)*")


def names_of(vendor: Vendor) -> Iterator[str]:
    for name in (vendor.name, *vendor.aliases):
        yield from (spelling(name), company(name))
    yield tax_digits(vendor.tax_number or "")


def check(case: Case, vendor: Vendor) -> list[Problem]:
    review, country = Review(case), vendor.country and vendor.country.upper()
    names = {"name": vendor.name} | {f"aliases.{n}": name for n, name in enumerate(vendor.aliases)}
    for field in (field for field, name in names.items() if not spelling(name)):
        review.refuse(field, "invalid", "Write this with letters or digits.")
    if country and not re.fullmatch("[A-Z]{2}", country):
        review.refuse("country", "invalid", "Give the country's two letters, such as TW or DE.")
    elif vendor.tax_number and not numbers.is_tax_number(vendor.tax_number, country):
        review.refuse(
            "tax_number", "invalid", "This is no tax number of that country. Check its digits."
        )
    if vendor.bank and not numbers.is_account(vendor.bank.account):
        review.refuse("bank.account", "invalid", "This is no bank account. Check its digits.")
    if vendor.email and not _MAILBOX.fullmatch(vendor.email):
        review.refuse("email", "invalid", "Give one address alone, such as sales@example.com.")
    if vendor.agent and not _is_url(vendor.agent):
        review.refuse("agent", "invalid", "Give a URL that begins with https://.")
    if vendor.terms and not Terms.read(vendor.terms):
        review.refuse("terms", "invalid", "Write terms such as 'net 30' or 'end of month + 60'.")
    if not 0 <= (vendor.tax_rate or 0) <= 100:
        review.refuse("tax_rate", "invalid", "Give a percentage from 0 to 100.")
    return review.problems


def needs_finance(case: Case, vendor: Vendor) -> bool:
    """For where money or mail goes, and for any change to who a vendor is or when it is paid."""
    if (before := case.record(vendors, vendor.code)) is None:
        return bool(vendor.bank or vendor.email or vendor.agent)
    signed = {"bank", "email", "agent", "name", "aliases", "tax_number", "terms", "blocked"}
    changed = vendor.model_dump(include=signed) != before.model_dump(include=signed)
    return changed or getattr(vendor, "retired", False)


def _is_url(text: str) -> bool:
    try:
        parts = urlsplit(text)
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and bool(parts.hostname) and not parts.username


vendors: Register[Vendor] = Register(
    "vendors",
    Vendor,
    key="code",
    role="buyer",
    aliases=names_of,
    headers=HEADERS,
    check=check,
    signers=[Signer("finance", when=needs_finance)],
    texts=Path(__file__).parents[1] / "texts/vendors",
    beside=procurement,
)

"""Tax numbers and bank accounts, checked where their country's rules are known."""

import re
import unicodedata
from typing import TYPE_CHECKING

from stdnum import iban
from stdnum.tw import ubn
from stdnum.util import get_cc_module

if TYPE_CHECKING:
    from stdnum.util import NumberValidationModule

_LIKE_AN_IBAN = re.compile(r"[A-Z]{2}[0-9]{2}[A-Z0-9]{8,}")


def compact(number: str) -> str:
    """As a bank file holds it. Zeros at its start count."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", number)).upper().removeprefix("IBAN")


def is_iban(account: str) -> bool:
    """Whether it is meant as one."""
    return bool(_LIKE_AN_IBAN.fullmatch(compact(account)))


def is_account(account: str) -> bool:
    number = compact(account)
    if is_iban(number):
        return bool(iban.is_valid(number, check_country=False))
    return number.isascii() and 4 <= len(number) <= 34 and any(map(str.isdecimal, number))


def is_tax_number(number: str, country: str | None) -> bool:
    """A number that begins with a country's code is that country's, whatever the vendor's is."""
    bare = compact(number)
    prefix = bare[:2] if bare[:2].isalpha() and _rules(bare[:2]) else ""
    if (prefix or country) == "TW":
        return _is_taiwanese(bare.removeprefix("TW"))
    if not (rules := _rules(prefix or country or "")):
        return True
    # Some countries' own numbers begin with letters, and some rules take no prefix.
    own = _rules(country or "")
    return any(
        each.is_valid(n)
        for each in filter(None, (rules, own))
        for n in (bare, bare.removeprefix(prefix))
    )


def _rules(country: str) -> "NumberValidationModule | None":
    return (
        get_cc_module({"EL": "GR"}.get(country, country), "vat")
        if country.isascii() and country
        else None
    )


def _is_taiwanese(number: str) -> bool:
    """Since 2023 the checksum is tested against 5, which the library does not know."""
    if not re.fullmatch("[0-9]{8}", number):
        return False
    checksum = int(ubn.calc_checksum(number)) % 5
    return checksum == 0 or (checksum == 4 and number[6] == "7")

"""An order's number."""

import re

from ..companies.name_matching import spelling


def numbered(count: int) -> str:
    return f"PO-{count:06}"


def order_number(typed: str) -> str:
    """As it was issued, from 'po 12', 'PO-000012' or '12'."""
    found = re.fullmatch("(?:po)?([0-9]{1,18})", spelling(typed))
    return numbered(int(found[1])) if found else typed

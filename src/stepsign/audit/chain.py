"""Reading a hash chain, link by link."""

import json
from collections.abc import Iterable

from stepsign.core.errors import StepsignError
from stepsign.core.hashing import Json, canonical
from stepsign.store.ledger import FORMAT, GENESIS, link

# What an altered value raises where a well-formed one is expected.
GARBLED = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)


class Broken(StepsignError):
    """The ledger itself is at fault, so nothing can be checked against it."""


def events_of(case_id: str | None, links: Iterable[tuple[str, str]]) -> list[Json]:
    """The events of a chain that is given as (payload, hash), oldest first.

    The ledger of accounts has no `case_id`.
    """
    head, events = GENESIS, []
    for seq, (payload, stored) in enumerate(links, 1):
        try:
            event = json.loads(payload)
            head = link(head, payload)
            if event["seq"] != seq:
                raise Broken(f"ledger entry {seq} is missing or out of place")
            if head != stored or canonical(event) != payload:
                raise Broken(f"ledger entry {seq} does not match its hash")
            if event.get("case_id") != case_id:
                raise Broken(f"ledger entry {seq} belongs to another case")
            if event["format"] > FORMAT:
                raise Broken(f"ledger entry {seq} has a newer format; upgrade stepsign")
        except GARBLED:
            raise Broken(f"ledger entry {seq} cannot be read") from None
        events.append(event)
    if not events:
        raise Broken("the ledger has no entries")
    return events

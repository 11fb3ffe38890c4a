"""Keeping what lists show of each case, and its words. All of it can be made anew."""

import logging
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from functools import lru_cache

from pydantic import TypeAdapter
from sqlalchemy import Connection, bindparam, select

from stepsign.core.case.change import Change
from stepsign.core.case.listing import Listing, listed, merged, pending
from stepsign.core.case.state import CaseState, Submission
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.hashing import Json
from stepsign.core.storable import UNSTORABLE, storable
from stepsign.store.backends.dialect import upsert
from stepsign.store.backends.prepared import Statement
from stepsign.store.search import words
from stepsign.store.tables import system

log = logging.getLogger(__name__)

LISTING = TypeAdapter(Listing)
_EMPTY = Listing()

Round = tuple[str, int]  # of a step
OWN: Round = ("", 0)  # stands for the case's headline, opener and id

_parts, _listings = system.listed, system.listings
_of_case = _parts.c.case_id == bindparam("case")
_of_round = _of_case & (_parts.c.step == bindparam("name")) & (_parts.c.round == bindparam("n"))
_select_parts = Statement(
    select(_parts.c.seq, _parts.c.hidden, _parts.c.listing)
    .where(_of_case, _parts.c.listing.is_not(None))
    .order_by(_parts.c.round, _parts.c.step)
)
_put_part, _insert_listing = upsert(_parts), Statement(_listings.insert())
_delete_part = Statement(_parts.delete().where(_of_round))
_update_part = Statement(_parts.update().where(_of_round))
_update_listing = Statement(_listings.update().where(_listings.c.case_id == bindparam("case")))


@dataclass
class Parts:
    """Rows of `listed` for one case, with their terms."""

    case: CaseState
    rows: list[Json] = field(default_factory=list)
    terms: list[str] = field(default_factory=list)
    gone: list[Round] = field(default_factory=list)
    shown: list[Listing] = field(default_factory=list)  # those of the rows that are not hidden

    def add_own(self) -> None:
        case = self.case
        self._add(OWN, None, False, Listing(), [case.headline, case.opener.name, case.id])

    def add(
        self, process: ConfiguredProcess, step: Round, given: Submission, seq: int | None = None
    ) -> None:
        try:
            listing, texts = listed(process, self.case, step, given, seq)
        except Exception:  # a process's own code must not cost the answer
            log.warning("%s of case %s is not listed.", step[0], self.case.id, exc_info=True)
            return
        if texts or listing != _EMPTY:
            self._add(step, seq, step[0] in process.hidden_steps, listing, texts)

    def _add(
        self, step: Round, seq: int | None, hidden: bool, listing: Listing, texts: list[str]
    ) -> None:
        kept = words.kept(texts)
        self.terms += words.terms(kept)
        shown = None
        if listing != _EMPTY:
            if listing.texts or UNSTORABLE.search(
                listing.party + listing.purpose + listing.reference
            ):
                listing = storable(listing)
            shown = LISTING.dump_json(listing).decode()
            self.shown += [] if hidden else [listing]
        key = {"case_id": self.case.id, "step": step[0], "round": step[1]}
        self.rows.append(key | {"seq": seq, "hidden": hidden, "listing": shown, "words": kept})


def parts_of(change: Change) -> Parts:
    before, case, parts = change.before, change.case, Parts(change.case)
    if not before.seq or case.headline != before.headline:
        parts.add_own()
        parts.gone += [OWN] if before.seq else []
    for entry in change.added:
        if entry.submission:
            parts.add(change.process, (entry.step, entry.round), entry.submission, entry.seq)
    was, held = pending(before), pending(case)
    for step, submission in held.items():
        if was.get(step) != submission:
            parts.add(change.process, step, submission)
    finished = {(entry.step, entry.round) for entry in change.added}
    # A case that ends on a proposal goes on showing it.
    parts.gone += [
        step
        for step, submission in was.items()
        if step in finished or (held.get(step) != submission and not case.position.ending)
    ]
    return parts


def save(connection: Connection, change: Change, parts: Parts, stored: str | None) -> None:
    """`stored` is the case's listing before the change. What stays the same is not written."""
    before, case = change.before, change.case
    was = LISTING.validate_json(stored) if stored else _EMPTY
    replaced = {(row["step"], row["round"]) for row in parts.rows}
    for name, n in set(parts.gone) - replaced:
        _delete_part.write(connection, {"case": case.id, "name": name, "n": n})
    superseded = [(entry.step, entry.round) for entry in change.superseded]
    _write(connection, parts, superseded, was)
    given_up = case.position.given_up  # its proposals go on showing
    if parts.gone or superseded or (parts.shown and (given_up or pending(case))):
        whole = _whole(connection, case)
    else:  # the new parts come last
        whole = merged([was, *parts.shown]) if parts.shown else was
    if not before.seq:
        _insert_listing.write(connection, {"case_id": case.id, **_row(case, whole)})
    elif whole != was or case.position.ending != before.position.ending:
        _update_listing.write(connection, {"case": case.id, **_row(case, whole)})


def replace_all(connection: Connection, parts: Parts) -> None:
    case = parts.case
    for table in _parts, _listings:
        connection.execute(table.delete().filter_by(case_id=case.id))
    _write(connection, parts, [(e.step, e.round) for e in case.entries if e.superseded_by])
    _insert_listing.write(connection, {"case_id": case.id, **_row(case, _whole(connection, case))})


def read(connection: Connection, ids: Collection[str]) -> dict[str, Listing]:
    """They hold nothing of a hidden step."""
    query = select(_listings.c.case_id, _listings.c.listing).where(_listings.c.case_id.in_(ids))
    found = {id: LISTING.validate_json(shown) for id, shown in connection.execute(query)}
    return {id: found.get(id, Listing()) for id in ids}


def proposed(connection: Connection, ids: Collection[str]) -> dict[tuple[str, str, int], Listing]:
    """By case, step and round. Also of hidden steps."""
    query = select(_parts.c.case_id, _parts.c.step, _parts.c.round, _parts.c.listing).where(
        _parts.c.case_id.in_(ids), _parts.c.seq.is_(None), _parts.c.listing.is_not(None)
    )
    rows = connection.execute(query)
    return {(id, step, n): LISTING.validate_json(shown) for id, step, n, shown in rows}


def sort_keys(listing: Listing) -> dict[str, str | None]:
    """Texts in the order of their values. Amounts stand by currency, as no rate is known."""
    amount, _, currency = listing.amount.partition(" ")
    return {
        "amount": f"{currency}{int(Decimal(amount) * 10**4) + 10**30:032}" if amount else None,
        "party": words.plain(listing.party)[:100] or None,
        "due": listing.due.isoformat() if listing.due else None,
    }


def _write(
    connection: Connection, parts: Parts, superseded: Iterable[Round], was: Listing = _EMPTY
) -> None:
    if parts.rows:
        _put_part.write(connection, *parts.rows)
        indexed = _terms_of(was.party, was.purpose, was.reference)
        words.add(connection, parts.case.id, [term for term in parts.terms if term not in indexed])
    for name, n in superseded:  # its words stay: an order's number may be on paper
        _update_part.write(
            connection, {"case": parts.case.id, "name": name, "n": n, "listing": None}
        )


@lru_cache(256)
def _terms_of(*names: str) -> frozenset[str]:
    return frozenset(words.terms(words.kept(names)))


def _whole(connection: Connection, case: CaseState) -> Listing:
    rows = [row for row in _select_parts.read(connection, {"case": case.id}) if not row.hidden]
    rows.sort(key=lambda row: row.seq or case.seq + 1)
    return merged(LISTING.validate_json(row.listing) for row in rows)


def _row(case: CaseState, whole: Listing) -> Json:
    shown = LISTING.dump_json(whole).decode()
    return {"is_open": not case.position.ending, "listing": shown, **sort_keys(whole)}

"""A vendor's page: its orders, its prices and its punctuality, from the order book."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import timedelta
from fractions import Fraction

from stepsign import Case, Cell, Database, Summary, Table
from stepsign.values import Money, ValueProblem

from ..books.order_book import Movement, order_book
from ..models.vendors import Vendor
from ..pricing import total
from ..vendors.lookup import company, keys, spelling
from .lists import few

DAYS = 730
MAX_ROWS = 30


def dealings(db: Database, case: Case, vendor: Vendor) -> Summary:
    names = keys(case, vendor.name, vendor.tax_number) | set(map(company, vendor.aliases))
    where, since = "vendor_key IN :names AND posted_on >= :since", case.today - timedelta(DAYS)
    by_number: dict[str, list[Movement]] = defaultdict(list)
    for move in db.entries(order_book, where, names=sorted(names), since=since):
        by_number[move.order_number].append(move)
    orders = [moves for _, moves in sorted(by_number.items()) if _of(moves, "ordered")]
    if not orders:
        return Summary()
    lines = [line for moves in orders for line in _of(moves, "ordered")]
    delays = [days for moves in orders for days in _delays(moves)]
    late = [days for days in delays if days > 0]
    facts: list[tuple[str, object]] = [(case.label("orders"), len(orders))]
    for currency in sorted({line.net.currency for line in lines if line.net}):
        facts.append((case.text("Ordered, net"), _net(lines, currency)))
    if delays:
        share = case.text("{part} of {whole}", part=len(delays) - len(late), whole=len(delays))
        facts.append((case.text("Deliveries on time"), Cell(share, strong=True)))
    if late:
        facts.append((case.text("Mean delay of the others"), _late(case, sum(late) // len(late))))
    columns = [*map(case.label, ("order_number", "date")), case.text("Due date")]
    columns.append(case.text("Delivery"))
    rows = [_order(case, moves) for moves in orders[::-1][:MAX_ROWS]]
    return Summary(
        purpose=case.text("The last two years"),
        facts=facts,
        tables=[
            Table(case.text("Latest orders"), [*columns, case.label("net")], rows),
            _prices(case, lines),
        ],
    )


def _of(moves: list[Movement], *kinds: str) -> list[Movement]:
    return [move for move in moves if move.kind in kinds]


def _net(moves: Iterable[Movement], currency: str) -> Money:
    return total((m.net for m in moves if m.net and m.net.currency == currency), currency)


def _delays(moves: list[Movement]) -> Iterator[int]:
    """Of each delivery, in days after the order was due."""
    due = _of(moves, "ordered")[0].dated
    arrivals = {(move.document, move.dated or move.posted_on) for move in _of(moves, "received")}
    return ((day - due).days for _, day in arrivals if due)


def _late(case: Case, days: int) -> str:
    return case.plural("{count} day late", "{count} days late", days)


def _is_open(line: Movement, moves: list[Movement]) -> bool:
    done = [move for move in _of(moves, "accepted", "closed") if move.line == line.line]
    try:
        return sum(m.quantity.to(line.quantity.unit) for m in done) < Fraction(line.quantity.amount)
    except ValueProblem:  # ordered by the box, and counted by the piece
        return bool(line.net and _net(done, line.net.currency) < line.net)


def _order(case: Case, moves: list[Movement]) -> list[object]:
    lines, delay = _of(moves, "ordered"), max(_delays(moves), default=0)
    first = lines[0]
    if any(_is_open(line, moves) for line in lines):
        state, delay = case.text("outstanding"), (case.today - (first.dated or case.today)).days
    else:
        state = case.text("closed short") if _of(moves, "closed") else case.text("delivered")
    return [
        Cell(first.order_number, note=few(line.item for line in lines)),
        first.posted_on,
        first.dated,
        Cell(state, source=_late(case, delay) if delay > 0 else "", tone="care"),
        first.net and _net(lines, first.net.currency),
    ]


def _prices(case: Case, lines: list[Movement]) -> Table:
    """Each item's latest, and the last one that differed."""
    by_item: dict[str, list[Movement]] = defaultdict(list)
    for line in reversed(lines):
        by_item[spelling(line.item)].append(line)
    rows: list[list[object]] = []
    for last, *earlier in list(by_item.values())[:MAX_ROWS]:
        was = next((each.price for each in earlier if each.price != last.price), None)
        note = case.text("was {amount}", amount=was) if was else ""
        item = Cell(last.item, note=last.order_number)
        rows.append([item, last.posted_on, last.quantity, Cell(last.price, note=note)])
    columns = list(map(case.label, ("item", "date", "quantity", "price")))
    return Table(case.text("Latest prices"), columns, rows)

"""What a credit note takes off its orders, and which goods went back with it."""

from collections.abc import Iterator
from fractions import Fraction
from typing import NoReturn

from stepsign import Case
from stepsign.values import Money

from ..models.payments import Billed, Match, Share
from ..models.results import Order
from ..payment import warnings
from ..payment.balance import Balance, Goods, exact
from ..payment.duplicates import check_belongs
from ..payment.line_match import size
from ..pricing import as_quantity
from ..problems import Review
from ..settings import Settings
from ..vendors.lookup import spelling
from .lines import by_order, counted_lines, counts_of, priced
from .models import Document
from .orders import held


def shares(case: Case, note: Document, balances: list[Balance]) -> Iterator[Share]:
    """Each order takes the goods that went back. The rest they take in turn, as they have room."""
    rest, rooms = size(note.total), [_room(balance) for balance in balances]
    if rest > sum(rooms):
        _refuse(case, note, sum(rooms, Fraction(0)), [b.account.order.number for b in balances])
    returns, amounts = _returned(case, note, balances), []
    for goods, room in zip(returns, rooms, strict=True):
        amounts.append(min(exact(*(part for b in goods for part in (b.net, b.tax))), room, rest))
        rest -= amounts[-1]
    for balance, returned, amount, room in zip(balances, returns, amounts, rooms, strict=True):
        more = min(rest, room - amount)
        rest -= more
        share = _share(case, note, balance, amount + more, returned)
        yield share.model_copy(update={"credit_note": note.number})


def of_cancelled(case: Case, note: Document, order: Order) -> Share:
    """No goods of it were accepted, so only its deposit can come back."""
    review, earlier = Review(case), case[held][order.number].book.shares
    check_belongs(review, "", note, order)
    review.finish()
    if size(note.total) > (left := exact(*(share.deposit_change for share in earlier))):
        _refuse(case, note, left, [order.number])
    amounts = {"payable": note.total, "deposit_change": note.total, "paid_otherwise": None}
    return earlier[0].model_copy(update=amounts | {"matches": [], "credit_note": note.number})


def _refuse(case: Case, note: Document, room: Fraction, orders: list[str]) -> NoReturn:
    Review(case).stop(
        "total",
        "invoice_mismatch",
        "The credit note is over {credit}, but only {charged} is left to credit on {orders}.",
        credit=-note.total,
        charged=Money.rounded(room, note.total.currency),
        orders=orders,
    )


def leaves_order(case: Case, balance: Balance) -> bool:
    """Whether a credit is owed to us outright. Else the order's next instruction deducts it."""
    return case.settings(Settings).pay_by == "run" or balance.is_done or balance.case.given_up


def _room(balance: Balance) -> Fraction:
    charged = max(balance.account.value.exact, balance.goods) + balance.extras()
    return max(charged + balance.deposit_left - balance.credited, Fraction(0))


def _share(
    case: Case, note: Document, balance: Balance, amount: Fraction, returned: list[Billed]
) -> Share:
    hand_over = leaves_order(case, balance)
    if not balance.goods and amount <= balance.deposit_left:
        return balance.share(deposit=-amount, hand_over=hand_over)
    if not returned and _cancels(note, balance, amount):
        # As if that invoice had billed nothing, so that the vendor can bill its goods anew.
        zero, credit = balance.money(Fraction(0)), balance.money(amount)
        amounts = {"goods_value": zero, "corrected": zero, "difference": -credit}
        balance.matches.append(
            Match(number=note.number, delivery_notes=[], underbilled=credit, **amounts)
        )
        return balance.share(hand_over=hand_over)
    if not returned:
        warnings.of_credit(case, balance, note)
    share = balance.share(credit=amount, hand_over=hand_over)
    rest = exact(share.adjustment, *(part for b in returned for part in (b.net, b.tax)))
    return share.model_copy(update={"returned": returned, "adjustment": balance.if_any(rest)})


def _cancels(note: Document, balance: Balance, amount: Fraction) -> bool:
    cited = {spelling(number) for number in note.corrects}
    own = (match for match in balance.standing if spelling(match.number) in cited)
    return any(exact(match.goods_value, match.difference) == amount for match in own)


def _returned(case: Case, note: Document, balances: list[Balance]) -> list[list[Billed]]:
    """Its lines are goods that went back if it credits about their price, and not just a rebate."""
    found = []
    for balance, lines in zip(balances, by_order(case, note, balances), strict=True):
        own = counted_lines(case, balance, note.model_copy(update={"lines": lines}))
        found.append(priced(balance, counts_of(balance, own), freight=False))
    value = sum((each.value for goods in found for each in goods.values()), Fraction(0))
    if (
        abs(size(note.total) - value)
        > value * Fraction(case.settings(Settings).invoice_shortfall) / 100
    ):
        return [[] for _ in balances]
    return [_taken_back(case, *each) for each in zip(balances, found, strict=True)]


def _taken_back(case: Case, balance: Balance, goods: dict[int, Goods]) -> list[Billed]:
    review, kept = Review(case), balance.by_line("invoiced", "returned")
    for number in (number for number, each in goods.items() if each.count > kept[number].count):
        review.refuse(
            "lines",
            "invoice_mismatch",
            "Of line {line}, only {quantity} is invoiced and can go back.",
            line=number,
            quantity=as_quantity(balance.account.pricing.lines[number], kept[number].count),
        )
    review.finish()
    return balance.billed(goods, sum((each.value for each in goods.values()), Fraction(0)))

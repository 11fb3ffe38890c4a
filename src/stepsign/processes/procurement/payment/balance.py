"""What is owed on one order: its goods, less all that was credited or paid, by whichever way."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction

from stepsign import Case, Database
from stepsign.values import Money

from .. import steps
from ..books.order_book import Movement, movement, order_book
from ..books.papers import settlements
from ..models.payments import Billed, Match, Payment, Share
from ..orders.balance import Account
from ..pricing import as_quantity, counted, in_units


@dataclass(frozen=True)
class OnBook:
    """What the books hold of one order."""

    movements: list[Movement]
    shares: list[Share]


def on_book(db: Database, number: str) -> OnBook:
    own = "order_number = :number"
    kinds = "kind IN ('accepted', 'invoiced', 'returned')"
    return OnBook(
        db.entries(order_book, f"{own} AND {kinds}", number=number),
        [Share.model_validate_json(e.share) for e in db.entries(settlements, own, number=number)],
    )


def payments_of(case: Case, vendor: str | None = None) -> list[Payment]:
    """A pass has none if its vendor invoices separately."""
    return [paid for paid in case.rounds(steps.payment) if paid and vendor in (None, paid.vendor)]


def exact(*amounts: Money | None) -> Fraction:
    return sum((money.exact for money in amounts if money), Fraction(0))


def blank_share(case: Case, account: Account) -> Share:
    """`case` is the order's own."""
    order, zero = account.order, Money.rounded(0, account.currency)
    first, whole = order.lines[0], account.ordered_bill if order.whole else order
    head = movement(case, order, "invoiced", first.line, quantity=first.quantity)
    return Share(
        **head.model_dump(include={"vendor", "cost_centre", "rate", "requisition_currency"}),
        order_number=order.number,
        order_total=whole.total,
        order_tax=whole.tax,
        payable=zero,
        credited=zero,
        credit_left=zero,
    )


@dataclass(frozen=True)
class Goods:
    """Some of one line."""

    count: Fraction = Fraction(0)
    net: Fraction = Fraction(0)
    tax: Fraction = Fraction(0)

    def plus(self, other: "Goods", times: Fraction = Fraction(1)) -> "Goods":
        count, net, tax = (times * part for part in (other.count, other.net, other.tax))
        return Goods(self.count + count, self.net + net, self.tax + tax)

    @property
    def value(self) -> Fraction:
        return self.net + self.tax


class Balance:
    """Goods are owed once an invoice bills them, or step 15 settles their delivery without one."""

    def __init__(self, case: Case, account: Account, book: OnBook) -> None:
        """`case` is the order's own."""
        self.case, self.account, self._book = case, account, book
        self.payments = payments_of(case, account.order.vendor)
        self._earlier: list[Payment | Share] = [*self.payments, *book.shares]
        self.matches = [match for each in self._earlier for match in each.matches]
        self.settled = {paid.delivery_note for paid in self.payments if not paid.invoice_later}
        self._accepted: dict[str, list[Movement]] = defaultdict(list)
        for entry in (entry for entry in book.movements if entry.kind == "accepted"):
            self._accepted[entry.document or ""].append(entry)
        self.worth = self._worth()
        self.paid = self.money(exact(*(each.payable for each in self._earlier)))
        self.credited = exact(*(each.credited for each in self._earlier))
        asked = (share for share in book.shares if not exact(*_values(share.matches)))
        self.deposit = exact(*(share.deposit_change for share in asked))
        self.deposit_left = exact(*(each.deposit_change for each in self._earlier))
        self._known = len(self.matches)
        self._owed_before, self._goods_before = self._owed(), self.goods
        self._extras_before = self.extras()
        self._carried = max(-self._due(), Fraction(0))

    @property
    def standing(self) -> list[Match]:
        """The matches that no corrected invoice or credit note has replaced."""
        gone = {number for m in self.matches for number in m.replaces}
        return [m for m in self.matches if m.number not in gone or m.number in m.replaces]

    @property
    def uninvoiced(self) -> dict[str, Money]:
        return self.left_by(self.standing)

    @property
    def goods(self) -> Fraction:
        """The value of those that are owed."""
        unbilled = (rest for note, rest in self.uninvoiced.items() if note in self.settled)
        return exact(*_values(self.standing), *unbilled)

    @property
    def deferred(self) -> dict[str, Money]:
        """By delivery: the accepted goods that wait for their invoice."""
        left = self.uninvoiced.items()
        return {note: rest for note, rest in left if rest.amount and note not in self.settled}

    @property
    def is_done(self) -> bool:
        """Whether no more goods will be owed."""
        return not (self.account.is_open or self.deferred)

    @property
    def spent(self) -> Money:
        """What was paid by any way, and what the goods that wait for their invoice will add."""
        otherwise = exact(*(match.paid_otherwise for match in self.matches))
        waiting = max(exact(*self.deferred.values()) - self.deposit_left, Fraction(0))
        return self.money(self.paid.exact + otherwise + waiting)

    def left_by(self, matches: list[Match]) -> dict[str, Money]:
        """Of each delivery, what these matches do not bill.

        They come in any order. So what one finds taken by another counts against the rest.
        """
        left = {note: worth.exact for note, worth in self.worth.items()}
        later = self._accepted.keys() - left.keys()  # of passes behind the one that is being paid

        def take(amount: Fraction, notes: Iterable[str]) -> Fraction:
            for note in (note for note in notes if note in left):
                taken = min(amount, left[note])
                left[note], amount = left[note] - taken, amount - taken
            return amount

        surplus = Fraction(0)
        for match in matches:
            rest = take(match.goods_value.exact, match.delivery_notes)
            surplus += rest if later.isdisjoint(match.delivery_notes) else 0
        named = dict.fromkeys(note for match in matches for note in match.delivery_notes)
        take(surplus, [*named, *left])
        return {note: self.money(rest) for note, rest in left.items() if rest or note not in named}

    def by_line(self, *kinds: str) -> dict[int, Goods]:
        """The movements of the first kind, less those of the others."""
        found: dict[int, Goods] = defaultdict(Goods)
        for entry in (entry for entry in self._book.movements if entry.kind in kinds):
            sign = Fraction(1 if entry.kind == kinds[0] else -1)
            found[entry.line] = found[entry.line].plus(self._goods_of(entry), sign)
        return found

    def of_deliveries(self, amounts: Mapping[str, Fraction]) -> dict[int, Goods]:
        """The lines of these deliveries, each in proportion to its amount."""
        found: dict[int, Goods] = defaultdict(Goods)
        for note, amount in amounts.items():
            for entry in self._accepted.get(note, ()) if amount else ():
                part = amount / (self.worth[note].exact or amount)
                found[entry.line] = found[entry.line].plus(self._goods_of(entry), part)
        return found

    def share(
        self,
        *,
        credit: Fraction = Fraction(0),
        deposit: Fraction = Fraction(0),
        prepaid: Fraction = Fraction(0),
        withheld: Money | None = None,
        lines: Mapping[int, Goods] | None = None,
        hand_over: bool = False,
    ) -> Share:
        """What the new matches and settled deliveries come to.

        `deposit` is asked for, and `prepaid` is what the invoice deducts. With `hand_over` a credit
        becomes a payable below zero, else it stays on the order.
        """
        new = self.matches[self._known :]
        due = self._due(withheld) + deposit - credit
        deducted = Fraction(0) if deposit else self._deduction(due, prepaid)
        due -= deducted
        payable = due if hand_over else max(due, Fraction(0))
        used = max(self._carried - (payable - due), Fraction(0))
        return blank_share(self.case, self.account).model_copy(
            update={
                "matches": new,
                "payable": self.money(payable),
                "credited": self.money(credit),
                "credit_left": self.money(payable - due),
                "credit_used": self.if_any(used),
                "credit_from": self._unused_credit_notes() if used else [],
                "paid_otherwise": self.if_any(exact(*(match.paid_otherwise for match in new))),
                "deposit_change": self.if_any(deposit - deducted),
                "adjustment": self.if_any(self.extras() - self._extras_before - credit),
                "invoiced": self._newly_owed(lines),
            }
        )

    def billed(self, lines: Mapping[int, Goods], amount: Fraction) -> list[Billed]:
        """The lines, scaled to this amount. The largest takes the rounding."""
        scale = amount / (sum(goods.value for goods in lines.values()) or amount or 1)
        pricing = self.account.pricing
        requested, unit = pricing.lines, pricing.unit(self.account.currency)
        found = [
            Billed(
                line=number,
                item=requested[number].item,
                quantity=as_quantity(requested[number], max(goods.count, Fraction(0))),
                net=self.money(in_units(goods.net * scale, unit)),
                tax=self.money(in_units(goods.tax * scale, unit)),
            )
            for number, goods in sorted(lines.items())
            if goods != Goods()
        ]
        if found:
            largest = max(found, key=lambda each: abs(each.net.exact))
            largest.net += self.money(amount - sum(exact(each.net, each.tax) for each in found))
        return found

    def money(self, amount: Fraction) -> Money:
        return Money.rounded(amount, self.account.currency)

    def if_any(self, amount: Fraction) -> Money | None:
        return self.money(amount) if amount else None

    def _due(self, withheld: Money | None = None) -> Fraction:
        """With the deposit not yet deducted."""
        due = self.goods + self.extras() - self.credited - self.paid.exact
        due += self.deposit_left - exact(*(m.paid_otherwise for m in self.matches))
        if self.account.is_open:
            left = self.uninvoiced
            due -= exact(withheld, *(p.withheld for p in self.payments if p.delivery_note in left))
        return due

    def _unused_credit_notes(self) -> list[str]:
        used = {
            n for each in self._earlier if not each.credit_left.amount for n in each.credit_from
        }
        left = [c.number for p in self.payments if p.credit_left.amount for c in p.credit_notes]
        left += [s.credit_note or "" for s in self._book.shares if s.credit_left.amount]
        return [number for number in left if number and number not in used]

    def _worth(self) -> dict[str, Money]:
        """A delivery is worth what it added to the order's value, so our rounding never adds up."""
        reached = {paid.delivery_note: paid.accepted_value.exact for paid in self.payments}
        notes = [delivery.delivery_note for delivery in self.account.deliveries]
        reached |= dict.fromkeys(notes[-1:], self.account.value.exact)
        worth, before = {}, Fraction(0)
        for note in notes:
            booked = sum((exact(e.net, e.tax) for e in self._accepted.get(note, ())), before)
            after = reached.get(note, booked)
            worth[note], before = self.money(after - before), after
        return worth

    def _goods_of(self, entry: Movement) -> Goods:
        count = counted(self.account.pricing.lines[entry.line], entry.quantity)
        return Goods(count, exact(entry.net), exact(entry.tax))

    def _owed(self) -> dict[str, Fraction]:
        deferred = self.deferred
        return {note: worth.exact - exact(deferred.get(note)) for note, worth in self.worth.items()}

    def extras(self) -> Fraction:
        """What the invoices bill beside their goods."""
        differences = exact(*(match.difference for match in self.standing))
        return differences + exact(*(match.corrected for match in self.matches))

    def _deduction(self, due: Fraction, prepaid: Fraction) -> Fraction:
        """A deposit goes at the first chance, unless the invoices deduct it bit by bit."""
        if self.is_done:
            return self.deposit_left
        if self.goods <= self._goods_before:
            return Fraction(0)
        to_come = self.account.ordered_value.exact - self.goods
        most = max(prepaid, self.deposit_left - to_come) if prepaid else self.deposit_left
        return max(min(self.deposit_left, most, due), Fraction(0))

    def _newly_owed(self, lines: Mapping[int, Goods] | None) -> list[Billed]:
        amount, rest = self.goods - self._goods_before, self.by_line("accepted", "invoiced")
        if amount == sum(goods.value for goods in rest.values()):
            return self.billed(rest, amount)
        if amount != exact(*_values(self.matches[self._known :])):
            lines = None  # some of the goods that they name were owed before
        added = {note: owed - self._owed_before[note] for note, owed in self._owed().items()}
        return self.billed(lines or self.of_deliveries(added), amount) if amount else []


def _values(matches: list[Match]) -> list[Money]:
    return [match.goods_value for match in matches]

"""What a document's lines say of an order's goods."""

from collections import defaultdict
from collections.abc import Iterator
from fractions import Fraction

from stepsign import Case

from ..models.invoices import Invoice, InvoiceLine
from ..packs import Packs
from ..payment.balance import Balance, Goods, exact
from ..payment.line_match import by_content, mismatch, size
from ..pricing import as_quantity, converts, measured
from ..problems import Review
from ..vendors.lookup import spelling
from .models import Compared, Document


def by_order(case: Case, paper: Document, balances: list[Balance]) -> list[list[InvoiceLine]]:
    """For each order. A line that names none belongs to the only order that has its number."""
    review, unplaced = Review(case), []
    found = {each.account.order.number: list[InvoiceLine]() for each in balances}
    for index, entry in enumerate(paper.lines):
        fitting = [b.account.order.number for b in balances if entry.line in b.account.terms]
        if entry.order_number and entry.order_number not in found:
            mismatch(review, f"lines.{index}.order_number", entry.order_number, list(found))
        elif len(fitting) > 1 and not entry.order_number:
            unplaced.append(entry.line)
        else:  # `counted_lines` refuses one that fits none
            found[entry.order_number or [*fitting, *found][0]].append(entry)
    review.finish()
    if unplaced:
        text = case.text(
            "Its lines are not checked, as these name no order and fit several: {lines}.",
            lines=sorted(set(unplaced)),
        )
        case.warn(text)
    return [[] if unplaced else lines for lines in found.values()]


def counted_lines(case: Case, balance: Balance, paper: Invoice) -> list[InvoiceLine]:
    """Refuses a line that is not the order's, or is in a unit or currency that does not fit."""
    review, account, found = Review(case), balance.account, []
    packs = Packs(balance.case, account.order.vendor)
    for index, given in enumerate(paper.lines):
        if not review.has_line(f"lines.{index}.line", given.line, account.terms):
            continue
        entry, line = by_content(packs, account, given), account.pricing.lines[given.line]
        for name in ("quantity", "price"):
            value = getattr(entry, name)
            if value and not converts(line.quantity.unit, value.unit, line.each):
                due = getattr(account.terms[entry.line], name)
                mismatch(review, f"lines.{index}.{name}", value, due)
        for name in ("price", "amount", "discount", "charge"):
            if (value := getattr(entry, name)) and value.currency != account.currency:
                mismatch(review, f"lines.{index}.{name}", value.currency, account.currency)
        found.append(entry)
    review.finish()
    return found


def counts_of(balance: Balance, entries: list[InvoiceLine]) -> dict[int, Fraction]:
    """Empty unless each line states its quantity."""
    counts: dict[int, Fraction] = defaultdict(Fraction)
    for entry in entries:
        if not entry.quantity:
            return {}
        counts[entry.line] += measured(balance.account.pricing.lines[entry.line], entry.quantity)
    return counts


def priced(balance: Balance, counts: dict[int, Fraction], freight: bool) -> dict[int, Goods]:
    account, found = balance.account, {}
    for number, count in counts.items():
        terms = account.terms[number]
        terms = terms if freight else terms.model_copy(update={"freight": None})
        bill = account.pricing.bill([(terms, count)], account.currency)
        found[number] = Goods(count, bill.net.exact, bill.tax.exact)
    return found


class StatedLines:
    """An invoice's lines beside the goods that have no invoice."""

    def __init__(
        self, case: Case, balance: Balance, invoice: Invoice, left: dict[str, Fraction]
    ) -> None:
        """`left` is what it may bill of each delivery."""
        self._balance, self._invoice = balance, invoice
        self._entries = counted_lines(case, balance, invoice)
        self._open = balance.of_deliveries(left)
        owed = balance.by_line("accepted", "invoiced")
        if sum(goods.value for goods in owed.values()) == sum(left.values()):
            self._open = owed  # exact, where an earlier invoice billed some lines only
        self._counts = counts_of(balance, self._entries)
        there = {n: min(count, self._open[n].count) for n, count in self._counts.items()}
        self.goods = priced(balance, there, freight=False) or None
        self._with_freight = priced(balance, there, freight=True)
        due = balance.account.outstanding
        self.early = any(n in due and count > there[n] for n, count in self._counts.items())

    def worth(self, billed: Fraction, tolerance: Fraction) -> Fraction:
        """Of the goods that it bills. With no lines, its total is all that tells."""
        if not self.goods:
            return billed
        ends = [sum(g.value for g in each.values()) for each in (self.goods, self._with_freight)]
        # As they were booked: by their weighed mass, and at the prices then in force.
        booked = ((self._open[n], goods.count) for n, goods in self.goods.items() if goods.count)
        ends.append(sum(goods.value * count / goods.count for goods, count in booked))
        nearest = Fraction(min(max(billed, min(ends)), max(ends)))
        fits = abs(billed - nearest) <= tolerance * len(self.goods)
        return billed if fits else self._balance.money(nearest).exact

    def billed(self) -> tuple[Fraction, Fraction]:
        """What they ask for with tax, and the freight that may come on top."""
        terms, whole = self._balance.account.terms, Fraction(0)
        for entry in self._entries:
            rate = 0 if terms[entry.line].tax_included else terms[entry.line].tax_rate or 0
            whole += self._amount(entry) * (1 + Fraction(rate) / 100)
        freight = (self._with_freight[n].value - g.value for n, g in (self.goods or {}).items())
        return self._balance.money(whole).exact, sum(freight, Fraction(0))

    def may_be_early(self, gap: Fraction) -> bool:
        """Whether goods that are still due can explain what it bills too much."""
        if self._counts:
            return self.early
        balance, account = self._balance, self._balance.account
        cited = {spelling(note) for note in self._invoice.delivery_notes}
        if cited and cited <= {spelling(note) for note in balance.worth}:
            return False
        least = {n: min(count, Fraction(1)) for n, count in account.outstanding.items()}
        return any(gap >= goods.value - 1 for goods in priced(balance, least, False).values())

    def overpriced(self, tolerance: Fraction) -> bool:
        allowed = tolerance + size(self._invoice.discount)
        return any(exact(row.difference) > allowed for row in self.compared())

    def compared(self) -> Iterator[Compared]:
        account, pricing = self._balance.account, self._balance.account.pricing
        stated: dict[int, InvoiceLine] = {}
        amounts: dict[int, Fraction] = defaultdict(Fraction)
        for entry in self._entries:
            stated[entry.line] = entry
            amounts[entry.line] += self._amount(entry)
        for number, terms in account.terms.items():
            count, given = self._open[number].count, stated.get(number)
            if not (count > 0 or given):
                continue
            billed = self._counts.get(number, count)
            due = pricing.goods(number, terms.price, min(count, billed), account.currency)
            gap = self._balance.money(amounts[number] - due)
            line = pricing.lines[number]
            yield Compared(
                order_number=account.order.number,
                line=number,
                item=terms.item,
                accepted=as_quantity(line, max(count, Fraction(0))),
                price=terms.price,
                billed_quantity=as_quantity(line, billed) if given and self._counts else None,
                billed_price=given.price if given else None,
                difference=gap if given and gap.amount else None,
            )

    def _amount(self, entry: InvoiceLine) -> Fraction:
        account, number = self._balance.account, entry.line
        count = counts_of(self._balance, [entry]).get(number, self._open[number].count)
        price = entry.price or account.terms[number].price
        amount = exact(entry.amount) or account.pricing.goods(
            number, price, count, account.currency
        )
        return amount - size(entry.discount) + size(entry.charge)

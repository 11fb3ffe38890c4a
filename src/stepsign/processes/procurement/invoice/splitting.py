"""How much of an invoice falls to each of its orders."""

from fractions import Fraction
from itertools import islice, product

from stepsign import Case

from ..models.invoices import Invoice
from ..payment.balance import exact
from ..payment.line_match import size
from ..payment.three_way_match import gross
from ..vendors.lookup import spelling
from .goods import GoodsMatcher
from .lines import StatedLines, by_order
from .models import Document

_MOST_TRIES = 20_000

_Span = tuple[Fraction, Fraction, Fraction]  # the least, the worth, and the most


def parts(
    case: Case, matchers: list[GoodsMatcher], invoice: Document
) -> list[tuple[GoodsMatcher, Invoice]]:
    """An invoice for each order."""
    lines = by_order(case, invoice, [matcher.balance for matcher in matchers])
    if len(matchers) == 1:
        return [(matchers[0], invoice)]
    papers = [
        invoice.model_copy(update={"delivery_notes": _cited(matcher, invoice), "lines": own})
        for matcher, own in zip(matchers, lines, strict=True)
    ]
    options = [_options(case, *each) for each in zip(matchers, papers, strict=True)]
    amounts = _amounts(matchers, options, gross(invoice))
    shares = [each for each in zip(matchers, papers, amounts, strict=True) if each[2]]
    found: list[tuple[GoodsMatcher, Invoice]] = []
    prepaid = size(invoice.prepaid)
    for matcher, paper, amount in shares:
        balance, last = matcher.balance, matcher is shares[-1][0]
        own = prepaid if last else min(prepaid, balance.deposit, amount)
        prepaid, rounding = prepaid - own, invoice.rounding if last else None
        part = {
            "total": balance.money(amount - own + exact(rounding)),
            "prepaid": balance.if_any(own),
            "rounding": rounding,
        }
        found.append((matcher, paper.model_copy(update=part)))
    return found


def _cited(matcher: GoodsMatcher, invoice: Invoice) -> list[str]:
    cited = {spelling(note) for note in invoice.delivery_notes}
    return [note for note in matcher.balance.uninvoiced if spelling(note) in cited]


def _options(case: Case, matcher: GoodsMatcher, paper: Invoice) -> list[_Span]:
    """What it may bill of one order: what its lines say, or else the oldest deliveries."""
    left = {note: rest.exact for note, rest in matcher.balance.uninvoiced.items() if rest.amount}
    if not (left or matcher.balance.account.is_open):
        matcher.refuse_invoiced()
    runs = [list(left)[:end] for end in range(len(left), 0, -1)] or [[]]
    runs = [paper.delivery_notes] if paper.delivery_notes else runs
    spans = [matcher.span(paper, run) for run in runs]
    if not paper.lines:
        return spans
    billed, freight = StatedLines(case, matcher.balance, paper, left).billed()
    low, high = billed - matcher.unit, billed + freight + matcher.unit
    whole = [span for span in spans if span[0] <= high and low <= span[2]]
    return [*whole, (low, billed, high), *(span for span in spans if span not in whole)]


def _amounts(
    matchers: list[GoodsMatcher], options: list[list[_Span]], billed: Fraction
) -> list[Fraction]:
    """One option of each order, such that they make up the total."""
    for spans in islice(product(*options), _MOST_TRIES):
        if sum(span[0] for span in spans) <= billed <= sum(span[2] for span in spans):
            return _rounded(spans, billed)
    amounts, rest = [], billed
    for (_, worth, _), *_ in options:
        amounts.append(min(worth, rest))
        rest -= amounts[-1]
    # What is left over waits for an open order's goods, or is the largest order's difference.
    ranks = [(m.balance.account.is_open, a) for m, a in zip(matchers, amounts, strict=True)]
    amounts[ranks.index(max(ranks))] += rest
    return amounts


def _rounded(spans: tuple[_Span, ...], billed: Fraction) -> list[Fraction]:
    """The orders take the vendor's rounding in turn, each as far as it can."""
    amounts, gap = [], billed - sum(span[1] for span in spans)
    for low, worth, high in spans:
        amounts.append(min(max(worth + gap, low), high))
        gap -= amounts[-1] - worth
    return amounts

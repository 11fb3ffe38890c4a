"""The one step. Its forms, prices and words are in the files beside this one."""

from difflib import get_close_matches
from fractions import Fraction
from pathlib import Path

from stepsign import Case, Counter, Problem, Process, Refused, Summary
from stepsign.values import Money, ValueProblem

from . import summaries
from .forms import Quotation, Request
from .prices import SAMPLE, Settings, plain

MOST_SUGGESTIONS = 5

quote = Process(
    "quote", skill="generate-quote", settings=Settings, texts=Path(__file__).parent / "texts"
)
numbers = Counter("quotation")


@quote.compute(
    "quotation",
    action="generate_quote",
    needs=[numbers],
    headline=lambda quoted: (quoted.number, quoted.product, quoted.total),
    listed=summaries.listed,
)
def quotation(case: Case, asked: Request) -> Quotation:
    configured = case.settings(Settings)
    prices = configured if configured.products else SAMPLE
    name = _listed_name(case, prices, asked.product)
    product = prices.products[name]
    price = product.price
    _check_amounts(case, asked, price.unit)

    percent, cost = product.percent_off(asked.quantity), price.cost(asked.quantity)
    subtotal = Money.rounded(cost, price.currency)
    total = Money.rounded(cost * (1 - Fraction(percent) / 100), price.currency)
    short = asked.stock is not None and asked.stock.to(price.unit) < asked.quantity.to(price.unit)
    note = None
    if short:
        note = case.text(
            "Stock is short: {stock} on hand, for {quantity} quoted.",
            stock=asked.stock,
            quantity=asked.quantity,
        )
    if prices is SAMPLE:
        sample = case.text("Sample prices, not an offer. Set quote.products for real ones.")
        note = case.text("{first} {second}", first=note, second=sample) if note else sample
    return Quotation(
        number=f"Q-{case.draw(numbers):06}",
        product=name,
        quantity=asked.quantity,
        stock=asked.stock,
        price=price,
        discount_percent=percent,
        subtotal=subtotal,
        discount=subtotal - total,
        total=total,
        short_stock=short,
        sample_prices=prices is SAMPLE,
        note=note,
    )


@quote.summary
def so_far(case: Case) -> Summary:
    quoted = case.get(quotation)
    return summaries.quotation(case, quoted) if quoted else Summary()


def _listed_name(case: Case, prices: Settings, typed: str) -> str:
    if name := prices.names.get(plain(typed)):
        return name
    near = get_close_matches(plain(typed), prices.names, MOST_SUGGESTIONS, cutoff=0)
    fix = case.text(
        "There is no price for {product}, and none is estimated. The nearest names are: {names}.",
        product=typed,
        names=[prices.names[name] for name in near],
    )
    raise Refused(Problem("product", "unknown_product", fix))


def _check_amounts(case: Case, asked: Request, unit: str) -> None:
    problems = []
    if not asked.quantity.amount:
        problems.append(Problem("quantity", "invalid", case.text("Give more than zero.")))
    for field, amount in (("quantity", asked.quantity), ("stock", asked.stock)):
        try:
            if amount is not None:
                amount.to(unit)
        except ValueProblem:
            fix = case.text("This product is priced by the {unit}. Use that unit.", unit=unit)
            problems.append(Problem(field, "unit_mismatch", fix))
    if problems:
        raise Refused(*problems)

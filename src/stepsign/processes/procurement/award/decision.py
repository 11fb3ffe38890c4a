"""Step 9: the award, with all that its signer is told."""

from stepsign import Case

from .. import steps
from ..models.forms import Awards
from ..models.results import Decision
from ..pricing import pricing_of
from ..sourcing import own_quotes, shortlist
from . import price_warnings, ranking, term_warnings

GROUNDS = (
    steps.requisition,
    steps.vendors,
    steps.quotes,
    steps.analysis,
    steps.meeting,
    steps.negotiation,
)
NEEDS = (price_warnings.past_prices,)


def award(case: Case, answer: Awards) -> Decision:
    pricing, quotes, negotiation = pricing_of(case), case[steps.quotes], case[steps.negotiation]
    decision = ranking.decide(case, pricing, ranking.final_quotes(case), answer)
    price_warnings.warn(case, pricing, quotes.quotes, negotiation, decision)
    term_warnings.warn(case, pricing, quotes.quotes, negotiation, decision.awards)
    own_quotes.warn(case, quotes.quotes)
    shortlist.warn_of_unknown(case, quotes.quotes)
    return ranking.with_origins(decision, quotes, negotiation)

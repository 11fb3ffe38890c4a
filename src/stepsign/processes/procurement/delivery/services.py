"""Who confirms a service: a person who can know that it was rendered, and never an agent."""

from stepsign import Case, Database, Query

from .. import steps
from ..companies.name_matching import account_key
from ..models.fields import Kind
from ..models.forms import Requisition
from ..orders.balance import accounts_of
from ..problems import Review


@Query
def named(db: Database, case: Case, asked: Requisition) -> str | None:
    if not asked.confirmed_by:
        return None
    people = {account_key(a.name): a.name for a in db.holders(None) if a.kind == "person"}
    return people.get(account_key(asked.confirmed_by))


def with_confirmer(review: Review, asked: Requisition) -> Requisition:
    if not asked.confirmed_by:
        return asked
    if not (name := review.case[named]):
        review.refuse(
            "confirmed_by",
            "invalid",
            "No person has the account {name}. Name one who has, or leave this out.",
            name=asked.confirmed_by,
        )
    return asked.model_copy(update={"confirmed_by": name})


def confirmers(case: Case) -> list[str]:
    """If no person asked for it and none is named, the buyer in charge stands in."""
    opener, assigned = case.opener, case[steps.assignment]
    requester = opener.name if opener.kind == "person" else opener.acts_for
    names = dict.fromkeys(filter(None, (case[steps.requisition].confirmed_by, requester)))
    return list(names) or ([assigned.buyer] if assigned.buyer_kind == "person" else [])


def described(case: Case) -> object:
    return confirmers(case) or case.text("a person of the warehouse")


def invited(case: Case) -> list[str]:
    asks_for_one = any(line.kind == "service" for line in case[steps.requisition].lines)
    return confirmers(case) if asks_for_one and "service" in kinds_due(case) else []


def goods_are_due(case: Case) -> bool:
    return "goods" in kinds_due(case)


def kinds_due(case: Case) -> set[Kind]:
    return {a.terms[number].kind for a in accounts_of(case).values() for number in a.due}


def own_kinds(case: Case) -> set[Kind]:
    """What whoever answers, or reads the form, can book if they are a person."""
    confirms = case.by_invitation or not confirmers(case)
    mine: dict[Kind, bool] = {"goods": case.by_role, "service": confirms}
    return {kind for kind, is_mine in mine.items() if is_mine}


def check_answerer(review: Review, kind: Kind) -> None:
    case = review.case
    own = own_kinds(case)
    if kind == "goods" and kind not in own:
        review.stop("lines", "forbidden", "The warehouse books goods. Confirm only the services.")
    if kind == "service" and (kind not in own or case.by.kind != "person"):
        review.stop(
            "lines",
            "forbidden",
            "A service is confirmed in the inbox by {names}, and never by an agent.",
            names=described(case),
        )

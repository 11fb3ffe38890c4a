"""Which earlier proposal a signer is told of."""

import pytest
from pydantic import BaseModel

from stepsign import Case, Database, Process, Query, Signer, create_app
from stepsign.values import Money
from tests.web.office import answer, decide, office_of, words
from tests.web.site import submit

REPLACES = "This replaces an earlier proposal."
NEW = "/inbox/new/wages"


class Pay(BaseModel):
    amount: Money
    last: bool = False


@Query
def earlier(db: Database, case: Case, answer: Pay) -> list[Pay]:
    """A query takes a lock, in a dry run too."""
    return []


wages = Process("wages")
wages.ask("hire", Pay)
with wages.repeat(until=lambda case: case[pay].last):
    pay = wages.ask(
        "pay",
        Pay,
        signers=[Signer("manager")],
        visible_to=["payroll"],
        needs=[earlier],
    )


@pytest.fixture
def office(db):
    with office_of(create_app(wages, db=db)) as office:
        office.clerk, office.ann = office.person("clerk"), office.person("ann", "manager")
        office.address = f"/inbox/{answer(office.clerk, NEW, {'amount': '1 EUR'})}/pay"
        answer(office.clerk, office.address, {"amount": "111 EUR"})
        yield office


def test_a_second_payment_replaces_no_first(office):
    decide(office.ann, office.address)
    answer(office.clerk, office.address, {"amount": "222 EUR"})
    page = words(office.ann.get(office.address))
    assert "Approve 222.00 EUR" in page
    assert not any(said in page for said in (REPLACES, "111.00", "cannot go through"))


def test_a_hidden_proposal_is_compared_only_for_those_who_saw_it(office):
    decide(office.ann, office.address, "send_back", comment="Too little")
    answer(office.clerk, office.address, {"amount": "222 EUR"})
    own = words(office.ann.get(office.address))
    assert "111.00 EUR → 222.00 EUR" in own and "Too little" in own
    other = words(office.person("bob", "manager").get(office.address))
    assert "Sent back by ann" in other
    assert "111.00" not in other and "Too little" not in other


def test_any_form_on_the_page_learns_that_the_proposal_is_another(office):
    old = office.clerk.get(office.address)
    decide(office.ann, office.address, "send_back", comment="Too little")
    answer(office.clerk, office.address, {"amount": "222 EUR"})
    late = submit(office.clerk, old, "cancel_reason", _action="cancel", cancel_reason="x" * 5000)
    assert late.status_code == 409 and REPLACES in late.text

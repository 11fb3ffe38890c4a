"""Items, named people, hidden steps and steps that no one answers, on the pages."""

import re
from datetime import timedelta
from types import SimpleNamespace

import pytest
from pydantic import BaseModel

from examples.onboarding import onboarding
from examples.refunds import refunds
from stepsign import Chart, LiveCase, Process, Signer, create_app
from stepsign.core.actors import SERVER
from stepsign.core.case import events
from stepsign.engine.messages import Message
from stepsign.i18n.languages import LANGUAGES
from stepsign.store.identity import accounts, deputies
from stepsign.web.board import timeline
from tests.web.office import answer, decide, office_of, once, words
from tests.web.site import submit

HIRE = {"name": "New hire", "manager": "ann", "first_day": "2099-02-01"}
for row, system in enumerate(["ERP", "Mail", "VPN"]):
    HIRE |= {f"systems.{row}.name": system, f"systems.{row}.owner": "ida" if row else "ivo"}


class Note(BaseModel):
    text: str


class Names(BaseModel):
    names: list[str]


review = Process("review")
review.report(lambda db, text, timezone: [Chart("Totals", [])])
review.ask("topic", Note)
suspects = review.ask(
    "suspects", Names, role="legal", visible_to=["legal"], signers=[Signer("counsel")]
)
with review.for_each(lambda case: case[suspects].names):
    review.ask("interview", Note, role="clerk", show=[suspects])

parcels = Process("parcels")
addressed = parcels.ask("addressed", Names)
with parcels.for_each(lambda case: case[addressed].names):
    label = parcels.ask("label", Note, signers=[Signer("manager")])

    @parcels.effect("post", gate=False, repeatable=False, show=[label])
    async def post(case: LiveCase, key: str) -> Note:
        raise ConnectionResetError


repair = Process("repair")
repair.ask("fault", Note)
repair.ask("fix", Note, role="mechanic")
round_trip = Process("round")
finding = round_trip.ask("finding", Note)
round_trip.call("mend", repair, answer=lambda case: case[finding])


def statuses(page):
    return dict(re.findall(r'data-step="(.*?)" data-status="(\w+)"', page.text))


@pytest.fixture
def office(db):
    with office_of(
        create_app(onboarding, refunds, review, parcels, repair, round_trip, db=db)
    ) as office:
        yield office


@pytest.fixture
def hired(office):
    roles = {"ann": "manager", "hr": "hr", "ivo": "it", "ida": "it", "sec": "security"}
    people = SimpleNamespace(**{name: office.person(name, role) for name, role in roles.items()})
    people.opener = office.person("olga")
    people.case = answer(people.opener, "/inbox/new/onboarding", HIRE)
    decide(people.ann, f"/inbox/{people.case}/hire")
    answer(people.hr, f"/inbox/{people.case}/salary", {"yearly": "61234 EUR"})
    return people


def test_each_item_is_answered_signed_sent_back_or_rejected_alone(hired):
    inbox, board = f"/inbox/{hired.case}", f"/ui/cases/{hired.case}"
    listed = words(hired.ida.get("/inbox"))
    assert "Access · Mail" in listed and "Access · VPN" in listed and "ERP" not in listed
    assert "answered by ivo (It)" in words(hired.ida.get(f"{inbox}/access.1"))
    assert "ivo (It) , ida (It)" in words(hired.opener.get("/ui"))
    assert "an account in VPN" in words(hired.ida.get(f"{inbox}/access.3"))
    for browser, item in (hired.ida, 3), (hired.ida, 2), (hired.ivo, 1):
        answer(browser, f"{inbox}/access.{item}", {"account": f"account-{item}"})
    signing = hired.sec.get(f"{inbox}/access.2")
    assert re.findall(r"account-\d", signing.text) == ["account-2"]
    assert 'value="access.3"' not in signing.text
    decide(hired.sec, f"{inbox}/access.2", "send_back", to="access.2", comment="Too wide")
    decide(hired.sec, f"{inbox}/access.3", "reject", comment="Not needed")
    decide(hired.sec, f"{inbox}/access.1")
    page = hired.opener.get(board)
    items = [statuses(page)[f"access.{item}"] for item in (1, 2, 3)]
    assert items == ["done", "current", "rejected"]
    for line in "Item rejected · Access · VPN", "Sent back · Access · Mail", "2 of 5 steps":
        assert line in words(page)
    assert "Too wide" in words(hired.ida.get(f"{inbox}/access.2"))
    answer(hired.ida, f"{inbox}/access.2", {"account": "narrow"})
    decide(hired.sec, f"{inbox}/access.2")
    for address in board, "/ui", f"{inbox}/start":
        page = hired.opener.get(address)
        assert "Waits until Feb 1, 2099" in words(page)
        assert 'name="proceed"' not in page.text
    for language in LANGUAGES.keys() - {"en"}:
        assert not re.search(
            "Waits|hidden from|Item", words(hired.sec.get(f"{board}?lang={language}"))
        )
    for key in "access.x", "access.0", "hire.1", "access.1.1":
        assert hired.sec.get(f"{inbox}/{key}").status_code == 404


@pytest.mark.more
def test_a_list_is_made_anew_and_one_item_of_it_is_resolved(office):
    root, opener = office.person("root", "admin", "manager"), office.person("olga")
    case = answer(opener, "/inbox/new/parcels", {"names.0": "Bern"})
    inbox, board = f"/inbox/{case}", f"/ui/cases/{case}"
    answer(opener, f"{inbox}/label.1", {"text": "To Bern"})
    submit(
        opener, opener.get(f"{inbox}/label.1"), "back_to", back_to="addressed", back_comment="More"
    )
    assert statuses(opener.get(board)) == {
        "addressed": "current",
        "label": "later",
        "post": "later",
    }
    cities = {2: "Oslo", 3: "Rome", 4: "Graz"}
    answer(opener, f"{inbox}/addressed", {f"names.{n}": city for n, city in cities.items()})
    for item, city in cities.items():
        answer(opener, f"{inbox}/label.{item}", {"text": f"To {city}"})
        decide(root, f"{inbox}/label.{item}", "approve" if item < 4 else "reject", comment="So")
    once(root, "/inbox", "In doubt 2")
    doubt = words(root.get(f"{inbox}/post.2"))
    assert "Post · Oslo" in doubt and "To Oslo" in doubt and "Rome" not in doubt
    answer(root, f"{inbox}/post.2", {"happened": "true", "result.text": "Sent", "comment": "Asked"})
    page = opener.get(board)
    assert [statuses(page)[f"post.{item}"] for item in cities] == ["done", "failed", "dropped"]
    assert "Resolved · Post · Oslo" in words(page) and "Label · Round 1" in words(page)


def test_a_hidden_step_shows_that_it_happened_and_no_more(hired):
    board = f"/ui/cases/{hired.case}"
    assert "61,234.00 EUR" in words(hired.hr.get(board))
    page = hired.ann.get(board)
    assert statuses(page)["salary"] == "done"
    assert "contents of this step are hidden" in words(page) and "EUR" not in words(page)


def test_a_hidden_proposal_list_and_report_stay_hidden(office):
    legal, counsel = office.person("lea", "legal"), office.person("cai", "counsel")
    clerk = office.person("cleo", "clerk")
    case = answer(clerk, "/inbox/new/review", {"text": "Stock"})
    step, board = f"/inbox/{case}/suspects", f"/ui/cases/{case}"

    def check(*more):
        for address in board, step, "/inbox", "/ui", *more:
            assert "Secret" not in words(clerk.get(address))

    answer(legal, step, {"names.0": "Secret one"})
    assert "contents of this step are hidden" in words(clerk.get(step))
    assert "SHA-256" not in words(clerk.get(step))
    decide(counsel, step, "send_back", to="suspects", comment="Secret reason")
    check()
    answer(legal, step, {"names.0": "Secret two"})
    decide(counsel, step, comment="Secret remark")
    check(item := f"/inbox/{case}/interview.1")
    assert "Interview · Item 1" in words(clerk.get(item))
    assert "contents of this step are hidden" in words(clerk.get(item))
    assert "Interview · Secret two" in words(legal.get(board))
    assert [each.get("/ui/reports/review").status_code for each in (legal, clerk)] == [200, 404]

    case = answer(clerk, "/inbox/new/review", {"text": "Stock"})
    step, board = f"/inbox/{case}/suspects", f"/ui/cases/{case}"
    answer(legal, step, {"names.0": "Secret one"})
    decide(counsel, step, "reject", comment="Secret reason")
    check()


def test_a_named_signer_and_their_deputy_are_named(office):
    opener = office.person("olga")
    for name, role in ("ann", "manager"), ("ivo", "it"), ("ida", "it"):
        office.person(name, role)
    bob, now = office.person("bob", "manager"), office.engine.clock()
    case = answer(opener, "/inbox/new/onboarding", HIRE)
    for address in "/ui", f"/ui/cases/{case}", f"/inbox/{case}/hire":
        page = words(bob.get(address))
        assert "ann (Manager)" in page and "@" not in page
    with office.engine.store.writing() as db:
        deputies.add(db, deputies.Deputyship("ann", "bob", now, now + timedelta(days=1)), now)
    decide(bob, f"/inbox/{case}/hire")
    assert "Signed by bob for ann" in words(opener.get(f"/ui/cases/{case}"))


def test_a_successor_is_named_in_the_place_of_a_leaver(office, hired):
    office.person("root", "admin")
    with office.engine.store.reading() as db:
        root = accounts.by_name(db, "root")
    office.run.portal.call(office.engine.people.hand_over, root, "ivo", "ida")
    page = words(hired.opener.get(f"/ui/cases/{hired.case}"))
    assert "ida takes the place of ivo" in page and "ivo (It)" not in page
    answer(hired.ida, f"/inbox/{hired.case}/access.1", {"account": "new"})
    for address in f"/ui/cases/{hired.case}", f"/inbox/{hired.case}/access.1":
        assert "ida for ivo" in words(hired.sec.get(address))


def test_no_one_is_asked_to_release_a_payout_or_to_send_its_event(office):
    opener, support = office.person("olga", "provider"), office.person("sam", "support")
    case = answer(opener, "/inbox/new/refunds", {"order": "A1", "problem": "Broken"})
    answer(support, f"/inbox/{case}/proposal", {"amount": "5 EUR", "reason": "Broken"})
    decide(office.person("ann", "manager"), f"/inbox/{case}/proposal")
    board = once(opener, f"/ui/cases/{case}", "Waits for an event from the role Provider")
    assert "The server" in words(board) and "(server)" not in board.text
    page = opener.get(f"/inbox/{case}/outcome")
    assert "Waits for an event" in words(page) and 'name="status"' not in page.text
    assert "Nothing waits for you" in words(opener.get("/inbox"))
    canceled = submit(
        opener, page, "cancel_reason", cancel_reason="Never arrived", _action="cancel"
    )
    assert "Canceled" in words(canceled)


def test_a_parent_and_its_child_link_to_each_other(office):
    admin, mechanic = office.person("root", "admin"), office.person("mia", "mechanic")
    opening = Message("round", "m", data={"text": "Leak"})
    parent = office.run.portal.call(office.engine.commands.send, SERVER, opening, 0).case.id
    page = once(admin, f"/ui/cases/{parent}", "Repair · Leak")
    assert "Opened by a schedule" in words(page)
    (child,) = set(re.findall(r'href="/ui/cases/([\w-]+)"', page.text))
    assert f'href="/ui/cases/{child}"' in admin.get(f"/inbox/{parent}/mend").text
    assert f'href="/ui/cases/{parent}"' in admin.get(f"/ui/cases/{child}").text
    assert parent not in mechanic.get(f"/ui/cases/{child}").text
    answer(mechanic, f"/inbox/{child}/fix", {"text": "Sealed"})
    assert f'href="/ui/cases/{child}"' in once(admin, f"/ui/cases/{parent}", "2 of 2 steps").text


def test_the_timeline_has_a_label_for_each_event_even_if_it_is_hidden():
    kinds = {each.kind for each in vars(events).values() if hasattr(each, "kind")}
    assert kinds == timeline._KINDS.keys()
    entry = {"seq": 1, "at": "2030-01-07T09:00:00Z", "step": "a", "actor": None, "data": {}}
    assert all(timeline.line(entry | {"kind": kind, "hidden": True}).hidden for kind in kinds)

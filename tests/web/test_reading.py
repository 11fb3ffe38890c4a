"""What a person reads and does on the built-in processes' pages."""

import re
from contextlib import ExitStack
from string import Formatter

import pytest
from starlette.testclient import TestClient

from stepsign import create_app
from stepsign.auth.accounts import add_caller
from stepsign.engine.configure import configure
from stepsign.i18n.catalogue import read_po
from stepsign.processes.expense import expense
from stepsign.processes.procurement import procurement
from stepsign.processes.travel import travel
from stepsign.settings.model import load_settings
from stepsign.web.localised import localised
from tests.ops.waiting import eventually
from tests.processes.travel.trips import TRIP, YEAR
from tests.web.test_inbox import send, waiting


@pytest.fixture
def people(db):
    """An employee and a manager, each in a browser."""
    app = create_app(expense, travel, db=db, travel={"limit": "1 USD"})
    with ExitStack() as stack:
        employee = stack.enter_context(TestClient(app, base_url="http://127.0.0.1"))
        boss = TestClient(app, base_url="http://127.0.0.1")
        engine, _ = app.open()
        for browser, name, roles in ((employee, "employee", []), (boss, "boss", ["manager"])):
            with engine.store.writing() as connection:
                token = add_caller(connection, name, "person", roles, engine.clock())
            browser.post("/login", data={"token": token})
        yield employee, boss


def test_a_signer_reads_warnings_roles_and_choices_in_their_language(people):
    employee, boss = people
    claim = {"date": "2024-02-12", "amount": "300 USD", "purpose": "pending"}
    form = employee.get("/inbox/new/expense?lang=zh-TW")
    assert "請寫金額加幣別" in send(employee, form, claim | {"amount": "much"}).text
    send(employee, form, claim, {"receipt": ("bill.txt", b"300")})
    page = boss.get(f"{waiting(boss)[0]}?lang=de").text
    for words in ("über der Grenze von 100 USD", "Sie, als Leitung", ">offen<"):
        assert words in page
    assert ">pending<" in page and ">bill.txt<" in page  # typed text stays


def test_offers_are_readable_for_the_traveller_and_the_signer(people):
    employee, boss = people
    send(employee, employee.get("/inbox/new/travel"), TRIP)
    (address,) = waiting(employee)
    gate = employee.get(address)
    assert f"Mar 2, {YEAR} 09:30 UTC+08:00" in gate.text
    assert re.search(r'<input type="radio"[^>]* value="PEK-PVG-3"', gate.text)
    send(employee, gate, {"offer": "PEK-PVG-3"})
    assert "PEK-PVG-1" in boss.get(address).text.partition("What there was to choose from")[2]


def test_only_the_opener_cancels_in_the_inbox(people):
    employee, boss = people
    send(employee, employee.get("/inbox/new/travel"), TRIP)
    (address,) = waiting(employee)
    assert "Cancel this case" in employee.get(address).text

    def cancel(browser):
        csrf = re.search(r'name="csrf" value="(\w+)"', browser.get("/login").text)[1]
        return browser.post(
            address, data={"csrf": csrf, "_action": "cancel", "cancel_reason": "Ill"}
        )

    assert cancel(boss).status_code == 403
    for _ in range(2):
        assert "Canceled" in cancel(employee).text
    assert waiting(employee) == []


def in_language(process, language):
    configured = configure([process], load_settings([process], {}, ambient=False))
    return localised(configured[process.name], language)


@pytest.mark.parametrize("process", [procurement, expense, travel])
@pytest.mark.parametrize("language", ["de", "zh-TW"])
def test_a_sentence_with_no_source_is_translated_rightly_or_not_at_all(process, language):
    setup, changed = in_language(process, language), 0
    templates = read_po(process._texts / f"{language}.po").keys()
    templates = [
        template for template in templates if template.endswith(".") and '{"' not in template
    ]
    for template in templates:
        values = {n: f"<{n}>" for _, n, _, _ in Formatter().parse(template) if n}
        english, wanted = (
            template.format(**values),
            setup.catalogue.gettext(template).format(**values),
        )
        assert setup.recorded(english, {}) in (english, wanted)
        changed += setup.recorded(english, {}) != english
    assert changed > len(templates) / 2


def test_a_value_that_holds_its_sentences_own_words_is_not_cut():
    text = "With this the trip costs 1, which is over the limit of 2, which is over the limit of 3."
    assert in_language(travel, "de").recorded(text, {}) == text


def test_the_board_shows_what_was_rejected_and_what_was_undone(people):
    employee, boss = people
    send(employee, employee.get("/inbox/new/travel"), TRIP)
    for verdict in ({"decision": "approve"}, {"decision": "reject", "comment": "Too dear"}):
        (address,) = eventually(lambda: waiting(employee))
        send(employee, employee.get(address), {})
        send(boss, boss.get(address), verdict)
    board = f"/ui/cases/{address.split('/')[2]}"
    assert eventually(lambda: 'data-step="flight" data-status="undone"' in boss.get(board).text)
    hotel = boss.get(board).text.partition('data-step="hotel"')[2]
    assert hotel.index("PVG-H1") < hotel.index("Asia/Shanghai")

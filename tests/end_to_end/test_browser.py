"""People watch, sign and answer in a real Chromium."""

import re

from playwright.sync_api import expect

from tests.end_to_end.current_client import connect
from tests.scenario import play
from tests.web.browser import PHONE, check_page, press

MARKUP = "<img src=x onerror=\"document.title='run'\"><b>Steel</b>"


def open_from_inbox(page, server, case_id):
    page.goto(f"{server.url}/inbox")
    check_page(page)
    page.locator(f'a[href*="/inbox/{case_id}/"]').first.click()
    page.wait_for_url(f"**/inbox/{case_id}/*")
    check_page(page)


def test_an_order_turns_green_as_people_sign_and_receive(server, token, moves, log_in):
    board = log_in("watcher", "auditor")
    signer = log_in("signer", "manager", "finance")
    clerk = log_in("clerk", "warehouse", **PHONE)

    def watch(reply):
        if reply.case_id not in board.url:
            board.goto(f"{server.url}/ui/cases/{reply.case_id}")
            board.evaluate("window.neverReloaded = true")
        if reply.at:
            status = "signature" if reply.state == "auth-required" else "current"
            expect(board.locator(f'[data-step="{reply.at}"]')).to_have_attribute(
                "data-status", status
            )
        if reply.at == "s07_meeting":
            server.restart()

    def sign(role, case_id):
        check_page(board)
        open_from_inbox(signer, server, case_id)
        expect(signer.locator("main")).to_contain_text("36,056.04 CNY")
        press(signer, re.compile("^Approve"))

    class Together:
        """The agent sends all but the receipt, which the clerk types in."""

        def get(self, case_id):
            return agent.get(case_id)

        def send(self, case_id, answer):
            if "delivery_note" not in answer:
                return agent.send(case_id, answer)
            open_from_inbox(clerk, server, case_id)
            clerk.fill('[name="delivery_note"]', answer["delivery_note"])
            clerk.fill('[name="lines.0.quantity"]', "51 張")
            press(clerk, "Confirm receipt")
            expect(clerk.locator('[name="lines.0.quantity"]')).to_have_value("51 張")
            expect(clerk.locator("[aria-invalid=true]")).to_have_count(1)
            check_page(clerk)
            clerk.fill('[name="lines.0.quantity"]', answer["lines"][0]["quantity"])
            press(clerk, "Confirm receipt")
            return agent.get(case_id)

    with connect(server, token) as agent:
        play([m for m in moves if m.refused != "over_delivery"], Together(), sign, watch)
    expect(board.locator('[data-step][data-status="done"]')).to_have_count(16)
    assert board.evaluate("window.neverReloaded")
    assert board.locator("progress").first.evaluate("bar => bar.position") == 1
    expect(board.locator('[data-step="s13_receipt"]')).to_contain_text("clerk")
    for page in (board, clerk):
        for path in (board.url.removeprefix(server.url), "/ui", "/ui/overview", "/login"):
            page.goto(server.url + path)
            check_page(page)


def test_markup_and_script_addresses_stay_text(server, token, moves, log_in):
    page = log_in("reader", "buyer")
    vendors = [{"name": MARKUP, "source": "javascript:document.title='run'"}]
    with connect(server, token) as agent:
        case_id = agent.send(None, moves[1].send | {"title": MARKUP}).case_id
        page.goto(f"{server.url}/ui/cases/{case_id}")
        agent.send(case_id, {"proceed": True})
        agent.send(case_id, {"vendors": vendors, "sole_source_reason": "</textarea>" + MARKUP})
    expect(page.locator('[data-step="s03_vendors"]')).to_contain_text(MARKUP)
    for path in (None, f"/inbox/{case_id}/s04_quotes", "/ui"):
        if path:
            page.goto(server.url + path)
        expect(page.locator("main")).to_contain_text(MARKUP)
        assert page.locator('main img, main b:text-is("Steel"), a[href^="javascript"]').count() == 0
        assert page.title() != "run"

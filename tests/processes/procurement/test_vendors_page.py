"""A vendor on a phone, and a buyer at the case's page."""

import time
import uuid

import httpx
import pytest
from playwright.sync_api import expect

from tests.processes.procurement.mailbox import link_in, receiving
from tests.processes.procurement.purchase import GO
from tests.servers import Server
from tests.web.browser import PHONE, check_page, press


@pytest.fixture(scope="module")
def box():
    with receiving() as box:
        yield box


@pytest.fixture(scope="module")
def server(tmp_path_factory, box):
    env = {f"STEPSIGN_SMTP__{name.upper()}": str(value) for name, value in box.smtp.items()}
    with Server(
        tmp_path_factory.mktemp("mill"), "procurement", "vendors", "invoice", env=env
    ) as server:
        yield server


def test_a_vendor_quotes_and_confirms_on_a_phone(server, box, browser, log_in):
    bot, boss = server.add_agent("bot", "buyer"), server.add_user("boss", "finance", "manager")

    def post(path, token, body):
        options = {"headers": {"Authorization": f"Bearer {token}"}, "timeout": 60, "verify": False}
        return httpx.post(server.url + path, json=body, trust_env=False, **options).json()

    def send(answer, case=None, process="procurement"):
        message = {"messageId": uuid.uuid4().hex, "role": "user", "taskId": case}
        params = {"message": message | {"parts": [{"kind": "data", "data": answer}]}}
        call = {"jsonrpc": "2.0", "id": 1, "method": "message/send", "params": params}
        return post(f"/agents/{process}/a2a", bot, call)["result"]

    def sign(task):
        part = next(p["data"] for p in task["status"]["message"]["parts"] if "data" in p)
        decision = {"step": part["step"]["name"], "digest": part["digest"], "decision": "approve"}
        post(f"/api/cases/{task['id']}/signatures", boss, decision)

    def link(number):
        for _ in range(1_200):
            if len(box.mails) < number:
                time.sleep(0.05)
        return server.url + link_in(box.mails[number - 1])

    record = {"code": "A", "name": "Steel A", "email": "a@steel.example", "language": "zh-TW"}
    sign(send(record, process="vendors"))
    phone, buyer = browser.new_context(**PHONE).new_page(), log_in("ann", "buyer")
    lines = [{"item": "Steel plate", "spec": "SS400", "quantity": "50 sheet"}]
    asked = {"title": "Plate", "department": "Works", "currency": "TWD", "lines": lines}
    case = send(asked | {"need_by": "2099-01-15"})["id"]
    send(GO, case)
    buyer.goto(f"/inbox/{case}/s03_vendors")
    for n, name in enumerate(["Steel A", "Steel B", "Steel C"]):
        if n:
            buyer.get_by_role("button", name="Add a row").click()
        field = buyer.locator(f"[name='vendors.{n}.name']")
        assert field.evaluate("box => [...box.list.options].map(o => o.value)") == ["Steel A"]
        field.fill(name)
        buyer.locator(f"[name='vendors.{n}.source']").fill("Trade fair")
    buyer.locator("[name=send]").check()
    press(buyer, "Save the shortlist")
    expect(buyer.locator(".outcome.amber")).to_contain_text("The letter to Steel B was not sent.")

    first = link(1)
    buyer.goto(f"/ui/cases/{case}")
    expect(buyer.locator("#letter-2")).to_contain_text("no address on record for Steel B")
    with buyer.expect_navigation():
        buyer.locator("#letter-1").get_by_role("button", name="Send again").click()
    assert phone.goto(first).status == 410
    phone.goto(link(2))
    expect(phone.locator("html")).to_have_attribute("lang", "zh-TW")
    check_page(phone)
    phone.locator("[name='prices.0.price']").fill("5,800")
    phone.locator("[name='tax_rate']").fill("5%")
    large = {"name": "scan.pdf", "mimeType": "application/pdf", "buffer": bytes(11 << 20)}
    phone.locator("[name='quotation']").set_input_files(large)
    alerts = []
    phone.once("dialog", lambda alert: (alerts.append(alert.message), alert.accept()))
    phone.get_by_role("button", name="送出").click()
    assert "10 MB" in alerts[0]
    phone.locator("[name='quotation']").set_input_files([])
    press(phone, "送出")
    expect(phone.get_by_role("status")).to_contain_text("5,800")
    assert "Steel B" not in phone.content()

    buyer.goto(f"/inbox/{case}/s04_quotes")
    press(buyer, "Record the quotes")
    for answer in GO, GO, {"not_held": "Standard plate"}, {"offers": []}:
        send(answer, case)
    sign(send({"awards": [{"line": 1, "vendor": "Steel A"}]}, case))
    send(GO | {"send": True}, case)

    phone.goto(link(3))
    expect(phone.locator("main")).to_contain_text("304,500")
    phone.locator("[name='confirmed']").check()
    with phone.expect_navigation():
        phone.locator("form", has=phone.locator("[name='confirmed']")).get_by_role("button").click()
    check_page(phone)
    buyer.goto(f"/ui/cases/{case}")
    expect(buyer.locator("#letters")).to_contain_text("The order is confirmed.")
    check_page(buyer)
    with buyer.expect_navigation():
        buyer.get_by_role("button", name="Withdraw").click()
    assert phone.reload().status == 410
    assert len(box.mails) == 3
    assert first[-24:] not in server.output
    server.run("audit", "verify")

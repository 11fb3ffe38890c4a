"""Vendors take part: through a real mail server, their own page, and their own agent."""

import json
from datetime import timedelta
from functools import cache

import httpx
import pytest

from stepsign.app import routed
from stepsign.audit.verify import verify_case
from stepsign.auth.did.keys import did_key
from stepsign.http.base_url import MOUNT_PATH
from stepsign.processes.invoice import invoice
from stepsign.processes.vendors import vendors
from tests.processes.procurement.mailbox import link_in, receiving, text_of
from tests.processes.procurement.purchase import GO, line, quote, shortlist
from tests.servers import Server

SEND = GO | {"send": True}
ALPHA, BETA = "sales@alpha.example", "sales@beta.example"
ONWARDS = GO, GO, {"not_held": "Standard parts"}, {"offers": []}
TO_ALPHA = {"awards": [{"line": 1, "vendor": "Alpha"}]}

app_of = cache(routed)


@pytest.fixture(scope="module")
def smtp():
    with receiving() as box:
        yield box


@pytest.fixture
def box(smtp):
    smtp.__init__()
    return smtp


@pytest.fixture
def office(open_office, box):
    return registered(open_office(vendors, smtp=box.smtp, procurement={"organisation": "Mill"}))


def registered(office):
    for name, more in ("Alpha", {"email": ALPHA}), ("Beta", {"email": BETA, "language": "de"}):
        save(office, name, **more)
    return office


def save(office, name, signed=True, **fields):
    saved = office.agent.open({"code": name, "name": name, **fields}, process=vendors)
    if signed:
        office.boss.sign(saved.case_id).accepted()


def asked(office, *lines):
    return office.buy(*lines).send(GO, shortlist("Alpha", "Beta", "Gamma", send=True))


def browser_of(office):
    def visit(path, data=None, **more):
        method = "GET" if data is None else "POST"
        return office.harness._run(client.request(method, path, data=data, **more))

    async def app(scope, receive, send):
        await app_of(office.harness._engine)(scope | {MOUNT_PATH: ""}, receive, send)

    transport = httpx.ASGITransport(app)
    client = httpx.AsyncClient(transport=transport, base_url="http://localhost")
    return visit


def priced(office, mail, price, **more):
    form = {"_form": "quotation", "prices.0.line": "1", "prices.0.price": price, **more}
    return browser_of(office)(link_in(mail), form)


def letters(purchase):
    return purchase.office.agent.get(purchase.id).open[0]["letters"]


def test_nothing_is_mailed_unless_asked_for(office, box):
    office.buy().quoted(quote("2 EUR/piece")).awarded()
    assert box.attempts == []


def test_the_setting_mails_each_letter(open_office, box):
    office = registered(open_office(vendors, smtp=box.smtp, procurement={"send": True}))
    office.buy().quoted(quote("2 EUR/piece")).awarded()
    assert [len(box.to(address)) for address in (ALPHA, BETA)] == [2, 2]
    assert box.to(BETA)[1]["Subject"].startswith("Erinnerung")


def test_a_request_goes_once_and_only_to_a_signed_address(office, box):
    save(office, "Gamma", signed=False, email="me@agent.example")
    purchase = asked(office)
    assert "There is no address on record for Gamma." in purchase.reply.text
    purchase.send({"send_back": "s03_vendors", "comment": "Again"})
    purchase.send(shortlist("ALPHA", "Beta", "Gamma", send=True))
    assert sorted(mail["To"] for mail in box.mails) == [ALPHA, BETA]
    assert "1. Bolt, 10 pieces" in text_of(box.to(ALPHA)[0])
    assert "Mill bittet um Ihre Preise" in text_of(box.to(BETA)[0])


def test_with_no_mail_server_the_reply_says_so(open_office):
    assert "No mail server is set." in asked(registered(open_office(vendors))).reply.text


def test_a_mail_that_is_not_taken_shows_and_keeps_its_id(office, box):
    box.refusals += ["451"]
    purchase = office.buy().send(GO, shortlist("Alpha", sole_source_reason="Maker", send=True))
    assert [(s["status"], "451" in s["error"]) for s in letters(purchase)] == [("queued", True)]
    office.harness.advance(timedelta(minutes=1))
    assert [(s["status"], s["error"]) for s in letters(purchase)] == [("sent", "")]
    assert len({mail["Message-ID"] for mail in box.attempts}) == len(box.mails) == 1


def test_a_mail_is_given_up_after_a_day(office, box):
    box.refusals += ["451"] * 2
    purchase = office.buy().send(GO, shortlist("Alpha", sole_source_reason="Maker", send=True))
    office.harness.advance(timedelta(days=1, minutes=1))
    assert "not sent. The mail server replied 451" in office.agent.get(purchase.id).text


def test_a_vendor_who_holds_an_order_hears_that_it_is_cancelled(office, box):
    quotes = quote("2 EUR/piece"), quote("2 EUR/piece", "Beta")
    purchase = office.buy().quoted(*quotes).send(TO_ALPHA).sign().send(SEND)
    purchase.send({"send_back": "s09_award", "comment": "Beta is quicker"})
    purchase.send({"awards": [{"line": 1, "vendor": "Beta"}]}).sign().send(SEND)
    assert box.to(ALPHA)[1]["Subject"].endswith("to Alpha is cancelled.")
    assert len(box.to(BETA)) == 1


def test_no_record_holds_a_link(office, box):
    box.refusals += ["550"]
    purchase = asked(office)
    office.harness.advance(timedelta(hours=1))
    assert sorted(s["status"] for s in letters(purchase)) == ["failed", "failed", "sent"]
    priced(office, box.mails[0], "2 EUR/piece")
    tables = office.harness.sql("SELECT name FROM sqlite_master WHERE type = 'table'")
    stored = str([office.harness.sql(f'SELECT * FROM "{table["name"]}"') for table in tables])
    told = json.dumps(vars(office.agent.get(purchase.id)))
    assert "is not wanted" in told
    assert not [mail for mail in box.attempts if link_in(mail)[-24:] in stored + told]


def test_a_vendors_quote_is_offered_and_cannot_be_altered_or_left_out(office, box):
    purchase = asked(office)
    assert priced(office, box.to(BETA)[0], "1,50 EUR/Stück", tax_rate="19").status_code == 303
    (offered,) = office.agent.get(purchase.id).open[0]["form_data"]["quotes"]
    assert (offered["vendor"], offered["price"]) == ("Beta", "1.50 EUR/piece")
    for term, value in {"price": "3 EUR/piece", "freight": "9 EUR", "tax_rate": "7"}.items():
        altered = {"quotes": [offered | {term: value}]}
        assert purchase.refused(altered) == {(f"quotes.0.{term}", "invalid")}
    forged = {"quotes": [offered | {"vendor": "Alpha"}]}
    assert purchase.refused(forged) == {("quotes.0.source", "no_evidence")}
    purchase.send({"quotes": [quote("2 EUR/piece")]}, GO)
    assert purchase.ranking == [("Beta", "15.00 EUR"), ("Alpha", "20.00 EUR")]
    taken = purchase.result("s04_quotes")["quotes"]
    assert [each["evidence"] for each in taken] == ["verified", "vendor"]
    assert "1.50" not in browser_of(office)(link_in(box.to(ALPHA)[0])).text


def test_a_quote_that_comes_while_the_award_waits_must_be_acknowledged(office, box):
    purchase = asked(office).send({"quotes": [quote("2 EUR/piece")]}, *ONWARDS, TO_ALPHA)
    assert "Asked, and no reply yet: Alpha, Beta." in purchase.warnings
    priced(office, box.to(BETA)[0], "1 EUR/piece")
    purchase.reply = office.boss.sign(purchase.id)
    assert [error.code for error in purchase.reply.errors] == ["stale"]
    assert "Beta has itself quoted 1.00 EUR/piece" in purchase.warnings
    purchase.sign(acknowledge=["Beta"])
    assert priced(office, box.to(BETA)[0], "0.5 EUR/piece").status_code == 410


def test_a_revised_quote_takes_the_place_of_its_copy(office, box):
    purchase = asked(office)
    priced(office, box.to(ALPHA)[0], "2 EUR/piece")
    purchase.send({"step": "s04_quotes"}, {"send_back": "s04_quotes", "comment": "Revised"})
    priced(office, box.to(ALPHA)[0], "1.8 EUR/piece")
    purchase.send(purchase.reply.open[0]["form_data"], GO)
    assert purchase.ranking == [("Alpha", "18.00 EUR")]


def test_a_vendor_who_is_dropped_loses_its_link_and_is_not_hidden(office, box):
    purchase = asked(office)
    priced(office, box.to(BETA)[0], "1 EUR/piece")
    purchase.send(
        {"send_back": "s03_vendors", "comment": "No"}, shortlist("Alpha", "Gamma", "Delta")
    )
    assert [browser_of(office)(link_in(box.to(a)[0])).status_code for a in (ALPHA, BETA)] == [
        200,
        410,
    ]
    purchase.send({"quotes": [quote("2 EUR/piece")]}, *ONWARDS, TO_ALPHA)
    assert "Beta has itself quoted 1.00 EUR/piece" in purchase.warnings


def test_an_upload_is_the_evidence_and_is_not_passed_over_unseen(office, box):
    purchase = asked(office)
    for address, name in (ALPHA, "Alpha"), (BETA, "Beta"):
        file = {"quotation": (f"{name}.txt", f"{name}: Bolt 2.00 EUR/piece".encode())}
        browser_of(office)(link_in(box.to(address)[0]), {"_form": "quotation"}, files=file)

    def read(price):
        return {"quotes": [quote(price) | {"source": "Alpha.txt", "excerpt": price}]}

    assert purchase.refused(read("1.00 EUR/piece")) == {("quotes.0.attachment", "no_evidence")}
    purchase.send(read("2.00 EUR/piece"), *ONWARDS, TO_ALPHA)
    assert "no quote is taken from Beta.txt" in purchase.warnings
    assert "no quote is taken from Alpha.txt" not in purchase.warnings


@pytest.mark.parametrize(
    ("price", "more"),
    [("2 EUR/kg", {}), ("0 EUR/piece", {}), ("", {}), ("2 EUR/piece", {"prices.0.line": "7"})],
)
def test_a_reply_that_cannot_be_used_is_turned_down_with_what_was_typed(office, box, price, more):
    purchase = asked(office)
    page = priced(office, box.to(ALPHA)[0], price, **more)
    assert (page.status_code, f'value="{price.removesuffix(" EUR/piece")}' in page.text) == (
        422,
        True,
    )
    assert not any(sent["replies"] for sent in letters(purchase))


def test_a_link_is_exact_limited_and_ends(office, box):
    first, _ = asked(office), asked(office)
    visit, (one, two) = browser_of(office), map(link_in, box.to(ALPHA))
    wrong = one[:-1], one.replace("/1/", "/2/"), one.replace("/1/", "/01/"), one[:-1] + "é"
    assert {visit(path).status_code for path in wrong} == {404}
    office.agent.cancel(first.id)
    assert [visit(one).status_code, visit(two).status_code] == [410, 200]
    office.harness.advance(timedelta(days=30))
    assert visit(two).status_code == 410
    assert any(visit(one).status_code == 429 for _ in range(300))


def test_an_order_and_its_revision_are_mailed_as_kept(office, box):
    purchase = office.buy().quoted(quote("2 EUR/piece")).send(TO_ALPHA).sign().send(SEND)
    (mail,), visit = box.mails, browser_of(office)
    attached = {part.get_filename(): part.get_content() for part in mail.iter_attachments()}
    assert attached == office.agent.documents(purchase.id, "s10_order")
    later = {"_form": "confirmation", "proposed_date": str(purchase.today + timedelta(days=60))}
    assert [visit(link_in(mail), later).status_code for _ in range(2)] == [303, 303]
    assert len(office.harness.sql("SELECT seq FROM ledger WHERE kind = 'replied'")) == 1
    assert "is proposed" in office.agent.get(purchase.id).text

    purchase.send({"send_back": "s10_order", "comment": "Same"}, SEND)
    assert len(box.mails) == 1
    purchase.send({"send_back": "s01_requisition", "comment": "More"})
    purchase.send(purchase.requisition | {"lines": [line("12 piece")]})
    purchase.quoted(quote("2 EUR/piece")).send(TO_ALPHA).sign().send(SEND)
    assert box.mails[1]["Subject"].endswith("revision 2")
    assert [visit(link_in(each)).status_code for each in box.mails] == [410, 200]
    assert verify_case(office.harness._engine.store, purchase.id) == (purchase.id, [])


def test_a_vendors_agent_is_asked_in_place_of_a_mail(open_office, office, box, tmp_path):
    products = {"bolt": {"price": "2 EUR/piece", "tiers": [{"at_least": "5 piece", "percent": 5}]}}
    with Server(
        tmp_path, "quote", env={"STEPSIGN_QUOTE__PRODUCTS": json.dumps(products)}
    ) as seller:
        save(office, "Alpha", email=ALPHA, agent=seller.url)
        purchase = asked(office, line("10 piece"), line("1 piece", item="Anvil"))
        assert "must let in the DID" in letters(purchase)[0]["error"]
        seller.run(
            "agent", "add", "mill", "--did", did_key(office.harness._engine.key.public_key())
        )
        office.harness.advance(timedelta(minutes=1))
        form = office.agent.get(purchase.id).open[0]
        assert [(q["line"], q["price"]) for q in form["form_data"]["quotes"]] == [
            (1, "1.90 EUR/piece")
        ]
        assert "no price for Anvil" in form["letters"][0]["replies"][0]["says"]
        assert box.to(ALPHA) == []

        guarded = open_office(vendors, allow_hosts=[])
        save(guarded, "Alpha", agent=seller.url)
        assert "not a public address" in letters(asked(guarded))[0]["error"]


def test_an_invoice_through_the_link_opens_its_case_once(open_office, box, postgres_db):
    office = registered(open_office(vendors, invoice, smtp=box.smtp, db=postgres_db))
    purchase = office.buy().quoted(quote("2 EUR/piece")).send(TO_ALPHA).sign().send(SEND)
    typed = {"_form": "invoice", "number": "A-1", "date": str(purchase.today), "total": "20 EUR"}

    def send(form, content=b"Alpha, invoice A-1: 20.00 EUR"):
        return browser_of(office)(link_in(box.mails[0]), form, files={"file": ("a.txt", content)})

    assert send(typed | {"total": ""}).status_code == 422
    assert [send(typed).status_code for _ in range(2)] == [303, 303]
    assert "We cannot take this." in send(typed, b"A second copy of A-1").text
    (opened,) = office.harness.sql("SELECT id FROM cases WHERE process = 'invoice'")
    assert letters(purchase)[0]["replies"][0]["opened"] == opened["id"]
    paper = office.agent.get(opened["id"]).results["document"]
    assert (paper["vendor"], paper["order_numbers"]) == ("Alpha", [purchase.orders[0]["number"]])
    assert paper["file"]["name"] == "a.txt"

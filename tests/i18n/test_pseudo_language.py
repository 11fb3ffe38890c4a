"""No page of a whole order holds a word that did not come through a catalogue.

German is replaced by a language whose every letter is ·, and the server speaks Chinese. Whatever
letters are left on a page must be those that the test typed.
"""

import re
from contextlib import ExitStack
from html.parser import HTMLParser

import pytest
from babel.messages import pofile
from starlette.testclient import TestClient

from stepsign import create_app
from stepsign.i18n.catalogue import catalogue, read_po
from stepsign.i18n.languages import LANGUAGES
from stepsign.i18n.legacy import LegacyTexts
from stepsign.processes.procurement import procurement
from stepsign.testing import Harness
from tests.processes.procurement.conftest import Office
from tests.processes.procurement.pages import LOOPBACK
from tests.processes.procurement.purchase import GO, line, quote
from tests.web.site import log_in, submit

# What the test types, and names that no language translates.
DATA = r"""
    Alpha Beta Gamma Delta Bolt Plate Parts Works Trade\ fair As\ requested Net\ 30 Typed\w* much
    Our\ price:\ \S+\ \S+ DN-\d+ INV-\d+ clerk bot boss buyer warehouse manager finance
    (?:PO|PR)-[\d-]+ EUR USD UTC SHA-256 [0-9a-f-]{8,} https?://\S+ \S+\.(?:pdf|xml|xlsx|txt)
    stepsign(?:\ user\ link\ NAME)?
"""
NAMES = re.findall(r"(?:\\ |\S)+", DATA)
ROLES = {"buyer", "warehouse", "manager", "finance"}  # the account page spells them out


def pseudo(text):
    return re.sub(r"{[^{}\"]*}|([^\W\d])", lambda found: "·" if found[1] else found[0], text)


@pytest.fixture
def pseudo_german(monkeypatch):
    real = pofile.read_po

    def read(file, **options):
        found = real(file, **options)
        found.obsolete.clear()
        for message in found if file.name.endswith("de.po") else ():
            if message.id:
                forms = message.string
                message.string = [*map(pseudo, forms)] if message.pluralizable else pseudo(forms)
        return found

    monkeypatch.setattr(pofile, "read_po", read)
    # A new record must bring its own source.
    monkeypatch.setattr(LegacyTexts, "translate", lambda _, text: text)
    for cached in (catalogue, read_po):
        cached.cache_clear()
    yield
    for cached in (catalogue, read_po):
        cached.cache_clear()


class Readable(HTMLParser):
    """What a page shows or reads aloud, but for what inputs hold: those keep the wire's form."""

    def __init__(self, html):
        super().__init__()
        self.texts = []
        self.feed(re.sub(r"<textarea.*?</textarea>", "", html, flags=re.DOTALL))

    def handle_starttag(self, tag, attrs):
        for name, value in attrs:
            if name in ("title", "aria-label", "label", "alt", "data-too-large"):
                self.texts.append(value)
            elif name == "placeholder":
                self.texts.append("" if value.startswith(("·", "ss_")) else value)

    def handle_data(self, data):
        self.texts.append(data)


class Reader:
    """Looks at every page that there is at a moment, and notes the words on them."""

    def __init__(self, browsers):
        self.browsers, self.left, self.steps = browsers, {}, set()

    def read(self, page, status=200):
        assert page.status_code == status, page.url
        names = [n for n in NAMES if n not in ROLES or page.url.path == "/login"]
        data = re.compile("|".join([*names, *LANGUAGES.values()]))
        for text in Readable(page.text).texts:
            if re.search(r"[^\W\d]", data.sub("", text)):
                self.left.setdefault(" ".join(text.split()), page.url.path.rpartition("/")[2])
        return page

    def look(self, purchase):
        step = purchase.reply.step
        self.steps.add(step)
        for browser in self.browsers if step else ():
            self.read(browser.get(f"/inbox/{purchase.id}/{step}"))

    def survey(self, purchase):
        for path in ("/ui", "/ui/overview", "/inbox", f"/ui/cases/{purchase.id}"):
            self.read(self.browsers[-1].get(path))


def test_a_whole_amended_order_shows_no_untranslated_text(pseudo_german, db):
    settings = {"db": db, "language": "zh-TW", "allow_hosts": [LOOPBACK]}
    with ExitStack() as stack:
        office = Office(stack.enter_context(Harness(procurement, **settings)))
        app = create_app(procurement, **settings)
        stack.callback(app.open()[0].store.close)
        stranger = TestClient(app, "http://127.0.0.1")
        clerk, boss = (
            log_in(app, "clerk", "buyer", "warehouse"),
            log_in(app, "boss2", "manager", "finance"),
        )
        reader = Reader([clerk, boss])
        for browser in (stranger, clerk, boss):
            reader.read(browser.get("/login?lang=de"))
        reader.read(stranger.post("/login", data={"token": "wrong"}), 401)
        reader.read(clerk.get("/ui/cases/none"), 404)
        reader.read(clerk.get("/inbox?answer=wrong"), 400)
        reader.read(clerk.post("/inbox/new/procurement"), 403)
        form = reader.read(clerk.get("/inbox/new/procurement"))
        wrong = {"title": "Parts", "need_by": "much", "lines.0.item": "Bolt"}
        refused = submit(clerk, form, "title", **wrong, **{"lines.0.quantity": "much"})
        refused_texts = Reader([])
        refused_texts.read(refused, 422)

        purchase = office.buy(line("10 piece"), line("50 張", item="Plate", each="1.5 kg"))
        for move in moves(purchase):
            reader.look(purchase)
            if purchase.reply.state == "auth-required":
                reader.survey(purchase)
            if callable(move):
                move()
            else:
                purchase.reply = office.agent.send(purchase.id, move).accepted()
        assert purchase.reply.state == "completed"
        assert purchase.orders[0]["changes"]
        reader.survey(purchase)
        for report in ("", "/order_book", "/payables_by_age"):
            reader.read(boss.get(f"/ui/reports/procurement{report}"))
        reader.read(boss.get(f"/inbox/{purchase.id}/s09_award"))

    assert len(reader.steps) == 15  # and the first, as a new case
    # A refusal gives examples of what to type, in quotes.
    left = [t for t in refused_texts.left if re.search(r"[^\W\d]{2}", re.sub("'.*?'", "", t))]
    left += [f"{where}: {text}" for text, where in reader.left.items()]
    assert not left, "\n".join(left)


def moves(purchase):
    """Answers, and functions for whatever else happens."""

    def sign(*args, **options):
        warnings = purchase.reply.open[0]["warnings"]
        names = [warning["acknowledge"] for warning in warnings if warning["acknowledge"]]
        signed = purchase.office.boss.sign(purchase.id, *args, acknowledge=names, **options)
        purchase.reply = signed.accepted()

    def award(alpha, beta):
        shares = [("Alpha", 1, f"{alpha} piece"), ("Beta", 1, f"{beta} piece"), ("Alpha", 2, None)]
        awards = [{"vendor": v, "line": n, "quantity": q} for v, n, q in shares if q != "0 piece"]
        return {"awards": awards, "reason": "TypedReason"}

    yield GO
    yield {"vendors": [{"name": n, "source": "Trade fair"} for n in ("Alpha", "Beta", "Gamma")]}
    yield lambda: purchase.refused({"quotes": [quote("5 EUR/piece", "Delta")]})
    yield lambda: purchase.refused({"step": "s09_award", "awards": []})
    yield {
        "quotes": [
            quote("5 EUR/piece", tax_rate="19", freight="12 EUR"),
            quote("6 USD/piece", "Beta"),
            quote("90 EUR/sheet", "Beta", 2),
            quote("1250.50 EUR/kg", line=2),
        ],
        "rates": [{"currency": "USD", "rate": "0.9", "source": "TypedBank"}],
    }
    yield from (GO, GO, {"attendees": ["Works"], "conclusion": "As requested"})
    yield {"offers": [{"vendor": "Alpha", "line": 1, "price": "2 EUR/piece"}], "notes": "Typed"}
    yield award(7, 3)
    yield lambda: sign("send_back", to="s09_award", comment="TypedComment")
    yield from (award(6, 4), sign, GO, {"needed": True, "terms": "Net 30"}, sign)
    yield {"send_back": "s09_award", "comment": "TypedComment"}
    yield from (award(10, 0), sign, GO, {"needed": False}, sign, GO)
    yield lambda: purchase.refused(purchase.receipt("11 piece"))
    lines = [(1, "10 piece"), (2, "50 sheet")]
    yield {"delivery_note": "DN-1", "lines": [{"line": n, "quantity": q} for n, q in lines]}
    yield {"lines": [{"line": n, "accepted": q} for n, q in lines]}
    yield lambda: purchase.refused(purchase.invoice("1 EUR"))
    yield purchase.invoice(purchase.orders[0]["total"], payee="Delta", paid_by="direct_debit")
    yield from (sign, GO)

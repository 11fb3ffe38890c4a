"""Drives one purchase, with plain answers for the steps that a test is not about."""

from datetime import timedelta

from tests.processes.procurement.pages import publish

GO = {"proceed": True}
VENDORS = ("Alpha", "Beta", "Gamma")


def quote(price, vendor="Alpha", line=1, **terms):
    return {
        "vendor": vendor,
        "line": line,
        "price": price,
        "source": publish(f"<h1>{vendor}</h1><p>Our price: {price}</p>"),
        "excerpt": f"Our price: {price}",
        **terms,
    }


def line(quantity, **more):
    return {"item": "Bolt", "quantity": quantity, **more}


def shortlist(*names, **more):
    return {"vendors": [{"name": name, "source": "Trade fair"} for name in names], **more}


def codes(reply):
    return {(error.field, error.code) for error in reply.errors}


class Purchase:
    def __init__(self, office, *lines, currency="EUR", title="Parts", **more):
        self.office = office
        self.today = office.harness.now.date()
        self.notes = 0
        self.requisition = {
            "title": title,
            "department": "Works",
            "currency": currency,
            "need_by": str(self.today + timedelta(days=45)),
            "lines": list(lines) or [line("10 piece")],
            **more,
        }
        self.reply = office.agent.open(self.requisition)
        self.id = self.reply.case_id

    def send(self, *answers):
        for answer in answers:
            self.reply = self.office.agent.send(self.id, answer)
            assert not self.reply.errors
        return self

    def refused(self, answer, **options):
        """The (field, code) of each problem with an answer that must not move the case."""
        reply = self.office.agent.send(self.id, answer, **options)
        assert reply.errors
        assert reply.step == self.reply.step
        return codes(reply)

    def sign(self, **options):
        assert self.reply.state == "auth-required"
        self.reply = self.office.boss.sign(self.id, **options).accepted()
        return self

    def result(self, step):
        return self.reply.results[step]

    def shortlisted(self):
        return self.send(GO, shortlist(*VENDORS))

    def quoted(self, *quotes, rates=(), offers=()):
        """Up to the award."""
        return self.shortlisted().requoted(*quotes, rates=rates, offers=offers)

    def requoted(self, *quotes, rates=(), offers=()):
        self.send({"quotes": list(quotes), "rates": list(rates)}, GO, GO)
        meeting = {"attendees": ["Works"], "conclusion": "As requested"}
        return self.send(meeting, {"offers": list(offers)})

    def awarded(self, *awards, **more):
        """Up to the first receipt. By default Alpha gets every line."""
        numbers = range(1, len(self.requisition["lines"]) + 1)
        awards = awards or [{"line": number, "vendor": "Alpha"} for number in numbers]
        return self.send({"awards": list(awards), **more}).sign().send(GO, {"needed": False}, GO)

    def receipt(self, quantity, vendor=None, line=1, **more):
        self.notes += 1
        lines = [{"line": line, "quantity": quantity, **more}]
        return {"delivery_note": f"DN-{self.notes}", "vendor": vendor, "lines": lines}

    def delivered(self, quantity, accepted=None, rejected=None, close=False, line=1, **more):
        """Up to the payment."""
        outcome = {"line": line, "accepted": accepted or quantity, "rejected": rejected}
        receipt = self.receipt(quantity, line=line, **more)
        return self.send(receipt, {"lines": [outcome], "close": close})

    def invoice(self, total, number="INV-1", **more):
        return GO | {"invoice": {"number": number, "date": str(self.today), "total": total, **more}}

    def pay(self, gate=GO):
        return self.send(gate).sign().result("s15_payment")["payable"]

    @property
    def ranking(self):
        return [(bid["vendor"], bid["cost"]) for bid in self.result("s05_analysis")["ranking"]]

    @property
    def orders(self):
        return self.result("s10_order")["orders"]

    @property
    def warnings(self):
        return " ".join(warning["text"] for warning in self.reply.open[0]["warnings"])

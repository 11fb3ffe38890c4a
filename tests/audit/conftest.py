import sys
from types import SimpleNamespace

import pytest
from pydantic import BaseModel
from sqlalchemy import text

from stepsign import File, Process, Signer
from stepsign.cli import main
from stepsign.testing import Harness
from stepsign.values import Money

PAGE = b"<script>alert(1)</script>"
FILE_NAME = '報價 "a";\r\n.html'


class Line(BaseModel):
    item: str
    price: Money


class Wish(BaseModel):
    title: str
    lines: list[Line]
    offer: File


class Grant(BaseModel):
    amount: Money


fund = Process("fund")
fund.ask("wish", Wish)
fund.ask("grant", Grant, signers=[Signer("manager"), Signer("finance")])
fund.ask("thanks", Grant)


@pytest.fixture
def office(db):
    """One case that was refused, sent back and completed, and one that is half signed."""
    with Harness(fund, db=db) as harness:
        bot = harness.agent("bot")
        boss, cashier = harness.person("boss", "manager"), harness.person("cashier", "finance")

        def half_signed(title="鋼板 [bold]"):
            lines = [{"item": "Bolt", "price": "1.50 EUR"}, {"item": "Nut", "price": "2.00 EUR"}]
            wish = {"title": title, "lines": lines, "offer": FILE_NAME}
            case = bot.open(wish, files={FILE_NAME: PAGE}).case_id
            assert not bot.send(case, {"amount": "3.50 EUR"}).errors
            assert not boss.sign(case, comment="Fine").errors
            return case

        def alter(*statements):
            with harness._engine.store.writing() as connection:
                for statement in statements:
                    connection.execute(text(statement), {"done": done, "waiting": waiting})

        done = half_signed()
        cashier.sign(done)
        assert bot.send(done, {"amount": "much"}).errors
        bot.send(done, {"send_back": "grant", "comment": "Too little"})
        bot.send(done, {"amount": "4.00 EUR"})
        boss.sign(done)
        cashier.sign(done)
        assert bot.send(done, {"amount": "4.00 EUR"}).state == "completed"
        waiting = half_signed("Paint")
        yield SimpleNamespace(**locals(), database=harness._engine.store, process=fund)


@pytest.fixture
def stepsign(capsys, monkeypatch):
    """Runs a command, and gives its exit code and all that it says."""

    def run(*args):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["stepsign", *map(str, args)])
        monkeypatch.setenv("COLUMNS", "80")
        with pytest.raises(SystemExit) as ended:
            main()
        code, out = ended.value.code, capsys.readouterr().out
        return (1, out + code) if isinstance(code, str) else (code, out)

    return run

"""A summary's figures are whole and in view at every width, in a real browser."""

from importlib.resources import files
from types import SimpleNamespace

from stepsign import Cell, Summary, Table
from stepsign.i18n.catalogue import catalogue
from stepsign.values import Money
from tests.web.test_summaries import html

LONG = "Stahlhandelsgesellschaftsniederlassung Oberhausen GmbH & Co. KG"
CLIPPED = """figures => figures.filter(figure => {
    const text = document.createRange();
    text.setStart(figure.firstChild, 0);
    text.setEnd(figure.firstChild, figure.textContent.indexOf(" "));
    const edge = figure.closest(".panel").getBoundingClientRect().right;
    return text.getClientRects().length != 1 || figure.getBoundingClientRect().right > edge;
}).length"""


def test_no_figure_is_clipped_or_broken(browser):
    total = Cell(Money.parse("123456789.50 TWD"), strong=True)
    part = Cell(Money.parse("1234567.50 TWD"), source="auf der Seite geprüft", note=LONG)
    tables = [
        Table("Bids", ["Zahlungsreferenz"] * (n + 2), [[LONG], [LONG, *[part] * n, total]])
        for n in range(7)
    ]
    seen = SimpleNamespace(
        whole=Summary(facts=[(LONG, total)], tables=tables),
        case=SimpleNamespace(process="any"),
        process=SimpleNamespace(catalogue=catalogue("de")),
    )
    static = files("stepsign.web") / "static"
    styles = "".join((static / name).read_text("utf-8") for name in ("base.css", "summary.css"))
    page = browser.new_page()
    page.set_content(f'<!doctype html><style>{styles}</style><main><div class="panel">{html(seen)}')
    assert page.locator(".figure").count() == 29
    clipped = {}
    for width in (360, 390, 430, *range(500, 1300, 80)):
        page.set_viewport_size({"width": width, "height": 800})
        clipped[width] = page.eval_on_selector_all(".figure", CLIPPED)
    page.close()
    assert {width: count for width, count in clipped.items() if count} == {}

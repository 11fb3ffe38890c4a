"""Takes the images of the README and the guides, from purchases that really run.

    make screenshots

It needs Chromium, and the fonts Inter and Noto Sans CJK. The companies are invented.
"""

import shutil
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from io import BytesIO
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from stepsign import create_app
from stepsign.auth.accounts import login_link
from stepsign.processes.procurement import procurement
from stepsign.testing import Harness
from tests.processes.procurement.pages import LOOPBACK
from tests.processes.procurement.purchase import GO, quote, shortlist
from tests.web.browser import QUIET, serving

IMAGES = Path(__file__).parents[1] / "docs" / "images"
PHONE = {"viewport": {"width": 390, "height": 800}, "device_scale_factor": 2}
WORDS = {
    "en": {
        "vendors": ["Harbour Steel", "Northgate Metals", "Ridge Supply"],
        "titles": ["Plate for the furnace hood", "Crane rail repair", "Walkway, line 2", "Spares"],
        "items": ["SS400 plate, 6 mm", "Angle bar, 50 mm", "Anchor bolt M20"],
        "department": "Works",
        "agreed": "As requested",
        "reason": "They deliver two weeks sooner.",
    },
    "zh-TW": {
        "vendors": ["港都鋼鐵", "北門金屬", "山嶺五金"],
        "titles": ["爐罩用鋼板", "天車軌道修繕", "二線走道", "備品"],
        "items": ["SS400 鋼板 6 mm", "角鋼 50 mm", "基礎螺栓 M20"],
        "department": "工務課",
        "agreed": "依請購規格",
        "reason": "可提早兩週交貨。",
    },
}
COUNTS = [40, 60, 200]
PRICES = [[5_800, 640, 85], [5_950, 630, 82], [6_400, 690, 90]]  # by vendor and line


def buy(harness: Harness, words: dict) -> dict[str, str]:
    """Four purchases, each left at another step."""
    agent = harness.agent("buying-agent", "buyer", "warehouse")
    manager, finance = harness.person("manager", "manager"), harness.person("finance", "finance")
    harness.person("buyer", "buyer")
    vendors = words["vendors"]

    def send(case: str, *answers: dict) -> None:
        for answer in answers:
            harness.advance(timedelta(minutes=7))
            agent.send(case, answer).accepted()

    def award(vendor: str) -> dict:
        return {"awards": [{"line": line, "vendor": vendor} for line in (1, 2, 3)]}

    cases = []
    for index, title in enumerate(words["titles"]):
        lines = [
            {"item": item, "quantity": f"{count // (index + 1)} piece"}
            for item, count in zip(words["items"], COUNTS, strict=True)
        ]
        need_by = str(harness.now.date() + timedelta(days=45 - 9 * index))
        asked = {"title": title, "department": words["department"], "currency": "TWD"}
        cases.append(case := agent.open(asked | {"need_by": need_by, "lines": lines}).case_id)
        quotes = [
            quote(f"{price} TWD/piece", vendor, line)
            for vendor, prices in zip(vendors, PRICES, strict=True)
            for line, price in enumerate(prices, 1)
        ]
        meeting = {"attendees": [words["department"]], "conclusion": words["agreed"]}
        send(case, GO, shortlist(*vendors), {"quotes": quotes}, GO, GO, meeting, {"offers": []})

    signing, paid, delivering, awarding = cases
    send(signing, award(vendors[1]) | {"reason": words["reason"]})
    for case in paid, delivering:
        send(case, award(vendors[0]) | {"reason": words["reason"]})
        manager.sign(case).accepted()
        send(case, GO, {"needed": False}, GO)
    receipt = {"delivery_note": "DN-2041", "lines": [{"line": 1, "quantity": "12 piece"}]}
    send(paid, receipt, {"lines": [{"line": 1, "accepted": "12 piece"}]}, GO)
    finance.sign(paid).accepted()
    return {"signing": signing, "paid": paid, "awarding": awarding}


def wide(height: int) -> dict:
    return {"viewport": {"width": 1280, "height": height}}


def save(png: bytes, path: Path) -> None:
    """A palette keeps the file small."""
    image = Image.open(BytesIO(png)).convert("RGB")
    image.quantize(256, Image.Quantize.MEDIANCUT, dither=Image.Dither.NONE).save(
        path, optimize=True
    )
    print(path, f"{path.stat().st_size // 1024} kB")


def take(language: str, db: str, folder: Path) -> None:
    settings = {"db": db, "language": language, "timezone": "Asia/Taipei"}
    start = datetime.now(UTC) - timedelta(hours=6)
    with Harness(procurement, start=start, allow_hosts=[LOOPBACK], **settings) as harness:
        cases = buy(harness, WORDS[language])
    shots = {
        "board": ("buyer", f"/ui/cases/{cases['paid']}", wide(1010)),
        "signature": ("manager", f"/inbox/{cases['signing']}/s09_award", PHONE),
        "award": ("buyer", f"/inbox/{cases['awarding']}/s09_award", wide(780)),
        "list": ("buyer", "/ui", wide(560)),
    }
    with serving(create_app(procurement, **settings)) as server, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        for name, (person, path, device) in shots.items():
            with server.engine.store.writing() as connection:
                link = login_link(connection, person, server.url, datetime.now(UTC))
            page = browser.new_page(**device)
            page.goto(link)
            if not page.goto(server.url + path).ok:
                sys.exit(f"{path} gave an error.")
            suffix = "" if language == "en" else f".{language}"
            save(page.screenshot(animations="disabled"), folder / f"{name}{suffix}.png")
            page.close()


if __name__ == "__main__":
    IMAGES.mkdir(exist_ok=True)
    for language in WORDS:
        with tempfile.TemporaryDirectory() as temporary:
            take(language, f"{temporary}/stepsign.db", IMAGES)

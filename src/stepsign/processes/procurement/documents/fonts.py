"""Finding fonts for the characters of a document."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from xml.sax.saxutils import escape

from reportlab.pdfbase.pdfmetrics import registerFont
from reportlab.pdfbase.ttfonts import TTFError, TTFont

from stepsign import Failed

# TrueType outlines only: reportlab cannot embed the PostScript ones of Noto Sans CJK.
USUAL = (
    "Vera.ttf",  # comes with reportlab
    "/usr/share/fonts/truetype/wqy/wqy-microhei.ttc",
    "/usr/share/fonts/truetype/wqy/wqy-zenhei.ttc",
    "/usr/share/fonts/wqy-microhei-fonts/wqy-microhei.ttc",
    "/usr/share/fonts/wenquanyi/wqy-microhei/wqy-microhei.ttc",
    "/usr/share/fonts/truetype/arphic/uming.ttc",
    "/System/Library/Fonts/Supplemental/Arial Unicode.ttf",
    "C:/Windows/Fonts/msjh.ttc",
    "C:/Windows/Fonts/msyh.ttc",
    "/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf",
)
MAX_LACKING = 5  # common Chinese characters


@dataclass(frozen=True)
class Fonts:
    """By the names under which reportlab knows them."""

    main: str
    others: dict[str, str | None]  # for each character that it lacks: a font that has it, if any

    def markup(self, text: str) -> str:
        return "".join(map(self._marked, text)) if self.others else escape(text)

    def _marked(self, character: str) -> str:
        if character not in self.others:
            return escape(character)
        if other := self.others[character]:
            return f'<font face="{other}">{escape(character)}</font>'
        return f"[U+{ord(character):04X}]"


def fonts_for(text: str, configured: Path | None) -> Fonts:
    if configured and not _load(str(configured)):
        raise Failed(
            "The setting procurement.font names no TrueType font that can be embedded. An admin "
            "can set it to a .ttf or .ttc file with TrueType outlines."
        )
    needed, gaps = set(text), {}
    for font in filter(None, map(_load, (str(configured), *USUAL) if configured else USUAL)):
        gaps[font.fontName] = {each for each in needed if not _has(font, each)}
        if not gaps[font.fontName]:
            break
    main = next(iter(gaps)) if configured else min(gaps, key=lambda name: len(gaps[name]))
    others = {
        each: next((name for name, gap in gaps.items() if each not in gap), None)
        for each in gaps[main]
    }
    # An order in Chinese with no Chinese font would be unreadable, and would be kept so.
    chinese = sorted(
        each for each, font in others.items() if not font and "\u4e00" <= each <= "\u9fff"
    )
    if len(chinese) > MAX_LACKING:
        raise Failed(
            f"The PDF needs a font that has {' '.join(chinese[:10])}. An admin can install one "
            "(for Chinese: apt install fonts-wqy-microhei), or name a TrueType file in the "
            "setting procurement.font."
        )
    return Fonts(main, others)


def _has(font: TTFont, character: str) -> bool:
    """Above U+FFFF reportlab spoils the PDF's copy of its text. Only a letter is worth that."""
    return ord(character) in font.face.charToGlyph and (
        character <= "\uffff" or character.isalpha()
    )


def _load(path: str) -> TTFont | None:
    try:
        return _registered(path)
    except (TTFError, OSError):
        return None


@cache  # a failure is not kept, so a font that is installed later is found
def _registered(path: str) -> TTFont:
    font = TTFont(f"font-{_registered.cache_info().currsize}", path)
    registerFont(font)
    return font

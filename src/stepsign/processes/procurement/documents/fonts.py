"""Finding a font that has every character of a document."""

from functools import cache
from pathlib import Path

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


def font_for(text: str, configured: Path | None) -> str:
    """The name under which reportlab knows it."""
    if configured and not _load(str(configured)):
        raise Failed(
            "The setting procurement.font names no TrueType font that can be embedded. An admin "
            "can set it to a .ttf or .ttc file with TrueType outlines."
        )
    lacking = needed = set(map(ord, text))
    for font in filter(None, map(_load, [str(configured)] if configured else USUAL)):
        if not (gap := {code for code in needed if code not in font.face.charToGlyph}):
            return font.fontName
        lacking = min(lacking, gap, key=len)
    raise Failed(
        f"The PDF needs a font that has {' '.join(map(chr, sorted(lacking)[:10]))}. An admin can "
        "install one (for Chinese: apt install fonts-wqy-microhei), or name a TrueType file in "
        "the setting procurement.font."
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

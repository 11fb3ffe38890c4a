"""A kept photo or PDF as a plain picture. Nothing of the file itself reaches the browser."""

import io
import logging
from importlib.util import find_spec
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from stepsign.core.errors import Refused
from stepsign.core.files import File
from stepsign.engine.isolation.pool import Isolation

if TYPE_CHECKING:
    from PIL.Image import Image

log = logging.getLogger(__name__)

MEDIA_TYPE = "image/jpeg"
MAX_PAGES = 4
WIDTH, HEIGHT = 1200, 3600  # pixels, at most, of a page or a photo
SECONDS = 20

_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "TIFF", "BMP")
_KINDS = {"pdf", "jpg", "tif", *(name.lower() for name in _FORMATS)}
_INSTALLED = bool(find_spec("PIL") and find_spec("pypdfium2"))


def has_picture(file: File) -> bool:
    """Going by its type or its name. Its content may yet prove unreadable."""
    kinds = file.media_type.rpartition("/")[2], PurePosixPath(file.name).suffix[1:].lower()
    return _INSTALLED and not _KINDS.isdisjoint(kinds)


async def picture(isolation: Isolation, reader: str, case_id: str, content: bytes) -> bytes | None:
    try:
        drawn, error, _ = await isolation.run(reader, case_id, (draw, (content,), None), SECONDS)
    except Refused as refused:
        drawn, error = None, refused
    if error:
        log.info("A file of case %s has no picture: %r", case_id, error)
    return drawn if isinstance(drawn, bytes) else None


def draw(content: bytes) -> bytes:
    image, saved = _pages(content) if b"%PDF-" in content[:1024] else _photo(content), io.BytesIO()
    image.save(saved, "JPEG", quality=82)
    return saved.getvalue()


def _photo(content: bytes) -> "Image":
    from PIL import Image, ImageOps

    photo = Image.open(io.BytesIO(content), formats=_FORMATS)
    photo.draft(None, (WIDTH, WIDTH))  # a JPEG is then decoded no larger than it must be
    upright = ImageOps.exif_transpose(photo).convert("RGBA")
    upright.thumbnail((WIDTH, HEIGHT))
    return Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright).convert("RGB")


def _pages(content: bytes) -> "Image":
    """One beneath the other. Each is numbered, so that the reader sees if more follow."""
    import pypdfium2
    from PIL import Image, ImageDraw

    band, top = 44, 0
    with pypdfium2.PdfDocument(content) as document:
        document.init_forms()  # or the values of a filled-in form would be left out
        count = len(document)
        pages = [
            page.render(min(WIDTH / page.get_width(), HEIGHT / page.get_height())).to_pil()
            for page in map(document.get_page, range(min(count, MAX_PAGES)))
        ]
    sheet = Image.new("RGB", (WIDTH, sum(page.height + band for page in pages)), "#dde1e7")
    for number, page in enumerate(pages, 1):
        sheet.paste(page, ((WIDTH - page.width) // 2, top))
        top += page.height + band
        middle = WIDTH / 2, top - band / 2
        ImageDraw.Draw(sheet).text(
            middle, f"{number} / {count}", "black", anchor="mm", font_size=30
        )
    return sheet

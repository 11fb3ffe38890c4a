"""The Jinja environment of the pages."""

import re

from jinja2 import Environment, PackageLoader, StrictUndefined

from stepsign.core.case.state import step_of
from stepsign.core.files import File
from stepsign.core.hashing import Json
from stepsign.i18n.languages import LANGUAGES
from stepsign.web.charts import bars_of

_WEB_ADDRESS = re.compile(r"https?://\S+", re.IGNORECASE)


def _columns(rows: list[Json]) -> list[str]:
    """The fields in which any row has a value."""
    filled = {name for row in rows for name, value in row.items() if value not in (None, [], "")}
    return [name for name in dict.fromkeys(name for row in rows for name in row) if name in filled]


templates = Environment(
    loader=PackageLoader("stepsign.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.globals["languages"] = LANGUAGES
templates.filters["bars"] = bars_of
templates.filters["step"] = step_of
templates.filters["columns"] = _columns
templates.tests["file"] = lambda v: isinstance(v, dict) and v.keys() == File.model_fields.keys()
templates.tests["web_address"] = lambda value: bool(_WEB_ADDRESS.fullmatch(str(value)))

"""The Jinja environment of the pages."""

import re

from jinja2 import Environment, PackageLoader, StrictUndefined

from stepsign.core.files import File
from stepsign.i18n.languages import LANGUAGES
from stepsign.web.charts import bars_of

_WEB_ADDRESS = re.compile(r"https?://\S+", re.IGNORECASE)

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
templates.tests["file"] = lambda v: isinstance(v, dict) and v.keys() == File.model_fields.keys()
templates.tests["web_address"] = lambda value: bool(_WEB_ADDRESS.fullmatch(str(value)))

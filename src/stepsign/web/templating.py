"""The Jinja environment of the pages."""

import re

from jinja2 import Environment, PackageLoader, StrictUndefined

from stepsign.core.case.state import step_of
from stepsign.core.files import is_file
from stepsign.i18n.languages import LANGUAGES
from stepsign.web import record
from stepsign.web.charts import bars_of
from stepsign.web.summaries import cell_of, figure_columns, is_figure, written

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
templates.filters.update(cell=cell_of, figure_columns=figure_columns, written=written)
templates.tests["figure"] = is_figure
templates.filters["step"] = step_of
templates.globals["record_layout"] = record
templates.tests["file"] = is_file
templates.tests["web_address"] = lambda value: bool(_WEB_ADDRESS.fullmatch(str(value)))

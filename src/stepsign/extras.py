"""Libraries that come with an extra, imported when they are first needed."""

from importlib import import_module
from types import ModuleType

from stepsign.core.errors import StepsignError


def require(module_name: str, extra: str) -> ModuleType:
    try:
        return import_module(module_name)
    except ImportError as error:
        raise StepsignError(
            f"This needs {module_name}. In the stepsign checkout, run: pip install '.[{extra}]'"
        ) from error

"""Libraries that come with an extra, imported when they are first needed."""

from importlib import import_module
from types import ModuleType

from stepsign.core.errors import StepsignError


def require(module_name: str, extra: str) -> ModuleType:
    try:
        return import_module(module_name)
    except ImportError as error:
        # pip reads the extra from the installed stepsign, wherever that came from.
        raise StepsignError(
            f"This needs {module_name}. "
            f"In the environment that has stepsign, run: pip install 'stepsign[{extra}]'"
        ) from error

"""Agents do the legwork of a business process; people sign for it.

The names here, in `stepsign.values` and in `stepsign.testing` are the public API.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from stepsign.app import create_app
    from stepsign.core.case import Case
    from stepsign.core.errors import DefinitionError, Failed, Problem, Refused
    from stepsign.core.exhibits import Chart, Document
    from stepsign.core.files import File
    from stepsign.core.free_text import FreeText
    from stepsign.core.needs import Counter, Database, Prepare, Query
    from stepsign.core.process import Process
    from stepsign.core.steps import Deadline, Gate, Search, Signer, Step
    from stepsign.engine.live import LiveCase
    from stepsign.outbound.errors import FetchError, ToolError
else:
    # Loaded on first use, so that the command line starts at once.
    _HOMES = {
        "app": ["create_app"],
        "core.case": ["Case"],
        "core.errors": ["DefinitionError", "Failed", "Problem", "Refused"],
        "core.exhibits": ["Chart", "Document"],
        "core.files": ["File"],
        "core.free_text": ["FreeText"],
        "core.needs": ["Counter", "Database", "Prepare", "Query"],
        "core.process": ["Process"],
        "core.steps": ["Deadline", "Gate", "Search", "Signer", "Step"],
        "engine.live": ["LiveCase"],
        "outbound.errors": ["FetchError", "ToolError"],
    }

    def __getattr__(name):
        for home, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"stepsign.{home}"), name)
        raise AttributeError(f"stepsign has no {name}. It exports: {', '.join(__all__)}.")


__all__ = [
    "Case",
    "Chart",
    "Counter",
    "Database",
    "Deadline",
    "DefinitionError",
    "Document",
    "Failed",
    "FetchError",
    "File",
    "FreeText",
    "Gate",
    "LiveCase",
    "Prepare",
    "Problem",
    "Process",
    "Query",
    "Refused",
    "Search",
    "Signer",
    "Step",
    "ToolError",
    "create_app",
]

"""Agents do the legwork of a business process; people sign for it.

The names here, in `stepsign.values` and in `stepsign.testing` are the public API.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from stepsign.app import create_app
    from stepsign.core.case.view import Case
    from stepsign.core.definition.dependencies import Counter, Database, Prepare, Query
    from stepsign.core.definition.documents import Chart, Document
    from stepsign.core.definition.free_text import FreeText
    from stepsign.core.definition.process import Process
    from stepsign.core.definition.register import Register
    from stepsign.core.definition.steps import Deadline, Gate, Search, Signer, Step
    from stepsign.core.errors import DefinitionError, Failed, Problem, Refused
    from stepsign.core.files import File
    from stepsign.engine.live_case import LiveCase
    from stepsign.outbound.errors import FetchError, ToolError
else:
    # Loaded on first use, so that the command line starts at once.
    _HOMES = {
        "app": ["create_app"],
        "core.case.view": ["Case"],
        "core.errors": ["DefinitionError", "Failed", "Problem", "Refused"],
        "core.definition.documents": ["Chart", "Document"],
        "core.files": ["File"],
        "core.definition.free_text": ["FreeText"],
        "core.definition.dependencies": ["Counter", "Database", "Prepare", "Query"],
        "core.definition.process": ["Process"],
        "core.definition.register": ["Register"],
        "core.definition.steps": ["Deadline", "Gate", "Search", "Signer", "Step"],
        "engine.live_case": ["LiveCase"],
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
    "Register",
    "Search",
    "Signer",
    "Step",
    "ToolError",
    "create_app",
]

"""Agents do the legwork of a business process; people sign for it.

The names here, in `stepsign.values` and in `stepsign.testing` are the public API.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from stepsign.app import create_app
    from stepsign.auth.company.identity import Identity
    from stepsign.core.case.letters import Sent
    from stepsign.core.case.view import Case
    from stepsign.core.definition.book import Book
    from stepsign.core.definition.dependencies import Counter, Database, Prepare, Query
    from stepsign.core.definition.documents import Chart, Document, Report
    from stepsign.core.definition.free_text import FreeText
    from stepsign.core.definition.letters import Letter, ReplyForm
    from stepsign.core.definition.prefill import Input, Option
    from stepsign.core.definition.process import Process
    from stepsign.core.definition.register import Register
    from stepsign.core.definition.steps import Deadline, Gate, Search, Signer, Step
    from stepsign.core.definition.summaries import Cell, Summary, Table
    from stepsign.core.errors import DefinitionError, Failed, Problem, Refused
    from stepsign.core.files import File
    from stepsign.engine.live_case import LiveCase
    from stepsign.outbound.errors import FetchError, ToolError
else:
    # Loaded on first use, so that the command line starts at once.
    _HOMES = {
        "app": ["create_app"],
        "auth.company.identity": ["Identity"],
        "core.definition.book": ["Book"],
        "core.case.view": ["Case"],
        "core.errors": ["DefinitionError", "Failed", "Problem", "Refused"],
        "core.definition.documents": ["Chart", "Document", "Report"],
        "core.files": ["File"],
        "core.definition.free_text": ["FreeText"],
        "core.definition.dependencies": ["Counter", "Database", "Prepare", "Query"],
        "core.case.letters": ["Sent"],
        "core.definition.letters": ["Letter", "ReplyForm"],
        "core.definition.prefill": ["Input", "Option"],
        "core.definition.process": ["Process"],
        "core.definition.register": ["Register"],
        "core.definition.steps": ["Deadline", "Gate", "Search", "Signer", "Step"],
        "core.definition.summaries": ["Cell", "Summary", "Table"],
        "engine.live_case": ["LiveCase"],
        "outbound.errors": ["FetchError", "ToolError"],
    }

    def __getattr__(name):
        for home, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"stepsign.{home}"), name)
        raise AttributeError(f"stepsign has no {name}. It exports: {', '.join(__all__)}.")


__all__ = [
    "Book",
    "Case",
    "Cell",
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
    "Identity",
    "Input",
    "Letter",
    "LiveCase",
    "Option",
    "Prepare",
    "Problem",
    "Process",
    "Query",
    "Refused",
    "Register",
    "ReplyForm",
    "Report",
    "Search",
    "Sent",
    "Signer",
    "Step",
    "Summary",
    "Table",
    "ToolError",
    "create_app",
]

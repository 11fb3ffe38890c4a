"""The public API is promised for good. Add to public_api.txt; change or remove no line of it."""

import inspect
from importlib import import_module
from pathlib import Path

from pydantic import BaseModel

import stepsign
import stepsign.testing
import stepsign.values
from stepsign import Case, LiveCase, Process, Step
from stepsign.core.actors import Actor
from stepsign.core.case.state import Signature
from stepsign.core.case.view import Timing
from stepsign.core.definition.step_kinds import Steps
from stepsign.core.definition.steps import Options
from stepsign.engine.live_case import Delegated
from stepsign.outbound.http.client import Fetched
from stepsign.processes import BUILT_IN

PINNED = Path(__file__).with_name("public_api.txt")
OPERATORS = {f"__{name}__" for name in ("getitem", "enter", "add", "sub", "mul", "neg", "lt")}

# An author is handed these, and imports none of them.
HANDED = (Actor, Delegated, Fetched, Signature, Steps, Timing)
# Only stepsign makes these.
MADE = (
    *HANDED,
    Case,
    LiveCase,
    Step,
    stepsign.Database,
    stepsign.testing.Client,
    stepsign.testing.Reply,
    stepsign.FetchError,
)
# What `__init__` sets, which no class shows.
INSTANCES = {
    Process: Process("sample"),
    stepsign.Refused: stepsign.Refused(stepsign.Problem("", "invalid", "No.")),
    stepsign.FetchError: stepsign.FetchError("timeout", "Late."),
    stepsign.values.ValueProblem: stepsign.values.ValueProblem("invalid", "No."),
}


def signature(function):
    """Without annotations, which each Python prints in its own way."""
    given = inspect.signature(function).parameters.values()
    bare = [p.replace(annotation=p.empty) for p in given if p.name != "self"]
    return f"{inspect.Signature(bare)}{' async' * inspect.iscoroutinefunction(function)}"


def members(cls):
    ours = [base for base in cls.__mro__ if base.__module__.startswith("stepsign")]
    names = {name for base in ours for name in (*vars(base), *inspect.get_annotations(base))} - {
        "model_config"
    }
    names = {name for name in names if name[0] != "_" or name in OPERATORS}
    if cls in INSTANCES:
        names |= {name for name in vars(INSTANCES[cls]) if name[0] != "_"}
    return sorted(names)


def described(name, thing):
    if inspect.isfunction(thing):
        yield name + signature(thing)
    elif not inspect.isclass(thing) or not thing.__module__.startswith("stepsign"):
        yield name
    else:
        made = (
            thing in MADE or not inspect.isfunction(thing.__init__) or issubclass(thing, BaseModel)
        )
        yield name if made else name + signature(thing.__init__)
        for member in members(thing):
            if thing is LiveCase and hasattr(Case, member):
                continue
            found = getattr(thing, member, None)
            called = inspect.isroutine(found) and member not in OPERATORS
            yield f"{name}.{member}{signature(found) if called else ''}"


def public_api():
    for module in (stepsign, stepsign.values, stepsign.testing):
        for name in module.__all__:
            yield from described(f"{module.__name__}.{name}", getattr(module, name))
    for cls in HANDED:
        yield from described(f"handed {cls.__name__}", cls)
    yield from (f"step option {name}" for name in sorted(Options.__annotations__))
    for process in BUILT_IN:
        module = import_module(f"stepsign.processes.{process}")
        yield from (f"{module.__name__}.{name}" for name in module.__all__)
        for name, step in vars(getattr(module, "steps", module)).items():
            if isinstance(step, Step):
                yield f"{module.__name__}.steps.{name} is {step}"


def test_the_public_api_is_the_pinned_one():
    assert issubclass(LiveCase, Case)
    assert list(public_api()) == PINNED.read_text("utf-8").splitlines()

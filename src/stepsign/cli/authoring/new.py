"""`stepsign new`."""

import keyword
import re
import sys
import unicodedata
from importlib.util import find_spec
from pathlib import Path
from string import Template
from typing import Annotated

import typer

from stepsign.core.errors import DefinitionError, StepsignError
from stepsign.processes import BESIDE_PROCUREMENT, BUILT_IN

_PROCESS = Template('''\
"""Someone asks for an item, the server works out the total, and a manager signs for it."""

from pydantic import BaseModel

from stepsign import Case, Problem, Process, Signer
from stepsign.values import Money


class Request(BaseModel):
    item: str
    count: int
    price: Money


class Order(BaseModel):
    total: Money


def plausible(case: Case, answer: Request):
    if answer.count < 1:
        yield Problem("count", "invalid", "Ask for at least one.")
    if answer.price.amount <= 0:
        yield Problem("price", "invalid", "Give a price above zero.")


process = Process("$name")
request = process.ask("request", Request, check=plausible, headline=lambda asked: asked.item)


@process.auto("order", signers=[Signer("manager")], show=[request])
def order(case: Case) -> Order:
    asked = case[request]
    return Order(total=Money.rounded(asked.price.exact * asked.count, asked.price.currency))
''')

_TEST = Template("""\
from stepsign.testing import Harness

from $name import process


def test_a_manager_signs_for_the_total():
    with Harness(process) as harness:
        agent, manager = harness.agent("assistant"), harness.person("boss", "manager")
        case = agent.open({"item": "Chair", "count": 2, "price": "120 EUR"}).accepted().case_id
        assert agent.send(case, {"proceed": True}).state == "auth-required"
        assert agent.sign(case).errors[0].code == "forbidden"
        reply = manager.sign(case).accepted()
        assert reply.state == "completed"
        assert reply.results["order"] == {"total": "240.00 EUR"}


def test_a_request_for_nothing_is_refused():
    with Harness(process) as harness:
        reply = harness.agent("assistant").open({"item": "Chair", "count": 0, "price": "120 EUR"})
        assert [error.field for error in reply.errors] == ["count"]
""")

_NEXT = Template("""\
Wrote $name.py and test_$name.py. Next:

  1. Test it (needs pytest):  pytest test_$name.py
  2. See its steps:           stepsign check $name.py
  3. Serve it as you edit:    stepsign serve $name.py --reload
  4. Open a case:             stepsign run http://127.0.0.1:10002/agents/$name --token TOKEN

The first start prints the agent's TOKEN, and a link that logs you in to sign.""")


def new(name: Annotated[str, typer.Argument(help="Such as leave or travel-advance.")]) -> None:
    """Write a small process and its test into this folder."""
    tidy = unicodedata.normalize("NFKC", name).strip().lower().removesuffix(".py")
    name = re.sub(r"[\s_-]+", "_", tidy)
    if not re.fullmatch(r"[a-z][a-z0-9_]*", name):
        raise StepsignError(
            "The name becomes a file and tables in this folder, so start it with a letter and use "
            "a-z, digits and dashes, as in travel-advance. Its title can be in any language."
        )
    files = {Path(f"{name}.py"): _PROCESS, Path(f"test_{name}.py"): _TEST}
    for path in files:
        if path.exists() or path.is_symlink():
            raise StepsignError(f"{path} exists, and nothing was written. Choose another name.")
    if reason := _unfit(name):
        raise StepsignError(f"{name} {reason}. Choose another name.")
    try:
        for path, template in files.items():
            with path.open("x", encoding="utf-8") as file:
                file.write(template.substitute(name=name))
    except OSError as error:
        raise StepsignError(f"Cannot write {path}: {error.strerror}.") from None
    print(_NEXT.substitute(name=name))


def _unfit(name: str) -> str | None:
    if name in BUILT_IN and name not in BESIDE_PROCUREMENT:  # common names, which stay free
        return "is a built-in process"
    if keyword.iskeyword(name):
        return "is a Python keyword, so it could not be imported"
    if name in sys.stdlib_module_names or ((found := find_spec(name)) and found.origin):
        return "is a Python module already, and the new file would hide it"
    if name == "conftest" or name.startswith("test_") or name.endswith("_test"):
        return "would be taken by pytest for one of its own files"
    try:
        exec(_PROCESS.substitute(name=name), {"__name__": __name__})
    except DefinitionError as error:
        return f"cannot name a process: {str(error).rstrip('.')}"
    return None

"""The manual: its examples run, its links resolve and its reference is complete."""

import json
import os
import re
import runpy
import shutil
import subprocess
import sys
import tomllib
from decimal import Decimal
from importlib import import_module
from pathlib import Path
from types import ModuleType

import pytest
import typer
from pydantic import BaseModel

from stepsign.cli import app
from stepsign.cli.loader import load_processes
from stepsign.settings.model import load_settings
from stepsign.values import Money
from tests.servers import Server

ROOT = Path(__file__).parent.parent
DOCS = sorted((ROOT / "docs").rglob("*.md"))
FENCE = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
FIRST_PROCESS = ROOT / "docs/tutorials/first-process.md"
PROGRAMS = [p for p in DOCS if "```python" in p.read_text("utf-8") and p != FIRST_PROCESS]
REFERENCE = (ROOT / "docs/reference/reference.md").read_text("utf-8")


def blocks(page, language):
    return [code for found, code in FENCE.findall(page.read_text("utf-8")) if found == language]


def prose(page):
    return FENCE.sub("", page.read_text("utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def section(title):
    return REFERENCE.partition(f"\n## {title}\n")[2].partition("\n## ")[0]


@pytest.mark.parametrize("page", PROGRAMS, ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    """The python blocks of a page run, in order, as one program."""
    monkeypatch.chdir(tmp_path)
    program = tmp_path / "example.py"
    program.write_text("\n".join(blocks(page, "python")), "utf-8")
    runpy.run_path(str(program), run_name="__main__")


@pytest.fixture
def folder(tmp_path):
    """The tutorial's two files, in an empty folder."""
    files = ["gifts.py", "test_gifts.py"]
    for name, code in zip(files, blocks(FIRST_PROCESS, "python"), strict=True):
        (tmp_path / name).write_text(code, "utf-8")
    return tmp_path


@pytest.mark.parametrize("page", [FIRST_PROCESS, ROOT / "README.md"], ids=lambda page: page.name)
def test_the_gift_process_passes_the_tutorials_test(page, folder, monkeypatch):
    gifts = ModuleType("gifts")
    monkeypatch.setitem(sys.modules, "gifts", gifts)
    exec(blocks(page, "python")[0], vars(gifts))
    runpy.run_path(str(folder / "test_gifts.py"))["test_only_a_person_signs"]()


@pytest.mark.skipif(not (shutil.which("curl") or os.environ.get("CI")), reason="needs curl")
def test_the_tutorials_commands_finish_a_case(folder):
    over_a2a, over_mcp = (code for code in blocks(FIRST_PROCESS, "sh") if "curl" in code)
    with Server(folder, "gifts.py") as server:
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

        def shell(script, **variables):
            script = script.replace("http://127.0.0.1:10002", server.url)
            env = server.env | {"PATH": path, "no_proxy": "*"} | variables
            return subprocess.check_output(["sh", "-ec", script], cwd=folder, env=env, text=True)

        reply, token = shell(over_a2a + "echo; echo $TOKEN").splitlines()
        task = json.loads(reply)["result"]["task"]
        assert task["status"]["state"] == "TASK_STATE_AUTH_REQUIRED"
        owner = re.search(r"owner \(.*\) +(\S+)", server.output)[1]
        shell(f"stepsign sign {task['id']} --url {server.url} --yes", STEPSIGN_TOKEN=owner)
        finished, _ = json.JSONDecoder().raw_decode(shell(over_mcp, TOKEN=token, CASE=task["id"]))
        assert finished["result"]["structuredContent"]["state"] == "completed"


@pytest.mark.parametrize("page", [*sorted(ROOT.glob("*.md")), *DOCS], ids=lambda page: page.name)
def test_relative_links_resolve(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []


def test_the_index_lists_every_page():
    index = ROOT / "docs/README.md"
    listed = {index.parent / link for link in re.findall(r"\]\((.*?)\)", prose(index))}
    assert set(DOCS) - listed == {index}


def test_the_chinese_readmes_settings_load():
    (example,) = blocks(ROOT / "README.zh-TW.md", "toml")
    settings = load_settings(load_processes([]), tomllib.loads(example), ambient=False)
    assert settings.procurement.currency_units == {"TWD": 1}


def defaults(settings, prefix=""):
    for name, value in settings:
        if isinstance(value, BaseModel):
            yield from defaults(value, f"{prefix}{name}.")
        else:
            plain = isinstance(value, str | int | float | Decimal | Money) and value != ""
            shown = str(value).lower() if isinstance(value, bool) else str(value)
            yield prefix + name, f"`{shown.removesuffix('.0')}`" if plain else ""


def test_the_reference_has_every_setting_and_its_default():
    rows = re.findall(r"^\| (`.*?) \|(.*?)\|", section("Settings"), re.MULTILINE)
    listed = {n: default.strip() for names, default in rows for n in re.findall("`(.*?)`", names)}
    actual = dict(defaults(load_settings(load_processes([]), {}, ambient=False)))
    assert {name: listed.get(name) for name in actual} == actual


def commands(command, path=""):
    if not hasattr(command, "commands"):
        yield path.strip()
    for name, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, f"{path} {name}")


def test_the_reference_has_every_command():
    root = typer.main.get_command(app)
    names = list(commands(root))
    for process in load_processes([]):
        if process._commands:
            names += commands(root.get_command(None, process.name), process.name)
    assert [name for name in names if not re.search(f"`{name}[` ]", section("Commands"))] == []


@pytest.mark.parametrize("module", ["stepsign", "stepsign.values", "stepsign.testing"])
def test_the_reference_has_just_the_exported_names(module):
    table = section("API").partition(f"| From `{module}` |")[2].partition("\n\n")[0]
    first_cells = " ".join(re.findall(r"^\| (.*?) \|", table, re.MULTILINE))
    assert set(re.findall(r"`(\w+)[^`]*`", first_cells)) == set(import_module(module).__all__)

"""What the source imports, pyproject.toml declares. `make package` tries the wheel itself."""

import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parent.parent
IMPORT = re.compile(r"^ *(?:from (\w+)[\w.]* import |import (\w+)[\w.]*(?: as \w+)?$)", re.M)


def name(requirement):
    return re.match(r"[\w-]+", requirement)[0].lower().replace("_", "-")


def test_every_imported_package_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = project["optional-dependencies"]
    for_users = [extras[extra] for extra in extras.keys() - {"bench", "lint", "test"}]
    declared = {name(one) for group in [project["dependencies"], *for_users] for one in group}
    source = "\n".join(file.read_text("utf-8") for file in (ROOT / "src").rglob("*.py"))
    imported = {"".join(found) for found in IMPORT.findall(source)} - sys.stdlib_module_names
    providers = packages_distributions()
    undeclared = {m for m in imported if declared.isdisjoint(map(name, providers.get(m, ())))}
    assert undeclared == {"stepsign"}

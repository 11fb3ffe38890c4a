"""What the scripted client sends. Each file in `scripts` is one demo."""

from datetime import UTC, datetime, timedelta
from pathlib import Path
from string import Template
from typing import Any

from pydantic import BaseModel

from stepsign.core.errors import StepsignError

FOLDER = Path(__file__).parent / "scripts"
PROGRAMMED = ("quote", "network", "vendors", "month")  # each is a module here, with a `run`
LEAD_TIME = timedelta(days=45)


class Turn(BaseModel, extra="forbid"):
    does: str
    send: dict[str, Any] | str
    refused: str | None = None  # the error code that this shortcut must earn
    shows: str = ""  # formatted with the step's result


class Script(BaseModel, extra="forbid"):
    title: str
    about: str
    process: str
    agent_roles: list[str]
    signing_roles: list[str]
    pages: dict[str, str]
    turns: list[Turn]
    ending: dict[str, str]  # formatted with all the results, by step

    def filled(self, site: str) -> "Script":
        """With $site, $today and $due filled in."""
        today = datetime.now(UTC).astimezone().date()
        template = Template(self.model_dump_json())
        filled = template.safe_substitute(site=site, today=today, due=today + LEAD_TIME)
        return Script.model_validate_json(filled)


def load_script(name: str) -> Script:
    files = {path.stem: path for path in sorted(FOLDER.glob("*.json"))}
    if name not in files:
        known = ", ".join([*files, *PROGRAMMED])
        raise StepsignError(f"There is no demo {name}. Choose from: {known}.")
    return Script.model_validate_json(files[name].read_bytes())
